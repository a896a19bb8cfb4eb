"""The team's own tests as evidence for the gate: a watch of them on each release."""

from collections.abc import Collection, Sequence
from pathlib import Path

from ..model.journal import TurnStarted
from ..model.rule import Rule
from ..stage.stand_in import StandIn
from ..suite.keeping import output_folder
from ..suite.watching import NAME, Watched, judge, watch
from .changelog import behaviour_changes
from .comparing import compare, confirmed
from .coverage import of_tests
from .findings import WORSE, Comparison, Effect, Finding, Seen
from .observation import Observation
from .summary import comparison_of
from .used import changes_in_use


def compare_tests(
    command: str, old: StandIn, new: StandIn, rules: Sequence[Rule], unused: Collection[str], strict: bool
) -> tuple[Comparison, Seen]:
    """`command` is a line for the shell."""

    def observe(stand_in: StandIn) -> tuple[Watched, Observation]:
        watched = watch(["sh", "-c", command], stand_in)
        return watched, _observation(watched, rules, strict)

    before, was = observe(old)
    after, now = (before, was) if old == new else observe(new)
    used = changes_in_use([before.run], old.pack, new.pack)
    findings = compare(was, now, [*used, *behaviour_changes(old.pack, new.pack)], unused)
    if any(finding.effect in WORSE for finding in findings):
        findings = confirmed(findings, compare(observe(old)[1], observe(new)[1], unused=unused), now)
    if after.problem and all(finding.effect is not Effect.BREAKS for finding in findings):
        # Tests that fail already cannot show by their exit code that more of them fail now.
        message = f"on {'both releases' if before.problem else 'the new release'}, {after.problem}"
        findings = [it for it in findings if it.effect is not Effect.UNKNOWN]
        findings.append(Finding(effect=Effect.UNKNOWN, rule=None, message=message))
    sides = [(before.subject, was), (after.subject, now)]
    return comparison_of(sides, findings, used, unused, output_folder(Path.cwd())), of_tests(after)


def _observation(watched: Watched, rules: Sequence[Rule], strict: bool) -> Observation:
    """Tests may run in any order, so no launch or turn has a twin on the other release: all are one run."""
    verdicts = {
        verdict.rule: verdict.model_copy(
            update={"scenarios": tuple(it.model_copy(update={"name": NAME}) for it in verdict.scenarios)}
        )
        for verdict in judge(watched, rules, strict=strict).results
    }
    events = tuple(event for event in watched.run.events if not isinstance(event, TurnStarted))
    start = min((event.at for event in events), default=0.0)
    end = max((event.at for event in events), default=0.0)
    run = watched.run.model_copy(update={"events": events, "started_at": start, "ended_at": end})
    return Observation(verdicts, {NAME: run})
