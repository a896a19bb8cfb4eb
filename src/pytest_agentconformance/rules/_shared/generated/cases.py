"""A generated case on disk, so that it can be replayed and kept in a baseline whatever the seed.

The first line says which rule it is for and what the harness is handed. Each further line is one plant, step
or fault.
"""

import json
from pathlib import Path
from typing import Literal

from pydantic import Field, JsonValue, TypeAdapter

from ...._base.errors import KitError
from ...._base.files import write_atomically
from ...._base.validation import Table, validate
from ....faults import Fault
from ....model.scenario import Act, Plant, Scenario
from ....steps import Step
from ....transcripts.lines import read_lines, read_object

FORMAT = 1
_ACT = TypeAdapter(Act)


class _Heading(Table):
    kind: Literal["case"]
    format: int
    rule: str
    name: str
    about: str = ""
    offer: dict[str, JsonValue] = Field(default_factory=dict)
    workspace: str = Act().workspace


class _Part(Table):
    plant: Plant | None = None
    step: Step | None = None
    fault: Fault | None = None


def save_case(path: Path, rule: str, scenario: Scenario) -> None:
    act = _ACT.dump_python(scenario.act, mode="json")
    heading = _Heading(
        kind="case",
        format=FORMAT,
        rule=rule,
        name=scenario.name,
        about=scenario.about,
        offer=act["offer"],
        workspace=act["workspace"],
    )
    parts = ({name: part} for name in _Part.model_fields for part in act[f"{name}s"])
    write_atomically(path, "".join(json.dumps(line) + "\n" for line in (heading.model_dump(), *parts)))


def load_case(path: Path) -> tuple[str, Scenario]:
    """The id of a saved case's rule, and the scenario for that rule's own judge."""
    lines = read_lines(path)
    first = next(lines, None)
    data = read_object(path, first) if first else None
    if not isinstance(data, dict) or data.get("kind") != "case":
        raise KitError(f"{path}: not a saved case; a property rule that fails prints the path of one")
    if data.get("format") != FORMAT:
        raise KitError(f"{path}: not a case of format {FORMAT}; upgrade pytest-agentconformance")
    heading = validate(_Heading, data, f"{path}:1")
    parts = [validate(_Part, read_object(path, line), f"{path}:{line.number}") for line in lines]
    act = Act(
        tuple(part.step for part in parts if part.step),
        offer=heading.offer,
        plants=tuple(part.plant for part in parts if part.plant),
        faults=tuple(part.fault for part in parts if part.fault),
        workspace=heading.workspace,
    )
    if not act.steps:
        raise KitError(f"{path}: the case has no steps; run {heading.rule} again to save it anew")
    return heading.rule, Scenario(heading.name, heading.about, act)
