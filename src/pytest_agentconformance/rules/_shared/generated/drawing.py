"""Drawing and shrinking a case with Hypothesis, where each try costs a run of the harness.

Hypothesis's own search starts with the simplest cases, which show little. Its entry point for fuzzers makes a
full case of given bytes, here a hash of the seed. A case that fails there goes into a database in memory,
from which the shrinker takes it.
"""

import hashlib
from collections.abc import Callable
from contextlib import suppress
from contextvars import ContextVar, copy_context
from typing import Any, TypeVar
from unittest import SkipTest

from hypothesis import HealthCheck, Phase, Verbosity, given, seed, settings
from hypothesis import strategies as st
from hypothesis.database import InMemoryExampleDatabase
from hypothesis.internal.conjecture.providers import HypothesisProvider

T = TypeVar("T")

# The shrinker makes a few fresh draws. Hypothesis mixes the literals of all imported modules into those, and
# caches them in `.hypothesis/`. It has no setting against that, so it is turned off for our shrinking alone.
_SHRINKING = ContextVar("shrinking", default=False)
_literal: Any = getattr(HypothesisProvider, "_maybe_draw_constant", None)
HypothesisProvider._maybe_draw_constant = (  # type: ignore[method-assign]
    lambda *args, **options: None if _SHRINKING.get() else _literal(*args, **options)
)


class Enough(BaseException):
    """Ends the shrinking. Hypothesis would take an Exception for one more failure."""


def _test(cases: st.SearchStrategy[T], check: Callable[[T], None]) -> Any:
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
    def test(case: T) -> None:
        check(case)

    return test


def _bytes(key: str) -> bytes:
    return hashlib.shake_128(key.encode()).digest(8192)


def draw(cases: st.SearchStrategy[T], key: str) -> T:
    """The same case for the same key."""
    drawn: list[T] = []
    _test(cases, drawn.append).hypothesis.fuzz_one_input(_bytes(key))
    return drawn[0]


def shrink(cases: st.SearchStrategy[T], key: str, fails: Callable[[T], bool]) -> None:
    """Offer `fails` the key's case and then ever simpler ones, until none is left or it raises `Enough`."""

    def check(case: T) -> None:
        if fails(case):
            raise AssertionError

    test, context = _test(cases, check), copy_context()
    context.run(_SHRINKING.set, True)
    with suppress(AssertionError, Enough):
        test.hypothesis.fuzz_one_input(_bytes(key))
    # `pytest --hypothesis-seed` turns databases off. Hypothesis then skips, with nothing to shrink.
    with suppress(AssertionError, Enough, SkipTest):
        context.run(test)
