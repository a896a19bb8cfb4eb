"""A conversation goes on where it left off. Most of these judges see runs that others make anyway."""

import json
import re

from ..._base.vocabulary import APP_SERVER, EVERY_PROFILE, EXEC, SDK, Kind, Outcome
from ...faults import Exit, Insert
from ...model.evidence import Evidence
from ...model.expectations import excerpt, expect_no_stall, expect_none
from ...model.findings import Broken, NotApplicable
from ...model.journal import TurnStarted
from ...model.rule import add_scenario, rule
from ...model.scenario import ANSWER, PLAIN, Act, Scenario, Turn
from ...steps import Pause, Say
from .._shared.endings import holds, made_by, relays_answer
from .._shared.items import OTHER_TURN, item_frames, turn_frames
from .cancelling import CANCELLED_THEN_OTHERS, require_cancel
from .next_turn import DIES_BETWEEN_TURNS, MIXED_ENDINGS, results_of, starts_over
from .resuming import THREAD_GONE, THREAD_TAKEN

_TELLS = re.compile(r"writer|resum|(new|fresh) (thread|session|conversation)", re.IGNORECASE)
_OTHER_ANSWER = "The goal is as good as met."
_STARTS, _ENDS = turn_frames()
_SAYS = item_frames(
    APP_SERVER, {"type": "agentMessage", "id": "item_90", "text": ""}, {"text": _OTHER_ANSWER}, OTHER_TURN
)
AFTER_ANOTHER_TURN = Scenario(
    "end-of-another-turn",
    "Codex runs a turn of its own on the thread, as for a goal. It ends as the second `turn/start` arrives.",
    Act(
        turns=(Turn(), Turn((Pause(0.2), Say(ANSWER)))),
        faults=(
            Insert("terminal", (_STARTS,), turn=0),
            Insert("reply:turn/start", (*_SAYS, _ENDS), nth=2, before=True, name="other-turn"),
        ),
    ),
    transports=(APP_SERVER,),
)
DIES_BEFORE_ITS_THREAD = Scenario(
    "dies-before-naming-its-thread",
    "In the second of three turns, codex exits before `thread.started`.",
    Act(turns=(Turn(),) * 3, faults=(Exit("thread.started", 1, before=True, turn=1, once=True),)),
    transports=(EXEC,),
    fake_only="the kit knows which turn real exec is running only after `thread.started`",
)
DIES_THEN_OTHERS = Scenario(
    "killed-then-others",
    "Codex dies by SIGKILL as the first `turn/start` arrives, and turns on two new threads follow.",
    Act(turns=(Turn(case={"new_thread": True}),) * 3, faults=(Exit("got:turn/start", -9, once=True),)),
    transports=(APP_SERVER,),
)


def _require_follow_up(run: Evidence) -> tuple[TurnStarted, TurnStarted]:
    first = run.require_turn()
    for turn in run.turns:
        if turn.index == 1:
            return first, turn
    raise NotApplicable("the harness starts no second turn here")


@rule("exit.follow-up", should=EVERY_PROFILE, scenario=MIXED_ENDINGS, kind=Kind.HARDENING, edition=2)
def follow_up(run: Evidence) -> None:
    """A follow-up goes on in its conversation: with its history and its settings, and to its own end.

    A turn on a new thread succeeds like any other, so only the model's answers show that it has forgotten.

    Fix: keep the thread's id once a turn has started on it, also through a cancel or a crash, and continue by
    that id. Let go of it on `no rollout found`, and on no other refusal. Take only events that have your own
    turn's id. Replace a shared codex that has died. If each turn is meant to stand alone, waive this rule.
    """
    if starts_over(run, *_require_follow_up(run)):
        raise Broken("the second turn runs on a new thread, without the first one's history")


def can_be_continued(run: Evidence) -> None:
    if "resume" not in run.supports or not run.result or run.outcome is not Outcome.SUCCESS:
        raise NotApplicable("the harness does not resume sessions, or writes no result file")
    if run.result.session in (None, ""):
        raise Broken("the harness supports `resume`, and an ordinary turn hands back no `session`")


def outlasts_cancel(run: Evidence) -> None:
    require_cancel(run)
    first, second = _require_follow_up(run)
    changes = [
        Broken(f"after a cancel, the next turn has another {name}", detail=f"{new}, not {old}")
        for name in ("model", "effort", "sandbox", "approval", "cwd")
        if (old := getattr(first.settings, name)) != (new := getattr(second.settings, name))
        and (name != "cwd" or old == run.case["workspace"])
    ]
    if starts_over(run, first, second):
        changes.append(Broken("after a cancel, the next turn runs on a new thread, without the history"))
    expect_none(run, changes)


def outlasts_early_death(run: Evidence) -> None:
    first, second = _require_follow_up(run)
    run.require_fault("exit")
    later = [turn for turn in run.turns if turn.index]
    if second.thread != first.thread or [turn.index for turn in later] != [1, 2]:
        raise NotApplicable("the harness does not resume its thread, tries the turn again, or stops there")
    if starts_over(run, first, later[-1]):
        raise Broken("a codex that dies before `thread.started` costs the session its thread")


def require_shared_codex(run: Evidence) -> None:
    """A harness with one caller may end with its codex."""
    if run.profile is SDK or "concurrent" not in run.supports:
        raise NotApplicable("only for an application that supports `concurrent`, whose callers share a codex")


def outlasts_relaunch(run: Evidence) -> None:
    """The turn just after the death may run into it."""
    if len(run.turns) < 2:
        raise NotApplicable("the harness starts no further turn after codex has died")
    if starts_over(run, run.turns[0], run.turns[1]):
        raise Broken("after codex is replaced, the next turn runs on a new thread, without the history")


def replaces_dead_codex(run: Evidence) -> None:
    """The turn just after the death may run into it."""
    require_shared_codex(run)
    died_at = run.require_fault("exit").at
    if run.turns or any(launch.transport and launch.at > died_at for launch in run.launches):
        return
    if run.stopped or len(results := results_of(run)) < len(run.case["turns"]):
        raise NotApplicable("the harness ends no further turn after codex has died")
    raise Broken("a dead codex is not replaced, so every later turn fails", detail=excerpt(results[-1].error))


def keeps_busy_thread(run: Evidence) -> None:
    """The thread is still there, and will be free again."""
    refusals = [(frame, "only busy") for frame in run.frames if frame.fault]
    if not refusals or not run.turns:
        raise NotApplicable("the harness starts no new thread when another process has its own open")
    is_told = _TELLS.search(f"{run.reason} {run.answer} {run.stdout} {run.stderr}")
    if starts_over(run, run.earlier[0].require_turn(), run.turns[-1]) and not is_told:
        raise Broken("a thread that is only busy is given up for a new one, without a word", *refusals)


def lets_go_of_lost_thread(run: Evidence) -> None:
    lost = run.earlier[0].require_turn().thread
    if run.profile is SDK:
        raise NotApplicable("an SDK may leave it to its caller to tell that a thread is gone")
    if not run.result or not any(frame.fault for frame in run.frames):
        raise NotApplicable("the harness does not ask codex for its thread, or writes no result file")
    starts_anew = run.sent("thread/start") or any(launch.command == "exec" for launch in run.launches)
    if not starts_anew and lost in json.dumps(run.result.session):
        message = "the run fails and hands back the thread that is gone, so that each later one fails too"
        raise Broken(message, detail=excerpt(run.reason))


def ends_with_own_turn(run: Evidence) -> None:
    first, second = _require_follow_up(run)
    if (first.launch, first.thread) != (second.launch, second.thread):
        raise NotApplicable("the harness gives the second turn a codex or a thread of its own")
    other = [(frame, "another turn") for frame in made_by(run, "other-turn")]
    expect_no_stall(run, *other)
    result = results_of(run)[-1]
    if result.outcome is not Outcome.SUCCESS or (
        relays_answer(run) and result.text is not None and not holds(result.text, ANSWER)
    ):
        message = "the end of another turn on the thread is taken for that of the harness's own"
        raise Broken(message, *other, detail=excerpt(result.error or result.text))


add_scenario("exit.follow-up", PLAIN, judge=can_be_continued, edition=2)
add_scenario("exit.follow-up", CANCELLED_THEN_OTHERS, judge=outlasts_cancel, edition=2)
add_scenario("exit.follow-up", AFTER_ANOTHER_TURN, judge=ends_with_own_turn, edition=2)
add_scenario("exit.follow-up", DIES_BEFORE_ITS_THREAD, judge=outlasts_early_death, edition=2)
add_scenario("exit.follow-up", DIES_THEN_OTHERS, judge=replaces_dead_codex, edition=2)
add_scenario("exit.follow-up", THREAD_TAKEN, judge=keeps_busy_thread, edition=2)
add_scenario("exit.follow-up", THREAD_GONE, judge=lets_go_of_lost_thread, edition=2)
add_scenario("exit.follow-up", DIES_BETWEEN_TURNS, judge=outlasts_relaunch, edition=2)
