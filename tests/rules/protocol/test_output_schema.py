"""The published rules of strict mode."""

from functools import reduce

import pytest

from pytest_agentconformance.rules.protocol.output_schema import strict_mode_flaws
from tests.fake_servers.test_structured import TEXT, members


def nested(levels):
    return reduce(lambda inner, _: members(a=inner), range(levels), TEXT)


@pytest.mark.parametrize(
    "schema",
    [
        members(),
        members(a={"type": ["string", "null"], "format": "date"}, b={"anyOf": [members(c=TEXT), TEXT]}),
        members(a={"$ref": "#/$defs/a"}) | {"$defs": {"a": members(b={"$ref": "#"})}},
        members(**dict.fromkeys(("if", "not", "properties", "format"), TEXT)),
        nested(10),
    ],
)
def test_accepted(schema):
    assert strict_mode_flaws(schema) == []


@pytest.mark.parametrize(
    ("schema", "flaw"),
    [
        ({"type": "array", "items": TEXT}, "the root is not"),
        ({"anyOf": [members()]}, "the root is not"),
        (True, "the root is not"),
        (members(a=TEXT) | {"required": []}, "`required` lacks 'a' at #"),
        (members(a={"type": "array", "items": {"type": "object"}}), "is not false at #/properties/a/items"),
        (members() | {"$defs": {"a": {"type": ["object", "null"]}}}, "is not false at #/$defs/a"),
        (members(a={"description": "anything"}), "`type` is missing at #/properties/a"),
        (members(a={"type": "array"}), "`items` is missing"),
        (members(a={"allOf": [TEXT]}), "`allOf` is not supported"),
        (members(a=TEXT | {"format": "uri"}), "the format 'uri'"),
        (nested(11), "nested over 10 deep"),
        (members(a={"enum": [*range(1001)]}), "over 1000 enum values"),
        (members(a={"enum": [f"{n:060}" for n in range(251)]}), "over 15000 characters"),
        (members(**{str(n): TEXT for n in range(5001)}), "over 5000 properties"),
        (members(a={"const": "x" * 120_000}), "over 120000 characters"),
    ],
)
def test_refused(schema, flaw):
    (found,) = strict_mode_flaws(schema)
    assert flaw in found
