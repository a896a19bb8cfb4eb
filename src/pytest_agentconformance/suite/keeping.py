"""Writing evidence down, for a maintainer to read after the stage is gone."""

import hashlib
import json
import os
import re
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock

from .._base.files import write_atomically
from ..model.evidence import Evidence
from ..model.journal import Header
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
    folder = harness_folder(output, subject) / re.sub(r"[^\w.-]+|^\.", "-", run.scenario)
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


@contextmanager
def locked(output: Path) -> Iterator[None]:
    """One writer at a time for an output folder and the files beside it."""
    if not (output / ".gitignore").exists():
        write_atomically(output / ".gitignore", "*\n")
    with FileLock(output / ".lock"):
        yield


def _files(run: Evidence, subject: Subject) -> dict[str, str]:
    header = Header(
        codex=subject.stand_in.pack.version, stand_in=subject.stand_in.kind, scenario=run.scenario
    )
    masker = subject.masker
    records = masker.value([header, *run.events], spare=("kind", "direction"))
    files = {
        "journal.jsonl": "".join(json.dumps(record.model_dump()) + "\n" for record in records),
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
