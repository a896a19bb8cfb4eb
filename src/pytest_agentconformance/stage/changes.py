"""Which files an act left on the stage, and who wrote them."""

import os
import stat
from collections.abc import Iterable
from pathlib import Path

from ..model.evidence import StageFile
from ..model.journal import AnyEvent, Launch, Wrote
from .abridging import WHOLE, NewText, Wanted, contents
from .world import Stage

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
    stage: Stage, before: Listing, events: Iterable[AnyEvent], wanted: Wanted, *, real: bool
) -> tuple[StageFile, ...]:
    wrote, homes = set(), set()
    for event in events:
        if isinstance(event, Wrote):
            wrote.add(os.path.realpath(event.path))
        elif real and isinstance(event, Launch) and event.codex_home:
            homes.add(Path(event.codex_home).resolve())
    changed = {path: about for path, about in sorted(list_files(stage).items()) if before.get(path) != about}
    home_of = {path: home for home in homes for path in changed if path.startswith(f"{home}{os.sep}")}
    unread = {path for path, home in home_of.items() if not _may_be_the_harness_s(Path(path), home)}
    # A long answer is in codex's rollout several times, and sifting that would tell nothing of the harness.
    unread |= {path for path in wrote & changed.keys() if changed[path][1] > WHOLE}
    read = contents(
        [NewText(path, about[1]) for path, about in changed.items() if path not in unread], wanted
    )
    return tuple(
        StageFile(
            path=path,
            mode=about[2],
            content=read.get(path, b""),
            # Real codex rewrites a planted config when it records trust.
            by_codex=path in unread
            or path in wrote
            or (path in home_of and path in before and path.endswith("config.toml")),
            shielded=path in read and _is_shielded(Path(path), stage),
        )
        for path, about in changed.items()
        if path in read or path in unread
    )


def _is_shielded(path: Path, stage: Stage) -> bool:
    folders = (folder for folder in path.parents if stage.root in folder.parents)
    try:
        return any(not folder.stat().st_mode & (stat.S_IXGRP | stat.S_IXOTH) for folder in folders)
    except OSError:  # a service that is still running has removed it
        return False


def _may_be_the_harness_s(path: Path, home: Path) -> bool:
    """Real codex does not say what it writes, so all else in its home counts as its own."""
    return path.parent == home and (path.name == "auth.json" or path.suffix in (".toml", ".log", ".txt"))
