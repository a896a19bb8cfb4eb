"""Trying generated cases on a harness, and shrinking the first that fails."""

import hashlib
import shlex
import shutil
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pkgutil import resolve_name
from typing import Any

from ...._base.files import shown
from ...._base.text import counted
from ...._base.vocabulary import Status
from ....model.rule import Judge, Trial
from ....model.scenario import Act, Scenario
from ....model.verdicts import ScenarioVerdict
from .cases import save_case

#: Shrinking stops after this many runs of the harness, or this long if its runs stall.
SHRINK_RUNS = 40
SHRINK_S = 60.0
#: A search gives up if so many cases have shown nothing and none has passed.
_MOST_IN_VAIN = 3
#: Each case is the largest of so many, as drawing one costs far less than running it.
_DRAWS = 8


def _size(scenario: Scenario) -> tuple[int, int]:
    act = scenario.act
    return len(act.steps) + len(act.faults) + len(act.plants), len(repr(act))


@dataclass(frozen=True)
class Search:
    """What `rule(search=…)` takes."""

    rule: str
    #: A function of `rules/properties/_acts.py`, by name so that only a search imports Hypothesis.
    strategy: str

    def __call__(self, trial: Trial, judge: Judge) -> Sequence[ScenarioVerdict]:
        from .drawing import draw

        strategy = resolve_name(f"pytest_agentconformance.rules.properties._acts:{self.strategy}")
        passed = 0
        in_vain: list[ScenarioVerdict] = []
        for number in range(trial.examples):
            cases = strategy(trial.calibration, number).map(self._scenario)
            keys = (f"{self.rule} {trial.seed} {number} {nth}" for nth in range(_DRAWS))
            key, scenario = max(((key, draw(cases, key)) for key in keys), key=lambda pair: _size(pair[1]))
            verdict = trial.attempt(scenario, judge)
            if verdict.status is Status.FAIL:
                scenario, verdict = _shrunk(cases, key, (scenario, verdict), trial, judge)
            if verdict.status in (Status.FAIL, Status.ERROR):
                return [self._saved(scenario, verdict, trial)]
            if verdict.status is Status.PASS:
                passed += 1
            else:
                in_vain.append(verdict)
            if not passed and len(in_vain) == _MOST_IN_VAIN:
                break
        if not passed:
            return in_vain[:1]
        return [
            ScenarioVerdict(
                name="generated", status=Status.PASS, message=f"held in {counted(passed, 'case')}"
            )
        ]

    def _scenario(self, case: tuple[str, Act]) -> Scenario:
        label, act = case
        name = f"{self.rule.partition('.')[0]}-{label}-{hashlib.sha256(repr(act).encode()).hexdigest()[:8]}"
        return Scenario(name, f"A case that {self.rule} generated.", act)

    def _saved(self, scenario: Scenario, verdict: ScenarioVerdict, trial: Trial) -> ScenarioVerdict:
        path = trial.keep / "cases" / f"{verdict.name}.jsonl"
        save_case(path, self.rule, scenario)
        words = shlex.split(trial.again)
        end = words.index("--") if "--" in words else len(words)
        again = shlex.join([*words[:end], "--case", shown(path), *words[end:]])
        return verdict.model_copy(update={"case": str(path), "again": again})


def _shrunk(
    cases: Any, key: str, failure: tuple[Scenario, ScenarioVerdict], trial: Trial, judge: Judge
) -> tuple[Scenario, ScenarioVerdict]:
    """The smallest case that fails in the same way. A try needs fewer parts, or a tenth less text."""
    from .drawing import Enough, shrink

    tried, deadline = {failure[0].name: True}, time.monotonic() + SHRINK_S

    def fails(scenario: Scenario) -> bool:
        nonlocal failure
        if len(tried) > SHRINK_RUNS or time.monotonic() > deadline:
            raise Enough
        parts, length = _size(failure[0])
        if scenario.name not in tried and _size(scenario) < (parts, length * 0.9):
            verdict = trial.attempt(scenario, judge)
            tried[scenario.name] = verdict.fingerprint == failure[1].fingerprint
            if tried[scenario.name]:
                failure, verdict = (scenario, verdict), failure[1]
            if verdict.evidence:
                shutil.rmtree(verdict.evidence, ignore_errors=True)
        return tried.get(scenario.name, False)

    shrink(cases, key, fails)
    return failure
