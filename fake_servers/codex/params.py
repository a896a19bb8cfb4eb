"""Refusing a request's params where codex's deserialiser does, in its words, from the pack's schema."""

from __future__ import annotations

from ..quick import dumps

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from ..script import Json
    from ..templates import LazyJson

_TYPES = {type(None): "null", bool: "boolean", int: "integer", float: "number", str: "string", list: "array"}
_EXPECTED = {
    "null": "unit",
    "boolean": "a boolean",
    "number": "f64",
    "string": "a string",
    "array": "a sequence",
    "object": "a map",
}


class Params:
    def __init__(self, definitions: LazyJson) -> None:
        self._definitions = definitions

    def problem(self, value: Any, schema: Json | bool) -> str | None:
        """What is wrong with a value, if anything. Codex ignores members that it does not know."""
        if not isinstance(schema, dict):
            return None
        schema = self._resolved(schema)
        if variants := schema.get("oneOf") or schema.get("anyOf"):
            shared = {key: it for key, it in schema.items() if key not in ("oneOf", "anyOf")}
            variants = [self._resolved(variant) for variant in variants]
            return self.problem(value, shared) or self._variant_problem(value, variants)
        allowed = _allowed_types(schema)
        if allowed and _type_of(value) not in allowed:
            return f"invalid type: {_shown(value)}, expected {_expected(schema, allowed[0])}"
        if "enum" in schema and value not in schema["enum"]:
            return _unknown_variant(value, schema["enum"])
        if _type_of(value) == "integer" and value < 0 <= schema.get("minimum", -1):
            return f"invalid value: {_shown(value)}, expected {_expected(schema, 'integer')}"
        if isinstance(value, list):
            return next(filter(None, (self.problem(item, schema.get("items", True)) for item in value)), None)
        return self._member_problem(value, schema) if isinstance(value, dict) else None

    def _resolved(self, schema: Json) -> Json:
        while isinstance(schema, dict) and (len(schema.get("allOf", ())) == 1 or "$ref" in schema):
            name = schema.get("$ref", "").rpartition("/")[2]
            schema = self._definitions.get(name) if name else schema["allOf"][0]
        return schema if isinstance(schema, dict) else {}

    def _member_problem(self, value: Json, schema: Json) -> str | None:
        members = schema.get("properties", {})
        for name, member in value.items():
            if problem := self.problem(member, members.get(name, schema.get("additionalProperties", True))):
                return problem
        return next(
            (f"missing field `{name}`" for name in schema.get("required", ()) if name not in value), None
        )

    def _variant_problem(self, value: Any, variants: list[Json]) -> str | None:
        problems = [self.problem(value, variant) for variant in variants]
        if None in problems:
            return None
        real = [index for index, variant in enumerate(variants) if variant.get("type") != "null"]
        if len(real) == 1:
            return problems[real[0]]
        tags = [variant.get("properties", {}).get("type", {}).get("enum", [None])[0] for variant in variants]
        if isinstance(value, dict) and all(tags):
            if value.get("type") in tags:
                return problems[tags.index(value["type"])]
            return _unknown_variant(value["type"], tags) if "type" in value else "missing field `type`"
        if isinstance(value, str) and not all(tags):
            words = [
                word for variant in variants for word in variant.get("enum") or variant.get("required", ())
            ]
            return _unknown_variant(value, words) if words else problems[0]
        return problems[-1]


def _type_of(value: object) -> str:
    return _TYPES.get(type(value), "object")


def _allowed_types(schema: Json) -> list[str]:
    allowed = schema.get("type", [])
    allowed = [allowed] if isinstance(allowed, str) else allowed
    return [*allowed, "integer"] if "number" in allowed else allowed


def _expected(schema: Json, kind: str) -> str:
    if kind != "integer":
        return _EXPECTED[kind]
    width = str(schema.get("format", "int64"))
    return width[0] + (width.lstrip("uint") or "size")


def _shown(value: object) -> str:
    kind = _type_of(value)
    if kind in ("boolean", "integer", "number"):
        return f"{kind.replace('number', 'floating point')} `{dumps(value)}`"
    return {"string": f"string {dumps(value)}", "array": "sequence", "object": "map"}.get(kind, kind)


def _unknown_variant(value: object, words: list[Any]) -> str:
    quoted = [f"`{word}`" for word in words if word is not None]
    return f"unknown variant `{value}`, expected " + (
        f"one of {', '.join(quoted)}" if len(quoted) > 2 else " or ".join(quoted)
    )
