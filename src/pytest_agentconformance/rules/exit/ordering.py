"""App-server's events come in more orders, and from more threads, than a plain turn shows."""

from ..._base.vocabulary import APP_SERVER, EVERY_PROFILE, Outcome
from ...faults import Insert, Merge, Play, Postpone
from ...model.evidence import Evidence
from ...model.expectations import expect_outcome
from ...model.findings import NotExercised
from ...model.journal import FaultFired
from ...model.rule import add_scenario, rule
from ...model.scenario import Act, Scenario
from ...steps import Say
from .._shared.endings import expect_answer, expect_not_after_answer, made_by, terminal_events, turn_events
from .._shared.items import command_frames
from .failure import REFUSAL

CHILD_ANSWER = "The subagent saw two gulls."

_CHILD = Play("turn", (Say(CHILD_ANSWER),), child=True)
CHILD_COMPLETES = Scenario(
    "child-thread-completes",
    "One child thread answers and completes before the parent's answer, and another just after it.",
    Act(faults=(_CHILD, Play("message", _CHILD.steps, child=True))),
    transports=(APP_SERVER,),
)
PARENT_FAILS = Scenario(
    "child-completes-parent-fails",
    "A child thread answers and completes, and then the parent's turn fails.",
    Act((REFUSAL,), faults=(_CHILD,)),
    transports=(APP_SERVER,),
)
COMPLETES_AT_ONCE = Scenario(
    "completes-with-the-reply",
    "The whole turn comes in the same write as the reply to `turn/start`.",
    Act(faults=(Merge("reply:turn/start"),)),
    transports=(APP_SERVER,),
)
_STARTS, _ENDS = command_frames(APP_SERVER, "item_90")
STRAGGLERS = Scenario(
    "stragglers",
    "A command outlasts its turn, and its item completes after `turn/completed`.",
    Act(faults=(Insert("turn", (_STARTS,)), Insert("terminal", (_ENDS,)))),
    transports=(APP_SERVER,),
)
STARTS_BEFORE_REPLY = Scenario(
    "starts-before-the-reply",
    "`turn/started` overtakes the reply to `turn/start`.",
    Act(faults=(Postpone("reply:turn/start", until="turn"),)),
    transports=(APP_SERVER,),
)
ENDS_BEFORE_REPLY = Scenario(
    "ends-before-the-reply",
    "The whole turn, down to `turn/completed`, overtakes the reply to `turn/start`.",
    Act(faults=(Postpone("reply:turn/start", until="terminal"),)),
    transports=(APP_SERVER,),
)


@rule(
    "exit.other-thread",
    must=EVERY_PROFILE,
    scenario=CHILD_COMPLETES,
    transports=(APP_SERVER,),
    builds_on=("exit.failed-turn",),
)
def other_thread(run: Evidence) -> None:
    """The parent's turn decides the outcome and the answer, not a child thread's.

    Subagents send their items and their own `turn/completed` down the same connection.

    Fix: act on a notification only if its `threadId` is that of the turn that you started.
    """
    child = [(frame, "a child thread") for frame in made_by(run, "play") if CHILD_ANSWER in frame.text]
    expect_answer(run, *child)
    expect_not_after_answer(run, CHILD_ANSWER, *child)


def parent_decides(run: Evidence) -> None:
    child = [(frame, "a child thread") for frame in made_by(run, "play") if "terminal" in frame.events]
    expect_outcome(run, Outcome.FAILURE, *child)
    if not terminal_events(run, "failed") and not run.received("error"):
        raise NotExercised("the harness gave up before the parent's turn failed")


add_scenario("exit.other-thread", PARENT_FAILS, judge=parent_decides)


@rule(
    "exit.event-order",
    must=EVERY_PROFILE,
    scenario=(COMPLETES_AT_ONCE, STRAGGLERS),
    transports=(APP_SERVER,),
    corrected=[STRAGGLERS.name],
)
def event_order(run: Evidence) -> None:
    """The result does not depend on when the reply to `turn/start`, `turn/started` or a late item comes.

    A short turn can be over before the code that awaits the reply runs, and a command can outlast its turn.

    Fix: listen before you send `turn/start`, keep what comes early, and let nothing reopen an ended turn.
    """
    if not run.all(FaultFired):
        raise NotExercised("the run never came to the events at stake")
    expect_answer(run, *turn_events(run, "turn"))


add_scenario("exit.event-order", STARTS_BEFORE_REPLY, edition=2)
add_scenario("exit.event-order", ENDS_BEFORE_REPLY, edition=2)
