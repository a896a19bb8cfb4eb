"""Writing the fake ACP agent's folder."""

import json
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from ..._base.errors import KitError
from ..._base.files import read_text, write_atomically
from ...model.journal import Header
from ...stage.stand_in import ScriptedTurn, StandIn
from ...stage.world import Stage
from ...transcripts.recording import Recording, write_recording
from ..drafts import drafting
from . import samples, scripts
from .client import AcpClient, recording
from .schema import reduce_schema
from .templates import cut

#: The replies of codex-acp 2 hold members that only this edition of the schema has.
SCHEMA = "@agentclientprotocol/sdk/schema/v1/schema.unstable.json"
BRIDGE = ".bin/codex-acp"
PACKAGE = "@agentclientprotocol/codex-acp"


def find_modules(project: Path) -> Path:
    """The node_modules of an npm project in which codex-acp is installed."""
    modules = project.absolute() / "node_modules"
    if not ((modules / BRIDGE).exists() and (modules / SCHEMA).is_file()):
        raise KitError(f"{project}: codex-acp is not installed there; run `npm install {PACKAGE}` in it")
    return modules


def pack_acp(modules: Path, codex: StandIn, target: Path, progress: Callable[[str], None]) -> None:
    schema = reduce_schema(json.loads(read_text(modules / SCHEMA)))
    recordings: dict[str, Recording] = {}

    @contextmanager
    def session(
        name: str, played: Sequence[samples.SampleTurn], folder: Path | None
    ) -> Iterator[tuple[AcpClient, Stage]]:
        progress(f"recording {name}")
        with Stage() as stage:
            stage.plant(samples.COMMANDS)
            stage.install(codex, [ScriptedTurn(sample.steps, sample.nonce) for sample in played])
            with recording([str(modules / BRIDGE)], stage) as client:
                yield client, stage
            recordings[name] = write_recording(
                (folder or stage.tmp) / f"{name}.jsonl",
                [Header(codex=codex.pack.version, stand_in="real", scenario=name), *client.events],
                replace={str(stage.root): "${STAGE}", client.session: "${SESSION}"},
            )

    with drafting(target) as draft:
        kept = draft / "recordings"
        with session("lifecycle", [samples.PLAIN], kept) as (client, stage):
            modes = [mode["id"] for mode in scripts.lifecycle(client, stage)["modes"]["availableModes"]]
        for name, played in {"turns": samples.turns(), "modes": samples.probes(modes)}.items():
            with session(name, played, kept) as (client, stage):
                scripts.turns(client, stage, played)
        # Only the templates of this one are kept, since the client's side of it breaks the protocol.
        with session("refusals", [], None) as (client, stage):
            scripts.refusals(client, stage, schema["client_requests"])
        _write(draft / "schema.json", schema)
        _write(draft / "clips.json", cut(recordings, schema))


def _write(path: Path, value: Any) -> None:
    write_atomically(path, json.dumps(value, ensure_ascii=False, separators=(",", ":")) + "\n")
