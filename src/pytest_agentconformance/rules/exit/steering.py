"""The user adds to the prompt while its turn is running."""

from ..._base.vocabulary import APP_SERVER, EVERY_PROFILE, Kind, Outcome
from ...faults import Merge, Wait
from ...model.evidence import Evidence
from ...model.expectations import expect_no_stall
from ...model.findings import Broken, NotExercised
from ...model.journal import Frame, TurnStarted
from ...model.rule import add_scenario, rule
from ...model.scenario import ANSWER, Act, Scenario
from ...steps import AwaitSteer, Say
from .._shared.endings import Shown, expect_answer, turn_events
from .failure import PARTIAL

STEER = "Count the rowing boats too."

STEERED = Scenario(
    "steered",
    "The user steers after the first message, and the model then gives its answer.",
    Act((PARTIAL, AwaitSteer(), Say(ANSWER)), case={"steer": STEER}),
    transports=(APP_SERVER,),
)
STEERED_TOO_LATE = Scenario(
    "steered-too-late",
    "The user steers after the first message. Codex has just ended the turn, and has yet to say so.",
    Act(
        case={"steer": STEER},
        faults=(Merge("message"), Wait("terminal", 2.0, until="got:turn/steer", before=True)),
    ),
    transports=(APP_SERVER,),
)


@rule(
    "exit.steer",
    must=EVERY_PROFILE,
    scenario=STEERED,
    transports=(APP_SERVER,),
    kind=Kind.DEFECT,
    edition=2,
)
def steer(run: Evidence) -> None:
    """Text that is steered into a turn reaches the model once, even if the turn ends first.

    A turn can end while `turn/steer` is on its way. Codex then refuses it, and keeps nothing of the text.

    Fix: send `turn/steer` with the turn's id as `expectedTurnId`, and read the reply. If it is an error,
    start a new turn with the text, or tell the caller.
    """
    taken = _expect_taken_once(run)
    # A `turn/start` that comes while the turn runs joins it, as a steer does.
    if taken.event == "turn/steer" or len(run.all(TurnStarted)) == 1:
        expect_answer(run, taken)


def refused_steer_is_not_lost(run: Evidence) -> None:
    run.require_fault("wait")
    is_told = run.outcome is Outcome.FAILURE or bool(run.result and run.result.error)
    if not (is_told and _offers(run, "error")):
        _expect_taken_once(run)
    expect_no_stall(run)


add_scenario("exit.steer", STEERED_TOO_LATE, judge=refused_steer_is_not_lost, edition=2)


def _offers(run: Evidence, member: str) -> list[tuple[Frame, Frame]]:
    """The requests that carry the text, each with its reply, where that has this member."""
    requests = [frame for frame in run.sent() if frame.event.startswith("turn/") and STEER in frame.text]
    return [(each, reply) for each in requests for reply in run.replies_to(each) if member in reply.data]


def _expect_taken_once(run: Evidence) -> Frame:
    """Returns the request by which codex took the text."""
    if not turn_events(run, "message"):
        raise NotExercised("the turn never came to its first message")
    taken = [request for request, _ in _offers(run, "result")]
    if len(taken) > 1:
        raise Broken("the steered text reached the model more than once", *taken)
    if not taken:
        refused: list[Shown] = [frame for pair in _offers(run, "error") for frame in pair]
        why = "codex refused it, and it was not sent again" if refused else "it was never sent"
        raise Broken(f"the steered text is lost: {why}", *refused)
    if not any("terminal" in frame.events and frame.at > taken[0].at for frame in run.frames):
        raise Broken("the steered text is lost: the harness left before its turn had ended", taken[0])
    return taken[0]
