"""Usage beside a compaction or a subagent, and how full the context window is."""

from functools import partial

from ..._base.vocabulary import APP_SERVER, EVERY_PROFILE, INTERACTIVE, SDK, UNATTENDED, Outcome
from ...model.evidence import Evidence
from ...model.expectations import require_reported
from ...model.findings import Broken, NotApplicable, NotExercised
from ...model.journal import TurnStarted
from ...model.rule import add_scenario, rule
from ...model.scenario import ANSWER
from ...steps import Usage
from .._shared.endings import holds, relays_answer
from ..exit.compaction import AFTER, BEFORE, COMPACTS_MID_TURN, COMPACTS_WHEN_ASKED, FULL, require_compaction
from ..exit.subagents import CHILD_CALL, LAST_CALL, SUBAGENT_ANSWERS, require_child
from .counting import CHILD_SPENDS, OTHER_CALL, THREE_CALLS
from .prices import CALL
from .tokens import Tokens, expect_usage, miscounts, require_usage, right_counts, running_totals, usage_frames

#: To start a subagent and to wait for it are a model call each.
_PARENT_CALLS = (Usage(), Usage(), LAST_CALL)


def _require_success(run: Evidence, see: str) -> None:
    answer = run.result.turns[-1].text if run.result and run.result.turns else run.answer
    if run.outcome is not Outcome.SUCCESS or (relays_answer(run) and not holds(answer, ANSWER)):
        raise NotExercised(f"the harness did not see the turn through; see {see}")


def _summary_call(run: Evidence, *calls: Usage) -> Tokens:
    """A provider other than OpenAI writes the summary in a model call, which codex adds to the total."""
    with_summary = running_totals(run).get(run.turns[-1].thread) == Tokens.of(*calls, Usage())
    return Tokens.of(*[Usage()] * with_summary)


@rule(
    "cost.compaction",
    must=[UNATTENDED, INTERACTIVE],
    should=[SDK],
    scenario=COMPACTS_MID_TURN,
    transports=[APP_SERVER],
    builds_on=["cost.multi-call", "cost.repeated-usage", "cost.resume-baseline"],
    edition=2,
)
def compaction(run: Evidence) -> None:
    """A compaction neither forgets tokens nor adds any.

    It empties the context window, and leaves the thread's `total` as it was. Its update has a `last` whose
    `totalTokens` is an estimate of what is left in the window, which nobody is billed for.

    Fix: go on counting from `total`, and reset only the context meter.
    """
    require_usage(run)
    require_compaction(run)
    _require_success(run, "exit.compaction")
    right = right_counts(run, Tokens.of(FULL, AFTER) + _summary_call(run, FULL, AFTER))
    expect_usage(run, right, {"the tokens from before the compaction are forgotten": Tokens.of(AFTER)})


def next_turn_counts_its_own(run: Evidence) -> None:
    require_usage(run)
    require_compaction(run)
    _require_success(run, "exit.compaction")
    if not run.result or not run.result.turns:
        raise NotApplicable(
            "the result has no `turns`, each with its own `usage`", enable="report `turns` in the result file"
        )
    summary = _summary_call(run, BEFORE, AFTER)
    own = right_counts(run, Tokens.of(AFTER), before=Tokens.of(BEFORE) + summary)
    mistakes = {"the turn before the compaction is counted again": Tokens.of(BEFORE, AFTER)}
    expect_usage(run, [*own, own[0] + summary], mistakes, run.result.turns[-1])


add_scenario("cost.compaction", COMPACTS_WHEN_ASKED, judge=next_turn_counts_its_own, edition=2)


def subagent_is_counted_apart(run: Evidence) -> None:
    require_usage(run)
    require_child(run)
    _require_success(run, "exit.other-thread")
    usage, child = run.result.usage if run.result else None, Tokens.of(CHILD_CALL)
    one_call = [Tokens.of(call) + added for call in _PARENT_CALLS for added in (Tokens(), child)]
    if usage and not all(miscounts(usage, tokens) for tokens in one_call):
        raise NotApplicable("the harness does not add up this turn's model calls; see cost.multi-call")
    right = right_counts(run, Tokens.of(*_PARENT_CALLS))
    expect_usage(run, right, {"the child's usage replaces the parent's": child})


add_scenario("cost.other-thread", SUBAGENT_ANSWERS, judge=subagent_is_counted_apart, edition=2)


@rule("cost.context-meter", must=EVERY_PROFILE, scenario=THREE_CALLS, edition=2)
def context_meter(run: Evidence) -> None:
    """`context_tokens` is the size of the thread's last model call, not its running total.

    Each call sends the whole context again, so the total soon exceeds the window. A meter that follows it
    shows a full window, and compacts or gives up, while there is room.

    Fix: take `tokenUsage.last.totalTokens` from the thread's own latest update. Exec gives only totals.
    """
    _expect_context(run, (CALL, CALL, OTHER_CALL))


def _expect_context(run: Evidence, calls: tuple[Usage, ...]) -> None:
    require_reported(run, "context_tokens")
    _require_success(run, "exit.success")
    if (shown := run.result.context_tokens if run.result else None) is None:
        raise NotApplicable("the harness gives no figure for `context_tokens`")
    total, last = Tokens.of(*calls) + _summary_call(run, *calls), calls[-1]
    thread = run.require_turn().thread
    goes_on = sum(turn.thread == thread for turn in run.all(TurnStarted)) > 1
    if goes_on or running_totals(run).get(thread) != total:
        raise NotApplicable("the thread makes other model calls than the scenario's under this harness")
    # The output joins the context, though codex may drop its reasoning.
    if not last.input <= shown <= last.input + last.output:
        is_total = total.input <= shown <= total.input + total.output
        raise Broken(
            f"context_tokens is {'the running total' if is_total else 'not the size of the last model call'}",
            *usage_frames(run)[-2:],
            detail=f"{shown:.12g}, not {last.input + last.output}",
        )


add_scenario(
    "cost.context-meter", COMPACTS_MID_TURN, judge=partial(_expect_context, calls=(FULL, AFTER)), edition=2
)
add_scenario("cost.context-meter", CHILD_SPENDS, judge=partial(_expect_context, calls=(CALL,)), edition=2)
