"""A real codex and its pack, from a version or the path of a binary."""

from pathlib import Path

from ..model.pack import SHIPPED, Pack, cache_folder, find_pack
from .binary import find_binary
from .drafts import alone
from .fetch import Progress, to_stderr

#: What every build from source calls itself, so that its pack cannot be reused.
UNRELEASED = "0.0.0"


def open_release(release: str | Path, progress: Progress = to_stderr) -> tuple[Pack, Path]:
    """The pack and the binary. A release that has no pack yet gets one, in the user's cache."""
    version, binary = find_binary(release, progress)
    if (SHIPPED / version / "pack.json").is_file():
        return find_pack(version), binary
    folder = pack_folder(version)
    with alone(folder.parent):
        if version == UNRELEASED or not (folder / "pack.json").is_file():
            from .build import build_pack

            build_pack(binary, version, folder, progress)
    return find_pack(version), binary


def pack_folder(version: str) -> Path:
    return cache_folder() / "packs" / version
