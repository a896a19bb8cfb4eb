"""A failure in words, as every report tells it."""

from collections.abc import Iterable, Iterator

from .._base.files import shown
from .._base.text import UUID, one_line
from .._base.vocabulary import Kind, Status
from ..model.verdicts import Moment, ScenarioVerdict, Verdict

PROBLEMS = (Status.FAIL, Status.ERROR, Status.WARN)
ARROWS = {"in": "→", "out": "←", "err": "!", "harness": "harness", "codex": "codex"}
_FRAME_WIDTH = 200
_FRAMES_SHOWN = 6
_FACTS_SHOWN = 6


def urgency(verdict: Verdict | ScenarioVerdict) -> tuple[int, int]:
    """A key by which defects come first, then the other kinds, then errors, then all that is no problem."""
    if verdict.status not in PROBLEMS:
        return len(Kind) + 1, 0
    return list(Kind).index(verdict.kind) if verdict.kind else len(Kind), PROBLEMS.index(verdict.status)


def problems(verdict: Verdict) -> list[ScenarioVerdict]:
    return [scenario for scenario in verdict.scenarios if scenario.status in PROBLEMS]


def heading(verdict: Verdict) -> str:
    release = f"{'real ' if verdict.stand_in == 'real' else ''}codex {verdict.codex}"
    origin = "synthetic" if all(each.synthetic for each in problems(verdict)) else "observed"
    facts = ", ".join(filter(None, [release, verdict.transport, origin if problems(verdict) else None]))
    kind = f"   {verdict.kind}" if verdict.kind else ""
    return f"{verdict.status.upper()} {verdict.harness}::{verdict.rule}   ({facts}){kind}"


def body(verdict: Verdict, *, with_fix: bool = True) -> Iterator[str]:
    """The lines under the heading. Scenarios that fail alike are told once."""
    alike: dict[str, list[ScenarioVerdict]] = {}
    for scenario in sorted(problems(verdict), key=urgency):
        alike.setdefault(scenario.fingerprint or scenario.message, []).append(scenario)
    for first, *others in alike.values():
        names = ", ".join(each.name for each in (first, *others))
        yield (
            f"  {one_line(first.message)}"
            + (f"   [{names}]" if len(verdict.scenarios) > 1 else "")
            + _own_kind(first, verdict)
        )
        yield from _more_facts([first, *others])
        yield from map(describe_step, [moment for moment in first.timeline if moment.marked][:_FRAMES_SHOWN])
        yield from (f"    {one_line(line)}" for line in first.diff.split("\n") if first.diff)
        if first.evidence:
            yield f"    Evidence: {one_line(shown(first.evidence))}"
    if not alike:
        yield f"  {one_line(verdict.message)}"
    if with_fix and _has_fix(verdict):
        yield f"  Fix: {verdict.fix}"
    if again := next((scenario.again for scenario in problems(verdict) if scenario.again), verdict.again):
        yield f"  Again: {one_line(again)}"


def _own_kind(scenario: ScenarioVerdict, verdict: Verdict) -> str:
    return f"   {scenario.kind}" if scenario.kind not in (None, verdict.kind) else ""


def _more_facts(alike: list[ScenarioVerdict]) -> Iterator[str]:
    """A message tells of one breach, where there may be many."""
    facts = list(dict.fromkeys(fact for scenario in alike for fact in scenario.facts))
    if len(facts) > 1:
        yield from (f"    - {one_line(fact)}" for fact in facts[:_FACTS_SHOWN])
    if len(facts) > _FACTS_SHOWN:
        yield f"    - and {len(facts) - _FACTS_SHOWN} more"


def _has_fix(verdict: Verdict) -> bool:
    return bool(verdict.fix) and any(scenario.fingerprint or scenario.diff for scenario in problems(verdict))


def describe(verdict: Verdict) -> str:
    return "\n".join([heading(verdict), *body(verdict)])


def describe_step(moment: Moment) -> str:
    # Ids would fill the line, and their ends tell them apart.
    text = UUID.sub(lambda found: f"…{found[0][-4:]}", moment.text if moment.line else moment.summary)
    text = text if len(text) <= _FRAME_WIDTH else text[:_FRAME_WIDTH] + "…"
    note = f"      ◄ {moment.note}" if moment.note else ""
    return one_line(f"  {moment.line or '':>3} {ARROWS[moment.direction]} {text}{note}")


def grouped(verdicts: Iterable[Verdict]) -> list[list[Verdict]]:
    """Failures that have one fix, and errors that have one cause. The most urgent come first."""
    groups: dict[tuple[object, ...], list[Verdict]] = {}
    for verdict in sorted(verdicts, key=lambda each: (urgency(each), each.same_fix_as is not None)):
        if verdict.status in PROBLEMS:
            mended_by = verdict.same_fix_as if _has_fix(verdict) else None
            cause = verdict.message if verdict.status is Status.ERROR else mended_by or verdict.rule
            groups.setdefault((verdict.harness, verdict.codex, verdict.stand_in, cause), []).append(verdict)
    return list(groups.values())


def fixes(group: list[Verdict]) -> list[str]:
    """The fix of the rule that the others refer to, or if that one holds, their own."""
    fixable = [verdict for verdict in group if _has_fix(verdict)]
    shared = [verdict for verdict in fixable if not verdict.same_fix_as]
    return list(dict.fromkeys(verdict.fix for verdict in shared or fixable))


def describe_group(group: list[Verdict]) -> str:
    first = group[0]
    if len(group) == 1:
        return describe(first)
    if first.status is not Status.ERROR:
        lines = [line for verdict in group for line in (heading(verdict), *body(verdict, with_fix=False))]
        return "\n".join([*lines, *(f"  Fix for these {len(group)}: {fix}" for fix in fixes(group))])
    evidence = [
        f"  Evidence: {one_line(shown(each.evidence))}" for each in problems(first)[:1] if each.evidence
    ]
    return "\n".join(
        [f"ERROR {first.harness}   ({len(group)} rules)", f"  {one_line(first.message)}", *evidence]
    )
