"""Which runs a gate makes, and which of them need real codex.

A run on real codex costs three times one on the fake, and a huge answer a hundred times. So:

1. The new release comes first. What codex does by itself runs on its binary. A synthetic fault or a huge
   answer tests the harness and not codex, so it is played from the release's pack.
2. The old release repeats the runs whose effects can be compared, and those in which something is wrong. Any
   other run passed on the new release, so it cannot have got worse.
3. Whatever then looks worse is run again on both binaries.
"""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

from .._base.vocabulary import Status
from ..model.config import Config
from ..model.evidence import Evidence
from ..model.findings import NotExercised
from ..model.journal import Gap
from ..model.scenario import PLAIN, Scenario
from ..model.verdicts import ScenarioVerdict
from ..stage.stand_in import StandIn
from ..stage.subject import Subject
from ..steps import Say
from ..suite.checker import Checker, Options
from ..suite.runs import Runs
from ..suite.survey import ALL_SCENARIOS
from .effects import is_steady
from .findings import WORSE, Finding
from .observation import SKIPPED, Observation

_HUGE = 2**20
#: A lost effect may show in every scenario, and so many of them are run again.
_MOST_REPEATED = 3

#: Whether a harness is to run a scenario, by their names.
Wanted = Callable[[str, str], bool]


@dataclass
class RunPlan:
    #: Whether to run everything on the binary.
    thorough: bool = False
    wanted: Wanted = lambda harness, scenario: True
    #: The harnesses and scenarios that it has played from the pack instead.
    played: set[tuple[str, str]] = field(default_factory=set)

    def checker(self, config: Config, options: Options) -> Checker:
        return Checker(config, options, partial(_PlannedRuns, self))


class _PlannedRuns(Runs):
    def __init__(self, plan: RunPlan, *arguments: Any) -> None:
        super().__init__(*arguments)
        self._plan = plan

    def fresh(self, subject: Subject, scenario: Scenario) -> Evidence:
        if scenario.name != PLAIN.name and not self._plan.wanted(subject.name, scenario.name):
            raise NotExercised(SKIPPED)
        if subject.stand_in.real and not self._plan.thorough and not _needs_real_codex(scenario):
            played = super().fresh(replace(subject, stand_in=StandIn(subject.stand_in.pack)), scenario)
            if not any(act.all(Gap) for act in (*played.earlier, played)):
                self._plan.played.add((subject.name, scenario.name))
                return played
        return super().fresh(subject, scenario)


def _needs_real_codex(scenario: Scenario) -> bool:
    steps = (step for act in scenario.acts for turn in act.every_turn for step in turn.steps)
    size = sum(len(step.text) * step.repeat for step in steps if isinstance(step, Say))
    return not scenario.synthetic and size < _HUGE


def _run_of(verdict: ScenarioVerdict) -> str:
    """A rule that judges every run names the one with the breach in its message."""
    surveyed = verdict.name == ALL_SCENARIOS and re.match(r"in (\S+): ", verdict.message)
    return surveyed[1] if surveyed else verdict.name


def on_the_old_release(plan: RunPlan, new: Mapping[str, Observation]) -> Wanted:
    """`plan` is the one that the new release went by."""

    def wanted(harness: str, scenario: str) -> bool:
        now = new[harness]
        verdicts = (each for verdict in now.verdicts.values() for each in verdict.scenarios)
        doubtful = {_run_of(it) for it in verdicts if it.status not in (Status.PASS, Status.NOT_APPLICABLE)}
        if scenario not in now.runs:
            # Generated scenarios are not among the runs, and each release may draw others.
            return not doubtful <= now.runs.keys()
        is_comparable = (harness, scenario) not in plan.played and is_steady(now.runs[scenario])
        return is_comparable or scenario in doubtful

    return (lambda harness, scenario: True) if plan.thorough else wanted


def to_repeat(findings: Sequence[Finding], now: Observation) -> Wanted:
    worse = [finding for finding in findings if finding.effect in WORSE]
    verdicts = [each for it in worse if it.verdict for each in it.verdict.scenarios[:_MOST_REPEATED]]
    names = {*map(_run_of, verdicts), *(name for it in worse for name in it.scenarios[:_MOST_REPEATED])}
    is_generated = any(each.case for each in verdicts)
    return lambda harness, scenario: scenario in names or (is_generated and scenario not in now.runs)
