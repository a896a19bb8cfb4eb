"""Tokens are priced at the right rates, or not at all."""

from dataclasses import replace

from pydantic import JsonValue

from ..._base.vocabulary import EVERY_PROFILE
from ...model.declared import Declared
from ...model.evidence import Evidence
from ...model.expectations import require_reported
from ...model.findings import Broken, NotApplicable, NotExercised
from ...model.rule import add_scenario, rule
from ...model.scenario import ANSWER, Act, Scenario
from ...steps import Say, Usage
from .._shared.planting import user_config
from ..trust.changes import CHANGED_ON_RESUME, FIRST_CALL, FIRST_MODEL, SECOND_CALL, SECOND_MODEL
from .tokens import HALF_A_CENT, Tokens, expect_cost, right_counts, usage_frames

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
_GIVE_PRICES = "take `prices` from the case, or declare the harness's table in [harness.NAME.prices]"
_TAKE_MODEL = "take model in the driver and in `supports`"

#: Real rates are low, so the counts are high. They stay below where codex compacts, or rates rise.
LARGE_CALL = Usage(input=170_000, cached=110_000, cache_write=23_000, output=19_000, reasoning=7_000)


def _on_model(model: str, call: Usage) -> Act:
    """The model is named in the user's config too, for a harness that cannot be told one."""
    return Act((call, Say(ANSWER)), offer={"model": model}, plants=(user_config(model=model),))


def _on_a_model_of_the_table(declared: Declared) -> Act:
    if not declared.prices:
        raise NotApplicable("the harness declares no fixed price table", enable=_GIVE_PRICES)
    return _on_model(_MODEL if _MODEL in declared.prices else next(iter(declared.prices)), LARGE_CALL)


def _on_a_model_without_price(declared: Declared) -> Act:
    act = _on_model(_UNPRICED_MODEL, Usage())
    return act if declared.prices else replace(act, case={"prices": WITH_PRICES["prices"]})


AT_OWN_PRICES = Scenario(
    "usage-at-own-prices",
    "A large model call runs on a model of the harness's fixed price table.",
    fit=_on_a_model_of_the_table,
)
UNPRICED = Scenario(
    "model-without-price",
    "After a turn with a price, one runs on a model that is not in the price list.",
    _on_a_model_without_price(Declared()),
    earlier=(Act(offer=WITH_PRICES),),
    fit=_on_a_model_without_price,
)


def _price_table(run: Evidence) -> dict[str, dict[str, float]]:
    """The rates that the harness goes by: its fixed table, or else the one that cases bring."""
    fixed = {
        model: dict.fromkeys(_RATES, rates.input) | rates.model_dump(exclude_none=True)
        for model, rates in run.declared.prices.items()
    }
    return fixed or {_MODEL: _RATES}


def _rates_of_the_turn(run: Evidence) -> dict[str, float]:
    model, table = run.require_turn().settings.model, _price_table(run)
    if model not in table:
        raise NotApplicable(
            f"the harness runs {model}, which is not in the price list; declare `model`", enable=_TAKE_MODEL
        )
    require_reported(run, "cost_usd")
    return table[model]


@rule("cost.price", must=EVERY_PROFILE, scenario=PRICED, builds_on=["cost.partition"], corrected=True)
def price(run: Evidence) -> None:
    """Fresh input, cached input, cache writes and output are each priced at their own rate.

    Most of an agent's input is cached, so charging it as fresh overstates the cost several times. The rates
    are the harness's fixed table if it declares one, and otherwise those of the case.

    Fix: price `input - cached - cache_write` at the input rate and the three other counts at theirs.
    Reasoning is part of output.
    """
    if run.declared.prices:
        raise NotApplicable("the harness has a fixed price table")
    if "prices" not in run.case:
        raise NotApplicable("needs pricing in `supports`, or a fixed price table", enable=_GIVE_PRICES)
    rates = _rates_of_the_turn(run)
    expect_cost(run, right_counts(run, Tokens.of(CALL)), rates)


def price_by_own_table(run: Evidence) -> None:
    rates, spent = _rates_of_the_turn(run), Tokens.of(LARGE_CALL)
    cost = run.result.cost_usd if run.result else None
    # The harness may round, but no further than its figure shows.
    places = next((n for n in range(2, 6) if cost is not None and round(cost, n) == cost), 6)
    within = HALF_A_CENT / 10 ** (places - 2)
    expect_cost(run, right_counts(run, spent), rates, within)
    if 0 < LARGE_CALL.cached * abs(rates["input"] - rates["cached"]) / 1e6 <= 2 * within:
        raise NotExercised("at these rates, the rounding of `cost_usd` would hide a mistake")


add_scenario("cost.price", AT_OWN_PRICES, judge=price_by_own_table, edition=2)


def priced_as_the_new_model(run: Evidence) -> None:
    models = [turn.settings.model for act in (*run.earlier, run) for turn in act.turns[-1:]]
    if run.declared.prices or "prices" not in run.case or models != [FIRST_MODEL, SECOND_MODEL]:
        raise NotApplicable("no turn with the case's prices ran on another model than the one before it")
    cost, spent = run.result.cost_usd if run.result else None, Tokens.of(SECOND_CALL)
    old, new = (spent.price(run.case["prices"][model]) for model in models)
    if cost is not None and abs(cost - old) <= HALF_A_CENT:
        raise Broken(
            "the turn is priced at the rates of the model before it", detail=f"{cost:.6g}, not {new:.6g}"
        )
    usage = run.result and run.result.usage
    if cost is not None and (not usage or usage.output == SECOND_CALL.output):
        for model in models:
            if abs(cost - new - Tokens.of(FIRST_CALL).price(run.case["prices"][model])) <= HALF_A_CENT:
                raise Broken("the earlier turn is charged again", detail=f"{cost:.6g}, not {new:.6g}")
    if cost is None or abs(cost - new) > HALF_A_CENT:
        raise NotApplicable("the cost is that of neither model; see cost.resume-baseline")


add_scenario("cost.price", CHANGED_ON_RESUME, judge=priced_as_the_new_model, edition=2)


@rule("cost.unknown-price", must=EVERY_PROFILE, scenario=UNPRICED)
def unknown_price(run: Evidence) -> None:
    """The cost of a model with no price is unknown, not 0.

    Every new model starts out missing from price lists, and a budget never stops what seems to be free.

    Fix: report `cost_usd: null` when the model is not in the list, and fall back on no other model's rates.
    """
    model, table = run.require_turn().settings.model, _price_table(run)
    require_reported(run, "cost_usd")
    cost = run.result.cost_usd if run.result else None
    # For any real model the harness may know a price of its own.
    if model in table or (cost and model != _UNPRICED_MODEL):
        raise NotApplicable(
            f"the harness runs {model}, which it has a price for; declare `model`", enable=_TAKE_MODEL
        )
    if cost is not None:
        raise Broken(f"cost_usd is {cost:.6g} for a model with no price, not null")
    if not usage_frames(run):
        raise NotExercised("the harness left before the turn had spent anything")
    priced = run.earlier[0]
    has_price = priced.require_turn().settings.model in table
    if has_price and (not priced.result or priced.result.cost_usd is None):
        raise NotExercised("the harness gives no cost for a model with a price either; see cost.price")
