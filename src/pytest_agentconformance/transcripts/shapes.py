"""Holding a JSON value to a schema, with errors that name the place and the expected value.

A general validator tries every branch of a union and reports that none fitted. This one picks the branch by
its tag, as codex does, so it is quick and can name the field. It is open: a field that the schema lacks is no
error, because real frames carry such fields, and neither is a keyword that says nothing about structure.
"""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from .lines import MAX_DEPTH

JsonPath = tuple[str | int, ...]
#: A JSON schema: an object, or a boolean that admits everything or nothing.
Shape = Any

_TYPES = {
    type(None): "null",
    bool: "boolean",
    int: "integer",
    float: "number",
    str: "string",
    list: "array",
    dict: "object",
}
MISSING = "nothing"


@dataclass(frozen=True)
class Mismatch:
    path: JsonPath
    expected: str
    got: str

    def __str__(self) -> str:
        return f"{spell(self.path)}: expected {self.expected}, got {self.got}"


def spell(path: JsonPath) -> str:
    """A path as `$.params.input[0].text`."""
    return "$" + "".join(
        f".{part}" if isinstance(part, str) and part.isidentifier() else f"[{show(part)}]" for part in path
    )


def show(value: Any) -> str:
    """A value, short enough for a message and free of control characters."""
    if isinstance(value, dict | list):
        return _a(_TYPES[type(value)])
    if isinstance(value, str) and len(value) > 60:
        return json.dumps(value[:60]) + "…"
    return json.dumps(value)[:80]


def _a(kind: str) -> str:
    return kind if kind == "null" else f"an {kind}" if kind[0] in "aeiou" else f"a {kind}"


def either(choices: list[str]) -> str:
    *first, last = dict.fromkeys(choices or [MISSING])
    return f"{', '.join(first)} or {last}" if first else last


def _words(shape: dict[str, Any]) -> list[Any] | None:
    return [shape["const"]] if "const" in shape else shape.get("enum")


def _kinds(shape: dict[str, Any]) -> list[str]:
    kinds = shape.get("type", [])
    return [kinds] if isinstance(kinds, str) else list(kinds)


def _has_kind(value: Any, kinds: str | list[str]) -> bool:
    kind = _TYPES[type(value)]
    return kind in kinds or (kind == "integer" and "number" in kinds)


class Shapes:
    """The schemas of one document, which their `$ref`s point into."""

    def __init__(self, document: dict[str, Any]) -> None:
        self._document = document
        self._targets: dict[str, Shape] = {}
        self._tags: dict[int, dict[str, Any]] = {}

    def mismatches(self, value: Any, shape: Shape, path: JsonPath = ()) -> list[Mismatch]:
        if shape is True or len(path) > MAX_DEPTH:
            return []
        if shape is False or not self._admits(value, shape):
            return [Mismatch(path, self.describe(shape), show(value))]
        found = []
        if isinstance(value, dict):
            fields, others = shape.get("properties", {}), shape.get("additionalProperties") or True
            for name in shape.get("required", ()):
                if name not in value:
                    found.append(Mismatch((*path, name), self.describe(fields.get(name, True)), MISSING))
            for name, item in value.items():
                found += self.mismatches(item, fields.get(name, others), (*path, name))
        elif isinstance(value, list) and isinstance(shape.get("items"), dict):
            for index, item in enumerate(value):
                found += self.mismatches(item, shape["items"], (*path, index))
        for part in self._parts(shape):
            found += self.mismatches(value, part, path)
        if branches := shape.get("oneOf") or shape.get("anyOf"):
            found += self._choose(value, branches, path)[1]
        return found

    def unknown_fields(
        self, value: Any, shape: Shape, path: JsonPath = ()
    ) -> Iterator[tuple[JsonPath, list[str]]]:
        """Each field that the schema has no place for, with the names that it does know there."""
        if not isinstance(value, dict | list) or len(path) > MAX_DEPTH:
            return
        layers = list(self._layers(value, shape))
        if isinstance(value, list):
            for items in (layer["items"] for layer in layers if "items" in layer):
                for index, item in enumerate(value):
                    yield from self.unknown_fields(item, items, (*path, index))
            return
        fields = {name: field for layer in layers for name, field in layer.get("properties", {}).items()}
        others = next(filter(None, (layer.get("additionalProperties") for layer in layers)), None)
        for name, item in value.items():
            if name in fields or others:
                yield from self.unknown_fields(item, fields.get(name, others), (*path, name))
            elif fields:
                yield (*path, name), list(fields)

    def describe(self, shape: Shape) -> str:
        """What a schema admits, in words."""
        return either(self._choices(shape))

    def _choices(self, shape: Shape) -> list[str]:
        if isinstance(shape, bool):
            return ["a value"] if shape else []
        if (words := _words(shape)) is not None:
            return [show(word) for word in words]
        if kinds := _kinds(shape):
            bounds = {"minimum": "at least", "maximum": "at most"}
            within = " and ".join(f"{words} {shape[key]:g}" for key, words in bounds.items() if key in shape)
            return [_a(kind) + (f" of {within}" if within and kind != "null" else "") for kind in kinds]
        inner = [*self._parts(shape), *shape.get("oneOf", ()), *shape.get("anyOf", ())]
        return [choice for each in inner for choice in self._choices(each)] or ["a value"]

    def _admits(self, value: Any, shape: dict[str, Any]) -> bool:
        if "type" in shape and not _has_kind(value, shape["type"]):
            return False
        if (words := _words(shape)) is not None:
            return value in words
        if type(value) in (int, float):
            return not (value < shape.get("minimum", value) or value > shape.get("maximum", value))
        return True

    def _parts(self, shape: dict[str, Any]) -> list[Shape]:
        """The schemas that a value must fit besides this one."""
        parts: list[Shape] = shape.get("allOf", [])
        reference = shape.get("$ref")
        if reference is None:
            return parts
        if reference not in self._targets:
            target = self._document
            for name in reference.split("/")[1:]:
                target = target[name.replace("~1", "/").replace("~0", "~")]
            self._targets[reference] = target
        return [self._targets[reference], *parts]

    def _layers(self, value: Any, shape: Shape) -> Iterator[dict[str, Any]]:
        """A schema, its parts, and of each union the branch that the value takes."""
        if isinstance(shape, dict):
            yield shape
            for part in self._parts(shape):
                yield from self._layers(value, part)
            if branches := shape.get("oneOf") or shape.get("anyOf"):
                yield from self._layers(value, self._choose(value, branches, ())[0])

    def _tags_of(self, shape: Shape) -> dict[str, Any]:
        """The fields that have one possible value."""
        if id(shape) not in self._tags:
            tags: dict[str, Any] = {}
            if isinstance(shape, dict):
                for part in self._parts(shape):
                    tags |= self._tags_of(part)
                for name, field in shape.get("properties", {}).items():
                    if isinstance(field, dict) and len(words := _words(field) or []) == 1:
                        tags[name] = words[0]
            self._tags[id(shape)] = tags
        return self._tags[id(shape)]

    def _choose(self, value: Any, branches: list[Shape], path: JsonPath) -> tuple[Shape, list[Mismatch]]:
        """The branch of a union that a value was meant for, and where it departs from it."""
        fields = value if isinstance(value, dict) else {}
        near, other_tags = [], []
        for branch in branches:
            tags = self._tags_of(branch)
            if wrong := [name for name in tags if fields.get(name, tags[name]) != tags[name]]:
                other_tags.append((wrong[0], tags[wrong[0]]))
                continue
            found = self.mismatches(value, branch, path)
            if not found:
                return branch, []
            if absent := [
                name for name in tags if Mismatch((*path, name), show(tags[name]), MISSING) in found
            ]:
                other_tags.append((absent[0], tags[absent[0]]))
            elif all(mismatch.path != path for mismatch in found):
                near.append((branch, found))
        if near:
            return min(near, key=lambda tried: sum(each.got == MISSING for each in tried[1]))
        if other_tags:
            name = other_tags[0][0]
            expected = either([show(word) for tag, word in other_tags if tag == name])
            return True, [
                Mismatch((*path, name), expected, show(fields[name]) if name in fields else MISSING)
            ]
        return True, [Mismatch(path, self.describe({"anyOf": branches}), show(value))]
