"""The last screen of a report: what is broken, what would make it safer, and what would check the most."""

from collections import Counter
from collections.abc import Iterator
from textwrap import shorten
from typing import NamedTuple

from .._base.text import counted, one_line
from .._base.vocabulary import Kind, Status
from ..model.declared import setting
from ..model.verdicts import BREACHES, Report, Verdict
from .failures import fixes, grouped, problems, urgency
from .scorecard import Scorecard

_WIDTH = 150
_DEFECTS_SHOWN = 10
_SAFEGUARDS_SHOWN = 5


class Conclusion(NamedTuple):
    headline: str
    lines: list[str]


def answers(card: Scorecard) -> list[Conclusion]:
    groups = [group for group in grouped(card.verdicts) if group[0].status in BREACHES]
    broken = [group for group in groups if group[0].kind is Kind.DEFECT]
    unsafe = [group for group in groups if group[0].kind is not Kind.DEFECT]
    kinds = Counter(verdict.kind for verdict in card.verdicts if verdict.status in BREACHES)
    safer = ", ".join(f"{kinds[kind]} {kind}" for kind in (Kind.ROBUSTNESS, Kind.HARDENING) if kinds[kind])
    no_defect = "an ordinary turn" if card.verdicts[0].ordinary_turn else "no defect was found"
    return [
        Conclusion(
            f"What is broken: {counted(kinds[Kind.DEFECT], 'defect') if broken else no_defect}"
            + _unjudged(card),
            _capped([_line(group, _what_happened(group[0])) for group in broken], _DEFECTS_SHOWN),
        ),
        Conclusion(
            f"What would make it safer: {safer or 'nothing was found'}",
            [
                *_capped([_line(group, _what_to_do(group)) for group in unsafe], _SAFEGUARDS_SHOWN),
                *_intents(card),
            ],
        ),
        Conclusion(f"What would check the most: {_best_change(card)}", []),
    ]


def warnings(report: Report) -> Iterator[str]:
    """Why a run is not green though no rule may have failed."""
    for harness, how in report.not_working.items():
        yield f"An ordinary turn of {harness} does not work, so this run cannot be green: {one_line(how)}"
    for harness in report.unexercised:
        yield f"No rule was exercised on {harness}, so this run shows nothing about it."


def _unjudged(card: Scorecard) -> str:
    counts = Counter(verdict.status for verdict in card.verdicts)
    known = f", beside {counted(counts[Status.KNOWN], 'known failure')}" if counts[Status.KNOWN] else ""
    errors = f"; {counted(counts[Status.ERROR], 'rule')} could not be judged" if counts[Status.ERROR] else ""
    return known + errors


def _what_happened(verdict: Verdict) -> str:
    return min(problems(verdict), key=urgency).message


def _what_to_do(group: list[Verdict]) -> str:
    return next(iter(fixes(group)), _what_happened(group[0]))


def _line(group: list[Verdict], text: str) -> str:
    more = f" and {len(group) - 1} more" if len(group) > 1 else ""
    return shorten(f"{group[0].rule}{more}: {one_line(text)}", _WIDTH, placeholder="…")


def _capped(lines: list[str], most: int) -> list[str]:
    return lines if len(lines) <= most + 1 else [*lines[:most], f"and {len(lines) - most} more"]


def _intents(card: Scorecard) -> list[str]:
    """The policy that would say that the findings are meant."""
    keys = {
        key: None
        for verdict in card.verdicts
        for scenario in problems(verdict)
        for key in scenario.policy
        if key not in verdict.policy
    }
    settings = ", ".join(setting(key, lax=True) for key in keys)
    return [f"What is meant to be so goes in [harness.{card.harness}.policy]: {settings}"] if keys else []


def _best_change(card: Scorecard) -> str:
    if card.verdicts[0].ordinary_turn:
        return "make an ordinary turn work"
    changes = Counter(change for verdict in card.verdicts for change in verdict.enable)
    for change, rules in changes.most_common(1):
        return f"{change}, which brings up to {counted(rules, 'more rule')} into play"
    return "no change of config or driver would bring another of these rules into play"
