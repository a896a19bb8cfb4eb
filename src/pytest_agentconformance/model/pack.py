"""Finding and opening packs."""

import json
import os
import re
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

from .._base.errors import KitError

FORMAT = 1
SHIPPED = (Path(__file__).parent.parent / "fixtures").resolve()


@dataclass(frozen=True)
class Pack:
    path: Path
    version: str

    def read(self, name: str) -> Any:
        """One of the pack's JSON files, parsed once."""
        return _read(self.path / name)

    @property
    def behaviours(self) -> dict[str, Any]:
        """The answer of each probe; "unknown" for one that could not run."""
        return dict(self.read("behaviours.json"))


@cache
def _read(path: Path) -> Any:
    try:
        return json.loads(path.read_bytes())
    except (OSError, ValueError) as error:
        raise KitError(f"{path}: the pack is damaged ({error}); run `agentconformance pack` again") from None


def cache_folder() -> Path:
    """Where fetched binaries and the user's own packs live."""
    if chosen := os.environ.get("AGENTCONFORMANCE_CACHE"):
        return Path(chosen).absolute()
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "agentconformance"


def release_order(version: str) -> tuple[int, ...]:
    return tuple(map(int, re.findall(r"\d+", version.partition("-")[0])))


def _packs_in(folder: Path) -> dict[str, Path]:
    found = (file.parent for file in folder.glob("[0-9]*/pack.json"))
    return {path.name: path for path in sorted(found, key=lambda path: release_order(path.name))}


def shipped_packs() -> list[Pack]:
    """The packs that come with the kit, oldest first."""
    return [_open(path) for path in _packs_in(SHIPPED).values()]


def find_pack(release: str | None = None) -> Pack:
    """The pack for a version or in a folder; by default the newest that is shipped."""
    if release is None:
        return shipped_packs()[-1]
    if os.sep in release and (Path(release) / "pack.json").is_file():
        return _open(Path(release).absolute())
    known = _packs_in(cache_folder() / "packs") | _packs_in(SHIPPED)
    if release not in known:
        raise KitError(
            f"no pack for codex {release} (there are packs for {', '.join(known)}); "
            f"make one with `agentconformance pack {release}`"
        )
    return _open(known[release])


def _open(path: Path) -> Pack:
    about = _read(path / "pack.json")
    if not isinstance(about, dict) or about.get("format") != FORMAT:
        raise KitError(
            f"{path / 'pack.json'}: not a pack of format {FORMAT}; upgrade pytest-agentconformance"
        )
    return Pack(path, about["version"])
