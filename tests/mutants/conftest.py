import pytest

from pytest_agentconformance.rules._shared.generated import search


@pytest.fixture(autouse=True)
def no_shrinking(monkeypatch):
    """These tests ask only which rules break. Shrinking has its own in tests/rules/properties."""
    monkeypatch.setattr(search, "SHRINK_TRIES", 0)
