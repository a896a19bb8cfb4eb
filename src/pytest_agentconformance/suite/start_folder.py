"""What a harness writes where it starts, when that is not on the stage, as with `cwd = "{root}"`.

All runs share that folder, so a new file in it could be any run's. A run whose logs are judged therefore has
the folder to itself, by a lock that the other runs take too, in this process and in others.
"""

import fcntl
import os
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from ..model.evidence import Evidence, StageFile
from ..stage.abridging import NewText, Wanted, contents
from ..stage.subject import Subject

#: Where these files stand in the evidence, as if it were a folder of the stage.
ON_STAGE = "start-folder"
#: The kit's own evidence, and folders of many files among which no program keeps its log.
_SKIPPED = {".agentconformance", ".git", "node_modules", "site-packages", "__pycache__", ".pytest_cache"}
_MOST_FILES = 20_000
_TAIL = 256


class _Seen(NamedTuple):
    modified: int
    size: int
    #: Its last bytes. If they are still in their place, the file was appended to.
    tail: bytes


def start_folder(subject: Subject) -> Path | None:
    folder = subject.root / subject.expand(subject.harness.cwd or "{workspace}", {})
    return folder if folder.is_dir() else None


@contextmanager
def reserved(folder: Path, *, alone: bool) -> Iterator[None]:
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX if alone else fcntl.LOCK_SH)
        yield
    finally:
        os.close(descriptor)


def _paths(folder: Path) -> Iterator[str]:
    for parent, folders, names in os.walk(folder):
        folders[:] = sorted(set(folders) - _SKIPPED)
        yield from (os.path.join(parent, name) for name in names)


def _files(folder: Path) -> Iterator[tuple[str, os.stat_result]]:
    for path in islice(_paths(folder), _MOST_FILES):
        with suppress(OSError):
            if stat.S_ISREG((about := os.lstat(path)).st_mode):
                yield path, about


def _read(path: str, start: int, length: int) -> bytes:
    with suppress(OSError), open(path, "rb") as file:
        file.seek(max(start, 0))
        return file.read(length + min(start, 0))
    return b""


def look_at(folder: Path) -> dict[str, _Seen]:
    return {
        path: _Seen(about.st_mtime_ns, about.st_size, _read(path, about.st_size - _TAIL, _TAIL))
        for path, about in _files(folder)
    }


def with_new_text(run: Evidence, folder: Path, before: dict[str, _Seen], wanted: Wanted) -> Evidence:
    """The evidence with what was written since. An older run's lines in a log are not this run's."""
    texts, modes = [], {}
    for path, about in _files(folder):
        old = before.get(path, _Seen(0, 0, b""))
        if (about.st_mtime_ns, about.st_size) != old[:2]:
            appended = about.st_size > old.size and _read(path, old.size - _TAIL, _TAIL) == old.tail
            start = old.size if appended else 0
            texts.append(NewText(path, about.st_size - start, start))
            modes[path] = stat.S_IMODE(about.st_mode)
    shown = Path(run.places["STAGE"], ON_STAGE)
    files = (
        StageFile(path=str(shown / os.path.relpath(path, folder)), mode=modes[path], content=content)
        for path, content in sorted(contents(texts, wanted).items())
    )
    return run.model_copy(update={"files": (*run.files, *files)})
