"""The connection to a codex that listens on a socket ends, and codex lives on."""

from ..._base.vocabulary import APP_SERVER, EVERY_PROFILE, Outcome
from ...faults import Disconnect, Drop
from ...model.evidence import Evidence
from ...model.expectations import excerpt, expect_no_stall, expect_outcome
from ...model.findings import Broken
from ...model.rule import add_scenario, rule
from ...model.scenario import ANSWER, Act, Scenario
from ...steps import Pause, Say
from .._shared.endings import Shown, expect_answer
from .failure import PARTIAL, REFUSAL

DROPS_MID_TURN = Scenario(
    "connection-drops-mid-turn",
    "The connection drops after a message, and the turn goes on for a second.",
    Act((PARTIAL, Pause(1.0), Say(ANSWER)), faults=(Disconnect("message"),)),
)
ENDS_UNHEARD = Scenario(
    "turn-ends-while-disconnected",
    "The connection drops, and the answer and the turn's end are lost with it.",
    Act((PARTIAL, Say(ANSWER)), faults=(Drop("message", nth=2), Disconnect("terminal", before=True))),
)
FAILS_UNHEARD = Scenario(
    "turn-fails-while-disconnected",
    "The connection drops, and the turn's failure is lost with it.",
    Act((PARTIAL, REFUSAL), faults=(Drop("error"), Disconnect("terminal", before=True))),
)


@rule(
    "exit.reconnect",
    should=EVERY_PROFILE,
    scenario=(DROPS_MID_TURN, ENDS_UNHEARD),
    transports=(APP_SERVER,),
    edition=2,
)
def reconnect(run: Evidence) -> None:
    """When a socket drops and codex lives on, the harness connects again and recovers the turn's result.

    The turn does not end with its connection. Codex works on, and repeats nothing of what nobody heard.

    Fix: connect again, send `initialize` and `thread/resume`, and find the turn in the reply's `turns`. Take
    its items, and its `status` too unless that is `inProgress`.
    """
    expect_answer(run, *_expect_reconnection(run))


def recovers_failure(run: Evidence) -> None:
    expect_outcome(run, Outcome.FAILURE, *_expect_reconnection(run))


add_scenario("exit.reconnect", FAILS_UNHEARD, judge=recovers_failure, edition=2)


def _expect_reconnection(run: Evidence) -> list[Shown]:
    """Returns the last frame before the drop, to show."""
    dropped = run.require_fault("disconnect")
    heard = [frame for frame in run.received() if frame.at < dropped.at]
    last: list[Shown] = [(heard[-1], "then the connection dropped")]
    expect_no_stall(run, *last)
    if len(run.turns) > 1:
        raise Broken("the turn was run again, though codex still had it", *last)
    sent = (frame for frame in run.sent() if frame.at > dropped.at)
    if all((frame.launch, frame.connection) == (heard[-1].launch, heard[-1].connection) for frame in sent):
        raise Broken("the harness did not connect again", *last, detail=excerpt(run.reason))
    return last
