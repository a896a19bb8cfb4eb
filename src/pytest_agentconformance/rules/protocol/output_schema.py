"""The output schema, against the rules that OpenAI publishes for Structured Outputs in strict mode."""

from collections.abc import Iterator
from typing import Any

from ..._base.values import Json
from ..._base.vocabulary import EVERY_PROFILE, Kind
from ...model.evidence import Evidence
from ...model.findings import Broken, NotApplicable
from ...model.journal import TurnStarted
from ...model.rule import add_scenario, rule
from ...model.scenario import PLAIN
from ...model.structured import ASK_FOR_JSON, NO_SCHEMA, schema_of
from ..exit.structured import DRAFT_THEN_ANSWER

UNSUPPORTED = ("allOf", "oneOf", "not", "dependentRequired", "dependentSchemas", "if", "then", "else")
FORMATS = ("date-time", "time", "date", "duration", "email", "hostname", "ipv4", "ipv6", "uuid")
MOST_LEVELS, MOST_PROPERTIES, MOST_ENUM_VALUES, MOST_CHARACTERS = 10, 5000, 1000, 120_000
#: An enum with more values than the first may have no more characters than the second.
LARGE_ENUM, MOST_IN_LARGE_ENUM = 250, 15_000
#: The providers that are built into codex and are not OpenAI's API.
LOCAL_PROVIDERS = ("oss", "ollama", "lmstudio")
_DEFINITIONS = ("$defs", "definitions")
_SAYS_WHAT_IT_IS = {"type", "properties", "$ref", "anyOf", "enum", "const", *UNSUPPORTED}


def _member(schema: Json, key: str, kind: type) -> Any:
    return schema[key] if isinstance(schema.get(key), kind) else kind()


def _is_object(schema: Json) -> bool:
    return "object" in (schema.get("type"), *_member(schema, "type", list)) or "properties" in schema


def _walk(schema: object, place: str = "#", level: int = 0) -> Iterator[tuple[str, int, Json]]:
    """Every schema within this one, with its place and how many objects deep it lies."""
    if not isinstance(schema, dict):
        return
    level += _is_object(schema)
    yield place, level, schema
    for key in ("properties", *_DEFINITIONS):
        for name, inner in _member(schema, key, dict).items():
            yield from _walk(inner, f"{place}/{key}/{name}", level if key == "properties" else 0)
    for index, inner in enumerate(_member(schema, "anyOf", list)):
        yield from _walk(inner, f"{place}/anyOf/{index}", level)
    yield from _walk(schema.get("items"), f"{place}/items", level)


def parts_of(schema: object) -> list[Json]:
    return [part for *_, part in _walk(schema)]


def _characters(values: list[object]) -> int:
    return sum(len(value) for value in values if isinstance(value, str))


def _flaws_of_part(schema: Json, level: int) -> Iterator[str]:
    yield from (f"`{keyword}` is not supported" for keyword in UNSUPPORTED if keyword in schema)
    if schema.get("format", FORMATS[0]) not in FORMATS and schema.get("type") == "string":
        yield f"the format {schema['format']!r} is not supported"
    if len(words := _member(schema, "enum", list)) > LARGE_ENUM and _characters(words) > MOST_IN_LARGE_ENUM:
        yield f"an enum of over {LARGE_ENUM} values has over {MOST_IN_LARGE_ENUM} characters"
    if level and not schema.keys() & _SAYS_WHAT_IT_IS:
        yield "`type` is missing"
    if schema.get("type") == "array" and not schema.keys() & {"items", "prefixItems"}:
        yield "`items` is missing"
    if _is_object(schema):
        if schema.get("additionalProperties") is not False:
            yield "`additionalProperties` is not false"
        required = _member(schema, "required", list)
        optional = sorted(name for name in _member(schema, "properties", dict) if name not in required)
        yield from (f"`required` lacks {name!r}" for name in optional)
        if level == MOST_LEVELS + 1:
            yield f"objects are nested over {MOST_LEVELS} deep"


def strict_mode_flaws(schema: object) -> list[str]:
    """Why the provider would refuse this schema; nothing if it would not."""
    flaws = []
    if not isinstance(schema, dict) or schema.get("type") != "object" or "anyOf" in schema:
        flaws.append("the root is not a plain object")
    parts = list(_walk(schema))
    flaws += sorted(f"{flaw} at {at}" for at, level, part in parts for flaw in _flaws_of_part(part, level))
    properties = [name for *_, part in parts for name in _member(part, "properties", dict)]
    words = [word for *_, part in parts for word in _member(part, "enum", list)]
    others = [name for *_, part in parts for key in _DEFINITIONS for name in _member(part, key, dict)]
    others += [part.get("const") for *_, part in parts]
    sizes = (
        ("properties", len(properties), MOST_PROPERTIES),
        ("enum values", len(words), MOST_ENUM_VALUES),
        ("characters in names and values", _characters(properties + words + others), MOST_CHARACTERS),
    )
    return flaws + [f"it has over {most} {what}" for what, size, most in sizes if size > most]


@rule(
    "protocol.output-schema", must=EVERY_PROFILE, scenario=PLAIN, everywhere=True, kind=Kind.DEFECT, edition=2
)
def output_schema(run: Evidence) -> None:
    """An output schema is one that the provider's strict mode accepts.

    Codex sends every schema with `strict: true` and does not check it, so the turn fails with a 400 only
    against the real API. The mock model takes any schema.

    Fix: make the root an object. In every object, set `additionalProperties: false` and list all properties
    in `required`; an optional one is a union with null. Of the combinators, use only `anyOf`.
    """
    if "output_schema" in run.case and strict_mode_flaws(run.case["output_schema"]):
        raise NotApplicable("the case's own schema is not strict; see protocol.caller-schema")
    turns = [turn for turn in run.all(TurnStarted) if turn.output_schema is not None]
    if "output_schema" in run.case and run.turns and schema_of(run) is None:
        raise Broken("the case's schema did not reach codex")
    if not turns:
        raise NotApplicable(NO_SCHEMA, enable=ASK_FOR_JSON)
    if not (turns := [turn for turn in turns if turn.settings.provider not in LOCAL_PROVIDERS]):
        raise NotApplicable("the harness uses a local provider, which has rules of its own")
    if flaws := [flaw for turn in turns for flaw in strict_mode_flaws(turn.output_schema)]:
        asked = [frame for frame in run.sent("turn/start") if frame.params.get("outputSchema") is not None]
        raise Broken(f"strict mode refuses the output schema: {flaws[0]}", *asked[:1], facts=flaws)


add_scenario("protocol.output-schema", DRAFT_THEN_ANSWER, edition=2)
