"""Which files an act left on the stage, and who wrote them."""

import os
import stat
from collections.abc import Iterable
from pathlib import Path

from ..model.evidence import StageFile
from ..model.journal import AnyEvent, Launch, Wrote
from .world import Stage

_READ_LIMIT = 64 * 2**20

Listing = dict[str, tuple[int, int, int]]


def list_files(stage: Stage) -> Listing:
    listing = {}
    for parent, folders, names in os.walk(stage.root):
        if parent == str(stage.root):
            folders[:] = [folder for folder in folders if folder != stage.kit.name]
        for name in names:
            path = os.path.join(parent, name)
            try:
                about = os.lstat(path)
            except OSError:
                continue
            if stat.S_ISREG(about.st_mode):
                listing[path] = (about.st_mtime_ns, about.st_size, stat.S_IMODE(about.st_mode))
    return listing


def changed_files(
    stage: Stage, before: Listing, events: Iterable[AnyEvent], *, real: bool
) -> tuple[StageFile, ...]:
    wrote, homes = set(), set()
    for event in events:
        if isinstance(event, Wrote):
            wrote.add(os.path.realpath(event.path))
        elif real and isinstance(event, Launch) and event.codex_home:
            homes.add(Path(event.codex_home).resolve())
    files = []
    for path, about in sorted(list_files(stage).items()):
        if before.get(path) == about:
            continue
        home = next((home for home in homes if Path(path).is_relative_to(home)), None)
        if home and not _may_be_the_harness_s(Path(path), home):
            files.append(StageFile(path=path, mode=about[2], content=b"", by_codex=True))
            continue
        # Real codex rewrites a planted config when it records trust.
        by_codex = path in wrote or (home is not None and path in before and path.endswith("config.toml"))
        shielded = _is_shielded(Path(path), stage)
        files.append(
            StageFile(path=path, mode=about[2], content=_content(path), by_codex=by_codex, shielded=shielded)
        )
    return tuple(files)


def _is_shielded(path: Path, stage: Stage) -> bool:
    folders = (folder for folder in path.parents if stage.root in folder.parents)
    try:
        return any(not folder.stat().st_mode & (stat.S_IXGRP | stat.S_IXOTH) for folder in folders)
    except OSError:  # a service that is still running has removed it
        return False


def _may_be_the_harness_s(path: Path, home: Path) -> bool:
    """Real codex does not say what it writes, so all else in its home counts as its own."""
    return path.parent == home and (path.name == "auth.json" or path.suffix in (".toml", ".log", ".txt"))


def _content(path: str) -> bytes:
    try:
        with open(path, "rb") as file:
            return file.read(min(os.fstat(file.fileno()).st_size, _READ_LIMIT))
    except OSError:
        return b""
