"""The one error that reaches a user as a message instead of a traceback."""

from collections.abc import Iterable
from difflib import get_close_matches


class KitError(Exception):
    """Bad input or a broken set-up. The message names the place, the cause and the next step."""


def did_you_mean(word: str, known: Iterable[str]) -> str:
    """A clause to append to a message about an unknown word."""
    choices = sorted(known)
    if close := get_close_matches(word, choices, n=1):
        return f"; did you mean {close[0]!r}?"
    return f"; expected one of: {', '.join(choices)}" if 0 < len(choices) <= 16 else ""
