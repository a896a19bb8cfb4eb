"""Counting verdicts by harness and family."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass

from .._base.vocabulary import Status
from ..model.verdicts import Report, Verdict

COLUMNS = (
    Status.PASS,
    Status.FAIL,
    Status.WARN,
    Status.KNOWN,
    Status.ERROR,
    Status.NOT_EXERCISED,
    Status.NOT_APPLICABLE,
)


def label(status: Status) -> str:
    return status.replace("_", " ")


def tally(verdicts: Iterable[Verdict]) -> str:
    counts = Counter(verdict.status for verdict in verdicts)
    return (
        ", ".join(f"{counts[status]} {label(status)}" for status in COLUMNS if counts[status]) or "no rules"
    )


@dataclass(frozen=True)
class Scorecard:
    """One harness on one release."""

    verdicts: list[Verdict]

    @property
    def harness(self) -> str:
        return self.verdicts[0].harness

    @property
    def setting(self) -> str:
        first = self.verdicts[0]
        return f"{first.stand_in} codex {first.codex}" + (f", {first.transport}" if first.transport else "")

    @property
    def policy(self) -> str:
        declared = ", ".join(f'{key} = "{value}"' for key, value in self.verdicts[0].policy.items())
        return f"policy: {declared or 'none declared'}"

    @property
    def notes(self) -> list[str]:
        found = (note for verdict in self.verdicts for each in verdict.scenarios for note in each.notes)
        return list(dict.fromkeys(found))

    @property
    def is_all_errors(self) -> bool:
        return all(verdict.status is Status.ERROR for verdict in self.verdicts)

    @property
    def families(self) -> dict[str, Counter[Status]]:
        counts: dict[str, Counter[Status]] = {}
        for verdict in self.verdicts:
            counts.setdefault(verdict.family, Counter())[verdict.status] += 1
        return counts

    def reasons(self, status: Status) -> dict[str, list[str]]:
        """The rules with this status, by their message."""
        rules: dict[str, list[str]] = {}
        for verdict in self.verdicts:
            if verdict.status is status:
                rules.setdefault(verdict.message, []).append(verdict.rule)
        return rules


def scorecards(report: Report) -> list[Scorecard]:
    cards: dict[tuple[str, str, str], list[Verdict]] = {}
    for verdict in report.results:
        cards.setdefault((verdict.harness, verdict.codex, verdict.stand_in), []).append(verdict)
    return [Scorecard(verdicts) for verdicts in cards.values()]
