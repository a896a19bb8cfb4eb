"""How codex's side of two recordings of one conversation differs, for a reviewer to read.

Frames are compared by kind and field, so that order, ids and times make no line.
"""

import json
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

from ..._base.text import PORT, UUID, one_line
from ..._base.values import normalise
from ...model.journal import Frame

_VOLATILE = re.compile(
    r"(?:[._]id|Ids?|At|Ms|_at|_ms)(?:\[\])?$|\.delta$|\.thread\.path$|^\.result\.(?:origins|layers)\b"
)
#: A quick command has one only now and then.
_RACING = "item/commandExecution/outputDelta"
_SHOWN = 70

#: By kind of frame and then by path, the values that were seen.
_Fields = dict[str, dict[str, set[str]]]


def drift(old: Sequence[Frame], new: Sequence[Frame]) -> list[str]:
    was, now = _fields(old), _fields(new)
    lines = []
    for kind in sorted(was.keys() | now.keys()):
        if kind not in was or kind not in now:
            lines.append(f"{'-' if kind in was else '+'} {kind}")
        elif changed := list(_changes(was[kind], now[kind])):
            lines += [f"  {kind}", *changed]
    return [one_line(line) for line in lines]


def _changes(was: dict[str, set[str]], now: dict[str, set[str]]) -> Iterator[str]:
    for sign, own, other in (("-", was, now), ("+", now, was)):
        only = own.keys() - other.keys()
        # A field that comes or goes takes its members with it.
        if outermost := [path for path in sorted(only) if _parent(path) not in only]:
            yield f"{sign}     {', '.join(path.lstrip('.') for path in outermost)}"
    for path in sorted(was.keys() & now.keys()):
        if was[path] != now[path] and not _VOLATILE.search(path):
            lost, gained = _listed(was[path] - now[path]), _listed(now[path] - was[path])
            yield f"~     {path.lstrip('.')}: {lost} → {gained}"


def _parent(path: str) -> str:
    return path.removesuffix("[]") if path.endswith("[]") else path.rpartition(".")[0]


def _listed(values: set[str]) -> str:
    text = ", ".join(sorted(values)) or "nothing else"
    return text if len(text) <= _SHOWN else text[:_SHOWN] + "…"


def _fields(frames: Sequence[Frame]) -> _Fields:
    found: _Fields = defaultdict(lambda: defaultdict(set))
    methods: dict[object, str] = {}
    for frame in frames:
        key = (frame.launch, repr(frame.data.get("id")))
        if frame.direction == "in" and frame.is_request:
            methods[key] = frame.event
        elif frame.direction == "out" and frame.data and frame.event != _RACING:
            item = (frame.params or frame.data).get("item")
            kind = frame.event or f"reply to {methods.get(key)}"
            kind += f" {item.get('type')}" if isinstance(item, dict) else ""
            for path, value in _leaves(frame.data, ""):
                found[kind][path].add(value)
    return found


def _leaves(value: Any, path: str) -> Iterator[tuple[str, str]]:
    if isinstance(value, dict | list):
        yield path, "{…}" if isinstance(value, dict) else "[…]"
        for key, each in value.items() if isinstance(value, dict) else ((None, it) for it in value):
            yield from _leaves(each, f"{path}[]" if key is None else f"{path}.{key}")
    else:
        yield path, normalise(json.dumps(value, ensure_ascii=False), {}, [(UUID, "…"), (PORT, "…")])
