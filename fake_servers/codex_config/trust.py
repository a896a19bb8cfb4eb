"""Which folders make up a project, what the config says of them, and writing that one is trusted."""

from __future__ import annotations

import os

from ..tables import dig, with_value
from . import toml

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Iterator

    from ..script import Json
    from .release import Release


def ancestors(folder: str) -> Iterator[str]:
    """The folder itself first."""
    yield folder
    while folder != (folder := os.path.dirname(folder)):
        yield folder


def marked_root(release: Release, folder: str, markers: Iterable[str] = (".git",)) -> str | None:
    for above in ancestors(folder):
        if any(_marks(release, os.path.join(above, marker)) for marker in markers):
            return above
    return None


def _marks(release: Release, path: str) -> bool:
    if os.path.basename(path) == ".git" and os.path.isdir(path) and not os.path.exists(f"{path}/HEAD"):
        return release.behaviour("empty_git_folder_is_repository") is not False
    return os.path.exists(path)


def repository(release: Release, folder: str) -> str | None:
    """The git root that trust goes by. For a linked worktree it is the main checkout."""
    root = marked_root(release, folder)
    if root is None or os.path.isdir(link := os.path.join(root, ".git")):
        return root
    with open(link, encoding="utf-8", errors="replace") as file:
        target = os.path.normpath(os.path.join(root, file.read().removeprefix("gitdir:").strip()))
    worktrees = os.path.dirname(target)
    return os.path.dirname(os.path.dirname(worktrees)) if os.path.basename(worktrees) == "worktrees" else None


def entry_for(values: Json, *folders: str | None, needs_level: bool = False) -> Json | None:
    """The entry of the first folder that has one. Keys are taken as written, and the real path goes first."""
    for folder in filter(None, folders):
        for key in (os.path.realpath(folder), folder):
            entry = dig(values, "projects", key)
            if isinstance(entry, dict) and ("trust_level" in entry or not needs_level):
                return entry
    return None


def write_trusted(config_file: str, project: str) -> str | None:
    """Gives the file, unless it cannot be written: codex then trusts the project for one thread."""
    try:
        _write_trusted(os.path.realpath(config_file), project)
    except (OSError, ValueError):
        return None
    return config_file


def _write_trusted(config_file: str, project: str) -> None:
    """Adds a table where that is enough, which keeps the comments; otherwise writes the whole file anew."""
    try:
        with open(config_file, encoding="utf-8") as file:
            before = file.read()
    except FileNotFoundError:
        before = ""
    text = f'{before}\n[projects.{toml.inline(project)}]\ntrust_level = "trusted"\n'.lstrip("\n")
    try:
        toml.parse(text)
    except ValueError:
        values = with_value(toml.parse(before), ("projects", project, "trust_level"), "trusted")
        text = "".join(f"{toml.inline(key)} = {toml.inline(value)}\n" for key, value in values.items())
    draft = f"{config_file}.{os.getpid()}"
    os.makedirs(os.path.dirname(draft), exist_ok=True)
    with open(os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o600), "w", encoding="utf-8") as file:
        file.write(text)
    os.replace(draft, config_file)
