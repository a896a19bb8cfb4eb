"""Changing JSON values for faults."""

from __future__ import annotations

import copy

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from ..script import Json


def filled(value: Any, places: dict[str, str]) -> Any:
    """A copy of `value` in whose strings each `${NAME}` of `places` is replaced."""
    if isinstance(value, dict):
        return {filled(key, places): filled(member, places) for key, member in value.items()}
    if isinstance(value, list):
        return [filled(member, places) for member in value]
    if isinstance(value, str) and "${" in value:
        for name, text in places.items():
            value = value.replace(f"${{{name}}}", text)
    return value


def edited(frame: Json, put: Json, remove: list[str], add: Json | None = None) -> Json:
    """A copy of `frame`, changed at JSON pointers. Missing objects on the way to a `put` are made."""
    frame = copy.deepcopy(frame)
    for pointer, value in put.items():
        parent, key = _locate(frame, pointer, make=True)
        if isinstance(parent, list):
            parent[key : key + 1] = [value]
        elif parent is not None:
            parent[key] = value
    for pointer in remove:
        parent, key = _locate(frame, pointer, make=False)
        if isinstance(parent, list):
            del parent[key : key + 1]
        elif parent is not None:
            parent.pop(key, None)
    for pointer, values in (add or {}).items():
        parent, key = _locate(frame, pointer, make=False)
        if isinstance(parent, list):
            parent[key:key] = values
    return frame


def _locate(frame: Json, pointer: str, make: bool) -> tuple[Any, Any]:
    """The container and the key or index that a pointer names; no container if there is no such place."""
    *path, last = (
        part.replace("~1", "/").replace("~0", "~") for part in pointer.removeprefix("/").split("/")
    )
    node: Any = frame
    for part in path:
        if isinstance(node, dict):
            if make and not isinstance(node.get(part), dict | list):
                node[part] = {}
            node = node.get(part)
        elif isinstance(node, list) and part.isdecimal() and int(part) < len(node):
            node = node[int(part)]
        else:
            return None, last
    if isinstance(node, list):
        return node, int(last) if last.isdecimal() else len(node)
    return node if isinstance(node, dict) else None, last
