"""Reading a file of JSON lines one line at a time, however it was saved."""

import io
import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from .._base.errors import KitError

#: Lines of 12 MiB occur, and a recording escapes them once more.
MAX_LINE = 64 * 2**20
#: Codex's own JSON parser stops at this depth.
MAX_DEPTH = 128


class Line(NamedTuple):
    number: int
    text: str
    last: bool


def read_lines(path: Path) -> Iterator[Line]:
    """The lines that are not blank, stripped. Bytes that are not UTF-8 are kept as surrogate escapes."""
    held: tuple[int, str] | None = None
    for number, raw in enumerate(_raw_lines(path), 1):
        if len(raw) > MAX_LINE:
            raise KitError(
                f"{path}:{number}: the line is longer than the limit of {MAX_LINE // 2**20} MiB; "
                "a transcript has one JSON object a line"
            )
        # Files that were joined have a byte order mark where each began.
        if text := raw.strip(" \t\n\ufeff"):
            if held:
                yield Line(*held, last=False)
            held = number, text
    if held:
        yield Line(*held, last=True)


def _raw_lines(path: Path) -> Iterator[str]:
    try:
        with path.open("rb") as raw:
            encoding = json.detect_encoding(raw.peek(4)[:4])
            errors = "surrogateescape" if encoding.startswith("utf-8") else "replace"
            with io.TextIOWrapper(raw, encoding, errors) as file:
                yield from iter(lambda: file.readline(MAX_LINE + 1), "")
    except OSError as error:
        raise KitError(f"{path}: cannot be read: {error.strerror}") from None


def too_deep(value: Any) -> bool:
    level = [value]
    for _ in range(MAX_DEPTH):
        level = [
            child
            for parent in level
            for child in (parent.values() if isinstance(parent, dict) else parent)
            if isinstance(child, dict | list)
        ]
        if not level:
            return False
    return True


def parse_json(text: str, path: Path, number: int) -> Any:
    """The JSON value on a line. Raises ValueError if there is none, and KitError beyond the limit."""
    try:
        value = json.loads(text)
        nested = isinstance(value, dict | list) and text.count("{") + text.count("[") > MAX_DEPTH
        if not (nested and too_deep(value)):
            return value
    except RecursionError:
        pass
    raise KitError(
        f"{path}:{number}: nested deeper than the limit of {MAX_DEPTH} levels; codex writes nothing like it"
    )


def refuse_if_cut(path: Path, line: Line, error: ValueError) -> None:
    """Raise KitError if a line is no JSON because the file stops in the middle of it."""
    if not line.last or not isinstance(error, json.JSONDecodeError) or error.msg == "Extra data":
        return
    if error.msg.startswith("Unterminated") or "}" not in error.doc[error.pos :]:
        raise KitError(
            f"{path}:{line.number}: the last line is cut short, as if its writer was stopped; "
            "make the file again, or delete that line"
        )


def read_object(path: Path, line: Line) -> Any:
    """The JSON on a line of a file that the kit wrote."""
    try:
        return parse_json(line.text, path, line.number)
    except ValueError as error:
        if line.text.startswith("{"):
            refuse_if_cut(path, line, error)
        raise KitError(f"{path}:{line.number}: not JSON ({error}); expected one object a line") from None
