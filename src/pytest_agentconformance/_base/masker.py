"""The one masker. It finds known secrets in a text, in any spelling and even if they were cut."""

import re
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from itertools import accumulate
from typing import Any, NamedTuple

from .secrets import MASK, spellings
from .values import map_texts

#: Messages quote the end of a text and timelines its start, so a piece of this length counts as the secret.
_PIECE = 8
#: A long text is only sampled: each piece holds a whole `_PROBE` that starts at a multiple of `_STRIDE`.
_STRIDE, _PROBE = 4, 5


class Span(NamedTuple):
    start: int
    end: int
    label: str


class Masker:
    """Masks the values of `variables` as `[$NAME]`, and each piece of one for which `is_telling` holds."""

    def __init__(self, variables: Mapping[str, str], is_telling: Callable[[str], bool] | None = bool) -> None:
        self._is_telling = is_telling
        self._forms: dict[str, str] = {}
        self._pieces: dict[str, str] = {}
        self._probes: set[str] = set()
        # A value such as `1` or `on` is no secret, and masking it would garble everything.
        for name in (name for name in variables if len(variables[name]) > 3):
            self.add(variables[name], f"[${name}]")

    def add(self, secret: str, label: str = MASK) -> None:
        for form in spellings(secret):
            self._forms = self._forms | {form: label}
            self._pieces |= {form[at : at + _PIECE]: label for at in range(len(form) - _PIECE + 1)}
            self._probes |= {form[at : at + _PROBE] for at in range(len(form) - _PROBE + 1)}

    def text(self, text: str) -> str:
        return self.parts([text])[0]

    def value(self, value: Any, spare: Collection[str] = ()) -> Any:
        """A masked copy of a JSON value or a pydantic model, but for a model's `spare` fields."""
        return map_texts(value, self.text, spare)

    def parts(self, parts: Sequence[str]) -> list[str]:
        """Mask a text that came in parts. A label goes into the part in which its secret began."""
        text = "".join(parts)
        spans: list[Span] = []
        # Of two that overlap the earlier wins, then the longer. The rest of a secret is masked all the same.
        for span in sorted(self._spans(text), key=lambda span: (span.start, -span.end)):
            if not spans or span.start >= spans[-1].end:
                spans.append(span)
            elif span.end > spans[-1].end and span.label.startswith("["):
                spans.append(span._replace(start=spans[-1].end))
        spans.reverse()
        clean, position = [], 0
        for end in accumulate(map(len, parts)):
            kept = []
            while spans and spans[-1].start < end:
                span = spans.pop()
                kept += [text[position : span.start], span.label]
                position = span.end
            clean.append("".join(kept) + text[position:end])
            position = max(position, end)
        return clean

    def _spans(self, text: str) -> Iterator[Span]:
        for form, label in self._forms.items():
            if form in text:
                yield from (Span(*found.span(), label) for found in re.finditer(re.escape(form), text))
        if self._is_telling and self._pieces:
            yield from (run for run in self._runs(text) if self._is_telling(text[run.start : run.end]))

    def _runs(self, text: str) -> list[Span]:
        """Each stretch of overlapping pieces."""
        runs: list[Span] = []
        for probe in (at for at in range(0, len(text), _STRIDE) if text[at : at + _PROBE] in self._probes):
            for at in range(max(probe - _STRIDE + 1, 0), probe + 1):
                if label := self._pieces.get(text[at : at + _PIECE]):
                    run = runs.pop() if runs and at < runs[-1].end else Span(at, at, label)
                    runs.append(run._replace(end=at + _PIECE))
        return runs
