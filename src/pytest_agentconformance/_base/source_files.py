"""Which files of a folder are the team's own code, and which of their text is no comment."""

import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from pathspec import GitIgnoreSpec

from .errors import KitError
from .files import read_text

_LARGEST = 2 * 2**20
#: Other people's code, build output and tests. A test's mock of codex says nothing of what the harness needs.
_FOLDERS = re.compile(
    r"\.(git|hg|venv|tox|next|agentconformance)|node_modules|vendor(ed)?|third[-_]?party|site-packages|Pods|codex-rs"
    r"|dist|target|_*generated_*|__pycache__|_*(tests?|fixtures|snapshots|mocks)_*|testdata|e2e|(?-i:\w+Tests?)",
    re.IGNORECASE,
)
#: Prose, data, generated code and tests, by name.
_FILES = re.compile(
    r"\.(mdx?|rst|txt|adoc|jsonl|ndjson|log|lock|map|snap|svg|patch|diff)$|^agentconformance.*\.toml$"
    r"|[._](min|gen|generated|schemas?|test|spec)\.\w+$|^tests?[_.]|[a-z]Tests?\.\w+$|_tests\.\w+$"
)
_GENERATED = re.compile(
    r"^\W*(?:(?:this )?(?:code|file)(?: is| was)? )?(?:auto(?:matically)?[- ]?|@)?generated\b"
    r'|do not edit|"\$schema": *"https?://json-schema',
    re.IGNORECASE | re.MULTILINE,
)
#: Strings come first, so that a `//` or `#` inside one starts no comment.
_STRING = r"""(?P<string>"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'|`[^`\n]*`)"""
_SLASHES = re.compile(rf"{_STRING}|(?<![:\\])//.*|(?<!\S)/\*[\s\S]*?\*/")
_DOCSTRING = r'''(?:\A|(?<=:\n))\s*r?"""[\s\S]*?"""'''
_HASHES = re.compile(rf"{_DOCSTRING}|{_STRING}|(?<!\S)#.*")
_WITH_HASHES = {
    "",
    ".py",
    ".sh",
    ".bash",
    ".zsh",
    ".rb",
    ".pl",
    ".ex",
    ".exs",
    ".nix",
    ".ps1",
    ".toml",
    ".yml",
    ".yaml",
}
#: Rust keeps its tests at the end of the file that they test.
_RUST_TESTS = re.compile(r"^#\[cfg\(test\)\]\s*mod \w+ \{[\s\S]*?^\}", re.MULTILINE)

#: The rules of each `.gitignore` that applies, with its folder, outermost first.
_Ignores = Sequence[tuple[Path, GitIgnoreSpec]]


def source_files(source: Path) -> Iterator[tuple[Path, str]]:
    """Each file with its text. A file or folder that is named itself is read, even if git ignores it."""
    if not source.exists():
        raise KitError(f"{source}: there is no such folder; correct --source, or `sources` in the config")
    if not source.is_dir():
        yield source, _text(source)
        return
    source = source.resolve()
    top = next((folder for folder in (source, *source.parents) if (folder / ".git").exists()), source)
    ignores = [it for folder in source.parents[::-1] if folder.is_relative_to(top) for it in _ignores(folder)]
    yield from _walk(source, () if _is_ignored(source, ignores) else ignores)


def without_comments(path: Path, text: str) -> str:
    """Every line keeps its number."""

    def blanked(found: re.Match[str]) -> str:
        return found.groupdict().get("string") or "\n" * found[0].count("\n")

    text = _RUST_TESTS.sub(blanked, text) if path.suffix == ".rs" else text
    return (_HASHES if path.suffix in _WITH_HASHES else _SLASHES).sub(blanked, text)


def _walk(folder: Path, ignores: _Ignores) -> Iterator[tuple[Path, str]]:
    ignores = [*ignores, *_ignores(folder)]
    try:
        paths = [folder / name for name in sorted(os.listdir(folder))]
    except OSError as error:
        raise KitError(f"{folder}: cannot be read: {error.strerror}") from None
    for path in paths:
        if path.is_symlink() or _is_ignored(path, ignores):
            continue
        if path.is_dir():
            is_foreign = (path / ".git").is_file() or (path / "pyvenv.cfg").exists()
            yield from () if is_foreign or _FOLDERS.fullmatch(path.name) else _walk(path, ignores)
        elif path.is_file() and not _FILES.search(path.name) and path.stat().st_size <= _LARGEST:
            text = _text(path)
            if "\0" not in text and not _GENERATED.search(text[:400]):
                yield path, text


def _text(path: Path) -> str:
    """Source in a legacy encoding still has its ASCII names."""
    return read_text(path, errors="replace")


def _ignores(folder: Path) -> _Ignores:
    path = folder / ".gitignore"
    return [(folder, GitIgnoreSpec.from_lines(_text(path).split("\n")))] if path.is_file() else []


def _is_ignored(path: Path, ignores: _Ignores) -> bool:
    slash = "/" * path.is_dir()
    said = (spec.check_file(f"{path.relative_to(folder)}{slash}").include for folder, spec in ignores[::-1])
    return next((verdict for verdict in said if verdict is not None), False)
