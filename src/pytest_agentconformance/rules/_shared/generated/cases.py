"""A generated case on disk, so that it can be replayed and kept in a baseline whatever the seed.

The first line says which rule it is for. Each further line is one plant, step or fault. In format 1 they make
a single turn, and the first line also says what the harness is handed. In format 2 an `act` line opens each
run of the harness, and a `turn` line each of several turns in a run.
"""

import json
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Literal

from pydantic import Field, JsonValue, TypeAdapter

from ...._base.errors import KitError
from ...._base.files import write_atomically
from ...._base.validation import Table, validate
from ...._base.values import Json
from ....faults import Fault
from ....model.scenario import Act, Layout, Plant, Scenario, Turn
from ....steps import Step
from ....transcripts.lines import read_lines, read_object

FORMAT = 2
_SESSIONS_EDITION = 2
_ACT = TypeAdapter(Act)
_LISTS = {"plants", "turns", "steps", "faults"}


class _Heading(Table):
    kind: Literal["case"]
    format: int
    rule: str
    name: str
    about: str = ""
    offer: dict[str, JsonValue] = Field(default_factory=dict)
    workspace: str = Act().workspace
    layout: Layout = Layout()


class _Line(Table):
    act: Act | None = None
    turn: Turn | None = None
    plant: Plant | None = None
    step: Step | None = None
    fault: Fault | None = None


def _is_single_turn(scenario: Scenario) -> bool:
    """Whether it is the kind of case that the first edition generated, which format 1 holds."""
    act = scenario.act
    plain = Act(act.steps, offer=act.offer, plants=act.plants, faults=act.faults, workspace=act.workspace)
    return scenario == Scenario(scenario.name, scenario.about, plain) and not act.needs


def edition_of(path: str | None) -> int:
    """The first edition of the catalogue that could generate a saved case. Without one, it is the first."""
    with suppress(KitError):
        if path and not _is_single_turn(load_case(Path(path))[1]):
            return _SESSIONS_EDITION
    return 1


def save_case(path: Path, rule: str, scenario: Scenario) -> None:
    is_single = _is_single_turn(scenario)
    more: Json = {"offer": scenario.act.offer, "workspace": scenario.act.workspace} if is_single else {}
    more |= {} if scenario.layout == Layout() else {"layout": scenario.layout}
    heading = _Heading(
        kind="case",
        format=1 if is_single else FORMAT,
        rule=rule,
        name=scenario.name,
        about=scenario.about,
        **more,
    )
    lines = [line for act in scenario.acts for line in _lines(act)][is_single:]
    first = heading.model_dump(exclude_unset=True)
    write_atomically(path, "".join(json.dumps(line) + "\n" for line in (first, *lines)))


def _lines(act: Act) -> Iterator[Json]:
    data = _ACT.dump_python(act, mode="json")
    yield {"act": _ACT.dump_python(act, mode="json", exclude=_LISTS, exclude_defaults=True)}
    yield from ({"plant": plant} for plant in data["plants"])
    for turn in data["turns"] or [data]:
        yield from [{"turn": {"case": turn["case"]}}] if act.turns else []
        yield from ({"step": step} for step in turn["steps"])
    yield from ({"fault": fault} for fault in data["faults"])


def load_case(path: Path) -> tuple[str, Scenario]:
    """The id of a saved case's rule, and the scenario for that rule's own judge."""
    lines = read_lines(path)
    first = next(lines, None)
    data = read_object(path, first) if first else None
    if not isinstance(data, dict) or data.get("kind") != "case":
        raise KitError(f"{path}: not a saved case; a property rule that fails prints the path of one")
    if data.get("format") not in range(1, FORMAT + 1):
        raise KitError(f"{path}: not a case of format 1 or {FORMAT}; upgrade pytest-agentconformance")
    heading = validate(_Heading, data, f"{path}:1")
    acts: list[Act] = []
    for line in lines:
        place = f"{path}:{line.number}"
        read = validate(_Line, read_object(path, line), place)
        if read.act and read.act.resumes not in (None, *range(len(acts))):
            raise KitError(f"{place}: `resumes` has to be the index of an earlier act, from 0")
        if read.act or not acts:
            acts.append(replace(read.act or Act(offer=heading.offer, workspace=heading.workspace), steps=()))
        acts[-1] = _with_line(acts[-1], read)
    if not acts or not all(turn.steps for act in acts for turn in act.every_turn):
        raise KitError(f"{path}: a turn of the case has no steps; run {heading.rule} again to save it anew")
    *earlier, last = (replace(act, steps=act.steps or Act().steps) for act in acts)
    scenario = Scenario(heading.name, heading.about, last, earlier=tuple(earlier), layout=heading.layout)
    return heading.rule, scenario


def _with_line(act: Act, line: _Line) -> Act:
    if line.turn:
        return replace(act, turns=(*act.turns, replace(line.turn, steps=())))
    if line.step and act.turns:
        *turns, last = act.turns
        return replace(act, turns=(*turns, replace(last, steps=(*last.steps, line.step))))
    parts = {"plants": line.plant, "steps": line.step, "faults": line.fault}
    added: Json = {name: (*getattr(act, name), part) for name, part in parts.items() if part}
    return replace(act, **added)
