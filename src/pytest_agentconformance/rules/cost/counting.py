"""Each token of a turn is counted once."""

from pydantic import JsonValue

from ..._base.vocabulary import APP_SERVER, EVERY_PROFILE, EXEC, INTERACTIVE, SDK, UNATTENDED, Kind, Outcome
from ...faults import Play, Repeat
from ...model.evidence import Evidence
from ...model.findings import Broken, NotApplicable, NotExercised
from ...model.rule import add_scenario, rule
from ...model.scenario import ANSWER, PLAIN, Act, Scenario, Turn
from ...model.text_log import is_text_log
from ...steps import CutStream, Fail, Say, Shell, Usage
from .._shared.endings import terminal_events, turn_events
from ..exit.resuming import ROLLOUT_DELETED, require_fresh_start
from .prices import CALL, PRICED
from .tokens import (
    NOTHING,
    REPORT_USAGE,
    Tokens,
    expect_usage,
    figures,
    miscounts,
    require_usage,
    right_counts,
    total_in,
)

OTHER_CALL = Usage(input=7300, cached=5120, cache_write=640, output=410, reasoning=130)
SPENT, OTHER_SPENT = Tokens.of(CALL), Tokens.of(OTHER_CALL)

#: A tool call is what makes codex call the model again.
LOOK = Shell("eleven\n")
MAY_LOOK: dict[str, JsonValue] = {"approvals": "allow"}


@rule("cost.partition", must=EVERY_PROFILE, scenario=PRICED)
def partition(run: Evidence) -> None:
    """Fresh, cached and cache-write tokens add up to codex's input, and reasoning is not added to output.

    Codex's input count already holds both cache counts, and its output count holds reasoning. Some other
    providers count them apart, so code written for those counts them twice.

    Fix: report codex's counts as they are with `input_includes_cache: true`, or subtract the cache counts
    from input and say `false`. Leave reasoning tokens out of every sum.
    """
    require_usage(run)
    cache = CALL.cached + CALL.cache_write
    mistakes = {
        "cached tokens are counted twice": SPENT + Tokens(input=CALL.cached),
        "cache-write tokens are counted twice": SPENT + Tokens(input=CALL.cache_write),
        "both cache counts are counted twice": SPENT + Tokens(input=cache),
        "reasoning tokens are counted twice": SPENT + Tokens(output=CALL.reasoning),
    }
    expect_usage(run, right_counts(run, SPENT), mistakes)
    if run.result and not figures(run.result.usage).keys() & {"input", "output"}:
        raise NotApplicable("the harness's `usage` has neither `input` nor `output`", enable=REPORT_USAGE)


def uncounted_is_not_zero(run: Evidence) -> None:
    counts = figures(run.result.usage) if run.result and is_text_log(run) else {}
    if not counts:
        raise NotApplicable("the harness has codex count the tokens, or gives no figures")
    if not any(counts.values()):
        detail = "without `--json` codex gives no such counts, so they are unknown"
        raise Broken("the turn is reported to have used no tokens", detail=detail)
    raise NotApplicable("without `--json`, codex gives no counts to hold the figures to")


add_scenario("cost.partition", PLAIN, judge=uncounted_is_not_zero, transports=[EXEC], edition=2)

THREE_CALLS = Scenario(
    "three-model-calls",
    "A turn takes three model calls, of which the first two use the same number of tokens.",
    Act((CALL, LOOK, CALL, LOOK, OTHER_CALL, Say(ANSWER)), offer=MAY_LOOK),
)


@rule(
    "cost.multi-call",
    must=[UNATTENDED, INTERACTIVE],
    should=[SDK],
    scenario=THREE_CALLS,
    builds_on=["cost.partition"],
)
def multi_call(run: Evidence) -> None:
    """A turn's usage is the sum of all its model calls.

    Codex calls the model again after every tool call, and app-server's `last` is the last call, not the last
    turn.

    Fix: subtract the thread's `total` at the start of the turn from that at its end, or add up `last` each
    time that `total` changes.
    """
    require_usage(run)
    spent = SPENT + SPENT + OTHER_SPENT
    mistakes = {
        "only the last model call is counted": OTHER_SPENT,
        "only the first model call is counted": SPENT,
        "two calls of the same size are counted as one": SPENT + OTHER_SPENT,
        "running totals are added up": SPENT + SPENT + SPENT + spent,
    }
    expect_usage(run, right_counts(run, spent), mistakes)


_FIRST, _SECOND = (CALL, Say(ANSWER)), (OTHER_CALL, Say(ANSWER))
SPENDS_ON_RESUME = Scenario(
    "usage-on-resume",
    "A second process resumes a thread that has spent tokens already.",
    Act(_SECOND, resumes=0),
    earlier=(Act(_FIRST),),
)
SPENDS_TWICE = Scenario(
    "usage-on-second-turn",
    "One process runs two turns on a thread.",
    Act(turns=(Turn(_FIRST), Turn(_SECOND))),
)


@rule(
    "cost.resume-baseline",
    must=[UNATTENDED, INTERACTIVE],
    should=[SDK],
    scenario=(SPENDS_ON_RESUME, SPENDS_TWICE),
    builds_on=["cost.partition"],
)
def resume_baseline(run: Evidence) -> None:
    """A later turn of a thread reports its own tokens, not those of the turns before it.

    Exec's `usage` and app-server's `total` run on for the thread's whole life. On resume app-server also
    replays the previous turn's update.

    Fix: keep the thread's total with the session and subtract it, and skip updates with another turn's id.
    """
    require_usage(run)
    right = right_counts(run, OTHER_SPENT, before=SPENT)
    result = run.result
    if "turns" in run.case:
        result = result.turns[-1] if result and result.turns else None
        if not result and run.outcome is not Outcome.SUCCESS:
            raise NotExercised("the harness did not see both turns through")
        if not result:
            raise NotApplicable(
                "the result has no `turns`, each with its own `usage`",
                enable="report `turns` in the result file",
            )
    if result and not figures(result.usage):
        raise NotApplicable("the harness gives no figures for a later turn of a thread", enable=REPORT_USAGE)
    expect_usage(run, right, {"the earlier turn is counted again": SPENT + OTHER_SPENT}, result)


def new_thread_starts_at_zero(run: Evidence) -> None:
    require_usage(run)
    require_fresh_start(run)
    mistakes = {"the total of the thread that is gone is subtracted": NOTHING}
    expect_usage(run, right_counts(run, Tokens.of(Usage())), mistakes)


add_scenario("cost.resume-baseline", ROLLOUT_DELETED, judge=new_thread_starts_at_zero, edition=2)


USAGE_SENT_TWICE = Scenario(
    "usage-sent-twice",
    "Codex sends the same usage update twice, as it does after a cut stream or an interrupt.",
    Act(_FIRST, faults=(Repeat("usage"),)),
    transports=(APP_SERVER,),
)


@rule(
    "cost.repeated-usage",
    must=[UNATTENDED, INTERACTIVE],
    should=[SDK],
    scenario=USAGE_SENT_TWICE,
    transports=[APP_SERVER],
    builds_on=["cost.partition"],
    same_fix_as="cost.multi-call",
)
def repeated_usage(run: Evidence) -> None:
    """A usage update that is sent again is counted once.

    Codex repeats its last update after a cut stream, an interrupt or a usage limit.

    Fix: count from `total`, or skip an update whose `total` has not changed.
    """
    require_usage(run)
    run.require_fault("repeat")
    expect_usage(run, right_counts(run, SPENT), {"the repeated update is counted again": SPENT + SPENT})


REPEATED_AFTER_CUT = Scenario(
    "usage-after-cut-stream",
    "The stream of the second model call breaks off, and codex sends the first call's usage again.",
    Act((CALL, LOOK, CutStream(), OTHER_CALL, Say(ANSWER)), offer=MAY_LOOK),
    transports=(APP_SERVER,),
)


def repeat_is_counted_once(run: Evidence) -> None:
    require_usage(run)
    spent = SPENT + OTHER_SPENT
    right = right_counts(run, spent)
    if [total_in(frame) for frame in turn_events(run, "usage")].count(SPENT) < 2:
        raise NotApplicable(f"codex {run.pack.version} does not repeat its usage after a cut stream")
    usage = run.result.usage if run.result else None
    if usage and figures(usage) and not (miscounts(usage, SPENT) and miscounts(usage, OTHER_SPENT)):
        raise NotExercised("the harness counts one model call only; see cost.multi-call")
    expect_usage(run, right, {"the repeated update is counted again": SPENT + spent})


add_scenario("cost.repeated-usage", REPEATED_AFTER_CUT, judge=repeat_is_counted_once, edition=2)


CHILD_SPENDS = Scenario(
    "child-thread-usage",
    "A child thread reports its usage after the parent's last update.",
    Act(_FIRST, faults=(Play("usage", (OTHER_CALL, Say("The child is done.")), child=True),)),
    transports=(APP_SERVER,),
)


@rule(
    "cost.other-thread",
    must=[UNATTENDED, INTERACTIVE],
    should=[SDK],
    scenario=CHILD_SPENDS,
    transports=[APP_SERVER],
    builds_on=["cost.partition"],
)
def other_thread(run: Evidence) -> None:
    """A child thread's usage is left out or added once, and never takes the place of the parent's.

    Subagents report on the same connection, each with a running total of its own.

    Fix: keep one running total for each `threadId`.
    """
    require_usage(run)
    run.require_fault("play")
    if run.outcome is not Outcome.SUCCESS:
        raise NotExercised("the run did not get past the child thread; see exit.other-thread")
    expect_usage(run, right_counts(run, SPENT), {"the child's usage replaces the parent's": OTHER_SPENT})


SPENDS_THEN_FAILS = Scenario(
    "usage-then-failure",
    "The first model call spends tokens, and the second fails the turn.",
    Act((CALL, LOOK, Fail()), offer=MAY_LOOK),
    transports=(APP_SERVER,),
)


@rule(
    "cost.failed-turn",
    should=EVERY_PROFILE,
    scenario=SPENDS_THEN_FAILS,
    transports=[APP_SERVER],
    # Codex repeats its last update when a call fails.
    builds_on=["cost.partition", "cost.repeated-usage"],
)
def failed_turn(run: Evidence) -> None:
    """Tokens that were spent before a turn failed are still reported.

    They are billed all the same, and a loop of failing turns otherwise never reaches a budget.

    Fix: attach the usage so far to a failure as well as to a success.
    """
    require_usage(run)
    if not terminal_events(run, "failed") and not run.received("error"):
        raise NotExercised("the harness left before the turn failed")
    # Codex's own exec gives no usage for a failed turn, so only a wrong figure is a defect.
    expect_usage(run, right_counts(run, SPENT), if_missing=Kind.HARDENING)
