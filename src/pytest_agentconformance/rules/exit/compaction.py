"""The thread's history is compacted, when the harness asks or when the context window is full."""

from ..._base.values import Json
from ..._base.vocabulary import APP_SERVER, EVERY_PROFILE, Outcome
from ...faults import Answer, Insert
from ...model.evidence import Evidence
from ...model.expectations import excerpt
from ...model.findings import Broken, NotApplicable, NotExercised
from ...model.journal import Frame, Gap
from ...model.rule import add_scenario, rule
from ...model.scenario import ANSWER, Act, Scenario, Turn
from ...steps import FillContext, Say, Usage
from .._shared.endings import (
    expect_answer,
    expect_no_crash,
    expect_success,
    holds,
    made_by,
    relays_answer,
    terminal_events,
)
from .._shared.items import OTHER_TURN, item_started, turn_frames

FULL = Usage(input=FillContext().tokens, cached=200_000, cache_write=9000, output=830, reasoning=310)
BEFORE = Usage(input=90_000, cached=64_000, cache_write=2000, output=720, reasoning=240)
AFTER = Usage(input=9100, cached=4096, cache_write=512, output=370, reasoning=120)

COMPACTS_WHEN_ASKED = Scenario(
    "compacts-between-turns",
    "The user has the thread compacted before its second turn, which takes codex a moment.",
    Act(turns=(Turn((BEFORE, Say("The logbook is open."))), Turn((AFTER, Say(ANSWER)), {"compact": True}))),
    transports=(APP_SERVER,),
)
COMPACTS_MID_TURN = Scenario(
    "compacts-mid-turn",
    "The first model call fills the context window, so codex compacts the thread and goes on.",
    Act((FULL, FillContext(), AFTER, Say(ANSWER))),
    transports=(APP_SERVER,),
)
_ERROR: Json = {"message": "Error running remote compact task: the provider refused the request."}
_STARTS, _FAILS = turn_frames(_ERROR)
_FAILURE: tuple[Json, ...] = (
    _STARTS,
    item_started(APP_SERVER, {"type": "contextCompaction", "id": "item_90"}, OTHER_TURN),
    {"method": "error", "params": OTHER_TURN | {"error": _ERROR, "willRetry": False}},
    _FAILS,
)
COMPACTION_FAILS = Scenario(
    "compaction-fails",
    "The user has the thread compacted before its second turn. That fails, and its item never completes.",
    Act(
        turns=COMPACTS_WHEN_ASKED.act.turns,
        faults=(
            Answer("thread/compact/start", result={}, nth=1),
            Insert("got:thread/compact/start", _FAILURE),
        ),
    ),
    transports=(APP_SERVER,),
)


def _compactions(run: Evidence) -> list[Frame]:
    return [frame for frame in run.received() if '"contextCompaction"' in frame.text]


def require_compaction(run: Evidence) -> list[Frame]:
    """The frames of the items by which codex tells of a compaction."""
    run.require_turn()
    if frames := _compactions(run):
        return frames
    if run.all(Gap):
        raise NotExercised("the thread was not compacted")
    raise NotApplicable("codex does not compact the thread under this harness's settings")


@rule(
    "exit.compaction", must=EVERY_PROFILE, scenario=COMPACTS_WHEN_ASKED, transports=(APP_SERVER,), edition=2
)
def compaction(run: Evidence) -> None:
    """A compaction is waited for, and its end is not taken for that of the user's turn.

    Codex replies to `thread/compact/start` at once, and then compacts in a turn of its own. Until that has
    completed it refuses `turn/start`. When the window is full it compacts by itself, inside the turn.

    Fix: after `thread/compact/start`, wait for the thread's `turn/completed` before you start the next turn.
    It comes when the compaction fails too, which the item's end does not.
    """
    first = run.require_turn()
    asked = run.sent("thread/compact/start")
    if not asked and [turn.thread for turn in run.turns] == [first.thread] * 2:
        raise Broken("the thread was not compacted before its second turn")
    if not asked:
        raise NotApplicable("the harness does not compact with `thread/compact/start`")
    if len(run.turns) < 2 and not run.stopped:
        for request in (frame for frame in run.sent("turn/start") if frame.at > asked[0].at):
            refusals = [(reply, "refused") for reply in run.replies_to(request) if "error" in reply.data]
            if refusals:
                raise Broken(
                    "the next turn was started while codex was compacting", *asked, request, *refusals
                )
    expect_success(run, *asked, *_compactions(run))
    last = run.result.turns[-1] if run.result and run.result.turns else run.result
    if last and last.outcome is not Outcome.SUCCESS:
        raise Broken(f"the turn after the compaction is a {last.outcome}", *asked, detail=excerpt(last.error))
    if len(run.turns) < 2 or (relays_answer(run) and not holds(last.text if last else run.stdout, ANSWER)):
        raise Broken("the answer of the turn after the compaction is lost", *asked, *_compactions(run))


def turn_outlasts_compaction(run: Evidence) -> None:
    expect_answer(run, *require_compaction(run))


add_scenario("exit.compaction", COMPACTS_MID_TURN, judge=turn_outlasts_compaction, edition=2)


def failed_compaction_ends(run: Evidence) -> None:
    """The harness may go on to the turn, or report a failure."""
    run.require_turn()
    if not run.sent("thread/compact/start"):
        raise NotApplicable("the harness does not compact with `thread/compact/start`")
    failed = (made_by(run, "insert")[-1], "the compaction failed")
    expect_no_crash(run, failed)
    last = run.result.turns[-1] if run.result and run.result.turns else run
    if last.outcome is Outcome.SUCCESS and not terminal_events(run, "completed", 1):
        raise Broken("the turn after a failed compaction is reported as a success, and never ran", failed)


add_scenario("exit.compaction", COMPACTION_FAILS, judge=failed_compaction_ends, edition=2)
