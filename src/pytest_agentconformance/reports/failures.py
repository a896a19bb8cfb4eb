"""A failure in words, as every report tells it."""

from collections.abc import Iterable, Iterator

from .._base.files import shown
from .._base.text import UUID, one_line
from .._base.vocabulary import Status
from ..model.verdicts import Moment, ScenarioVerdict, Verdict

PROBLEMS = (Status.FAIL, Status.ERROR, Status.WARN)
ARROWS = {"in": "→", "out": "←", "err": "!"}
_FRAME_WIDTH = 200
_FRAMES_SHOWN = 6


def problems(verdict: Verdict) -> list[ScenarioVerdict]:
    return [scenario for scenario in verdict.scenarios if scenario.status in PROBLEMS]


def heading(verdict: Verdict) -> str:
    release = f"{'real ' if verdict.stand_in == 'real' else ''}codex {verdict.codex}"
    origin = "synthetic" if all(each.synthetic for each in problems(verdict)) else "observed"
    facts = ", ".join(filter(None, [release, verdict.transport, origin if problems(verdict) else None]))
    return f"{verdict.status.upper()} {verdict.harness}::{verdict.rule}   ({facts})"


def body(verdict: Verdict) -> Iterator[str]:
    """The lines under the heading. Scenarios that fail alike are told once."""
    alike: dict[str, list[ScenarioVerdict]] = {}
    for scenario in problems(verdict):
        alike.setdefault(scenario.fingerprint or scenario.message, []).append(scenario)
    for first, *others in alike.values():
        names = ", ".join(each.name for each in (first, *others))
        yield f"  {one_line(first.message)}" + (f"   [{names}]" if len(verdict.scenarios) > 1 else "")
        yield from map(_frame, [moment for moment in first.timeline if moment.marked][:_FRAMES_SHOWN])
        yield from (f"    {one_line(line)}" for line in first.diff.split("\n") if first.diff)
        if first.evidence:
            yield f"    Evidence: {one_line(shown(first.evidence))}"
    if not alike:
        yield f"  {one_line(verdict.message)}"
    if verdict.fix and any(scenario.fingerprint or scenario.diff for scenario in problems(verdict)):
        yield f"  Fix: {verdict.fix}"
    if again := next((scenario.again for scenario in problems(verdict) if scenario.again), verdict.again):
        yield f"  Again: {one_line(again)}"


def describe(verdict: Verdict) -> str:
    return "\n".join([heading(verdict), *body(verdict)])


def _frame(moment: Moment) -> str:
    # Ids would fill the line, and their ends tell them apart.
    text = UUID.sub(lambda found: f"…{found[0][-4:]}", moment.text)
    text = text if len(text) <= _FRAME_WIDTH else text[:_FRAME_WIDTH] + "…"
    note = f"      ◄ {moment.note}" if moment.note else ""
    return one_line(f"  {moment.line:>3} {ARROWS[moment.direction]} {text}{note}")


def grouped(verdicts: Iterable[Verdict]) -> list[list[Verdict]]:
    """Failures one by one, and errors with one cause together."""
    groups: dict[tuple[str, ...], list[Verdict]] = {}
    for verdict in verdicts:
        if verdict.status in PROBLEMS:
            cause = verdict.message if verdict.status is Status.ERROR else verdict.rule
            groups.setdefault((verdict.harness, verdict.codex, verdict.status, cause), []).append(verdict)
    return list(groups.values())


def describe_group(group: list[Verdict]) -> str:
    first = group[0]
    if len(group) == 1:
        return describe(first)
    evidence = [
        f"  Evidence: {one_line(shown(each.evidence))}" for each in problems(first)[:1] if each.evidence
    ]
    return "\n".join(
        [f"ERROR {first.harness}   ({len(group)} rules)", f"  {one_line(first.message)}", *evidence]
    )
