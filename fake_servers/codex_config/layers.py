"""The layers of a config: user, profile, project and overrides, each above the one before."""

from __future__ import annotations

import os

from ..tables import dig, merged, with_value
from . import toml
from .checks import check_shape, unknown_key
from .refusal import BadConfig
from .trust import ancestors, entry_for, marked_root, repository

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Iterator
    from typing import Any

    from ..script import Json
    from .release import Release

ROOTS = ("sandbox_workspace_write", "writable_roots")


class Layer:
    def __init__(self, kind: str, file: str, values: Json, applies: bool = True) -> None:
        #: `user`, `profile`, `project` or `overrides`.
        self.kind = kind
        self.file = file
        self.values = values
        #: False for a project that is not trusted.
        self.applies = applies

    def trust(self, project: str) -> None:
        self.values = with_value(self.values, ("projects", project, "trust_level"), "trusted")


class Config:
    """The config for a folder; with no folder, that of no project. Raises BadConfig."""

    def __init__(
        self, release: Release, below: list[Layer], overrides: Json, cwd: str | None, home: str
    ) -> None:
        self.release = release
        self.cwd = cwd
        top = Layer("overrides", "", _with_absolute_roots(overrides, cwd or home))
        # A project has no say in whether it is trusted.
        self.values = _flattened([*below, top])
        self.layers = [*below, *(self._project_layers(cwd, home) if cwd else ()), top]
        self.values = _flattened(self.layers)
        check_shape(self.values, release)

    def get(self, *path: str) -> Any:
        return dig(self.values, *path)

    @property
    def trust(self) -> str | None:
        """`trusted`, `untrusted`, or None with no entry for the folder or its repository."""
        entry = entry_for(self.values, self.cwd, self.cwd and repository(self.release, self.cwd))
        return entry.get("trust_level") if entry else None

    @property
    def project_layers(self) -> list[Layer]:
        return [layer for layer in self.layers if layer.kind == "project" and layer.applies]

    def check_strictly(self) -> None:
        """What `--strict-config` adds."""
        for layer in self.layers:
            if layer.applies and (
                key := unknown_key(layer.values, self.release.grammar["config"]["strict_keys"])
            ):
                place = layer.file or "-c/--config override"
                raise BadConfig(f"unknown configuration field `{key}` in {place}", malformed=True)

    def _project_layers(self, cwd: str, home: str) -> Iterator[Layer]:
        markers = self.get("project_root_markers")
        root = marked_root(self.release, cwd, _markers(markers)) or cwd
        folders = [folder for folder in ancestors(cwd) if len(folder) >= len(root)]
        for folder in reversed(folders):
            dot_codex = os.path.join(folder, ".codex")
            if not os.path.isdir(dot_codex) or os.path.realpath(dot_codex) == os.path.realpath(home):
                continue
            entry = entry_for(self.values, folder, root, repository(self.release, cwd), needs_level=True)
            trusted = dig(entry, "trust_level") == "trusted"
            file = os.path.join(dot_codex, "config.toml")
            try:
                values = read_layer("project", file).values
            except BadConfig:
                if trusted:
                    raise
                values = {}
            denied = self.release.behaviour("keys_denied_to_projects") or ()
            yield Layer("project", file, {key: values[key] for key in values if key not in denied}, trusted)


def read_layer(kind: str, file: str) -> Layer:
    """A file that does not exist is an empty layer."""
    try:
        with open(file, encoding="utf-8", newline="") as stream:
            values = toml.parse(stream.read())
    except (FileNotFoundError, NotADirectoryError):
        values = {}
    except (OSError, ValueError) as error:
        raise BadConfig(f"{file}: {error}", malformed=True) from None
    return Layer(kind, file, _with_absolute_roots(values, os.path.dirname(file)))


def absolute(path: str, base: str) -> str:
    return os.path.normpath(os.path.join(base, os.path.expanduser(path)))


def _markers(configured: object) -> list[str]:
    return [str(marker) for marker in configured] if isinstance(configured, list) else [".git"]


def _with_absolute_roots(values: Json, base: str) -> Json:
    roots = dig(values, *ROOTS)
    if not isinstance(roots, list) or not all(isinstance(root, str) for root in roots):
        return values
    return with_value(values, ROOTS, [absolute(root, base) for root in roots])


def _flattened(layers: Iterable[Layer]) -> Json:
    values: Json = {}
    for layer in layers:
        if layer.applies:
            values = merged(values, layer.values)
    return values
