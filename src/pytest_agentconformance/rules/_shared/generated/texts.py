"""Generated text: awkward to decode, easy to mistake for a signal, or with a secret in it."""

import json
import operator
from collections.abc import Sequence

from hypothesis import strategies as st

#: Ranges of code points, so that the small awkward ones come up as often as the whole of Unicode. They leave
#: out only NUL and the surrogates. `st.characters` would cache its tables in `.hypothesis/`.
_RANGES = (
    (0x20, 0x7E),
    (0x01, 0x1F),  # controls
    (0x7F, 0x24F),  # more controls, and Latin with accents
    (0x300, 0x36F),  # combining marks
    (0x590, 0x6FF),  # right to left
    (0x2000, 0x206F),  # spaces, separators and marks of direction
    (0x3040, 0x9FFF),  # Chinese and Japanese
    (0x1F300, 0x1FAFF),  # emoji
    (0xA0, 0xD7FF),
    (0xE000, 0x10FFFF),
)
WORDS = st.one_of(
    [st.lists(st.integers(*ends).map(chr), min_size=1, max_size=5).map("".join) for ends in _RANGES]
)
_BREAKS = st.sampled_from((" ", "", "\n", "\r\n", "\n\n", "\r", "\t", "\x85", "\u2028", "\u2029", "\ufeff"))
#: What means something to a parser, a shell, a template or a terminal, around a word.
_SYNTAX = (
    '"{}"',
    "'{}",
    "\\{}",
    "`{}`",
    "$({})",
    "%s{}",
    "{{{{{}}}}}",
    "\x1b[31m{}\x1b[0m",
    "👩\u200d{}\ufe0f",
)
#: What codex and its provider say when something is wrong, with a word and a number.
_TROUBLE = (
    "error: {0}",
    "ERROR {0} failed",
    "Reconnecting... {1}/5",
    "unexpected status {1}: {0}",
    "rate limit reached, try again in {1}s",
    "{0} exited {1}",
)
_EVENTS = ("turn.failed", "turn.completed", "error", "turn/completed", "item/fileChange/requestApproval")


def _event(name: str, word: str) -> str:
    frame = {"method": name, "params": {"reason": word}} if "/" in name else {"type": name, "message": word}
    return json.dumps(frame, ensure_ascii=False, separators=(",", ":"))


_PHRASES = st.one_of(
    WORDS,
    st.builds(str.format, st.sampled_from(_SYNTAX), WORDS),
    st.builds(str.format, st.sampled_from(_TROUBLE), WORDS, st.integers(0, 599)),
    st.builds(_event, st.sampled_from(_EVENTS), WORDS),
    st.builds(operator.mul, WORDS, st.integers(2, 30)),
)
_TEXTS = st.lists(st.builds(operator.add, _PHRASES, _BREAKS), max_size=6).map(
    lambda phrases: f"Counted {''.join(phrases)}today"
)
#: What stands before and after a secret where people and programs write one.
_SURROUNDINGS = (
    (" ", " "),
    (" OPENAI_API_KEY=", "\n"),
    (' {"key":"', '"} '),
    (" Authorization: Bearer ", "\r\n"),
    (" https://example.com/v1?key=", "&page=2 "),
    (" `", "`. "),
    ("\n", "\n"),
    (" 鍵「", "」"),
    (" \x1b[1m ", "\x1b[0m "),
)
#: Lengths at which programs tend to cut text or flush it.
_PADDINGS = (0, 60, 180, 480, 1000, 4070)
_PLACES = st.lists(st.sampled_from(_SURROUNDINGS), min_size=1, max_size=3)
#: Numbers that `cuts_in` turns into the offsets at which a text is cut into deltas.
CUTS = st.lists(st.integers(0, 1023), max_size=3)


def texts() -> st.SearchStrategy[str]:
    """Any Unicode, line breaks, and what looks like an error or an event. It needs no trimming."""
    return _TEXTS


def cuts_in(part: str, numbers: Sequence[int], start: int = 0) -> tuple[int, ...]:
    """Offsets inside a part of a text that begins at `start`."""
    return tuple(sorted({start + 1 + number % (len(part) - 1) for number in numbers}))


def with_secret(secret: str, marker: str) -> st.SearchStrategy[tuple[str, tuple[int, ...]]]:
    """A text that starts with a harmless `marker` and holds the secret once or more, and cuts in it."""

    def build(
        padding: int, places: Sequence[Sequence[str]], numbers: Sequence[int]
    ) -> tuple[str, tuple[int, ...]]:
        whole = "".join([marker, " ." * (padding // 2), *map(secret.join, places), "end"])
        return whole, cuts_in(secret, numbers, whole.index(secret))

    return st.builds(build, st.sampled_from(_PADDINGS), _PLACES, CUTS)


def pieces(whole: str, ends: tuple[int, ...]) -> list[str]:
    return [whole[start:end] for start, end in zip((0, *ends), (*ends, len(whole)), strict=True)]
