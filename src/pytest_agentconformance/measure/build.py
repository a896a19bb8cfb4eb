"""Measuring a real codex and writing its pack."""

import json
import os
import tempfile
from collections import defaultdict
from collections.abc import Collection, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from .._base.errors import KitError
from .._base.files import write_atomically
from .._base.text import one_line
from .._base.values import Json
from ..fake_servers.refusals import FILE
from ..model.journal import Header, Record
from ..model.pack import FORMAT, Pack
from ..stage.stand_in import StandIn
from ..transcripts.recording import Recording, read_recording, write_recording
from .binary import ask
from .drafts import drafting
from .fetch import Progress, to_stderr
from .fidelity import differences, normalised
from .probes import GRAMMAR, PROBES, probe
from .recorder import ScriptRun, record
from .refusals.subjects import learn_refusals
from .schemas import BUNDLE, reduce_schemas
from .scripts import SCRIPTS
from .store import store

STAGE = "${STAGE}"
#: The name under which schema.json and pack.json are made.
SCHEMA = "schema"
#: That of refusals.json. `refusals:METHOD`, `refusals:config` and `refusals:flags` name parts of it.
REFUSALS = "refusals"
#: Notifications that real codex sends from tasks of their own, so that their place among the others varies.
RACING = (
    "account/rateLimits/updated",
    "account/updated",
    "deprecationNotice",
    "mcpServer/startupStatus/updated",
    "remoteControl/status/changed",
    "serverRequest/resolved",
    "thread/goal/cleared",
    "thread/readState/changed",
    "thread/settings/updated",
    "thread/started",
    "thread/status/changed",
    "turn/diff/updated",
    "warning",
)
#: Notifications that come or not, as the machine and its speed decide.
OPTIONAL = ("configWarning", "item/commandExecution/outputDelta", "skills/changed")


def part_names() -> list[str]:
    """All that can be measured by itself."""
    return [SCHEMA, GRAMMAR, *PROBES, *SCRIPTS, REFUSALS]


def build_pack(binary: Path, version: str, folder: Path, progress: Progress = to_stderr) -> None:
    """Write the pack as `folder`, in place of any that is there."""
    progress(f"Measuring codex {version}, which takes a few minutes")
    with drafting(folder) as draft:
        update_pack(binary, Pack(draft, version), part_names(), progress)


def update_pack(binary: Path, pack: Pack, names: Collection[str], progress: Progress = to_stderr) -> None:
    """Measure the named parts into a pack, and write only the files that hold them."""
    if SCHEMA in names:
        write_schema(binary, pack.version, pack.path)
    if probes := [name for name in names if name == GRAMMAR or name in PROBES]:
        for file, members in probe(binary, probes, progress).items():
            whole = _stored(pack.path / file) | members
            write_atomically(
                pack.path / file, json.dumps(whole, indent=1, sort_keys=True, ensure_ascii=False) + "\n"
            )
    record_scripts(StandIn(pack, binary), [name for name in SCRIPTS if name in names], progress)
    parts = [name.partition(":")[2] for name in names if name.startswith(f"{REFUSALS}:")]
    if parts or REFUSALS in names:
        stored = {} if REFUSALS in names else _stored(pack.path / FILE)
        learnt = learn_refusals(binary, pack.path, [] if REFUSALS in names else parts, progress)
        sections = {name: sorted((stored.get(name, {}) | trees).items()) for name, trees in learnt.items()}
        kept = {name: {key: tree for key, tree in trees if tree} for name, trees in sections.items()}
        store(pack.path / FILE, kept, sections=True)


def _stored(path: Path) -> Json:
    return dict(json.loads(path.read_bytes())) if path.exists() else {}


def write_schema(binary: Path, version: str, folder: Path) -> None:
    with tempfile.TemporaryDirectory(prefix="agentconformance-") as scratch:
        stable, experimental = Path(scratch, "stable"), Path(scratch, "experimental")
        for out, options in ((stable, []), (experimental, ["--experimental"])):
            said = ask(binary, ["app-server", "generate-json-schema", "--out", str(out), *options])
            if not (out / BUNDLE).is_file():
                raise KitError(
                    f"{binary}: `app-server generate-json-schema` wrote no schema "
                    f"({one_line(said.strip())[:200]}); "
                    "this is not codex, or a release too old to measure"
                )
        schema = reduce_schemas(stable, experimental)
    store(folder / "schema.json", schema, sections=True)
    known = schema["server_notifications"]
    races = {"racing": RACING, "optional": OPTIONAL}
    listed = {name: [method for method in methods if method in known] for name, methods in races.items()}
    store(folder / "pack.json", {"format": FORMAT, "version": version, **listed})


def record_scripts(stand_in: StandIn, names: Sequence[str], progress: Progress) -> None:
    """Write the recordings and the templates into the stand-in's pack."""
    pack = stand_in.pack
    templates: defaultdict[str, Json] = defaultdict(dict)
    pool = ThreadPoolExecutor(min(os.cpu_count() or 1, 4))
    try:
        results = pool.map(lambda name: _record(name, stand_in), names)
        for name, recorded in zip(names, results, strict=True):
            if recorded.events:  # A script may keep nothing but templates.
                _write(pack.path / "recordings", name, stand_in, recorded)
            for file, cut in recorded.templates.items():
                templates[file] |= cut
            progress(f"  recorded {name}")
    finally:
        pool.shutdown(cancel_futures=True)
    for file, cut in templates.items():
        path = pack.path / "clips" / f"{file}.json"
        # A topic's file is one script's own. Any other also holds the templates of scripts that did not run.
        store(path, dict(sorted((cut if "." in file else _stored(path) | cut).items())))


def fidelity_diffs(pack: Pack, names: Collection[str] = SCRIPTS) -> dict[str, list[str]]:
    """Run each recording script on the fake. The diff for each that goes otherwise than was recorded."""
    found = {}
    with tempfile.TemporaryDirectory(prefix="agentconformance-") as scratch:
        for name in (name for name in SCRIPTS if name in names):
            if not (path := pack.path / "recordings" / f"{name}.jsonl").exists():
                continue
            real = read_recording(path)
            try:
                fake = _write(Path(scratch), name, StandIn(pack), _record(name, StandIn(pack)))
            except KitError as error:
                found[name] = [str(error)]
                continue
            if lines := differences(*(normalised(each.events, STAGE, pack) for each in (real, fake))):
                found[name] = lines
    return found


def _write(folder: Path, name: str, stand_in: StandIn, recorded: ScriptRun) -> Recording:
    header = Header(codex=stand_in.pack.version, stand_in=stand_in.kind, scenario=name)
    records: list[Record] = [header, *recorded.events]
    return write_recording(folder / f"{name}.jsonl", records, replace={recorded.stage: STAGE})


def _record(name: str, stand_in: StandIn) -> ScriptRun:
    try:
        return record(SCRIPTS[name], stand_in)
    except (KitError, LookupError, ValueError, StopIteration) as error:
        cause = str(error) if isinstance(error, KitError) else f"its frames have a new form ({error!r})"
        raise KitError(
            f"cannot record {name} on codex {stand_in.pack.version}: {cause}; "
            "if it happens again, this release needs a newer pytest-agentconformance"
        ) from error
