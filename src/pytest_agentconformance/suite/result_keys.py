"""Keys of a result file that the kit does not know.

A driver may add keys of its own, and those are only named. But `output_tokens` in place of `output` would
switch off the rules about that field, or let them pass. So a key that looks like a field which the file lacks
makes an error of each rule that asks for the field, and of no other.
"""

import re
from collections.abc import Iterator
from difflib import get_close_matches
from typing import Any

from .._base.errors import KitError
from ..model.evidence import Evidence
from ..model.result import Reported, Result

#: Words that drivers add to a field's name, or leave out of it.
_FILLERS = frozenset({"id", "message", "msg", "token", "tokens", "total", "final", "usd", "count"})
_SYNONYMS = {
    "answer": "text",
    "response": "text",
    "output": "text",
    "reason": "error",
    "thread": "session",
    "price": "cost",
    "prompt": "input",
    "completion": "output",
    "cached_input": "cached",
    "cache_read": "cached",
    "cache_read_input": "cached",
    "cache_creation": "cache_write",
    "cache_creation_input": "cache_write",
    "cache_write_input": "cache_write",
}


def _stem(key: str) -> str:
    words = [word.lower() for word in re.findall(r"[A-Z]+(?![a-z])|[A-Za-z][a-z]*", key)]
    return "_".join(word for word in words if word not in _FILLERS)


def _misspelt(reported: Reported) -> dict[str, str]:
    """The absent fields for which an unknown key seems to stand, with that key."""
    if not reported.model_extra:
        return {}
    absent = {_stem(name): name for name in type(reported).model_fields if not reported.reports(name)}
    found = {}
    for key in reported.model_extra:
        stem = _stem(key)
        close = get_close_matches(stem, absent, 1, 0.8) or [_SYNONYMS.get(stem, "")]
        if close[0] in absent:
            found[absent[close[0]]] = key
    return found


def _tables(result: Result | None) -> Iterator[tuple[str, Reported]]:
    if result:
        yield "", result
        for name in ("usage", "taken_for", "readings"):
            if table := getattr(result, name):
                yield f"{name}.", table
        for turn in result.turns or ():
            yield from _tables(turn)


def unknown_keys(run: Evidence) -> tuple[str, ...]:
    """A note on each unknown key."""
    notes = []
    for act in (*run.earlier, run):
        for prefix, table in _tables(act.result):
            meant = {key: f"; did you mean `{prefix}{field}`?" for field, key in _misspelt(table).items()}
            for key in table.model_extra or ():
                notes.append(f"the result file has the unknown key `{prefix}{key:.80}`{meant.get(key, '')}")
    return tuple(dict.fromkeys(notes))


class _Guard:
    """Stands for a result, and refuses to be asked for a field that seems misspelt."""

    def __init__(self, reported: Reported) -> None:
        self._reported = reported
        self._misspelt = _misspelt(reported)

    def reports(self, field: str) -> bool:
        self._refuse(field)
        return self._reported.reports(field)

    def __getattr__(self, name: str) -> Any:
        self._refuse(name)
        value = getattr(self._reported, name)
        if name == "turns" and value:
            return [_Guard(turn) for turn in value]
        return _Guard(value) if isinstance(value, Reported) else value

    def _refuse(self, field: str) -> None:
        if key := self._misspelt.get(field):
            raise KitError(
                f"the result file has the unknown key `{key:.80}` and no `{field}`, which this rule reads; "
                "rename the key in the driver"
            )


def guarded(run: Evidence) -> Evidence:
    """The evidence as a judge gets it: asking a result for a misspelt field raises KitError."""
    doubted = run.result if any(_misspelt(table) for _, table in _tables(run.result)) else None
    return run.model_copy(
        update={
            "result": _Guard(doubted) if doubted else run.result,
            "earlier": tuple(map(guarded, run.earlier)),
            "calibration": run.calibration and guarded(run.calibration),
        }
    )
