"""A limit on the whole call, which no progress puts off."""

from dataclasses import replace

from ..._base.vocabulary import APP_SERVER, CODEX_TRANSPORTS, Outcome, Transport
from ...faults import Mute, Wait
from ...model.evidence import Evidence
from ...model.expectations import expect_outcome
from ...model.findings import Broken, NotExercised
from ...model.scenario import ANSWER, Act, Scenario
from ...steps import Pause, Say
from ..exit.cancelling import codex_outlived
from ..exit.timeouts import LIMIT_S, PROGRESS
from ._declaring import promise


def _under_deadline(
    name: str, about: str, act: Act, on: tuple[Transport, ...] = CODEX_TRANSPORTS
) -> Scenario:
    limited = replace(act, case={"timeouts": {"idle": LIMIT_S}})
    return Scenario(f"deadline-{name}", f"Under a deadline, {about}.", limited, transports=on)


_NEARLY_S = LIMIT_S * 0.75
OVERRUNS = (
    _under_deadline("busy", "messages keep coming", Act((*PROGRESS, *PROGRESS, Say(ANSWER)))),
    _under_deadline("silent-start", "codex never says a word", Act(faults=(Mute("launch"),))),
    _under_deadline(
        "slow-steps",
        "the handshake, the thread's start and the turn each take most of it",
        Act(
            (Pause(_NEARLY_S), Say(ANSWER)),
            faults=tuple(
                Wait(f"reply:{it}", _NEARLY_S, before=True) for it in ("initialize", "thread/start")
            ),
        ),
        (APP_SERVER,),
    ),
)


@promise("deadline", *OVERRUNS)
def deadline(run: Evidence) -> None:
    """The limit `idle` is a deadline for the whole call: from codex's launch, and whatever codex is doing.

    Fix: compute the deadline once, give each step what is left of it, and end codex when it has passed.
    """
    if not run.transport:
        raise NotExercised("the deadline had passed before codex was launched")
    expect_outcome(run, Outcome.FAILURE, *run.received()[-1:])
    if codex_outlived(run):
        raise Broken("codex was left running after the deadline")
