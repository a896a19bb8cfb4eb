"""Which folders make up a project, what the config says of them, and writing that one is trusted."""

from __future__ import annotations

import os

from ..tables import dig, with_value
from . import toml

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Iterator

    from ..script import Json


def ancestors(folder: str) -> Iterator[str]:
    """The folder itself first."""
    yield folder
    while folder != (folder := os.path.dirname(folder)):
        yield folder


def marked_root(folder: str, markers: Iterable[str] = (".git",)) -> str | None:
    for above in ancestors(folder):
        if any(os.path.exists(os.path.join(above, marker)) for marker in markers):
            return above
    return None


def repository(folder: str) -> str | None:
    """The git root that trust goes by. For a linked worktree it is the main checkout."""
    root = marked_root(folder)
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
