"""Writing evidence down, for a maintainer to read after the stage is gone."""

import hashlib
import json
import os
import re
import shutil
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from .._base.files import write_atomically
from .._base.masker import MASKER, Masker
from ..model.evidence import Evidence
from ..model.journal import AnyEvent, Header
from ..stage.stand_in import StandIn
from ..stage.subject import Subject

FOLDER = ".agentconformance"


def output_folder(root: Path) -> Path:
    """Beside the config, or where that is read-only in the temp folder."""
    if os.access(root, os.W_OK):
        return root / FOLDER
    name = hashlib.sha256(os.fsencode(f"{os.getuid()}:{root}")).hexdigest()[:12]
    return Path(tempfile.gettempdir()) / f"{FOLDER}-{name}"


def harness_folder(output: Path, subject: Subject) -> Path:
    return output / subject.name / f"{subject.stand_in.pack.version}-{subject.stand_in.kind}"


def keep_evidence(run: Evidence, subject: Subject, output: Path) -> Path:
    """Write the scenario's folder, in place of that of an earlier run."""
    folder = harness_folder(output, subject) / _file_name(run.scenario)
    files: dict[str, str] = {}
    for number, act in enumerate((*run.earlier, run), 1):
        prefix = "" if act is run else f"earlier-{number}/"
        files |= {f"{prefix}{name}": text for name, text in _files(act, subject).items()}
    # Rules that share the scenario may get here at once, in threads or in pytest-xdist's workers.
    with locked(output):
        shutil.rmtree(folder, ignore_errors=True)
        for name, text in files.items():
            write_atomically(folder / name, text.encode(errors="surrogateescape"), mode=0o600)
    return folder


def keep_journal(events: Sequence[AnyEvent], stand_in: StandIn, output: Path, test: str) -> Path:
    """Write what the stand-in of a hand-written test saw."""
    # The user's own variables are in the environment of what such a test launches.
    events = [event.model_copy(update={"env": {}}) if hasattr(event, "env") else event for event in events]
    path = output / ".tests" / f"{_file_name(test)[-200:]}.jsonl"
    with locked(output):
        write_atomically(path, _journal(events, stand_in, test, MASKER), mode=0o600)
    return path


@contextmanager
def locked(output: Path) -> Iterator[None]:
    """One writer at a time for an output folder and the files beside it."""
    from filelock import FileLock  # It imports asyncio and sqlite3, which a green run can do without.

    if not (output / ".gitignore").exists():
        write_atomically(output / ".gitignore", "*\n")
    with FileLock(output / ".lock"):
        yield


def _file_name(name: str) -> str:
    return re.sub(r"[^\w.-]+|^\.", "-", name)


def _journal(events: Sequence[AnyEvent], stand_in: StandIn, scenario: str, masker: Masker) -> str:
    header = Header(codex=stand_in.pack.version, stand_in=stand_in.kind, scenario=scenario)
    records = masker.value([header, *events], spare=("kind", "direction"))
    return "".join(json.dumps(record.model_dump()) + "\n" for record in records)


def _files(run: Evidence, subject: Subject) -> dict[str, str]:
    masker = subject.masker
    files = {
        "journal.jsonl": _journal(run.events, subject.stand_in, run.scenario, masker),
        "case.json": json.dumps(masker.value(run.case), indent=2),
        "stdout.txt": masker.text(run.stdout),
        "stderr.txt": masker.text(run.stderr),
    }
    if run.result:
        files["result.json"] = json.dumps(masker.value(run.result.model_dump(exclude_unset=True)), indent=2)
    for file in run.files:
        if not file.by_codex and len(file.content) < 2**20:
            name = masker.text(os.path.relpath(file.path, run.places["STAGE"]))
            files[f"stage/{name}"] = masker.text(file.content.decode(errors="surrogateescape"))
    return files
