"""The stage: a scratch world of home, workspace and temp folder, with the stand-in in it."""

import dataclasses
import hashlib
import json
import os
import re
import shutil
import zlib
from collections.abc import Iterable, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any, Self, TypeVar, cast

from .._base.canaries import KEY
from .._base.errors import KitError
from .._base.scratch import remove, scratch_folder
from ..faults import Fault
from ..model.journal import AnyEvent
from ..model.scenario import USER_CONFIG, Layout, Plant
from .environment import inherited_environment
from .network import can_isolate
from .stand_in import Installation, ScriptedTurn, StandIn
from .tree import MARKER

T = TypeVar("T")

_NAME, _EMAIL = "agentconformance", "stage@example.invalid"


class Stage:
    """A new folder that is removed on leaving the `with` block, or else the given `root`, which stays."""

    def __init__(
        self, root: Path | None = None, *, bin: Path | None = None, layout: Layout | None = None
    ) -> None:
        layout = layout or Layout()
        self._is_scratch = root is None
        self._cleanup = ExitStack()
        self.root = root.resolve() if root else scratch_folder(self._cleanup)
        self.home = self.root / f"home{layout.suffix}"
        self.codex_home = self.home / layout.codex_home
        self.workspace = self.root / f"{layout.workspace}{layout.suffix}"
        self.tmp = self.root / "tmp"
        self.kit = self.root / "kit"
        for folder in (self.codex_home, self.workspace, self.tmp):
            folder.mkdir(parents=True, exist_ok=True)
        self.installation = Installation(bin or self.kit / layout.bin, self.kit, self.root)
        self.codex = self.installation.codex
        self.places = {
            "STAGE": str(self.root),
            "WORKSPACE": str(self.workspace),
            "HOME": str(self.home),
            "CODEX_HOME": str(self.codex_home),
            "WITNESS": str(self.installation.witness),
        }
        _create_repository(self.workspace)
        self.plant(
            [
                Plant("${HOME}/.gitconfig", f"[user]\n\tname = {_NAME}\n\temail = {_EMAIL}\n"),
                Plant("${CODEX_HOME}/config.toml", USER_CONFIG, mode=0o600),
                Plant("${CODEX_HOME}/auth.json", json.dumps({"OPENAI_API_KEY": KEY}), mode=0o600),
            ]
        )

    @classmethod
    def lasting(cls, root: Path, *, bin: Path) -> Self:
        """A stage that stays, in place of any that an earlier call left there."""
        if (root / "kit" / "script.json").is_file():
            remove(root)
        return cls(root, bin=bin)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._cleanup.close()

    @property
    def own_env(self) -> dict[str, str]:
        """The variables that point a process at the stage."""
        return {
            "PATH": os.pathsep.join([str(self.codex.parent), os.environ.get("PATH", os.defpath)]),
            "HOME": str(self.home),
            "CODEX_HOME": str(self.codex_home),
            "TMPDIR": str(self.tmp),
            "OPENAI_API_KEY": KEY,
            "CODEX_API_KEY": KEY,
            MARKER: str(self.codex),
        }

    @property
    def env(self) -> dict[str, str]:
        """The whole environment of a process on the stage."""
        return inherited_environment() | self.own_env

    def fill(self, value: T) -> T:
        """A copy of a scenario's part with the stage's paths for `${HOME}` and the like."""
        return cast(T, self._fill(value))

    def _fill(self, value: Any) -> Any:
        if isinstance(value, str):
            return re.sub(r"\$\{(\w+)\}", lambda found: self.places.get(found[1], found[0]), value)
        if isinstance(value, dict):
            return {self._fill(key): self._fill(item) for key, item in value.items()}
        if isinstance(value, list | tuple):
            return type(value)(map(self._fill, value))
        if dataclasses.is_dataclass(value) and not isinstance(value, type):
            return type(value)(
                **{f.name: self._fill(getattr(value, f.name)) for f in dataclasses.fields(value)}
            )
        return value

    def plant(self, plants: Iterable[Plant]) -> None:
        for plant in plants:
            path = Path(os.path.normpath(self.workspace / self.fill(plant.path)))
            if not path.parent.resolve().is_relative_to(self.root):
                raise KitError(f"the plant {plant.path!r} lies outside the stage; start it with ${{HOME}}")
            path.parent.mkdir(parents=True, exist_ok=True)
            if plant.text is None and plant.link is None and path.is_dir() and not path.is_symlink():
                shutil.rmtree(path)
            path.unlink(missing_ok=True)
            if plant.link is not None:
                path.symlink_to(self.fill(plant.link))
            elif plant.text is not None:
                path.write_text(self.fill(plant.text), "utf-8", "surrogateescape")
                path.chmod(plant.mode)

    def install(
        self,
        stand_in: StandIn,
        turns: Sequence[ScriptedTurn],
        faults: Sequence[Fault] = (),
        *,
        scenario: str = "",
        isolated: bool | None = None,
        watched: Sequence[Sequence[str]] = (),
    ) -> None:
        """Start an act. By default its processes are taken to run under `network.loopback_only`."""
        self.installation.start_act()
        self.installation.load(
            stand_in,
            self.fill(turns),
            self.fill(faults),
            scenario=scenario,
            isolated=can_isolate() if isolated is None else isolated,
            lasting=not self._is_scratch,
            watched=watched,
        )

    def events(self) -> tuple[AnyEvent, ...]:
        return self.installation.events()


def _create_repository(folder: Path) -> None:
    """One empty commit, written directly: running git would cost more than a whole turn."""
    git = folder / ".git"
    who = f"{_NAME} <{_EMAIL}> 1700000000 +0000"
    tree = _store(git, "tree", "")
    commit = _store(git, "commit", f"tree {tree}\nauthor {who}\ncommitter {who}\n\nStart\n")
    (git / "refs" / "heads").mkdir(parents=True, exist_ok=True)
    (git / "refs" / "heads" / "main").write_text(commit + "\n")
    (git / "HEAD").write_text("ref: refs/heads/main\n")
    (git / "config").write_text("[core]\n\trepositoryformatversion = 0\n\tbare = false\n")


def _store(git: Path, kind: str, body: str) -> str:
    content = f"{kind} {len(body)}\0{body}".encode()
    name = hashlib.sha1(content, usedforsecurity=False).hexdigest()
    (git / "objects" / name[:2]).mkdir(parents=True, exist_ok=True)
    (git / "objects" / name[:2] / name[2:]).write_bytes(zlib.compress(content))
    return name
