"""One run for a group of scenarios, which can clear a harness of each and accuse it of none.

If the harness sees that run through, each member's judge looks at it as at the member's own. Whatever it does
not clear there is run alone, so every finding, and every baseline's entry, comes from its own scenario.

The members are joined act by act. One with fewer acts than another sees the run up to its own last.
"""

import re
from collections.abc import Container, Sequence
from contextlib import suppress
from dataclasses import fields, replace
from functools import cache, reduce
from itertools import zip_longest
from typing import Any

from .._base.errors import KitError
from .._base.vocabulary import Outcome
from ..model.evidence import Evidence
from ..model.findings import NotExercised
from ..model.journal import Gap
from ..model.rule import RULES
from ..model.scenario import Act, Scenario
from ..rules._shared.endings import relays_answer, terminal_events
from ..rules.joint import GROUPS
from ..steps import Fail, Hang, Say
from .applicability import why_not_check
from .calibration import Calibration
from .runs import SEPARATOR, Runs

_ORDINARY = Act()
#: A stall in a joint run clears nothing. So it is called one after this, plus the time of an ordinary turn.
_PATIENCE_S = 1.0


@cache
def groups() -> list[list[Scenario]]:
    known = {check.scenario.name: check.scenario for rule in RULES.values() for check in rule.checks}
    return [[known[name] for name in group] for group in GROUPS]


class JointRuns:
    def __init__(
        self, runs: Runs, calibration: Calibration, ordinary: Evidence, names: Container[str]
    ) -> None:
        """Of the groups' members, those with one of the `names` that suit the harness take part."""
        self._runs = runs
        self._relays_answer = relays_answer(ordinary)
        harness = calibration.subject.harness
        stall_s = min(harness.stall_s, _PATIENCE_S + ordinary.ended_at - ordinary.started_at)
        # A service has `stall_s` to stop in, too.
        hasty = harness if harness.is_long_lived else harness.model_copy(update={"stall_s": stall_s})
        self._subject = replace(calibration.subject, harness=hasty)
        self._groups: dict[str, tuple[Scenario, int]] = {}
        for group in groups():
            members = [each for each in group if each.name in names and not why_not_check(each, calibration)]
            if len(members) > 1:
                shared_acts = sorted(len(each.acts) for each in members)[-2]
                self._groups |= dict.fromkeys((each.name for each in members), (joined(members), shared_acts))

    def seen_by(self, member: Scenario) -> Evidence | None:
        """A scenario's part of the run that it shares with others, if that went as scripted."""
        if member.name in self._groups:
            joint, shared_acts = self._groups[member.name]
            with suppress(KitError, NotExercised):
                run = self._runs.shared(self._subject, joint)
                acts = (*run.earlier, run)[: len(member.acts)]
                is_whole = len(acts) == len(member.acts) and not any(act.stopped for act in acts)
                if is_whole and all(map(self._is_usable, acts[:shared_acts], joint.acts)):
                    return acts[-1].model_copy(update={"scenario": member.name})
        return None

    def _is_usable(self, run: Evidence, act: Act) -> bool:
        return _went_as_scripted(run, act) and (not self._relays_answer or _has_its_answer(run, act))


def joined(members: Sequence[Scenario]) -> Scenario:
    side_by_side = zip_longest(*(member.acts for member in members), fillvalue=_ORDINARY)
    *earlier, act = (reduce(_both, acts) for acts in side_by_side)
    name = SEPARATOR.join(member.name for member in members)
    return Scenario(name, " ".join(member.about for member in members), act, earlier=tuple(earlier))


def _both(one: Act, other: Act) -> Act:
    """The model takes the steps of both on the way to one ending. The rest adds up."""
    changes: dict[str, Any] = {}
    for name in (field.name for field in fields(Act)):
        mine, theirs, usual = (getattr(act, name) for act in (one, other, _ORDINARY))
        if theirs in (usual, mine):
            continue
        if name == "steps":
            changes[name] = (*mine[:-1], *theirs[:-1], mine[-1] if theirs[-1] == usual[-1] else theirs[-1])
        elif isinstance(usual, tuple):
            changes[name] = mine + tuple(each for each in theirs if each not in mine)
        elif isinstance(usual, dict):
            changes[name] = mine | theirs
        else:
            changes[name] = theirs
    return replace(one, **changes)


def _went_as_scripted(run: Evidence, act: Act) -> bool:
    """Otherwise one member may have ended the run before another's moment came."""
    if run.all(Gap):
        return False
    match act.steps[-1]:
        case Hang():
            return bool(run.turns) and run.outcome in (Outcome.FAILURE, Outcome.CANCELLED)
        case Fail():
            return bool(terminal_events(run, "failed")) and run.outcome is Outcome.FAILURE
    return bool(terminal_events(run, "completed")) and run.outcome is Outcome.SUCCESS


def _has_its_answer(run: Evidence, act: Act) -> bool:
    """If one member makes the harness lose it, another's judge finds nothing at stake.

    One long word of it is enough, since the rest may be masked or cut.
    """
    said = act.steps[-1]
    words = re.findall("[a-z]{6,}", said.text[:200]) if isinstance(said, Say) else []
    return not words or any(word in (run.answer or "") for word in words)
