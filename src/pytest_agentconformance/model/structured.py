"""What a run's turn was asked to answer in, and what it did answer."""

import json
import re

from jsonschema import Draft202012Validator
from jsonschema.exceptions import best_match
from pydantic import JsonValue
from referencing import Registry
from referencing.exceptions import Unresolvable

from .evidence import Evidence

NO_SCHEMA = "the harness asks for no structured output"
ASK_FOR_JSON = "take output-schema in the driver and in `supports`"


def is_json(text: str | None) -> bool:
    try:
        json.loads(text or "")
    except (ValueError, RecursionError):
        return False
    return True


def schema_of(run: Evidence) -> JsonValue:
    """The output schema of the case's turn; None if it has none."""
    return run.turns[-1].output_schema if run.turns else None


def last_message(run: Evidence) -> str | None:
    """The text of the case's last whole agent message; of a plain-text log, its first line."""
    frames = [frame for frame in run.frames if "message" in frame.events and frame.turn is not None]
    if not frames:
        return None
    item = (frames[-1].params or frames[-1].data).get("item")
    return str(item.get("text")) if item else frames[-1].text


def why_unfit(message: str, schema: JsonValue) -> str | None:
    """Why a message is no answer in this schema; None if it is one, or if the schema cannot be read."""
    try:
        value = json.loads(message)
    except ValueError:
        return "it is not JSON"
    if not isinstance(schema, dict) or not Draft202012Validator(Draft202012Validator.META_SCHEMA).is_valid(
        schema
    ):
        return None
    try:
        # With an empty registry, a `$ref` to a URL is never fetched.
        error = best_match(Draft202012Validator(schema, registry=Registry()).iter_errors(value))
    except (Unresolvable, RecursionError, re.error):
        return None
    return error and f"{error.json_path} breaks `{error.validator}`"
