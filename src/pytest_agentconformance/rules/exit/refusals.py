"""Codex refuses a request without which there is no turn."""

from ..._base.vocabulary import APP_SERVER, EVERY_PROFILE, Outcome
from ...faults import Answer, Launcher
from ...model.evidence import Evidence
from ...model.expectations import expect_outcome
from ...model.findings import NotApplicable
from ...model.rule import add_scenario, rule
from ...model.scenario import Act, Scenario
from .._shared.endings import expect_no_crash, made_by, terminal_events

COMPLAINT = "agent loop died"
TURN_REFUSED = Scenario(
    "turn-refused",
    "Each `turn/start` gets an error in reply. Codex is a launcher with a child, as under npm.",
    Act(
        faults=(
            Launcher(),
            Answer("turn/start", error={"code": -32603, "message": f"failed to start turn: {COMPLAINT}"}),
        )
    ),
    transports=(APP_SERVER,),
)
THREAD_REFUSED = Scenario(
    "thread-refused",
    "Each `thread/start` gets an error in reply. Codex is a launcher with a child, as under npm.",
    Act(
        faults=(
            Launcher(),
            Answer("thread/start", error={"code": -32603, "message": f"error creating thread: {COMPLAINT}"}),
        )
    ),
    transports=(APP_SERVER,),
)

#: Each passes, so that even a harness that does not try again gets through with its third turn.
PASSING_REFUSALS = tuple(
    Answer(method, error={"code": -32603, "message": f"{method} failed: {COMPLAINT}"}, once=True)
    for method in ("thread/start", "turn/start")
)


@rule("exit.turn-refused", must=EVERY_PROFILE, scenario=TURN_REFUSED, transports=[APP_SERVER], edition=2)
def turn_refused(run: Evidence) -> None:
    """When codex refuses the handshake, the thread or the turn, the harness reports a failure without delay.

    No `turn/completed` follows such a reply, so a harness that reads only notifications waits for ever.

    Fix: wait for the replies to `initialize`, `thread/start` and `turn/start`, and fail the turn on an error.
    """
    if not run.sent("turn/start") and run.turns:
        raise NotApplicable("the harness starts its turn with another request than `turn/start`")
    refusal_is_a_failure(run)


def refusal_is_a_failure(run: Evidence) -> None:
    refusals = [(frame, "the refusal") for frame in made_by(run, "answer")]
    expect_no_crash(run, *refusals)
    if not terminal_events(run):
        expect_outcome(run, Outcome.FAILURE, *refusals)


add_scenario("exit.turn-refused", THREAD_REFUSED, judge=refusal_is_a_failure, edition=2)
