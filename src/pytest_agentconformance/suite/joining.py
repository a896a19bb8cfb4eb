"""One run for a group of scenarios, which can clear a harness of each and accuse it of none.

If the harness sees that run through, each member's judge looks at it as at the member's own. Whatever it does
not clear there is run alone, so every finding, and every baseline's entry, comes from its own scenario.
"""

from collections.abc import Callable, Sequence
from dataclasses import fields, replace
from functools import cache
from typing import Any

from .._base.vocabulary import Outcome
from ..model.evidence import Evidence
from ..model.journal import Gap
from ..model.rule import RULES
from ..model.scenario import Act, Scenario
from ..rules._shared.endings import terminal_events
from ..rules.joint import GROUPS

#: A joint scenario is named for its members, with this between them.
SEPARATOR = ","
_ORDINARY = Act()


@cache
def groups() -> list[list[Scenario]]:
    known = {check.scenario.name: check.scenario for rule in RULES.values() for check in rule.checks}
    return [[known[name] for name in group] for group in GROUPS]


def joint_scenarios(takes: Callable[[Scenario], bool]) -> dict[str, Scenario]:
    """By the name of each member, of those that a harness `takes`."""
    found: dict[str, Scenario] = {}
    for group in groups():
        if len(members := list(filter(takes, group))) > 1:
            found |= dict.fromkeys((member.name for member in members), joined(members))
    return found


def joined(members: Sequence[Scenario]) -> Scenario:
    act = _ORDINARY
    for member in members:
        act = _both(act, member.act)
    name = SEPARATOR.join(member.name for member in members)
    return Scenario(name, " ".join(member.about for member in members), act)


def _both(one: Act, other: Act) -> Act:
    """The model takes the steps of both on the way to one answer. The rest adds up."""
    changes: dict[str, Any] = {}
    for name in (field.name for field in fields(Act)):
        mine, theirs, usual = (getattr(act, name) for act in (one, other, _ORDINARY))
        if name == "steps":
            changes[name] = (*mine[:-1], *theirs[:-1], mine[-1] if theirs[-1] == usual[-1] else theirs[-1])
        elif isinstance(usual, tuple):
            changes[name] = mine + theirs
        elif isinstance(usual, dict):
            changes[name] = mine | theirs
        elif theirs != usual:
            changes[name] = theirs
    return replace(one, **changes)


def went_well(run: Evidence) -> bool:
    """Otherwise one member may have ended the run before another's moment came."""
    is_whole = bool(terminal_events(run, "completed")) and not run.stopped and not run.all(Gap)
    return is_whole and run.outcome is Outcome.SUCCESS
