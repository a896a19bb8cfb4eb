"""Judging an input by a pack's refusals.json: what real codex refused when `pack` tried near misses on it.

Nothing here knows any rule of codex's. The file has a tree for each method, for the config and for the flags
of exec, in the shape of the input, with a node for each place at which something was refused:

    types     {JSON type: error}
    values    {value as JSON: error}, for booleans, words of an enum, `[]` and `{}`
    strings   {class: error or null}, by the classes of `string_class`, with `*` for the others
    words     {word: error or null}, where codex takes only some words
    letters   [the characters that are refused, error]
    longest, most, least   [last accepted, first refused, error]
    cursor    true where the strings are those that a listing has handed out
    repeated  the error for two elements of one name
    items     the node of a list's elements
    objects   {`type` tag or "": {error, members, others, closed: [names, error], conflicts: [[a, b, error]]}}

An error is codex's own, with a slot for the value. It does not hold beside any member in its `unless`.
An empty one says that the samples did not settle the matter, as for a number between the last accepted and
the first refused. That is a gap, never a guess.
"""

from __future__ import annotations

import os

from .quick import dumps, loads
from .tables import dig
from .templates import Gap, LazyJson, fill

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator, Sequence
    from typing import Any

    from .script import Json

    #: A place, the value at it, and the error.
    Finding = tuple[str, Any, Json]

FILE = "refusals.json"
#: Stands for every character outside ASCII, in `letters`.
NOT_ASCII = "é"
OTHER = "*"
PATH_CLASSES = ("folder", "file", "empty file", "json file")
_TYPES = {bool: "boolean", int: "integer", float: "number", str: "string", list: "array", dict: "object"}
_BY_PREFIX = {"http://": "url", "https://": "url", "data:": "data url", "mcp__": "mcp name", "eyJ": "token"}
_LONGEST_PATH = 4096
_TREES: dict[tuple[str, str], LazyJson] = {}


def json_type(value: object) -> str:
    return _TYPES.get(type(value), "other")


def is_id(text: str) -> bool:
    digits = text.replace("-", "")
    return len(text) in (32, 36) and len(digits) == 32 and not digits.lower().strip("0123456789abcdef")


def string_class(text: str, folders: Sequence[str]) -> str:
    """The class whose sample stands for a string. A relative path starts from any of `folders`."""
    if not text.strip():
        return "blank" if text else "empty"
    for prefix, name in _BY_PREFIX.items():
        if text.startswith(prefix):
            return name
    if is_id(text):
        return "id"
    if len(text) < _LONGEST_PATH and text.isprintable():
        path = os.path.expanduser(text)
        for folder in folders:
            if os.path.exists(found := os.path.join(folder, path)):
                return ("" if os.path.isabs(path) else "relative ") + _path_class(found)
        if "/" in path and not any(os.path.isdir(os.path.dirname(os.path.join(it, path))) for it in folders):
            return "lost path" if os.path.isabs(path) else "relative lost path"  # Its folder is missing too.
        if os.path.isabs(path):
            return "missing path"
    return "word" if text.isascii() and text.replace("-", "a").replace("_", "a").isalnum() else "text"


def _path_class(path: str) -> str:
    if os.path.isdir(path):
        return "folder"
    if not os.path.isfile(path):
        return "json file"  # A pipe can be read only once, and gets the benefit of the doubt.
    try:
        with open(path, "rb") as file:
            if not (content := file.read()).strip():
                return "empty file"
        loads(content)
    except (OSError, ValueError):
        return "file"
    return "json file"


class Refusals:
    """`state_of` gives the class of an id that the fake knows, such as `archived thread`."""

    def __init__(
        self, pack: str, folders: Sequence[str], state_of: Callable[[str], str | None] = lambda _: None
    ) -> None:
        self._pack = pack
        self._folders = folders
        self._state_of = state_of

    def error(self, section: str, inputs: Json) -> Json | None:
        """Codex's error for the first of these inputs that it refuses. Raises Gap if the pack cannot tell.

        A pack of an earlier version of the kit has no such file, and refuses nothing.
        """
        if not inputs or not os.path.exists(os.path.join(self._pack, FILE)):
            return None
        trees = _TREES.setdefault((self._pack, section), LazyJson(self._pack, FILE, section))
        found = [each for name, value in inputs.items() for each in self._judge(trees.get(name), value, name)]
        for _, value, error in found:
            if error:
                sent = {key: it for key, it in error.items() if key != "unless"}
                return dict(fill(sent, {"VALUE": value, "CWD": self._folders[0]}))
        if found:
            place, value, _ = found[0]
            raise Gap(
                f"the pack cannot tell whether codex takes {dumps(value, default=str)[:80]} at {place}; "
                "run this harness with --real-codex"
            )
        return None

    def _judge(self, node: Json | None, value: Any, place: str) -> Iterator[Finding]:
        if not node or value is None:
            return
        kind = json_type(value)
        errors = [node.get("types", {}).get(kind)]
        if "values" in node and (kind in ("boolean", "string") or value in ([], {})):
            errors.append(node["values"].get(dumps(value)))
        if kind == "string":
            errors += self._string_errors(node, value)
        elif kind == "integer":
            errors += [_beyond(node.get("most"), value, 1), _beyond(node.get("least"), value, -1)]
        elif kind == "array":
            for item in value:
                if item is None and "items" in node:
                    yield f"{place}[]", item, {}  # No sample had a null in a list.
                yield from self._judge(node.get("items"), item, f"{place}[]")
            if "repeated" in node:
                yield from ((place, name, node["repeated"]) for name in _repeated(value))
        elif kind == "object":
            objects = node.get("objects", {})
            shape = objects.get(str(value.get("type"))) or objects.get("") or {}
            if objects and not shape and "type" not in value:
                # The old form of what is now the first variant. Its names follow the same rules.
                shape = next(iter(objects.values()))
                value = {name: member for name, member in value.items() if isinstance(member, str)}
            errors.append(shape.get("error"))
            yield from self._members(shape, value, place)
        yield from ((place, value, error) for error in errors if error is not None)

    def _members(self, shape: Json, value: Json, place: str) -> Iterator[Finding]:
        given = {name for name, member in value.items() if member is not None and member is not False}
        for one, other, error in shape.get("conflicts", ()):
            if {one, other} <= given:
                # No sample was an empty list, which codex may take for none.
                yield f"{place}.{one}", value[one], {} if [] in (value[one], value[other]) else error
        for name, member in value.items():
            if "closed" in shape and name not in shape["closed"][0]:
                yield place, name, shape["closed"][1]
            node = shape.get("members", {}).get(name, shape.get("others"))
            for finding in self._judge(node, member, f"{place}.{name}"):
                if not given.intersection(finding[2].get("unless", ())):
                    yield finding

    def _string_errors(self, node: Json, text: str) -> list[Json | None]:
        if text in node.get("words", ()):
            return [node["words"][text]]
        if not node.get("strings"):
            return [_beyond(node.get("longest"), len(text), 1)]
        if node.get("cursor") and text.isdecimal() and len(text) < 4:
            return []  # The fake's own cursors are offsets.
        kind = self._class_of(text)
        # Of a path, each part has a limit of its own.
        errors = [None if text[:1] == "/" else _beyond(node.get("longest"), len(text), 1)]
        if "letters" in node:
            refused, error = node["letters"]
            if any((letter if letter.isascii() else NOT_ASCII) in refused for letter in set(text)):
                return [error]
            kind = "word" if kind == "text" else kind
        return [*errors, node["strings"].get(kind, node["strings"].get(OTHER))]

    def _class_of(self, text: str) -> str:
        kind = string_class(text, self._folders)
        return (kind == "id" and self._state_of(text)) or kind


def _repeated(items: list[Any]) -> Iterator[Any]:
    """The names that come twice in one namespace. An element without a name stands for itself."""
    seen = set()
    for item in items:
        name = dig(item, "name") or item
        if (key := dumps([dig(item, "namespace"), name], default=str)) in seen:
            yield name
        seen.add(key)


def _beyond(bound: list[Any] | None, number: int, sign: int) -> Json | None:
    if bound is None or sign * number <= sign * bound[0]:
        return None
    return dict(bound[2]) if sign * number >= sign * bound[1] else {}
