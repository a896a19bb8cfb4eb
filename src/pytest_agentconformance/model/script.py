"""The JSON file with which a test in any language scripts the fake, and its published schema."""

import json
import sys
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, ConfigDict, Field, field_validator, model_validator

from .._base.errors import KitError
from .._base.files import read_text
from .._base.validation import Table, validate
from .._base.values import Json
from ..faults import Cancel, Fault
from ..steps import Step
from .scenario import PLAIN, Plant


def _text_is_a_message(step: Any) -> Any:
    return {"kind": "say", "text": step} if isinstance(step, str) else step


Steps = tuple[Annotated[Step, BeforeValidator(_text_is_a_message, json_schema_input_type=Step | str)], ...]


class ScriptTurn(Table):
    """What the model does in one turn."""

    model_config = ConfigDict(defer_build=True)

    steps: Steps = Field(description="A string is a message.")
    when: str | None = Field(
        default=None,
        description="Play it once, for a prompt that holds this text. Other turns are played in order, "
        "and the last of them repeats.",
    )


class Script(Table):
    """What `agentconformance fake --script` plays."""

    # Every command imports this class, and few read a script.
    model_config = ConfigDict(defer_build=True)

    format: Literal[1] = 1
    steps: Steps | None = Field(default=None, description="The steps of every turn. A string is a message.")
    turns: tuple[ScriptTurn, ...] = Field(
        default=(), description="In place of `steps`, for turns that differ."
    )
    faults: tuple[Fault, ...] = Field(default=(), description="Synthetic changes to what codex sends.")
    plants: tuple[Plant, ...] = Field(default=(), description="Files to put on the stage.")

    @field_validator("faults")
    @classmethod
    def _nobody_to_cancel(cls, faults: tuple[Fault, ...]) -> tuple[Fault, ...]:
        if any(isinstance(fault, Cancel) for fault in faults):
            raise ValueError("`cancel` needs the kit to run the harness; cancel from the test itself")
        return faults

    @model_validator(mode="after")
    def _steps_or_turns(self) -> Self:
        if self.steps is not None and self.turns:
            raise ValueError("give either `steps` or `turns`, not both")
        return self

    @property
    def every_turn(self) -> tuple[ScriptTurn, ...]:
        return self.turns or (ScriptTurn(steps=PLAIN.act.steps if self.steps is None else self.steps),)


def read_script(path: Path) -> Script:
    """From a file, or for `-` from stdin."""
    is_stdin = str(path) == "-"
    where = "the script on stdin" if is_stdin else path
    try:
        data = json.loads(sys.stdin.buffer.read() if is_stdin else read_text(path))
    except json.JSONDecodeError as error:
        raise KitError(f"{where}: not JSON: line {error.lineno}, column {error.colno}: {error.msg}") from None
    except (RecursionError, ValueError) as error:
        raise KitError(f"{where}: not JSON: {error}") from None
    if isinstance(data, dict):
        data.pop("$schema", None)
    return validate(Script, data, where)


def script_schema() -> Json:
    schema = Script.model_json_schema()
    schema["properties"] = {"$schema": {"type": "string"}} | schema["properties"]
    schema["not"] = {"required": ["steps", "turns"]}
    schema["$defs"]["Cancel"] = {"not": {}}
    for definition in schema["$defs"].values():
        # In Python the class says which step or fault it is, and so `kind` has a default.
        if "kind" in definition.get("properties", ()):
            definition["required"] = ["kind", *definition.get("required", ())]
    return {"$schema": "https://json-schema.org/draft/2020-12/schema"} | schema
