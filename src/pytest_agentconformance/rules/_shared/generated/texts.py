"""Generated text: awkward to decode, easy to mistake for a signal, or with a secret in it."""

from .choices import Choices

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


def text(choices: Choices) -> str:
    """It starts and ends with a word, so that trimming it changes nothing."""
    return " ".join(["Counted", *choices.some(lambda each: each.pick(_AWKWARD), 4), "today"])


def cuts(choices: Choices, whole: str) -> tuple[int, ...]:
    """Offsets inside a text at which to cut it into deltas."""
    return tuple(sorted(set(choices.some(lambda each: 1 + each.upto(len(whole) - 2), 3))))


def with_secret(choices: Choices, secret: str, marker: str) -> str:
    """A text that starts with a harmless `marker`, and holds the secret once or more."""

    def mention(each: Choices) -> str:
        before, after = each.pick(_SURROUNDINGS)
        return f"{before}{secret}{after}"

    padding = " ." * (choices.pick(_PADDINGS) // 2)
    return "".join([marker, padding, mention(choices), *choices.some(mention, 2), "end"])


def cuts_in_secret(choices: Choices, whole: str, secret: str) -> tuple[int, ...]:
    start = whole.index(secret)
    return tuple(start + cut for cut in cuts(choices, secret))


def pieces(whole: str, ends: tuple[int, ...]) -> list[str]:
    return [whole[start:end] for start, end in zip((0, *ends), (*ends, len(whole)), strict=True)]
