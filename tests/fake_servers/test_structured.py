"""Answers made to fit a schema."""

import json
from typing import Literal

import pytest
from jsonschema import Draft202012Validator
from pydantic import BaseModel, Field

from pytest_agentconformance.fake_servers.script import deltas, under_schema
from pytest_agentconformance.fake_servers.structured import instance

MARK = 'The "keeper"\nsaw 🚢.'
TEXT = {"type": "string"}


def members(**properties):
    return {
        "type": "object",
        "properties": properties,
        "required": [*properties],
        "additionalProperties": False,
    }


class Finding(BaseModel):
    title: str = Field(max_length=80)
    confidence: float = Field(ge=0, le=1)
    related: "list[Finding]"
    parent: "Finding | None"


class Report(BaseModel):
    verdict: Literal["request_changes", "approve"]
    findings: list[Finding]
    error: str | None
    needs_human: bool
    summary: str | None


@pytest.mark.parametrize(
    "member",
    [
        {"const": 3},
        {"enum": [None, 2]},
        {"type": "null"},
        {"type": ["integer", "null"], "minimum": 5, "multipleOf": 4},
        {"type": "integer", "exclusiveMaximum": -2},
        {"type": "number", "exclusiveMinimum": 0, "exclusiveMaximum": 1},
        {"type": "array", "items": {"type": "boolean"}, "minItems": 3},
        {"type": "array", "items": TEXT, "maxItems": 0},
        {"type": "array", "items": {"$ref": "#"}},
        {"anyOf": [{"$ref": "#"}, {"type": "null"}]},
        TEXT | {"minLength": 200},
        TEXT | {"maxLength": 3},
        TEXT | {"format": "uuid"},
        TEXT | {"pattern": r"^[A-Z]{2,}-\d+(\.x|\.y)?$"},
        TEXT | {"pattern": r"^(fix|feat): [^\s]+$", "minLength": 12},
    ],
    ids=json.dumps,
)
def test_the_answer_fits_and_holds_the_text(member):
    schema = members(member=member, summary=TEXT)
    answer = instance(schema, MARK)
    Draft202012Validator(schema, format_checker=Draft202012Validator.FORMAT_CHECKER).validate(answer)
    assert answer["summary"] == MARK


def test_the_answer_reports_no_trouble():
    expected = {"verdict": "approve", "findings": [], "error": None, "needs_human": False, "summary": MARK}
    assert instance(Report.model_json_schema(), MARK) == expected


def test_the_text_goes_among_the_findings_if_it_has_no_other_place():
    schema = members(findings={"type": "array", "items": {"$ref": "#/$defs/Finding"}})
    answer = instance(schema | {"$defs": Report.model_json_schema()["$defs"]}, MARK)
    assert answer == {"findings": [{"title": MARK, "confidence": 1, "related": [], "parent": None}]}


@pytest.mark.parametrize(
    "schema", [members(a={"$ref": "#/nowhere"}), members(a={"$ref": "#"}), {"anyOf": [1]}]
)
def test_a_schema_that_nothing_fits_still_gets_an_answer(schema):
    assert instance(schema, MARK) == {}


def say(structured):
    return {"kind": "say", "text": MARK, "phase": None, "cuts": [8], "repeat": 1, "structured": structured}


def test_a_cut_stays_at_its_place_in_the_text():
    (step,) = under_schema([say("fit")], members(summary=TEXT))
    assert deltas(step) == ['{"summary":"The \\"kee', 'per\\"\\nsaw 🚢."}']


@pytest.mark.parametrize("structured", [None, "prose"])
def test_other_messages_are_sent_as_written(structured):
    assert under_schema([say(structured)], members(summary=TEXT)) == [say(structured)]
