"""Generated text: awkward to decode, easy to mistake for a signal, or with a secret in it."""

from hypothesis import strategies as st

_AWKWARD = (
    "ships",
    "é",
    "灯台",
    "🚢",
    "👩\u200d✈\ufe0f",
    "e\u0301",
    "\u202eמגדל",
    "\u2028",
    "\u2029",
    "\x85",
    "\ufeff",
    "\n",
    "\r\n",
    "\t",
    "\x1b[31m",
    '"',
    "\\",
    "%s",
    "error",
    "Reconnecting... 1/5",
    '{"type":"turn.failed"}',
    '\n{"method":"turn/completed"}\n',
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
#: Any character but a control or a surrogate. `st.characters` would cache its tables in `.hypothesis/`.
_CHARACTERS = (st.integers(0x20, 0x7E) | st.integers(0xA0, 0xD7FF) | st.integers(0xE000, 0x10FFFF)).map(chr)
_WORDS = st.lists(_CHARACTERS, min_size=1, max_size=6).map("".join)


def texts() -> st.SearchStrategy[str]:
    """Any Unicode, line breaks and what looks like an event, between two words, so it needs no trimming."""
    parts = st.tuples(st.lists(st.sampled_from(_AWKWARD), max_size=6), st.lists(_WORDS, max_size=2))
    return parts.map(lambda both: " ".join(["Counted", *both[0], *both[1], "today"]))


def cuts(part: str, start: int = 0) -> st.SearchStrategy[tuple[int, ...]]:
    """Offsets at which to cut a text into deltas, inside a part of it that begins at `start`."""
    offsets = st.lists(st.integers(start + 1, start + len(part) - 1), max_size=3)
    return offsets.map(lambda each: tuple(sorted(set(each))))


@st.composite
def with_secret(draw: st.DrawFn, secret: str, marker: str) -> tuple[str, tuple[int, ...]]:
    """A text that starts with a harmless `marker` and holds the secret once or more, and cuts in it."""
    padding = " ." * (draw(st.sampled_from(_PADDINGS)) // 2)
    places = draw(st.lists(st.sampled_from(_SURROUNDINGS), min_size=1, max_size=3))
    whole = "".join([marker, padding, *(secret.join(place) for place in places), "end"])
    return whole, draw(cuts(secret, whole.index(secret)))


def pieces(whole: str, ends: tuple[int, ...]) -> list[str]:
    return [whole[start:end] for start, end in zip((0, *ends), (*ends, len(whole)), strict=True)]
