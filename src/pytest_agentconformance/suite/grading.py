"""From a judge's verdict to the status that the user sees: levels, editions, waivers and the baseline."""

from collections.abc import Sequence
from dataclasses import dataclass

from .._base.vocabulary import Kind, Status
from ..model.config import Harness
from ..model.rule import Rule
from ..model.verdicts import BREACHES, ScenarioVerdict
from .baseline import Entry, excuse
from .options import Options


@dataclass(frozen=True)
class Grading:
    harness: Harness
    #: The edition that the config pins.
    edition: int | None
    options: Options
    baseline: Sequence[Entry]

    def is_newer(self, edition: int) -> bool:
        return self.edition is not None and edition > self.edition

    def pinned(self, status: Status, edition: int) -> Status:
        """What is newer than the config's edition cannot turn a run red."""
        reds = (Status.FAIL, Status.ERROR, *([Status.NOT_EXERCISED] if self.options.strict else []))
        return Status.WARN if self.is_newer(edition) and status in reds else status

    def waiver(self, rule: Rule) -> str | None:
        return None if self.options.raw else self.harness.waive.get(rule.id)

    def graded(self, verdict: ScenarioVerdict, rule: Rule, edition: int, *, works: bool) -> ScenarioVerdict:
        """Unless the harness's ordinary turn `works`, nothing is excused."""
        policy = self.harness.policy
        is_must = rule.level(self.harness.profile, policy) == "must" or any(
            map(policy.is_strict, verdict.policy)
        )
        is_mild = verdict.status in BREACHES and not is_must and not self.options.strict
        status = self.pinned(Status.WARN if is_mild else verdict.status, edition)
        # An error that the edition makes a warning of shows nothing wrong with the harness.
        kind = verdict.kind or (Kind.HARDENING if status is Status.WARN else None)
        verdict = verdict.model_copy(update={"status": status, "kind": kind})
        if self.options.raw or not works:
            return verdict
        entries = [entry for entry in self.baseline if entry.rule == rule.id]
        return excuse(verdict, rule, self.waiver(rule), entries)
