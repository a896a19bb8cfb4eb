"""The class in which a harness puts a failure, and by which it decides what to do next."""

from functools import partial

from ..._base.vocabulary import EVERY_PROFILE, Outcome
from ...model.evidence import Evidence
from ...model.expectations import excerpt, expect_none
from ...model.findings import Broken, NotApplicable
from ...model.rule import add_scenario, rule
from .._shared.endings import terminal_events
from ..cost.irregular import OVERFLOWS
from .death import KILLED_MID_LINE
from .failure import FAILS, ONLY_USAGE_LIMIT, UNAUTHORIZED

_WORDS = {"limit": "a usage limit", "login": "a refused login", "context": "a full context window"}


def expect_cause(run: Evidence, cause: str | None) -> None:
    """Of the causes that the harness can tell, this one holds and no other."""
    causes = run.result.taken_for if run.result and run.outcome is Outcome.FAILURE else None
    told = {name: taken for name in _WORDS if (taken := getattr(causes, name, None)) is not None}
    if not told:
        raise NotApplicable(
            "the harness reports no failure with `taken_for` here",
            enable="report `taken_for` in the result file",
        )
    ends = terminal_events(run, "failed")[-1:]
    if not run.turns or (cause and not ends):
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
        if taken != (name == cause)
    )
    expect_none(run, breaches)


@rule("exit.cause", must=EVERY_PROFILE, scenario=(FAILS, KILLED_MID_LINE), edition=2)
def cause(run: Evidence) -> None:
    """A usage limit, a refused login and a full context are each known as such, and nothing else is.

    A harness waits, signs in again or starts afresh by that class, whatever its message says. Words and
    digits that look like one are in ids, in the prompt and in what commands print.

    Fix: go by the turn's `codexErrorInfo`, in which a refused login can be an object with the
    `httpStatusCode` 401. Exec has none: search only the message of its `turn.failed`, and for whole phrases.
    """
    expect_cause(run, None)


for _scenario, _cause in ((ONLY_USAGE_LIMIT, "limit"), (UNAUTHORIZED, "login"), (OVERFLOWS, "context")):
    add_scenario("exit.cause", _scenario, judge=partial(expect_cause, cause=_cause), edition=2)
