"""How two releases' schemas differ, along just the paths that a real frame takes."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from ..measure.schemas import Schema


@dataclass(frozen=True)
class Shape:
    """What a schema allows at one place, as plain alternatives: no references, no unions."""

    alternatives: Sequence[Schema]
    definitions: Schema

    @classmethod
    def of(cls, schemas: Sequence[Any], definitions: Schema) -> "Shape":
        return cls([plain for schema in schemas for plain in _alternatives(schema, definitions)], definitions)

    def for_object(self, value: dict[str, Any]) -> "Shape":
        """The alternatives whose tags, such as `type`, the object has."""
        return Shape([each for each in self.alternatives if _has_tags_of(value, each)], self.definitions)

    def member(self, name: str) -> "Shape":
        declared = [
            each["properties"][name] for each in self.alternatives if name in each.get("properties", ())
        ]
        return Shape.of(declared, self.definitions)

    def items(self) -> "Shape":
        return Shape.of([each["items"] for each in self.alternatives if "items" in each], self.definitions)

    @property
    def names(self) -> set[str]:
        return {name for each in self.alternatives for name in each.get("properties", ())}

    @property
    def words(self) -> set[str]:
        """The values of an enum, or the tags of a union's variants."""
        holders = [*self.alternatives, *self.member("type").alternatives]
        return {word for each in holders for word in each.get("enum", ()) if isinstance(word, str) and word}

    @property
    def required(self) -> set[str]:
        objects = [set(each.get("required", ())) for each in self.alternatives if "properties" in each]
        return set.intersection(*objects) if objects else set()

    @property
    def types(self) -> set[str]:
        named = (each.get("type", "anything") for each in self.alternatives)
        return {name for names in named for name in ([names] if isinstance(names, str) else names)}

    def allows_word(self, word: str) -> bool:
        strings = [each for each in self.alternatives if each.get("type") not in ("object", "null")]
        return any(word in each.get("enum", [word]) for each in strings)


def _alternatives(schema: Any, definitions: Schema) -> Iterator[Schema]:
    if not isinstance(schema, dict):
        yield {}
    elif "$ref" in schema:
        yield from _alternatives(definitions[schema["$ref"].rpartition("/")[2]], definitions)
    elif parts := [part for keyword in ("allOf", "anyOf", "oneOf") for part in schema.get(keyword, ())]:
        shared = schema.get("properties")
        for part in parts:
            for plain in _alternatives(part, definitions):
                yield plain | {"properties": shared | plain.get("properties", {})} if shared else plain
    else:
        yield schema


def _has_tags_of(value: dict[str, Any], schema: Schema) -> bool:
    members = schema.get("properties", {}).items()
    tags = {name: it["enum"] for name, it in members if isinstance(it, dict) and len(it.get("enum", ())) == 1}
    return schema.get("type", "object") != "null" and all(
        value.get(n, only) == only for n, (only,) in tags.items()
    )


def differences(value: Any, old: Shape, new: Shape, sent: bool, path: str = "") -> Iterator[tuple[str, str]]:
    """Each path with what changed there. Whatever was only added is harmless, and is left out.

    `sent` says whether the harness writes the value or reads it.
    """
    if not old.alternatives:
        return
    if not new.alternatives:
        yield path, "is no longer read by codex" if sent else "is no longer sent"
        return
    surprising = (old.types - new.types) & {_type_of(value)} if sent else new.types - old.types
    if surprising and "anything" not in old.types | new.types:
        yield path, f"was {' or '.join(sorted(old.types))}, and is now {' or '.join(sorted(new.types))}"
    if isinstance(value, str) and old.allows_word(value) and not new.allows_word(value):
        yield path, f"can no longer be {value[:60]!r}"
    elif isinstance(value, list):
        for item in value:
            yield from differences(item, old.items(), new.items(), sent, f"{path}[]")
    elif isinstance(value, dict):
        yield from _in_object(value, old.for_object(value), new.for_object(value), sent, path)


def _in_object(
    value: dict[str, Any], old: Shape, new: Shape, sent: bool, path: str
) -> Iterator[tuple[str, str]]:
    if old.alternatives and not new.alternatives:
        yield path, f"no longer has the variant {str(value.get('type'))[:60]!r}"
        return
    for name in sorted(new.required - old.required - value.keys() if sent else ()):
        yield f"{path}.{name}", "is now required"
    for name, member in value.items():
        yield from differences(member, old.member(name), new.member(name), sent, f"{path}.{name}")


def _type_of(value: Any) -> str:
    names = {bool: "boolean", int: "integer", float: "number", str: "string", list: "array", dict: "object"}
    return names.get(type(value), "null")
