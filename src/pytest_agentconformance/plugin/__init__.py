"""The pytest plugin's options and fixtures. Everything heavy is imported on first use."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

import pytest

if TYPE_CHECKING:
    from ..scripted import ScriptedCodex


def pytest_addoption(parser: pytest.Parser) -> None:
    add = parser.getgroup("agentconformance", "conformance of codex harnesses").addoption
    add("--agentconformance", action="store_true", help="collect the rules for each configured harness")
    add("--agentconformance-config", metavar="FILE", help="default: the nearest one to the rootdir")
    add("--agentconformance-harness", action="append", metavar="NAME", help="only this harness")
    add("--agentconformance-rule", action="append", metavar="GLOB", help="only these rules")
    add("--agentconformance-profile", choices=("unattended", "interactive", "sdk"), help="for every harness")
    add("--agentconformance-codex", metavar="VERSION", help="the release that the fake plays")
    add(
        "--agentconformance-real-codex", metavar="PATH", help="the binary or version for rules and real_codex"
    )
    add("--agentconformance-seed", type=int, metavar="N", help="of the property rules")
    add("--agentconformance-examples", type=int, metavar="N", help="for each property rule")
    add("--agentconformance-strict", action="store_true", help="fail on warn and on not_exercised too")
    add("--agentconformance-json", metavar="FILE", help="write the verdicts as JSON")
    add("--agentconformance-html", metavar="FILE", help="write the HTML report")


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line("markers", "agentconformance: a rule of the conformance catalogue")
    node_ids: list[list[str]] = []
    if any("::" in argument and ".py::" not in argument for argument in config.args):
        from .node_ids import take_node_ids

        node_ids = take_node_ids(config)
    # A run that selects rules or asks for a report, and then collects none, would be green for nothing.
    asks = ("", "_rule", "_harness", "_profile", "_strict", "_json", "_html")
    if node_ids or any(config.getoption(f"agentconformance{option}") for option in asks):
        from .session import Conformance

        config.pluginmanager.register(Conformance(config, node_ids), "agentconformance-rules")


@pytest.fixture
def fake_codex(request: pytest.FixtureRequest) -> Iterator[ScriptedCodex]:
    """A fake codex on a scratch stage, first on PATH. Script its turns, then assert on what it received."""
    from .fixtures import provide

    yield from provide(request, real=False)


@pytest.fixture
def real_codex(request: pytest.FixtureRequest) -> Iterator[ScriptedCodex]:
    """As fake_codex, but --agentconformance-real-codex, or else the codex on PATH, with a mock model."""
    from .fixtures import provide

    yield from provide(request, real=True)
