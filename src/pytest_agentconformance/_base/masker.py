"""The one masker. It finds known secrets in a text, in any spelling, and even if they were cut or split.

How much of a secret is enough depends on the text. In a harness's own words any piece is. In a recording or a
snapshot, which must still replay and compare, only one that looks random is. `MASKER`, which all that the kit
prints or writes passes last, takes whole secrets only, so that it never changes a name in a baseline.
"""

import re
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from itertools import accumulate
from typing import Any, NamedTuple

from .escapes import Unescaped
from .secrets import MASK, is_path, looks_random, spellings
from .values import map_texts

#: Messages quote the end of a text and timelines its start, so a piece of this length counts as the secret.
_PIECE = 8
#: A long text is only sampled: each piece holds a whole `_PROBE` that starts at a multiple of `_STRIDE`.
_STRIDE, _PROBE = 4, 5
#: A split secret is followed from part to part: how long a part is at least, and the text between at most.
_PART, _GAP = 3, 400
#: How many levels of escapes are undone, as in a URL in a URL in JSON.
_LEVELS = 3
#: After line ends and escapes alone, a part of any length will do.
_FILLER = re.compile(r"(?:\s|\\[nr]?)+")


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
        self._random: dict[str, str] = {}
        # A value such as `1` or `true` is no secret, and masking it would garble everything.
        for name, value in variables.items():
            if len(value) > 3 and value.lower() not in ("true", "false", "null", "none"):
                self.add(value, f"[${name}]")

    def add(self, secret: str, label: str = MASK) -> None:
        forms = spellings(secret)
        # A new dict, as another thread may be going through the old one.
        self._forms = dict.fromkeys(sorted(forms), label) | self._forms
        if self._is_telling and not is_path(secret):
            self._pieces |= dict.fromkeys(_windows(forms, _PIECE), label)
            self._probes.update(_windows(forms, _PROBE))
            self._random |= {secret: label} if looks_random(secret) else {}

    def text(self, text: str) -> str:
        return self.parts([text])[0]

    def value(self, value: Any, spare: Collection[str] = ()) -> Any:
        """A masked copy of a JSON value or a pydantic model, but for a model's `spare` fields."""
        if not self._forms:
            return value
        texts: list[str] = []

        def collect(text: str) -> str:
            texts.extend((text, "\0"))
            return text

        # All at once, since a secret may be split over several frames.
        map_texts(value, collect, spare)
        masked = iter(self.parts(texts)[::2])
        return map_texts(value, lambda _: next(masked), spare)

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
        return self._through_escapes(text, _LEVELS) if self._forms else iter(())

    def _through_escapes(self, text: str, levels: int) -> Iterator[Span]:
        yield from self._as_it_stands(text)
        if levels and (plainer := Unescaped(text)).text != text:
            for start, end, label in self._through_escapes(plainer.text, levels - 1):
                yield Span(*plainer.old_span(start, end), label)

    def _as_it_stands(self, text: str) -> Iterator[Span]:
        for form, label in self._forms.items():
            if form in text:
                yield from (Span(*found.span(), label) for found in re.finditer(re.escape(form), text))
        if self._is_telling and self._pieces:
            yield from (run for run in self._runs(text) if self._is_telling(text[run.start : run.end]))
        for secret, label in self._random.items():
            start = -1
            while (start := text.find(secret[:_PART], start + 1)) >= 0:
                yield from (Span(*part, label) for part in _follow(secret, text, start))

    def _runs(self, text: str) -> list[Span]:
        """Each stretch of overlapping pieces."""
        runs: list[Span] = []
        for probe in (at for at in range(0, len(text), _STRIDE) if text[at : at + _PROBE] in self._probes):
            for at in range(max(probe - _STRIDE + 1, 0), probe + 1):
                if label := self._pieces.get(text[at : at + _PIECE]):
                    run = runs.pop() if runs and at < runs[-1].end else Span(at, at, label)
                    runs.append(run._replace(end=at + _PIECE))
        return runs


def _windows(forms: Collection[str], length: int) -> Iterator[str]:
    return (form[at : at + length] for form in forms for at in range(len(form) - length + 1))


def _follow(secret: str, text: str, start: int) -> list[tuple[int, int]]:
    """The parts of a secret that was wrapped or streamed, from its first on, if all are there."""
    parts = []
    while start >= 0:
        length = next(
            (n for n, char in enumerate(secret) if text[start + n : start + n + 1] != char), len(secret)
        )
        parts.append((start, start + length))
        secret = secret[length:]
        if len(secret) < _PART:
            return parts
        end = start + length
        filler = _FILLER.match(text, end, end + _GAP)
        goes_on = filler and text.startswith(secret[0], filler.end())
        start = filler.end() if filler and goes_on else text.find(secret[:_PART], end, end + _GAP)
    return []


MASKER = Masker({}, None)
