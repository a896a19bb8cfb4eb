"""App-server's events come in more orders, and from more threads, than a plain turn shows."""

from ..._base.vocabulary import APP_SERVER, EVERY_PROFILE, Outcome
from ...faults import Merge, Play, Postpone
from ...model.evidence import Evidence
from ...model.expectations import expect_outcome
from ...model.findings import NotExercised
from ...model.journal import FaultFired
from ...model.rule import add_scenario, rule
from ...model.scenario import Act, Scenario
from ...steps import Say, Shell
from .._shared.endings import expect_answer, expect_not_after_answer, made_by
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
STRAGGLERS = Scenario(
    "stragglers",
    "`turn/started` and a command's item come after `turn/completed`.",
    Act(faults=(Postpone("turn"), Play("terminal", (Shell("late\n"),)))),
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
    child = [(frame, "a child thread") for frame in made_by(run, "play") if frame.event == "turn/completed"]
    expect_outcome(run, Outcome.FAILURE, *child)


add_scenario("exit.other-thread", PARENT_FAILS, judge=parent_decides)


@rule(
    "exit.event-order", must=EVERY_PROFILE, scenario=(COMPLETES_AT_ONCE, STRAGGLERS), transports=(APP_SERVER,)
)
def event_order(run: Evidence) -> None:
    """The result does not depend on when the reply to `turn/start`, `turn/started` or a late item comes.

    A short turn can be over before the code that awaits the reply runs, and a command can outlast its turn.

    Fix: listen before you send `turn/start`, keep what comes early, and let nothing reopen an ended turn.
    """
    if not run.all(FaultFired):
        raise NotExercised("the run never came to the events at stake")
    expect_answer(run, *run.received("turn/started"))
