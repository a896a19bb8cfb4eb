"""Codex goes silent, or only takes its time."""

from itertools import pairwise

from pydantic import JsonValue

from ..._base.vocabulary import EVERY_PROFILE, INTERACTIVE, SDK, UNATTENDED, Outcome
from ...faults import Mute
from ...model.evidence import Evidence
from ...model.expectations import expect_outcome
from ...model.findings import Broken, NotExercised
from ...model.rule import rule
from ...model.scenario import ANSWER, Act, Scenario
from ...steps import Hang, Pause, Say
from .._shared.endings import expect_success
from .cancelling import codex_outlived

#: The limit at stake, and the others, in seconds. A busy machine must not reach them by itself.
LIMIT_S = 2.0
OTHER_LIMITS_S = 6.0
#: Time for ending codex politely, on top of the limit.
LEEWAY_S = 15.0


def _limits(*short: str) -> dict[str, JsonValue]:
    names = ("idle", "handshake", "approval", "server_start")
    return {"timeouts": {name: LIMIT_S if name in short else OTHER_LIMITS_S for name in names}}


SILENT_START = Scenario(
    "silent-start",
    "Codex starts, and never says a word.",
    Act(case=_limits("handshake", "idle"), faults=(Mute("launch"),)),
)
SILENT_TURN = Scenario(
    "silent-turn", "The turn starts, and the model goes silent.", Act((Hang(),), case=_limits("idle"))
)
_PROGRESS = [
    step for n in range(8) for step in (Say(f"Page {n + 1} read.", "commentary"), Pause(LIMIT_S / 5))
]
BUSY = Scenario(
    "busy",
    "Messages keep coming for longer than the idle limit.",
    Act((*_PROGRESS, Say(ANSWER)), case=_limits("idle")),
)


@rule("exit.timeout", must=EVERY_PROFILE, scenario=(SILENT_START, SILENT_TURN))
def timeout(run: Evidence) -> None:
    """Silence beyond the limit ends the run as a failure, and codex with it.

    Codex has no limit of its own: it retries a refused connection for ever.

    Fix: run a timer from the launch on, over the handshake as well as the turn, and end codex when it fires.
    """
    silent_from = (run.require_fault("mute") if run.scenario == SILENT_START.name else run.require_turn()).at
    last_words = [(frame, "then silence") for frame in run.received()[-1:]]
    expect_outcome(run, Outcome.FAILURE, *last_words)
    if run.ended_at - run.started_at < LIMIT_S / 2:
        raise NotExercised("the harness failed long before the limit, for another reason")
    # Each relaunch gets the whole limit again.
    waited = run.ended_at - max(silent_from, run.launches[-1].at)
    if waited > LIMIT_S + LEEWAY_S:
        raise Broken("the failure came long after the limit", detail=f"{waited:.0f} s, not {LIMIT_S:g} s")
    if codex_outlived(run):
        raise Broken("codex was left running after the timeout", *last_words)


@rule("exit.busy-not-idle", must=(UNATTENDED, INTERACTIVE), should=(SDK,), scenario=BUSY)
def busy_not_idle(run: Evidence) -> None:
    """A turn that keeps producing output is not idle, however long it takes.

    Fix: start the idle timer again on every event of the turn.
    """
    started = run.require_turn().at
    heard = [started, *(frame.at for frame in run.received() if frame.at > started)]
    slow = any(later - earlier > LIMIT_S * 0.75 for earlier, later in pairwise(heard))
    if slow and run.outcome is not Outcome.SUCCESS:
        raise NotExercised("the machine was too busy to keep the output steady")
    expect_success(run, *run.received()[-1:])
