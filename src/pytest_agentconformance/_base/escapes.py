"""Reading a text with its escapes undone. No two languages escape the same signs, or in the same way."""

import html
import json
import re
from bisect import bisect_right
from typing import NamedTuple

_BYTE = re.compile(r"(?:%|\\x)([0-9A-Fa-f]{2})|\\([0-3][0-7]{2})")
#: A character may take several bytes or units, so a row of them is one escape.
_ESCAPE = re.compile(rf"(?:{_BYTE.pattern})+|(?:\\u[0-9A-Fa-f]{{4}}|\\[nrt])+|\\[\W_]|&#?\w{{1,8}};")


class _Place(NamedTuple):
    """Where an escape's meaning starts and ends in the new text, and the escape itself in the old one."""

    start: int
    end: int
    old: tuple[int, int]


class Unescaped:
    """A text with one level of the escapes of URLs, JSON, HTML, shells and string literals undone."""

    def __init__(self, old: str) -> None:
        self._places: list[_Place] = []
        self.text = _ESCAPE.sub(self._undo, old)

    def old_span(self, start: int, end: int) -> tuple[int, int]:
        """Where a stretch of the new text came from. No escape is cut in two."""
        return self._source(start)[0], self._source(end - 1)[1]

    def _undo(self, escape: re.Match[str]) -> str:
        meaning = _meaning(escape[0])
        shift = self._places[-1].old[1] - self._places[-1].end if self._places else 0
        start = escape.start() - shift
        self._places.append(_Place(start, start + len(meaning), escape.span()))
        return meaning

    def _source(self, at: int) -> tuple[int, int]:
        if index := bisect_right(self._places, at, key=lambda place: place.start):
            place = self._places[index - 1]
            if at < place.end:
                return place.old
            at += place.old[1] - place.end
        return at, at + 1


def _meaning(escape: str) -> str:
    if escape.startswith("&"):
        return html.unescape(escape)
    if found := _BYTE.findall(escape):
        return bytes(int(code, 16) if code else int(octal, 8) for code, octal in found).decode(
            errors="replace"
        )
    return str(json.loads(f'"{escape}"')) if escape[1] in "unrt" else escape[1]
