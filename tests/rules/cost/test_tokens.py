"""Which reports of usage partition what was spent."""

import pytest

from pytest_agentconformance.model.result import ReportedUsage
from pytest_agentconformance.rules.cost.tokens import Tokens, miscounts

SPENT = Tokens(input=3000, cached=1200, cache_write=300, output=170)


@pytest.mark.parametrize(
    ("input", "cached", "cache_write", "includes", "wrong"),
    [
        (3000, 1200, 300, True, []),
        (1500, 1200, 300, False, []),
        (1800, 1200, None, False, []),
        (3000, None, None, None, []),
        (1500, 1200, 300, None, []),
        (3000, 1200, 300, False, ["input is 3000, not 1500"]),
        (1800, 1200, 300, False, ["input is 1800, not 1500"]),
        (1500, 1200, None, False, ["input is 1500, not 1800"]),
        (1500, 1200, 300, True, ["input is 1500, not 3000"]),
        (4200, 1200, 300, None, ["input is 4200, not 3000 or 1500"]),
        (3000, 1200, 0, True, ["cache_write is 0, not 300"]),
        (3000, float("nan"), 300, True, ["cached is nan, not 1200"]),
    ],
)
def test_miscounts(input, cached, cache_write, includes, wrong):
    usage = ReportedUsage(
        input=input, cached=cached, cache_write=cache_write, output=170, input_includes_cache=includes
    )
    assert miscounts(usage, SPENT) == wrong


def test_each_slice_has_its_own_rate():
    rates = {"input": 1000, "cached": 100, "cache_write": 2000, "output": 10000}
    assert SPENT.price(rates) == pytest.approx(1.5 + 0.12 + 0.6 + 1.7)
