"""Trying generated cases on a harness, and shrinking the first that fails."""

import hashlib
import shlex
import shutil
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import islice

from ...._base.files import shown
from ...._base.text import counted
from ...._base.vocabulary import Status
from ....model.evidence import Evidence
from ....model.rule import Judge, Trial
from ....model.scenario import Act, Scenario
from ....model.verdicts import ScenarioVerdict
from .cases import save_case
from .choices import Choices, Repeated, Seeded, Tree, simpler

#: Shrinking stops after this many runs of the harness, or this long if its runs stall.
SHRINK_RUNS = 40
SHRINK_S = 60.0
#: A search gives up if so many cases have shown nothing and none has passed.
_MOST_IN_VAIN = 3


@dataclass(frozen=True)
class Generated:
    act: Act
    #: A word for the scenario's name, from which a judge can tell what is due.
    label: str = "case"


#: Makes a case for the harness that ran the given ordinary turn.
Generator = Callable[[Choices, Evidence], Generated]


@dataclass(frozen=True)
class Search:
    """What `rule(search=…)` takes."""

    rule: str
    generate: Generator

    def __call__(self, trial: Trial, judge: Judge) -> Sequence[ScenarioVerdict]:
        passed = 0
        in_vain: list[ScenarioVerdict] = []
        for number in range(trial.examples):
            choices = Seeded(f"{self.rule} {trial.seed}", number)
            verdict = trial.attempt(self._scenario(choices, trial), judge)
            if verdict.status is Status.FAIL:
                return [self._saved(*self._shrink(choices.made, verdict, trial, judge), trial)]
            if verdict.status is Status.ERROR:
                return [self._saved(choices.made, verdict, trial)]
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

    def _scenario(self, choices: Choices, trial: Trial) -> Scenario:
        made = self.generate(choices, trial.calibration)
        digest = hashlib.sha256(repr(made.act).encode()).hexdigest()[:8]
        name = f"{self.rule.partition('.')[0]}-{made.label}-{digest}"
        return Scenario(name, f"A case that {self.rule} generated.", made.act)

    def _shrink(
        self, tree: Tree, failure: ScenarioVerdict, trial: Trial, judge: Judge
    ) -> tuple[Tree, ScenarioVerdict]:
        """One pass over the simpler cases, which keeps each that fails in the same way."""
        tried, deadline, place = {failure.name}, time.monotonic() + SHRINK_S, 0
        while len(tried) <= SHRINK_RUNS and time.monotonic() < deadline:
            candidate = next(islice(simpler(tree), place, None), None)
            if candidate is None:
                break
            choices = Repeated(candidate)
            scenario = self._scenario(choices, trial)
            verdict = trial.attempt(scenario, judge) if scenario.name not in tried else None
            tried.add(scenario.name)
            if verdict and verdict.fingerprint == failure.fingerprint:
                tree, failure, verdict = choices.made, verdict, failure
                # What was taken out may have stood for the candidate before this one too.
                place = max(place - 1, 0)
            else:
                place += 1
            if verdict and verdict.evidence:
                shutil.rmtree(verdict.evidence, ignore_errors=True)
        return tree, failure

    def _saved(self, tree: Tree, verdict: ScenarioVerdict, trial: Trial) -> ScenarioVerdict:
        path = trial.keep / "cases" / f"{verdict.name}.jsonl"
        save_case(path, self.rule, self._scenario(Repeated(tree), trial))
        words = shlex.split(trial.again)
        end = words.index("--") if "--" in words else len(words)
        again = shlex.join([*words[:end], "--case", shown(path), *words[end:]])
        return verdict.model_copy(update={"case": str(path), "again": again})
