"""Trying generated cases on a harness, and shrinking the first that fails.

A case is a list of parts, any choice of which makes a case too. So shrinking first leaves parts out, by
halves, and then has Hypothesis simplify those that remain. Hypothesis alone works from the leaves up, and
would spend all the runs that it may have on parts that are not needed at all.
"""

import hashlib
import shlex
import shutil
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any

from ...._base.files import shown
from ...._base.text import counted
from ...._base.vocabulary import Status
from ....model.rule import Judge, Trial
from ....model.scenario import PLAIN, Scenario
from ....model.verdicts import ScenarioVerdict
from .cases import save_case

if TYPE_CHECKING:
    from hypothesis.strategies import SearchStrategy

    from .drawing import Part

#: Shrinking stops after trying this many cases, or after this long if its runs stall.
SHRINK_TRIES = 50
SHRINK_S = 60.0
#: A search gives up if so many cases have shown nothing and none has passed.
_MOST_IN_VAIN = 3
#: What a judge asks for if it could judge a case's turns only as runs of their own. It is then given those.
REPORT_EACH_TURN = "report each of `turns` as fully as a run"

#: For each feature of a case, the fixed rules that try it alone, each with its scenario.
TriedBy = Mapping[str, Sequence[tuple[str, Scenario]]]


@dataclass(frozen=True)
class Model:
    """How to make one case."""

    #: A part that comes out as None is left out.
    parts: "Sequence[SearchStrategy[Any]]"
    build: Callable[[Sequence[Any]], Scenario]
    #: What a part asks of a harness beyond an ordinary turn, if anything.
    feature: Callable[[Any], str | None] = lambda _: None

    def scenario(self, values: Sequence[Any], prefix: str = "") -> Scenario:
        built = self.build(values)
        digest = hashlib.sha256(repr(built).encode()).hexdigest()[:8]
        return replace(built, name=f"{prefix}{built.name}-{digest}")


#: The model of each case, by its number from 0.
Models = Callable[[int], Model]


@dataclass(frozen=True)
class Search:
    """What `rule(search=…)` takes. Rules that have the same model judge the same runs."""

    rule: str
    #: A function in `rules/properties/` that takes the trial, and gives `Models`. It is named, so that only
    #: a search imports Hypothesis.
    model: str
    tried_by: TriedBy = field(default_factory=dict, compare=False)
    #: If this finds nothing at stake in an ordinary turn, no case is tried.
    applies: Judge | None = field(default=None, compare=False)

    def __call__(self, trial: Trial, judge: Judge) -> Sequence[ScenarioVerdict]:
        from .drawing import draw

        if self.applies and (usual := trial.share(PLAIN, self.applies)).status is Status.NOT_APPLICABLE:
            return [usual]
        model_of: Models = resolve_name(f"pytest_agentconformance.rules.properties.{self.model}")(trial)
        passed = 0
        in_vain: list[ScenarioVerdict] = []
        avoided: set[str | None] = set()
        for number in range(trial.examples):
            model = model_of(number)
            parts = draw(model.parts, f"{self.model} {trial.seed} {number}")
            while True:
                parts = [part for part in parts if model.feature(part.value) not in avoided]
                scenario = model.scenario(_values(parts))
                verdict = trial.share(scenario, judge)
                features = {*filter(None, map(model.feature, _values(parts)))}
                if not (in_the_way := self._in_the_way(features, verdict, trial)):
                    break
                avoided |= in_the_way
            if verdict.status is Status.FAIL:
                shrinking = _Shrinking(model, self._prefix, trial, judge, scenario, verdict)
                scenario, verdict = shrinking.smallest(parts)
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

    @property
    def _prefix(self) -> str:
        """It sets the names of this rule's cases, and so their files, apart from those of the others."""
        return f"{self.rule.partition('.')[0]}-"

    def _in_the_way(self, features: set[str], verdict: ScenarioVerdict, trial: Trial) -> set[str]:
        """The features to do without: the driver cannot express the case, or a fixed rule has the finding."""
        is_beyond_driver = "`unsupported`" in verdict.message or verdict.enable == REPORT_EACH_TURN
        if verdict.status is Status.NOT_APPLICABLE and is_beyond_driver:
            return features
        if verdict.status is not Status.FAIL:
            return set()
        return {
            feature
            for feature in features
            if any(trial.stumbles(*fixed) for fixed in self.tried_by.get(feature, ()))
        }

    def _saved(self, scenario: Scenario, verdict: ScenarioVerdict, trial: Trial) -> ScenarioVerdict:
        name = self._prefix + scenario.name.removeprefix(self._prefix)
        path = trial.keep / "cases" / f"{name}.jsonl"
        save_case(path, self.rule, replace(scenario, name=name))
        words = shlex.split(trial.again)
        end = words.index("--") if "--" in words else len(words)
        again = shlex.join([*words[:end], "--case", shown(path), *words[end:]])
        return verdict.model_copy(update={"name": name, "case": str(path), "again": again})


def _values(parts: "Sequence[Part]") -> list[Any]:
    return [part.value for part in parts]


class _Shrinking:
    """The search for the smallest case that fails as a given one does."""

    def __init__(
        self,
        model: Model,
        prefix: str,
        trial: Trial,
        judge: Judge,
        scenario: Scenario,
        verdict: ScenarioVerdict,
    ) -> None:
        self._model, self._prefix, self._trial, self._judge = model, prefix, trial, judge
        self._scenario, self._verdict = scenario, verdict
        self._tried = {prefix + scenario.name: True}
        self._deadline = time.monotonic() + SHRINK_S

    def smallest(self, parts: "list[Part]") -> tuple[Scenario, ScenarioVerdict]:
        from .drawing import Enough, simplify

        with suppress(Enough):
            parts = self._needed(parts)
            length = len(repr(_values(parts)))

            def fails(values: Sequence[Any]) -> bool:
                """A try is worth its runs if it has a tenth less text."""
                nonlocal length
                failed = self._fails(values, run=len(repr(values)) < 0.9 * length)
                length = min(length, len(repr(values))) if failed else length
                return failed

            simplify(parts, fails)
        return self._scenario, self._verdict

    def _needed(self, parts: "list[Part]") -> "list[Part]":
        """Leave out ever shorter stretches, until no single part can go."""
        size, before = len(parts), None
        while size > 1 or parts is not before:
            size, before = (size + 1) // 2, parts
            for end in range(len(parts), 0, -max(size, 1)):
                rest = parts[: max(end - size, 0)] + parts[end:]
                if self._fails(_values(rest)):
                    parts = rest
        return parts

    def _fails(self, values: Sequence[Any], *, run: bool = True) -> bool:
        from .drawing import Enough

        if len(self._tried) > SHRINK_TRIES or time.monotonic() > self._deadline:
            raise Enough
        scenario = self._model.scenario(values, self._prefix)
        if run and scenario.name not in self._tried:
            verdict = self._trial.attempt(scenario, self._judge)
            self._tried[scenario.name] = verdict.fingerprint == self._verdict.fingerprint
            if self._tried[scenario.name]:
                self._scenario, self._verdict, verdict = scenario, verdict, self._verdict
            # Other rules may point at the evidence of the case that they share.
            if verdict.evidence and verdict.name.startswith(self._prefix):
                shutil.rmtree(verdict.evidence, ignore_errors=True)
        return self._tried.get(scenario.name, False)
