"""Tokens are priced at the right rates, or not at all."""

from pydantic import JsonValue

from ..._base.vocabulary import EVERY_PROFILE
from ...model.evidence import Evidence
from ...model.expectations import require_reported
from ...model.findings import Broken, NotApplicable
from ...model.rule import rule
from ...model.scenario import ANSWER, Act, Scenario
from ...steps import Say, Usage
from .._shared.planting import user_config
from .tokens import Tokens, expect_cost, right_counts

#: No two counts are equal and none is a sum of others, so each mistake gives a figure of its own.
CALL = Usage(input=3000, cached=1200, cache_write=300, output=170, reasoning=40)

_MODEL, _UNPRICED_MODEL = "gpt-5.5", "lantern-preview"
#: So high that every mistake shows in a cost that is rounded to cents.
_RATES = {"input": 1250.0, "cached": 125.0, "cache_write": 2500.0, "output": 10000.0}
WITH_PRICES: dict[str, JsonValue] = {"model": _MODEL, "prices": {_MODEL: dict(_RATES)}}

PRICED = Scenario(
    "usage-in-slices",
    "One model call has fresh, cached and cache-write input, and output with reasoning in it.",
    Act((CALL, Say(ANSWER)), offer=WITH_PRICES),
)
UNPRICED = Scenario(
    "model-without-price",
    "The turn runs on a model that is not in the price list.",
    Act(offer=WITH_PRICES | {"model": _UNPRICED_MODEL}, plants=(user_config(model=_UNPRICED_MODEL),)),
)


@rule("cost.price", must=EVERY_PROFILE, scenario=PRICED, needs=["pricing"], builds_on=["cost.partition"])
def price(run: Evidence) -> None:
    """Fresh input, cached input, cache writes and output are each priced at their own rate.

    Most of an agent's input is cached, so charging it as fresh overstates the cost several times.

    Fix: price `input - cached - cache_write` at the input rate and the three other counts at theirs.
    Reasoning is part of output.
    """
    model = run.require_turn().settings.model
    if model != _MODEL:
        raise NotApplicable(f"the harness runs {model}, which the case has no price for; declare `model`")
    require_reported(run, "cost_usd")
    expect_cost(run, right_counts(run, Tokens.of(CALL)), _RATES)


@rule("cost.unknown-price", must=EVERY_PROFILE, scenario=UNPRICED, needs=["pricing"])
def unknown_price(run: Evidence) -> None:
    """The cost of a model with no price is unknown, not 0.

    Every new model starts out missing from price lists, and a budget never stops what seems to be free.

    Fix: report `cost_usd: null` when the model is not in the list, and fall back on no other model's rates.
    """
    model = run.require_turn().settings.model
    require_reported(run, "cost_usd")
    cost = run.result.cost_usd if run.result else None
    # For any real model the harness may know a price of its own.
    if model == _MODEL or (cost and model != _UNPRICED_MODEL):
        raise NotApplicable(f"the harness runs {model}, which it has a price for; declare `model`")
    if cost is not None:
        raise Broken(f"cost_usd is {cost:.6g} for a model with no price, not null")
