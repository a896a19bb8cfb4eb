"""Usage that falls, or is not there, makes no nonsense of the figures."""

import math
import re

from ..._base.canaries import KEY
from ..._base.vocabulary import APP_SERVER, EVERY_PROFILE, EXEC, INTERACTIVE, SDK, UNATTENDED, Outcome
from ...faults import Drop, Edit
from ...model.evidence import Evidence
from ...model.expectations import expect_outcome, require_reported
from ...model.findings import Broken, NotApplicable, NotExercised
from ...model.rule import add_scenario, rule
from ...model.scenario import ANSWER, Act, Scenario
from ...steps import Fail, Say
from .._shared.endings import turn_events
from ..trust.changes import USUAL_MODEL
from .counting import LOOK, MAY_LOOK, OTHER_CALL, THREE_CALLS
from .prices import CALL, WITH_PRICES
from .tokens import REPORT_USAGE, figures, require_usage, total_in, usage_frames


def _numbers(run: Evidence) -> dict[str, float]:
    if not run.result:
        return {}
    return figures(run.result.usage) | (
        {} if run.result.cost_usd is None else {"cost_usd": run.result.cost_usd}
    )


_OVERFLOWS = (CALL, LOOK, Fail(cause="context-overflow"))
OVERFLOWS = Scenario(
    "usage-after-overflow",
    "The context overflows, and the thread's totals fall to zero.",
    Act(_OVERFLOWS, offer=MAY_LOOK | WITH_PRICES),
    transports=(APP_SERVER,),
)
OVERFLOWS_ON_RESUME = Scenario(
    "usage-after-overflow-on-resume",
    "The context of a resumed thread overflows, and its totals fall below those that it started with.",
    Act(_OVERFLOWS, offer=MAY_LOOK | WITH_PRICES, resumes=0),
    earlier=(Act((OTHER_CALL, Say(ANSWER))),),
    transports=(APP_SERVER,),
)


@rule(
    "cost.total-reset",
    must=[UNATTENDED, INTERACTIVE],
    should=[SDK],
    scenario=(OVERFLOWS, OVERFLOWS_ON_RESUME),
    transports=[APP_SERVER],
)
def total_reset(run: Evidence) -> None:
    """Usage and cost are never negative, even when codex's totals fall.

    After a context overflow codex sets every count of `total` to zero, and `totalTokens` to the size of the
    window.

    Fix: when a total falls, keep what has been counted so far and take the new total as the baseline.
    """
    require_usage(run)
    falls = [frame for frame in turn_events(run, "usage") if not total_in(frame).input]
    if not falls:
        raise NotExercised("the update in which the totals fall never crossed the wire")
    numbers = _numbers(run)
    if not numbers:
        raise NotApplicable("the harness reports no usage for a failed turn", enable=REPORT_USAGE)
    if negative := [f"{name} is {number:.12g}" for name, number in numbers.items() if number < 0]:
        raise Broken("; ".join(negative), (falls[0], "the totals fall"), facts=negative)


_EXEC_COUNTS = ("input", "cached_input", "cache_write_input", "output", "reasoning_output")
NO_USAGE = Scenario(
    "no-usage",
    "The provider counts nothing, so app-server sends no usage and exec prints zeros.",
    Act(
        offer=WITH_PRICES,
        faults=(
            Drop("usage", nth=0, name="less-usage", transport=APP_SERVER),
            Edit(
                "usage",
                {f"/usage/{name}_tokens": 0 for name in _EXEC_COUNTS},
                name="less-usage",
                transport=EXEC,
            ),
        ),
    ),
)
# Only the cache-write count is optional, and a typed client may rely on the others.
_OPTIONAL = tuple(f"/params/tokenUsage/{part}/cacheWriteInputTokens" for part in ("total", "last"))
NO_CACHE_COUNTS = Scenario(
    "usage-without-cache-counts",
    "A turn's usage lacks the count of cache writes, as in older releases.",
    Act(
        offer=WITH_PRICES,
        faults=(
            Edit("usage", remove=_OPTIONAL, nth=0, name="less-usage", transport=APP_SERVER),
            Edit("usage", remove=("/usage/cache_write_input_tokens",), name="less-usage", transport=EXEC),
        ),
    ),
)


@rule("cost.missing-usage", must=EVERY_PROFILE, scenario=(NO_USAGE, NO_CACHE_COUNTS), corrected=True)
def missing_usage(run: Evidence) -> None:
    """A turn whose usage is absent, zero or without cache writes still succeeds, and no figure is NaN.

    Other providers and other releases report less, and one NaN spoils every sum that it enters.

    Fix: take a missing count as 0, and missing usage as unknown.
    """
    run.require_fault("less-usage")
    frames = usage_frames(run)[-1:]
    expect_outcome(run, Outcome.SUCCESS, *frames)
    if spoiled := [
        f"{name} is {number}" for name, number in _numbers(run).items() if not math.isfinite(number)
    ]:
        message = "; ".join(spoiled)
        # The first edition took exec's `cached` count away too.
        lost_both = run.transport is EXEC and run.scenario == NO_CACHE_COUNTS.name and "cached" not in message
        formerly = message.replace("cache_write", "cached is nan; cache_write") if lost_both else None
        raise Broken(message, *frames, facts=spoiled, formerly=formerly)
    if printed := re.search(r".{0,60}\bNaN\b.{0,60}", run.stdout):
        raise Broken("the harness prints NaN", *frames, detail=repr(printed[0]))


def spent_is_not_free(run: Evidence) -> None:
    """At any rates that this model has had, the turn costs several cents."""
    require_reported(run, "cost_usd")
    is_counted = any(total_in(frame).input for frame in usage_frames(run))
    if not run.turns or run.turns[-1].settings.model != USUAL_MODEL or not is_counted:
        raise NotApplicable(f"the harness spent no tokens on {USUAL_MODEL}")
    if run.result and run.result.cost_usd == 0 and run.turns[-1].settings.credential == KEY:
        raise Broken("cost_usd is 0 for tokens that are billed to an API key", *usage_frames(run)[-1:])


add_scenario("cost.unknown-price", THREE_CALLS, judge=spent_is_not_free, edition=2)
