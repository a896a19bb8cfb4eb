"""Structured output: the model's messages in the shape of the harness's own JSON schema.

A provider in strict mode holds every message of a turn to the schema, commentary too. The kit knows a message
by its text, and cannot know which member a harness hands back, so the text goes into every free string. All
else is as harmless as the schema allows, since a harness may rightly fail on `{"verdict": "reject"}`.

Nothing here validates. The kit checks the result with jsonschema before it holds a failure against a harness.
"""

from __future__ import annotations

import json
import math
import re
from contextlib import suppress

from .patterns import matching

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from .script import Json

#: A member with such a name reports trouble, so it is left null, empty or false.
TROUBLE = re.compile(r"error|fail|block|warn|finding|issue|problem|violation|reject|abort|needs", re.I)
#: Of an enum's words, one of these is preferred.
ALL_IS_WELL = re.compile(r"ok|pass|succe|approve|accept|complete|done|clean|none|.* is correct", re.I)
FORMATS = {
    "date-time": "2030-01-02T03:04:05Z",
    "date": "2030-01-02",
    "time": "03:04:05Z",
    "duration": "PT1H",
    "email": "keeper@example.com",
    "hostname": "example.com",
    "ipv4": "192.0.2.1",
    "ipv6": "2001:db8::1",
    "uri": "https://example.com/",
    "uuid": "01a00000-0000-7000-8000-000000000001",
}
#: Only the first free string gets more of a text than this, so that a huge message is not multiplied.
LONGEST_COPY = 4096


def shaped(steps: list[Json], schema: object) -> list[Json]:
    """The steps, with each message in the form that its `structured` asks for."""
    return [_shaped(step, schema) if step.get("structured") in ("fit", "misfit") else step for step in steps]


def _shaped(say: Json, schema: object) -> Json:
    text = say["text"] * say["repeat"]
    if say["structured"] == "fit":
        value = instance(schema, text)
    else:
        value = {"unexpected": text} if isinstance(schema, dict) and schema.get("required") else [text]
    message = _dumps(value)
    start = message.find(_dumps(text)[1:-1])
    cuts = [start + len(_dumps(text[:cut])) - 2 for cut in say["cuts"]] if start >= 0 else say["cuts"]
    return say | {"text": message, "repeat": 1, "cuts": cuts, "structured": None}


def _dumps(value: object) -> str:
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"))


def instance(schema: object, text: str) -> object:
    """A value that fits the schema and holds the text, as far as either can be done."""
    value: object = {}
    # Members that report trouble get the text only if it has no other place.
    for is_wary in (True, False):
        with suppress(_Endless, ArithmeticError, AttributeError, LookupError, TypeError, ValueError):
            builder = _Builder(schema, text, is_wary)
            built = builder.build(schema, False, ())
            if builder.has_placed:
                return built
            value = built if is_wary else value
    return value


class _Endless(Exception):
    """A `$ref` has come back to itself, so this branch is left out if it can be."""


class _Builder:
    def __init__(self, root: object, text: str, is_wary: bool) -> None:
        self._root = root
        self._text = text
        self._is_wary = is_wary
        self.has_placed = False

    def build(self, schema: Any, is_trouble: bool, refs: tuple[str, ...]) -> object:
        if not isinstance(schema, dict):
            return self._string({}, is_trouble)
        if "$ref" in schema:
            if schema["$ref"] in refs:
                raise _Endless
            rest = {key: value for key, value in schema.items() if key != "$ref"}
            return self.build(self._target(schema["$ref"]) | rest, is_trouble, (*refs, schema["$ref"]))
        if "const" in schema:
            return schema["const"]
        if words := schema.get("enum"):
            if is_trouble and None in words:
                return None
            return next((word for word in words if word and ALL_IS_WELL.match(str(word))), words[0])
        if branches := _branches(schema):
            branches.sort(key=lambda branch: (branch.get("type") == "null") != is_trouble)
            for branch in branches[:-1]:
                with suppress(_Endless):
                    return self.build(branch, is_trouble, refs)
            return self.build(branches[-1], is_trouble, refs)
        match schema.get("type") or ("object" if "properties" in schema else "string"):
            case "object":
                return self._object(schema, is_trouble, refs)
            case "array":
                return self._array(schema, is_trouble, refs)
            case "string":
                return self._string(schema, is_trouble)
            case "integer" | "number":
                return _number(schema, 0 if is_trouble else 1)
            case "boolean":
                return not is_trouble
        return None

    def _target(self, ref: str) -> Json:
        found: Any = self._root
        for part in ref.split("/")[1:]:
            key = part.replace("~1", "/").replace("~0", "~")
            found = found[int(key) if isinstance(found, list) else key]
        return dict(found)

    def _object(self, schema: Json, is_trouble: bool, refs: tuple[str, ...]) -> Json:
        members, required = schema.get("properties") or {}, schema.get("required") or []
        built = {}
        # Codex may sort a schema's keys on its way to the model, but it keeps the order of a list.
        for name in dict.fromkeys([*required, *sorted(members)]):
            troubled = is_trouble or (self._is_wary and bool(TROUBLE.search(name)))
            try:
                built[name] = self.build(members.get(name), troubled, refs)
            except _Endless:
                if name in required:
                    raise
        return built

    def _array(self, schema: Json, is_trouble: bool, refs: tuple[str, ...]) -> list[object]:
        least = schema.get("minItems", 0)
        count = max(least, min(0 if is_trouble else 1, schema.get("maxItems", 1)))
        try:
            return [self.build(schema.get("items"), is_trouble, refs) for _ in range(count)]
        except _Endless:
            if least:
                raise
            return []

    def _string(self, schema: Json, is_trouble: bool) -> str:
        if schema.get("format") in FORMATS:
            return FORMATS[schema["format"]]
        text = "" if is_trouble else self._text[: LONGEST_COPY if self.has_placed else None]
        least = schema.get("minLength", 0)
        string = text[: schema.get("maxLength")].ljust(least, ".")
        if "pattern" in schema:
            string = matching(schema["pattern"], string, least)
        self.has_placed |= self._text in string
        return string


def _branches(schema: Json) -> list[Json]:
    """The schemas of which a value has to fit one, each with what they all share."""
    for keyword in ("anyOf", "oneOf", "allOf"):
        if keyword in schema:
            shared = {key: value for key, value in schema.items() if key != keyword}
            return [shared | branch for branch in schema[keyword]]
    kinds = schema.get("type")
    return [schema | {"type": kind} for kind in kinds] if isinstance(kinds, list) else []


def _number(schema: Json, wanted: int) -> float:
    """The allowed number that is nearest to `wanted`, and whole if it can be."""
    above: float = schema.get("exclusiveMinimum", -math.inf)
    below: float = schema.get("exclusiveMaximum", math.inf)
    low: float = max(schema.get("minimum", -math.inf), above)
    high: float = min(schema.get("maximum", math.inf), below)
    step: float = schema.get("multipleOf", 1)
    near = round(min(max(wanted, low), high) / step)
    candidates = (count * step for count in (near, near + 1, near - 1))
    return next((n for n in candidates if low <= n <= high and above < n < below), (low + high) / 2)
