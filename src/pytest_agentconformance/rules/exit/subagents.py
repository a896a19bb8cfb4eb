"""The model hands work to a subagent, which codex runs as a child thread on the same connection."""

from ..._base.vocabulary import APP_SERVER, EVERY_PROFILE, Kind
from ...faults import Cancel, Wait
from ...model.evidence import Evidence
from ...model.findings import Broken, NotApplicable, NotExercised
from ...model.journal import Ended, FaultFired, Frame, Gap
from ...model.rule import add_scenario, rule
from ...model.scenario import ANSWER, Act, Scenario, Turn
from ...steps import Fail, Hang, Pause, Say, Subagent, Usage
from .._shared.endings import expect_answer, expect_not_after_answer, terminal_events
from .cancelling import codex_outlived, require_cancel
from .ordering import CHILD_ANSWER

#: How long a harness may take to pass the word from one of its processes to another, in seconds.
HANDOVER_S = 0.1

CHILD_CALL = Usage(input=5200, cached=2048, cache_write=256, output=290, reasoning=90)
LAST_CALL = Usage(input=3100, cached=1024, cache_write=128, output=170, reasoning=40)
SUBAGENT_ANSWERS = Scenario(
    "subagent-answers",
    "The model starts a subagent and waits for it. The child thread's turn completes, and then the parent's.",
    Act((Subagent((CHILD_CALL, Say(CHILD_ANSWER))), LAST_CALL, Say(ANSWER))),
    transports=(APP_SERVER,),
)
SUBAGENT_FAILS = Scenario(
    "subagent-fails",
    "The model waits for a subagent. The child thread's turn fails, and the parent's completes.",
    Act((Subagent((Say(CHILD_ANSWER), Fail())), Say(ANSWER))),
    transports=(APP_SERVER,),
)
CANCELLED_WITH_SUBAGENT = Scenario(
    "cancelled-with-subagent",
    "The user cancels while the model waits for a subagent that is still working.",
    # The prompt and the spawn are items of the parent's, so the fourth item is always the child's.
    Act(
        (Subagent((Say("I will look at the gulls."), Say("There are many."), Hang())), Say(ANSWER)),
        faults=(
            Cancel("item/completed", nth=4),
            Wait("terminal", HANDOVER_S, after_rest=True),
            Wait("terminal", 0, name="kept"),
        ),
    ),
    transports=(APP_SERVER,),
)
CANCELLED_THEN_ANOTHER = Scenario(
    "cancelled-with-subagent-then-another",
    f"{CANCELLED_WITH_SUBAGENT.about} The same process goes on to another thread.",
    Act(
        turns=(
            Turn(CANCELLED_WITH_SUBAGENT.act.steps),
            Turn((Pause(0.3), Say(ANSWER)), {"new_thread": True}),
        ),
        faults=CANCELLED_WITH_SUBAGENT.act.faults[:1],
    ),
    transports=(APP_SERVER,),
)


def require_child(run: Evidence) -> list[Frame]:
    """The frames of the child thread, from the start of its turn."""
    if "subagents" not in run.require_turn().settings.tools:
        raise NotApplicable("the model has no subagents under this harness's settings")
    opened = {thread.id for thread in run.threads}
    for start in run.received("turn/started"):
        if (child := start.params["threadId"]) not in opened:
            return [f for f in run.received() if f.params.get("threadId") == child and f.at >= start.at]
    if terminal_events(run, "completed") and not run.all(Gap):
        raise NotApplicable("codex shows this harness no child thread")
    raise NotExercised("the run ended before the subagent began")


def _is_interrupted(run: Evidence, started: Frame) -> bool:
    return any(
        frame.params.get("threadId") == started.params["threadId"] for frame in run.sent("turn/interrupt")
    )


def parent_outlasts_subagent(run: Evidence) -> None:
    child = [(frame, "a child thread") for frame in require_child(run) if frame.events]
    expect_answer(run, *child)
    expect_not_after_answer(run, CHILD_ANSWER, *child)


add_scenario("exit.other-thread", SUBAGENT_ANSWERS, judge=parent_outlasts_subagent, edition=2)
add_scenario("exit.other-thread", SUBAGENT_FAILS, judge=parent_outlasts_subagent, edition=2)


@rule(
    "exit.cancel-subagent",
    should=EVERY_PROFILE,
    scenario=CANCELLED_WITH_SUBAGENT,
    transports=(APP_SERVER,),
    builds_on=("exit.cancel",),
    kind=Kind.DEFECT,
    edition=2,
)
def cancel_subagent(run: Evidence) -> None:
    """A cancel stops the turn's subagents too.

    `turn/interrupt` stops one thread. Its subagents go on running commands and spending for as long as codex
    lives.

    Fix: keep the ids from each child thread's `turn/started`, and interrupt those turns too. Or end codex at
    once.
    """
    started = require_child(run)[0]
    require_cancel(run)
    interrupts = run.sent("turn/interrupt")
    if _is_interrupted(run, started):
        return
    ends = [event.at for event in run.all(Ended) if event.launch == started.launch]
    if ends and interrupts:
        # By then the harness has heard of the parent's end and has come to rest, however long either took.
        runs_on = any(fired.name == "kept" and fired.at < ends[0] for fired in run.all(FaultFired))
    else:
        served = run.service.requests[-1].running if run.service and run.service.requests else ()
        runs_on = not ends and (codex_outlived(run) or started.launch in served)
    if runs_on:
        raise Broken("the subagent ran on after the cancel", (started, "never interrupted"), *interrupts)


def subagent_stops_while_codex_stays(run: Evidence) -> None:
    started = require_child(run)[0]
    require_cancel(run)
    if not any(frame.launch == started.launch for frame in terminal_events(run, "completed", 1)):
        raise NotApplicable("the harness runs no further turn on that codex after a cancel")
    if not _is_interrupted(run, started):
        raise Broken("the subagent ran on after the cancel", (started, "never interrupted"))


add_scenario(
    "exit.cancel-subagent", CANCELLED_THEN_ANOTHER, judge=subagent_stops_while_codex_stays, edition=2
)
