"""Drawing and simplifying the parts of a case with Hypothesis, where each try costs runs of the harness.

Hypothesis's own search starts with the simplest cases, which show little. Its entry point for fuzzers makes a
full value of given bytes, here a hash of the seed, and says which of them it has used. So any choice of parts
can be made again from their bytes. Parts that fail there go into a database in memory, from which the
shrinker takes them.
"""

import hashlib
import threading
from collections.abc import Callable, Sequence
from contextlib import suppress
from contextvars import ContextVar, copy_context
from dataclasses import dataclass
from functools import cache, lru_cache
from typing import Any
from unittest import SkipTest

from hypothesis import HealthCheck, Phase, Verbosity, given, seed, settings
from hypothesis import strategies as st
from hypothesis.database import InMemoryExampleDatabase
from hypothesis.internal.conjecture.providers import HypothesisProvider

# The shrinker makes a few fresh draws. Hypothesis mixes the literals of all imported modules into those, and
# caches them in `.hypothesis/`. It has no setting against that, so it is turned off for our shrinking alone.
_SHRINKING = ContextVar("shrinking", default=False)
_literal: Any = getattr(HypothesisProvider, "_maybe_draw_constant", None)
HypothesisProvider._maybe_draw_constant = (  # type: ignore[method-assign]
    lambda *args, **options: None if _SHRINKING.get() else _literal(*args, **options)
)


class Enough(BaseException):
    """Ends the shrinking. Hypothesis would take an Exception for one more failure."""


def _test(cases: st.SearchStrategy[Any], check: Callable[[Any], None]) -> Any:
    @settings(
        settings.get_profile("default"),
        database=InMemoryExampleDatabase(),
        deadline=None,
        phases=(Phase.reuse, Phase.shrink),
        suppress_health_check=list(HealthCheck),
        verbosity=Verbosity.quiet,
    )
    @seed(0)
    @given(cases)
    def test(case: Any) -> None:
        check(case)

    return test


@dataclass(frozen=True)
class Part:
    value: Any
    strategy: st.SearchStrategy[Any]
    #: The bytes of which the strategy makes the value.
    source: bytes


#: Building a test costs more than drawing a part, so there is one, which draws whatever is put in here.
_SLOT: list[Any] = []
_SLOT_LOCK = threading.Lock()


@cache
def _fill_slot() -> Callable[[bytes], bytes]:
    test = _test(st.data(), lambda data: _SLOT.append(data.draw(_SLOT.pop())))
    return test.hypothesis.fuzz_one_input  # type: ignore[no-any-return]


@lru_cache(maxsize=4096)
def _part(strategy: st.SearchStrategy[Any], key: str) -> Part:
    _SLOT[:] = [strategy]
    source = _fill_slot()(hashlib.shake_128(key.encode()).digest(4096))
    return Part(_SLOT.pop(), strategy, source)


def draw(strategies: Sequence[st.SearchStrategy[Any]], key: str) -> list[Part]:
    """The same parts for the same key, without those that are None. Rules that share them draw them once."""
    with _SLOT_LOCK:
        parts = [_part(strategy, f"{key} {place}") for place, strategy in enumerate(strategies)]
    return [part for part in parts if part.value is not None]


def simplify(parts: Sequence[Part], fails: Callable[[Sequence[Any]], bool]) -> None:
    """Offer `fails` the parts' values, then ever simpler ones, until none is left or it raises `Enough`."""

    def check(values: Sequence[Any]) -> None:
        if fails([value for value in values if value is not None]):
            raise AssertionError

    test, context = _test(st.tuples(*(part.strategy for part in parts)), check), copy_context()
    context.run(_SHRINKING.set, True)
    with suppress(AssertionError, Enough):
        test.hypothesis.fuzz_one_input(b"".join(part.source for part in parts))
    # `pytest --hypothesis-seed` turns databases off. Hypothesis then skips, with nothing to shrink.
    with suppress(AssertionError, Enough, SkipTest):
        context.run(test)
