"""Keeping the values of `pass_env` out of reports and kept evidence."""

import json
import re
from collections.abc import Mapping
from typing import Any, TypeVar

from pydantic import BaseModel

M = TypeVar("M", bound=BaseModel)

#: Messages quote the end of a text and timelines its start, so a piece of this length counts as the value.
_PIECE = 8
#: The fields of a verdict that can hold a harness's words.
_QUOTING = frozenset({"message", "text", "note", "scenarios", "timeline", "facts", "notes", "ordinary_turn"})


class Mask:
    def __init__(self, values: Mapping[str, str]) -> None:
        self._forms = {
            form: f"[${name}]"
            for name, value in values.items()
            # A value such as `1` or `on` is no secret, and masking it would garble everything.
            if len(value) > 3
            for form in (value, json.dumps(value)[1:-1], repr(value)[1:-1])
        }
        self._pieces = {
            form[start : start + _PIECE]: label
            for form, label in self._forms.items()
            for start in range(max(len(form) - _PIECE, 0) + 1)
        }
        self._finder = re.compile(f"(?=({'|'.join(map(re.escape, self._pieces))}))")

    def whole(self, text: str) -> str:
        """For text that has not been cut."""
        for form in sorted(self._forms, key=len, reverse=True):
            text = text.replace(form, self._forms[form])
        return text

    def pieces(self, text: str) -> str:
        if not self._pieces:
            return text
        parts, end = [], -1
        for found in self._finder.finditer(text):
            if found.start() > end:
                parts += [text[max(end, 0) : found.start()], self._pieces[found[1]]]
            end = max(end, found.end(1))
        return "".join(parts) + text[max(end, 0) :]

    def verdict(self, verdict: M) -> M:
        """A copy that can be shown and saved: masked, and without lone surrogates."""
        return verdict.model_copy(
            update={name: self._clean(value) for name, value in verdict if name in _QUOTING}
        )

    def _clean(self, value: Any) -> Any:
        if isinstance(value, str):
            return self.pieces(value).encode(errors="backslashreplace").decode()
        if isinstance(value, tuple):
            return tuple(map(self._clean, value))
        return value and self.verdict(value)
