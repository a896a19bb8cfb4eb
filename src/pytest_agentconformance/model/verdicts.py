"""Verdicts, and the report that holds a run's worth of them."""

from collections import defaultdict
from collections.abc import Iterable
from typing import Literal

from .._base.vocabulary import Status, Transport
from .journal import Value

FORMAT = 1


def worst(statuses: Iterable[Status]) -> Status:
    return min(statuses, key=list(Status).index)


class Moment(Value):
    """A frame as reports show it: numbered within the run, and cut to a readable length."""

    line: int
    direction: Literal["in", "out", "err"]
    text: str
    #: Seconds since the harness started.
    at: float = 0.0
    #: Whether the judge pointed at it, and what it said.
    marked: bool = False
    note: str = ""
    synthetic: bool = False


class ScenarioVerdict(Value):
    name: str
    status: Status
    message: str = ""
    synthetic: bool = False
    #: Identifies the failure, for a baseline.
    fingerprint: str | None = None
    #: The folder in which the evidence of a failure is kept.
    evidence: str | None = None
    #: The conversation around a failure.
    timeline: tuple[Moment, ...] = ()
    #: For a replayed recording: how the run departs from its snapshot.
    diff: str = ""
    #: For a generated scenario: the file in which it is saved.
    case: str | None = None
    #: A command that replays just this scenario, where the rule's own would not.
    again: str | None = None


class Verdict(Value):
    """One harness, one rule, one release. Its status and message are those of its worst scenario."""

    harness: str
    rule: str
    codex: str
    stand_in: Literal["fake", "real"]
    status: Status
    message: str = ""
    scenarios: tuple[ScenarioVerdict, ...] = ()
    transport: Transport | None = None
    fix: str = ""
    again: str = ""

    @property
    def family(self) -> str:
        return self.rule.partition(".")[0]


class Report(Value):
    format: int = FORMAT
    strict: bool = False
    results: tuple[Verdict, ...] = ()

    @property
    def unexercised(self) -> list[str]:
        """The harnesses on which, for some release, no rule was exercised."""
        judged = {Status.PASS, Status.FAIL, Status.WARN, Status.KNOWN}
        exercised: dict[tuple[str, str, str], bool] = defaultdict(bool)
        for verdict in self.results:
            was_judged = any(scenario.status in judged for scenario in verdict.scenarios)
            exercised[verdict.harness, verdict.codex, verdict.stand_in] |= was_judged
        return sorted({harness for (harness, _, _), was_judged in exercised.items() if not was_judged})

    @property
    def exit_code(self) -> int:
        statuses = {verdict.status for verdict in self.results}
        if Status.FAIL in statuses:
            return 1
        if not self.results or self.unexercised:
            return 2
        if self.strict and Status.NOT_EXERCISED in statuses:
            return 1
        return 2 if Status.ERROR in statuses else 0
