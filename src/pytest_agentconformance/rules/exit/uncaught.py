"""Runs in which a crash would pass for a failure or a refusal. These judges see runs that others make."""

from ..._base.vocabulary import EVERY_PROFILE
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
from .structured import ANSWERS_IN_PROSE
from .timeouts import SILENT_START, SILENT_TURN


@rule(
    "exit.uncaught-error",
    should=EVERY_PROFILE,
    scenario=(
        *(CANCELLED, SILENT_START, SILENT_TURN, INTERLEAVED, SERVER_DIES),
        *(HANDLER_THROWS, ASKS_QUESTION, ANSWERS_IN_PROSE, NO_REPOSITORY),
    ),
    edition=2,
)
def uncaught_error(run: Evidence) -> None:
    """A cancel, a timer, a handler or an odd answer does not bring the process down with an uncaught error.

    The exit code then looks like that of a clean failure, while a host would have lost all its other turns.

    Fix: catch errors in every callback, timer and reading thread, and fail the turn with them. If it is the
    harness's way to throw, have the driver catch that and write the result.
    """
    if not run.calibration or not run.calibration.result:
        raise NotApplicable(
            "without a result file, a crash looks like any failure", enable="write a result file"
        )
    if run.result:
        return
    if run.stopped or not TRACE.search(run.stderr):
        raise NotApplicable("the harness wrote no result, and shows no uncaught error")
    raise Broken("an uncaught error ended the harness before its result", detail=excerpt(run.stderr))
