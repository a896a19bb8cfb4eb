"""`pytest --agentconformance`: the hooks that collect the rules and sum them up."""

from collections.abc import Generator, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

import pytest

from .._base.errors import KitError
from .._base.scratch import scratch_folder
from .._base.text import one_line, printable
from .._base.vocabulary import Status
from ..model.config import load_config
from ..model.verdicts import Report, Verdict
from ..reports.failures import describe, urgency
from ..reports.saving import save_reports
from ..reports.scorecard import scorecards, tally
from ..reports.summary import answers, warnings
from ..suite.checker import Checker
from .items import HarnessRules, RuleItem
from .node_ids import chosen
from .options import config_path, options_of


@contextmanager
def _usage_errors() -> Iterator[None]:
    try:
        yield
    except KitError as error:
        raise pytest.UsageError(f"agentconformance: {printable(str(error))}") from None


class Conformance:
    def __init__(self, config: pytest.Config, node_ids: list[list[str]]) -> None:
        self._node_ids = node_ids
        self._pytest = config
        self._is_worker = hasattr(config, "workerinput")
        self._shared: str | None = None
        self._verdicts: dict[str, Verdict] = {}
        with _usage_errors():
            self._config = load_config(config_path(config), config.rootpath)
            self._options = options_of(config)

    @pytest.hookimpl(optionalhook=True)
    def pytest_configure_node(self, node: Any) -> None:
        """pytest-xdist's workers share each run through a folder. Runs hold the values of `pass_env`."""
        if self._shared is None:
            stack = ExitStack()
            self._pytest.add_cleanup(stack.close)
            self._shared = str(scratch_folder(stack))
        node.workerinput["agentconformance_shared"] = self._shared

    @pytest.hookimpl(tryfirst=True)
    def pytest_collection_modifyitems(self, session: pytest.Session, items: list[pytest.Item]) -> None:
        """By now every conftest has added its rules."""
        with _usage_errors():
            checker = Checker(self._config, self._options)
        self._pytest.add_cleanup(checker.close)
        found: list[pytest.Item] = []
        for name in checker.examinations:
            parent = HarnessRules.from_parent(
                session, name=name, nodeid=name, path=self._config.source, checker=checker
            )
            found += session.genitems(parent)
        with _usage_errors():
            items += chosen(found, self._node_ids) if self._node_ids else found

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_protocol(self, item: pytest.Item) -> None:
        """A harness's first item sets its others going. A worker does not know which will be its own."""
        if isinstance(item, RuleItem) and not self._is_worker:
            own = (each for each in item.session.items if isinstance(each, RuleItem))
            item.checker.start(item.harness, (each.rule for each in own if each.harness == item.harness))

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_makereport(self, item: pytest.Item) -> Generator[None, Any, Any]:
        report = yield
        if isinstance(item, RuleItem) and item.verdict and report.when == "setup":
            report.agentconformance = item.verdict.model_dump_json()
        if isinstance(item, RuleItem) and report.skipped and isinstance(report.longrepr, tuple):
            report.longrepr = (str(item.path), 1, report.longrepr[2])
        return report

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if verdict := getattr(report, "agentconformance", None):
            self._verdicts[report.nodeid] = Verdict.model_validate_json(verdict)

    @property
    def _report(self) -> Report:
        return Report(strict=self._options.strict, results=tuple(self._verdicts.values()))

    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        if self._is_worker or not self._verdicts:
            return
        if any(warnings(self._report)) and session.exitstatus == pytest.ExitCode.OK:
            session.exitstatus = pytest.ExitCode.TESTS_FAILED
        wanted = {kind: self._pytest.getoption(f"agentconformance_{kind}") for kind in ("json", "html")}
        with _usage_errors():
            save_reports(self._report, {kind: path and Path(path) for kind, path in wanted.items()})

    def pytest_terminal_summary(self, terminalreporter: Any) -> None:
        report, write = self._report, terminalreporter.write_line
        if not report.results:
            return
        terminalreporter.section("agentconformance")
        for verdict in sorted(report.results, key=urgency):
            if verdict.status is Status.WARN:
                write(describe(verdict))
        for card in scorecards(report):
            write(f"{card.harness} ({card.setting}): {tally(card.verdicts)}; {card.policy}")
            for note in card.notes:
                write(f"note {one_line(note)}", yellow=True)
            for headline, lines in answers(card):
                write("\n  ".join([headline, *lines]))
        for warning in warnings(report):
            write(warning, red=True)
