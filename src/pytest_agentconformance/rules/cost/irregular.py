"""Usage that falls, or is not there, makes no nonsense of the figures."""

import math
import re

from ..._base.vocabulary import APP_SERVER, EVERY_PROFILE, EXEC, INTERACTIVE, SDK, UNATTENDED, Outcome
from ...faults import Drop, Edit
from ...model.evidence import Evidence
from ...model.expectations import expect_outcome
from ...model.findings import Broken, NotApplicable
from ...model.rule import rule
from ...model.scenario import ANSWER, Act, Scenario
from ...steps import Fail, Say
from .counting import LOOK, MAY_LOOK, OTHER_CALL
from .prices import CALL, WITH_PRICES
from .tokens import UPDATE, figures, require_usage, usage_frames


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
    fall = run.require_frame(
        lambda frame: frame.event == UPDATE and frame.params["tokenUsage"]["total"]["inputTokens"] == 0,
        "the update in which the totals fall",
    )
    numbers = _numbers(run)
    if not numbers:
        raise NotApplicable("the harness reports no usage for a failed turn")
    if negative := [f"{name} is {number:.12g}" for name, number in numbers.items() if number < 0]:
        raise Broken("; ".join(negative), (fall, "the totals fall"))


NO_USAGE = Scenario(
    "no-usage",
    "A turn completes, and codex reports no usage for it.",
    Act(
        offer=WITH_PRICES,
        faults=(
            Drop("usage", nth=0, name="less-usage", transport=APP_SERVER),
            Edit("usage", remove=("/usage",), name="less-usage", transport=EXEC),
        ),
    ),
)
# App-server's schema makes only the cache-write count optional, and a typed client may rely on that.
_OPTIONAL = tuple(f"/params/tokenUsage/{part}/cacheWriteInputTokens" for part in ("total", "last"))
_CACHE_COUNTS = ("/usage/cached_input_tokens", "/usage/cache_write_input_tokens")
NO_CACHE_COUNTS = Scenario(
    "usage-without-cache-counts",
    "A turn's usage lacks cache counts.",
    Act(
        offer=WITH_PRICES,
        faults=(
            Edit("usage", remove=_OPTIONAL, nth=0, name="less-usage", transport=APP_SERVER),
            Edit("usage", remove=_CACHE_COUNTS, name="less-usage", transport=EXEC),
        ),
    ),
)


@rule("cost.missing-usage", must=EVERY_PROFILE, scenario=(NO_USAGE, NO_CACHE_COUNTS))
def missing_usage(run: Evidence) -> None:
    """A turn whose usage is absent, or lacks cache counts, still succeeds, and no figure is NaN.

    Other providers and other releases report less, and one NaN spoils every sum that it enters.

    Fix: take a missing count as 0, and missing usage as unknown.
    """
    run.require_fault("less-usage")
    frames = usage_frames(run)[-1:]
    expect_outcome(run, Outcome.SUCCESS, *frames)
    if spoiled := [
        f"{name} is {number}" for name, number in _numbers(run).items() if not math.isfinite(number)
    ]:
        raise Broken("; ".join(spoiled), *frames)
    if printed := re.search(r".{0,60}\bNaN\b.{0,60}", run.stdout):
        raise Broken("the harness prints NaN", *frames, detail=repr(printed[0]))
