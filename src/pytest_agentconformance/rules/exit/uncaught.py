"""Runs in which a crash would pass for a failure or a refusal. This judge sees runs that others make."""

import re

from ..._base.vocabulary import EVERY_PROFILE, Outcome
from ...model.evidence import Evidence
from ...model.expectations import excerpt
from ...model.findings import Broken, NotApplicable
from ...model.rule import rule
from .._shared.endings import TRACE
from ..approval.other_requests import ASKS_QUESTION
from ..approval.refusing import HANDLER_THROWS
from ..trust.repository import NO_REPOSITORY
from .cancelling import CANCELLED
from .concurrency import INTERLEAVED, SERVER_DIES
from .leftovers import TERMINATED
from .structured import ANSWERS_IN_PROSE
from .timeouts import SILENT_START, SILENT_TURN

#: What Python, Node, Go, Ruby, Java or Rust says of a value that is missing or of another type. An error's
#: class would not do, since a program may raise a TypeError on purpose.
_BLUNDER = re.compile(
    r"object (has no attribute|is not (subscriptable|iterable|callable))|index out of range|\bKeyError\b"
    r"|unsupported operand type|UnboundLocalError|Cannot (read|set|destructure) propert"
    r"|is not (a function|iterable|defined)\b|nil pointer dereference|undefined method .* for nil"
    r"|NullPointerException|unwrap\(\)` on a"
)


@rule(
    "exit.uncaught-error",
    should=EVERY_PROFILE,
    scenario=(
        *(CANCELLED, SILENT_START, SILENT_TURN, INTERLEAVED, SERVER_DIES),
        *(HANDLER_THROWS, ASKS_QUESTION, ANSWERS_IN_PROSE, NO_REPOSITORY),
    ),
    last_resort=True,
    edition=2,
)
def uncaught_error(run: Evidence) -> None:
    """No scenario brings the process down with an uncaught error, or trips the harness over a missing value.

    Either looks like a clean failure, or like the refusal that a rule hopes for. But a host would have lost
    all its other turns, and the caller is told of `undefined` or `NoneType`.

    Fix: catch errors in every callback, timer and reading thread, and fail the turn with them. If it is the
    harness's way to throw, have the driver catch that and write the result.
    """
    if run.cancelled_at is not None and (not run.turns or run.scenario == TERMINATED.name):
        raise NotApplicable("the signal is no cancel, or came before a driver need take it for one")
    if run.outcome is Outcome.FAILURE and (blunder := _BLUNDER.search(run.reason or "")):
        usual = run.calibration.stdout + run.calibration.stderr if run.calibration else ""
        if not any(blunder[0] in text for text in (usual, *(frame.text for frame in run.frames))):
            raise Broken("the harness failed on a mistake in its own code", detail=excerpt(run.reason))
    if not run.calibration or not run.calibration.result:
        raise NotApplicable(
            "without a result file, a crash looks like any failure", enable="write a result file"
        )
    if run.result:
        return
    if run.stopped or not TRACE.search(run.stderr):
        raise NotApplicable("the harness wrote no result, and shows no uncaught error")
    raise Broken("an uncaught error ended the harness before its result", detail=excerpt(run.stderr))
