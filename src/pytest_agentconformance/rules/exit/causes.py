"""The class in which a harness puts a failure, and by which it decides what to do next."""

from functools import partial

from ..._base.vocabulary import EVERY_PROFILE, Outcome
from ...model.evidence import Evidence
from ...model.expectations import excerpt, expect_none
from ...model.findings import Broken, NotApplicable
from ...model.rule import add_scenario, rule
from .._shared.endings import terminal_events
from .._shared.troubles import TROUBLES
from ..cost.irregular import OVERFLOWS
from .death import BAD_CONFIG, KILLED_MID_LINE, UNUSABLE
from .failure import FAILS, ONLY_USAGE_LIMIT, UNAUTHORIZED
from .timeouts import SILENT_TURN

_WORDS = {
    "limit": "a usage limit",
    "login": "a refused login",
    "context": "a full context window",
    "outage": "an outage",
    "timeout": "a timeout",
    "missing": "a missing codex",
}
#: A harness that waits and tries again may have one class for all that passes.
_NEIGHBOURS: dict[str | None, str] = {"limit": "outage", "outage": "limit", "timeout": "outage"}
#: Codex says nothing of these.
_OWN_CAUSES = ("timeout", "missing")


def expect_cause(run: Evidence, cause: str | None, also: str = "") -> None:
    """Of the causes that the harness can tell, this one holds and no other, but for a neighbour or `also`."""
    causes = run.result.taken_for if run.result and run.outcome is Outcome.FAILURE else None
    told = {name: taken for name in _WORDS if (taken := getattr(causes, name, None)) is not None}
    if not told:
        raise NotApplicable(
            "the harness reports no failure with `taken_for` here",
            enable="report `taken_for` in the result file",
        )
    ends = terminal_events(run, "failed")[-1:]
    if cause not in _OWN_CAUSES and (not run.turns or (cause and not ends)):
        raise NotApplicable("the harness fails before codex has said why")
    breaches = (
        Broken(
            f"another failure is taken for {_WORDS[name]}"
            if taken
            else f"{_WORDS[name]} is not known for one",
            *ends,
            detail=excerpt(run.reason),
        )
        for name, taken in told.items()
        if taken != (name == cause) and name not in (also, _NEIGHBOURS.get(cause))
    )
    expect_none(run, breaches)


@rule("exit.cause", must=EVERY_PROFILE, scenario=FAILS, edition=2)
def cause(run: Evidence) -> None:
    """Each class of failure that the harness has, such as a usage limit, holds what it should and no more.

    A harness waits, signs in again or starts afresh by that class, whatever its message says. Words and
    digits that look like one are in ids, in the prompt and in what commands print.

    Fix: go by the turn's `codexErrorInfo`, in which a refused login can be an object with the
    `httpStatusCode` 401. Exec has none: search only the message of its `turn.failed`, and for whole phrases.
    """
    expect_cause(run, None)


def wording_is_known(run: Evidence) -> None:
    said = " ".join(frame.text for frame in run.frames if frame.direction != "in")
    expect_cause(run, next((each.cause for each in TROUBLES if each.message in said), None))


def is_known_for_a_limit(run: Evidence) -> None:
    expect_cause(run, "limit")


def death_has_no_class(run: Evidence) -> None:
    """It may count as trouble that passes."""
    expect_cause(run, None, also="outage")


def start_is_no_absence(run: Evidence) -> None:
    causes = run.result.taken_for if run.result else None
    if not causes or causes.missing is None:
        raise NotApplicable("the harness has no class for a missing codex")
    if causes.missing:
        raise Broken("a profile that is not found is taken for a missing codex", detail=excerpt(run.reason))


for _scenario, _judge in (
    (KILLED_MID_LINE, death_has_no_class),
    (ONLY_USAGE_LIMIT, is_known_for_a_limit),
    (UNAUTHORIZED, partial(expect_cause, cause="login")),
    (OVERFLOWS, partial(expect_cause, cause="context")),
    (SILENT_TURN, partial(expect_cause, cause="timeout")),
    (UNUSABLE, partial(expect_cause, cause="missing")),
    (BAD_CONFIG, start_is_no_absence),
):
    add_scenario("exit.cause", _scenario, judge=_judge, edition=2)
