"""Holding a redactor, a price function or an event reducer to the kit's invariants, in this process.

Each check raises AssertionError with the smallest input that Hypothesis finds.
"""

import math
from collections.abc import Callable, Mapping
from typing import Any, TypeVar

from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st
from pydantic import ValidationError

from .._base.canaries import KEY
from .._base.search import find
from .._base.validation import describe
from .._base.vocabulary import Outcome
from ..model.result import Result
from ..rules._shared.generated.steps import usages
from ..rules.cost.tokens import Tokens, miscounts
from ..rules.redaction.outputs import MARKER
from ..steps import Usage
from .generating import secret_texts, turns
from .single_turns import GeneratedTurn

T = TypeVar("T")

EXAMPLES = 1000
#: USD a million tokens.
_RATE = st.integers(0, 10_000).map(lambda cents: cents / 100)
_RATES = st.fixed_dictionaries(dict.fromkeys(vars(Tokens()), _RATE))


def _for_all(cases: st.SearchStrategy[T], examples: int, check: Callable[[T], None]) -> None:
    @settings(
        max_examples=examples,
        derandomize=True,
        database=None,
        deadline=None,
        phases=(Phase.generate, Phase.shrink),
        report_multiple_bugs=False,
        suppress_health_check=list(HealthCheck),
    )
    @given(cases)
    def holds(case: T) -> None:
        check(case)

    holds()


def check_redactor(
    redact: Callable[[Any], str], *, secret: str = KEY, streaming: bool = False, examples: int = EXAMPLES
) -> None:
    """`redact(text)` lets no telling part of the secret through, and keeps the harmless text before it.

    With `streaming` it is given a list of deltas, and returns all that it would have passed on.
    """

    def check(pieces: list[str]) -> None:
        output = redact(pieces if streaming else "".join(pieces))
        if (how := find(secret, output)) is not None:
            raise AssertionError(f"the secret leaks {how or 'whole'}: {output[-300:]!r}")
        if MARKER not in output:
            raise AssertionError(f"the harmless word {MARKER!r} is masked too: {output[:300]!r}")

    _for_all(secret_texts(secret), examples, check)


def check_price(price: Callable[[Usage, dict[str, float]], float], *, examples: int = EXAMPLES) -> None:
    """`price(usage, rates)` gives USD, with each slice of the tokens at its own rate.

    `rates` has `input`, `cached`, `cache_write` and `output`, in USD a million tokens.
    """

    def check(case: tuple[Usage, dict[str, float]]) -> None:
        usage, rates = case
        cost, right = price(usage, dict(rates)), Tokens.of(usage).price(rates)
        # A price may be rounded to a millionth of a dollar.
        if not math.isclose(cost, right, abs_tol=1e-6):
            raise AssertionError(f"the price is {cost:.6f}, not {right:.6f}")

    _for_all(st.tuples(usages(), _RATES), examples, check)


def check_reducer(
    reduce: Callable[[Any], Mapping[str, Any]],
    transport: str = "app-server",
    *,
    raw: bool = False,
    codex: str | None = None,
    examples: int = EXAMPLES,
) -> None:
    """`reduce(frames)` gives a turn's result: its `outcome`, and if it likes its `text` and `usage`.

    The first thread that the frames name is the harness's own. With `raw` it is given chunks of bytes.
    """

    def check(turn: GeneratedTurn) -> None:
        try:
            result = Result.model_validate(reduce(turn.chunks(codex) if raw else turn.frames(codex)))
        except ValidationError as error:
            raise AssertionError(f"the reducer's result: {describe(error)}") from None
        for problem in _departures(result, turn):
            raise AssertionError(f"for a turn that {_told(turn)}, {problem}")

    _for_all(turns(transport), examples, check)


def _told(turn: GeneratedTurn) -> str:
    return {"interrupted": "is interrupted", "dies": "has no terminal event"}.get(turn.ending, turn.ending)


def _departures(result: Result, turn: GeneratedTurn) -> list[str]:
    if result.outcome is not turn.outcome and (turn.ending, result.outcome) != (
        "interrupted",
        Outcome.CANCELLED,
    ):
        return [f"the outcome is {result.outcome}, not {turn.outcome}"]
    if turn.answer is None:
        return []
    if result.reports("text") and not (result.text or "").endswith(turn.answer):
        return [f"the text is {result.text!r}, which does not end in the answer {turn.answer!r}"]
    if not result.reports("usage"):
        return []
    if result.usage is None:
        return ["no usage is reported"]
    own = Tokens.of(turn.usage)
    with_children = own + Tokens.of(*turn.child_usage)
    return miscounts(result.usage, own) if miscounts(result.usage, with_children) else []
