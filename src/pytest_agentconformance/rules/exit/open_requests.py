"""A turn comes to its end while codex, or the ACP agent, waits for the answer to a request."""

from ..._base.vocabulary import APP_SERVER, INTERACTIVE, SDK, UNATTENDED, Outcome
from ...faults import Exit
from ...model.evidence import Evidence
from ...model.expectations import excerpt, expect_no_stall
from ...model.findings import Broken, NotApplicable
from ...model.journal import Frame
from ...model.rule import add_scenario, rule
from .._shared.endings import expect_no_crash, terminal_events, turn_events
from ..approval.refusing import HANDLER_THROWS, LEFT_OPEN, NOBODY_TO_ASK
from ..approval.requests import RUN_COMMAND, asking
from .cancelling import require_cancel

KILLED_WHILE_ASKING = asking(
    "killed-with-approval-open",
    "Codex asks to run a command, and dies by SIGKILL before it has an answer.",
    Exit("request", -9),
    steps=(RUN_COMMAND,),
    offer={"approvals": "ignore"},
)


def _require_request(run: Evidence) -> Frame:
    run.require_turn()
    for frame in reversed(run.frames):
        if "request" in frame.events:
            return frame
    raise NotApplicable("nothing is asked of the harness under its settings")


def _expect_no_success(run: Evidence, asked: Frame) -> None:
    """A harness may take a message for the turn's end, so only one that had none after the request counts."""
    went_on = terminal_events(run) or any(frame.at > asked.at for frame in turn_events(run, "message"))
    if run.outcome is Outcome.SUCCESS and not went_on:
        message = "the turn got no further than a request, and is reported as a success"
        raise Broken(message, asked, *run.replies_to(asked), detail=excerpt(run.answer))


@rule(
    "exit.open-request",
    must=(UNATTENDED, INTERACTIVE),
    should=(SDK,),
    scenario=KILLED_WHILE_ASKING,
    transports=(APP_SERVER,),
    builds_on=("exit.crash",),
    edition=2,
)
def open_request(run: Evidence) -> None:
    """A request that waits for its answer holds up no cancel, hides no death, and is not the turn's end.

    A person may never answer. A harness that waits for its handler alone hears of nothing else meanwhile, and
    one that does answer may be writing to a closed pipe.

    Fix: wait for the handler beside the output, the process's exit and the cancel. Expect a write to fail.
    """
    asked = _require_request(run)
    run.require_fault("exit")
    # A driver whose handler still holds a thread may stay up after it has written the result.
    if not run.result:
        expect_no_crash(run, (asked, "then codex died"))
    _expect_no_success(run, asked)


def cancel_gets_past_request(run: Evidence) -> None:
    require_cancel(run)
    asked = _require_request(run)
    if not run.result:
        expect_no_stall(run, (asked, "open after the cancel"))


def request_is_no_ending(run: Evidence) -> None:
    _expect_no_success(run, _require_request(run))


add_scenario("exit.open-request", LEFT_OPEN[1], judge=cancel_gets_past_request, edition=2)
for _scenario in (NOBODY_TO_ASK[0], HANDLER_THROWS):
    add_scenario("exit.open-request", _scenario, judge=request_is_no_ending, edition=2)
