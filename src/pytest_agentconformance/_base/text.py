"""Text from a harness: the ids in it, and making it safe to show."""

import re
from collections.abc import Iterable

UUID = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}")
PORT = re.compile(r"(?<=127\.0\.0\.1:)\d+")
#: Control characters but for newline and tab, lone surrogates, and what reorders or breaks a line unseen.
_UNPRINTABLE = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")


def printable(text: str) -> str:
    """Escapes and other control characters are spelled out, so that no terminal or parser acts on them."""
    return _UNPRINTABLE.sub(lambda found: found[0].encode("unicode_escape").decode(), text)


def one_line(text: str) -> str:
    return printable(text).replace("\n", "\\n")


def counted(count: int, noun: str) -> str:
    return f"{count} {noun}{'' if count == 1 else 's'}"


def splices(words: Iterable[str], placeholder: str) -> bool:
    """Whether a config puts a value, unquoted, into a longer text such as a script or JSON."""
    alone = re.compile(rf"(-[\w-]+=)?{re.escape(placeholder)}[\w./-]*")
    return any(placeholder in word and not alone.fullmatch(word) for word in words)
