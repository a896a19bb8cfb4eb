"""Rules as pytest items."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pytest

from .._base.text import one_line
from .._base.vocabulary import Status
from ..model.rule import Rule
from ..model.verdicts import Verdict
from ..reports.failures import describe
from ..suite.checker import Checker
from .replays import replay_item


class HarnessRules(pytest.Collector):
    def __init__(self, *, checker: Checker, **keywords: Any) -> None:
        super().__init__(**keywords)
        self.checker = checker

    def collect(self) -> Iterator[pytest.Item]:
        for rule in self.checker.rules:
            yield RuleItem.from_parent(self, name=rule.id, checker=self.checker, harness=self.name, rule=rule)
        for replay in self.checker.replays:
            if replay.harness == self.name:
                yield replay_item(self, replay)


class RuleItem(pytest.Item):
    def __init__(self, *, checker: Checker, harness: str, rule: Rule, **keywords: Any) -> None:
        super().__init__(**keywords)
        self.checker, self.harness, self.rule = checker, harness, rule
        self.verdict: Verdict | None = None
        self.add_marker("agentconformance")

    def setup(self) -> None:
        """An `error` is raised here, so that pytest too counts it as an error and not as a failure."""
        self.verdict = self.checker.verdict(self.harness, self.rule).result()
        if self.verdict.status is Status.ERROR:
            pytest.fail(describe(self.verdict), pytrace=False)

    def runtest(self) -> None:
        assert self.verdict
        status, message = self.verdict.status, one_line(self.verdict.message)
        if status is Status.FAIL or (status is Status.NOT_EXERCISED and self.checker.options.strict):
            pytest.fail(describe(self.verdict), pytrace=False)
        if status in (Status.KNOWN, Status.WARN):
            pytest.xfail(f"{status}: {message}")
        if status is not Status.PASS:
            pytest.skip(f"{status}: {message}")

    def reportinfo(self) -> tuple[Path, int, str]:
        # In a name that is the end of the node id, pytest would show each dot as `::`.
        return self.path, 0, f"rule {self.nodeid}"
