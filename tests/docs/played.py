"""Counts what the fake plays of each shipped release. Run as a module, it rewrites the table in packs.md."""

import re

from pytest_agentconformance.fake_servers.codex.coverage import played_methods
from pytest_agentconformance.fake_servers.tables import dig
from pytest_agentconformance.model.pack import shipped_packs
from tests.support.tools import ROOT

PAGE = ROOT / "docs" / "packs.md"
HEAD = "| Release | Methods | Notifications | Item types |\n|---|---|---|---|\n"


def row(pack):
    schema = pack.read("schema.json")
    files = (path.name for kind in ("app-server", "discovery") for path in pack.path.glob(f"clips/{kind}.*"))
    templates = [it for name in files for it in pack.read(f"clips/{name}").values() if isinstance(it, list)]
    frames = [frame for template in templates for frame in template]
    items = [
        variant["properties"]["type"]["enum"][0] for variant in schema["definitions"]["ThreadItem"]["oneOf"]
    ]
    pairs = [
        (played_methods(str(pack.path), schema["client_requests"]), schema["client_requests"]),
        ([dig(frame, "method") for frame in frames], schema["server_notifications"]),
        ([dig(frame, "params", "item", "type") for frame in frames], items),
    ]
    counts = (f"{len(set(played).intersection(known))} of {len(known)}" for played, known in pairs)
    return f"| {pack.version} | {' | '.join(counts)} |\n"


def page():
    before, _, rest = PAGE.read_text().partition(HEAD)
    return before + HEAD + "".join(map(row, shipped_packs())) + re.sub(r"\A(\|.*\n)*", "", rest)


if __name__ == "__main__":
    PAGE.write_text(page())
