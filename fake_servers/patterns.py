"""A string that matches a schema's `pattern`, built from the tree of Python's own regex parser."""

from __future__ import annotations

import re
import string
from contextlib import suppress
from importlib import import_module

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_ALPHABET = string.ascii_letters + string.digits + string.punctuation + " "


def matching(pattern: str, preferred: str, least: int) -> str:
    """`preferred` if it matches, or if no match can be built. Else a match of `least` letters or more."""
    with suppress(re.error, ImportError):
        if not re.search(pattern, preferred):
            tree = import_module("re._parser").parse(pattern)
            spellings = (_spelt(tree, extra) for extra in range(least + 1))
            return next((found for found in spellings if len(found) >= least), preferred)
    return preferred


def _spelt(tree: Any, extra: int) -> str:
    """Each repeat is taken `extra` times more than it has to be, if it can be."""
    text = ""
    for node in tree:
        operator, argument = node
        match operator.name:
            case "LITERAL":
                text += chr(argument)
            case "IN" | "NOT_LITERAL" | "ANY":
                one = import_module("re._compiler").compile(type(tree)(tree.state, [node]))
                text += next(filter(one.match, _ALPHABET), "")
            case "MAX_REPEAT" | "MIN_REPEAT":
                fewest, most, repeated = argument
                text += _spelt(repeated, extra) * min(fewest + extra, most)
            case "SUBPATTERN":
                text += _spelt(argument[-1], extra)
            case "BRANCH":
                text += _spelt(argument[1][0], extra)
    return text
