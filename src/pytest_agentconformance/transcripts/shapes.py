"""Holding a JSON value to a schema: jsonschema decides, and its errors are put in words here.

Of a union jsonschema says only that no branch fitted. The branch that a value was meant for is told by its
tag, as codex does, so that a message can name the field. The schema is read as codex reads it: a field that
it lacks is no error, branches may overlap, and keywords that say nothing about structure are not applied.
"""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from functools import reduce
from operator import getitem
from typing import Any

from jsonschema import Draft7Validator, ValidationError
from jsonschema.validators import create

from .lines import MAX_DEPTH

JsonPath = tuple[str | int, ...]
#: A JSON schema: an object, or a boolean that admits everything or nothing.
Shape = Any

_KEYWORD = Draft7Validator.VALIDATORS
_APPLIED = ("$ref", "allOf", "const", "enum", "items", "maximum", "minimum", "properties", "required", "type")
#: JSON Schema takes 1.0 for an integer, and codex does not.
_TYPES = Draft7Validator.TYPE_CHECKER.redefine("integer", lambda _, value: type(value) is int)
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
        return "an object" if isinstance(value, dict) else "an array"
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


def _position(value: Any, path: JsonPath) -> Iterator[int]:
    """Where a path lies in a value, to sort by. A missing field comes first."""
    for part in path:
        keys: Any = list(value) if isinstance(value, dict) else range(len(value))
        yield keys.index(part) if part in keys else -1
        value = value[part] if part in keys else None


class Shapes:
    """The schemas of one document, which their `$ref`s point into."""

    def __init__(self, document: dict[str, Any]) -> None:
        self._document = document
        self._tags: dict[int, dict[str, Any]] = {}

        def union(validator: Any, branches: list[Shape], value: Any, shape: Shape) -> Any:
            meant = [branch for branch in branches if not self._other_tags(value, branch)]
            return _KEYWORD["anyOf"](validator, meant, value, shape)

        def others(validator: Any, allowed: Shape, value: Any, shape: Shape) -> Any:
            return _KEYWORD["additionalProperties"](validator, allowed, value, shape) if allowed else ()

        keywords = {name: _KEYWORD[name] for name in _APPLIED}
        keywords |= {"anyOf": union, "oneOf": union, "additionalProperties": others}
        self._validator = create({}, keywords, type_checker=_TYPES)(document)

    def mismatches(self, value: Any, shape: Shape, path: JsonPath = ()) -> list[Mismatch]:
        """In the order in which they stand in the value."""
        try:
            errors = list(self._validator.evolve(schema=shape).iter_errors(value))
        except RecursionError:
            return [Mismatch(path, f"at most {MAX_DEPTH} levels", "more")]
        found = dict.fromkeys(each for error in errors for each in self._explain(error, path))
        return sorted(found, key=lambda each: list(_position(value, each.path[len(path) :])))

    def _explain(self, error: ValidationError, path: JsonPath) -> list[Mismatch]:
        path = (*path, *error.path)
        value: Any = error.instance
        shape: Shape = error.schema
        if (keyword := str(error.validator)) in ("anyOf", "oneOf"):
            return self._choose(value, shape[keyword], path)[1]
        if keyword != "required":
            return [Mismatch(path, self.describe(shape), show(value))]
        absent = {name: shape.get("properties", {}).get(name, True) for name in shape["required"]}
        return [Mismatch((*path, n), self.describe(absent[n]), MISSING) for n in absent if n not in value]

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
        if kinds := shape.get("type"):
            kinds = [kinds] if isinstance(kinds, str) else kinds
            bounds = {"minimum": "at least", "maximum": "at most"}
            within = " and ".join(f"{words} {shape[key]:g}" for key, words in bounds.items() if key in shape)
            return [_a(kind) + (f" of {within}" if within and kind != "null" else "") for kind in kinds]
        inner = [*self._parts(shape), *shape.get("oneOf", ()), *shape.get("anyOf", ())]
        return [choice for each in inner for choice in self._choices(each)] or ["a value"]

    def _parts(self, shape: dict[str, Any]) -> list[Shape]:
        """The schemas that a value must fit besides this one."""
        target = [reduce(getitem, shape["$ref"].split("/")[1:], self._document)] if "$ref" in shape else []
        return [*target, *shape.get("allOf", ())]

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

    def _other_tags(self, value: Any, branch: Shape) -> list[str]:
        """The tags by which an object says that it is meant for another branch."""
        tags = self._tags_of(branch) if isinstance(value, dict) else {}
        return [name for name, word in tags.items() if value.get(name, word) != word]

    def _choose(self, value: Any, branches: list[Shape], path: JsonPath) -> tuple[Shape, list[Mismatch]]:
        """The branch of a union that a value was meant for, and where it departs from it."""
        fields = value if isinstance(value, dict) else {}
        near, other_tags = [], []
        for branch in branches:
            tags = self._tags_of(branch)
            if wrong := self._other_tags(value, branch):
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
