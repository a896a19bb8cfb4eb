"""The moment at which a harness that gives up a turn says so."""

from ..._base.vocabulary import EVERY_PROFILE, EXEC, Kind
from ...model.evidence import Evidence
from ...model.findings import Broken, NotApplicable
from ...model.rule import rule
from .leftovers import WEDGED_AND_CANCELLED, WEDGED_IN_THE_TURN


@rule(
    "exit.ended-first",
    should=EVERY_PROFILE,
    scenario=(WEDGED_IN_THE_TURN, WEDGED_AND_CANCELLED),
    transports=(EXEC,),
    kind=Kind.HARDENING,
    edition=2,
)
def ended_first(run: Evidence) -> None:
    """A timeout or a cancel is handed back only when `codex exec` is gone.

    The caller goes on at once: it reads the workspace, cleans it up or resumes the thread. A codex that is
    slow to die may still be writing, and holds the thread.

    Fix: after SIGTERM, and SIGKILL if need be, wait for the exit before you return or throw.
    """
    run.require_fault("wedge")
    if run.stopped or run.orphans:
        raise NotApplicable("the harness does not get rid of such a codex; see exit.wedged")
    if not run.result:
        raise NotApplicable("without a result file, the harness's answer is its exit")
    if run.service and run.cancelled_at is not None:
        raise NotApplicable("a client need not wait for its service after a cancel")
    if run.outlived_result:
        raise Broken("the result was handed back while codex was still running")
