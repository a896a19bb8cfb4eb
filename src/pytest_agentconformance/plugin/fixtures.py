"""The life of `fake_codex` and `real_codex`."""

import os
import shutil
from collections.abc import Generator, Iterator
from typing import Any

import pytest

from .._base.errors import KitError
from .._base.files import shown
from .._base.masker import MASKER
from ..model.config import load_config
from ..reports.failures import describe_step
from ..scripted import ScriptedCodex
from ..stage.enclosure import enclosing_watch
from ..stage.tree import MARKER
from ..suite.keeping import keep_journal, output_folder
from ..suite.timeline import moments
from .options import config_path


def _real_codex(config: pytest.Config) -> ScriptedCodex:
    stand_ins = os.path.dirname(os.environ.get(MARKER, ""))
    search_path = os.pathsep.join(folder for folder in os.get_exec_path() if folder != stand_ins)
    binary = config.getoption("agentconformance_real_codex") or shutil.which("codex", path=search_path)
    if not binary:
        pytest.skip("no codex on PATH; give --agentconformance-real-codex a path or a version")
    return ScriptedCodex(real=binary)


def _fake_codex(config: pytest.Config) -> ScriptedCodex:
    path = None if enclosing_watch() else config_path(config)
    return ScriptedCodex(
        config.getoption("agentconformance_codex") or (load_config(path).codex if path else None)
    )


class _Conversation:
    """Adds the conversation to the report of a test that fails, and keeps the journal."""

    def __init__(self, test: pytest.Item, codex: ScriptedCodex, fixture: str) -> None:
        self._test, self._codex, self._fixture = test, codex, fixture

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_makereport(self, item: pytest.Item) -> Generator[None, Any, Any]:
        report = yield
        if item is self._test and report.failed:
            report.sections.append((f"Conversation with {self._fixture}", self.account()))
        return report

    def account(self) -> str:
        events, stage = self._codex._stage.events(), self._codex._stage.root
        if not events:
            return "codex was never launched"
        name = f"{self._test.nodeid}-{self._fixture}"
        kept = keep_journal(events, self._codex._stand_in, output_folder(self._test.config.rootpath), name)
        lines = map(describe_step, moments(events, events[0].at, str(stage)))
        return MASKER.text("\n".join([*lines, f"Evidence: {shown(kept)}"]))


def provide(request: pytest.FixtureRequest, *, real: bool) -> Iterator[ScriptedCodex]:
    config = request.config
    try:
        codex = _real_codex(config) if real else _fake_codex(config)
    except KitError as error:
        raise pytest.fail.Exception(str(error), pytrace=False) from None
    conversation = _Conversation(request.node, codex, str(request.fixturename))
    with codex, pytest.MonkeyPatch.context() as patch:
        for name, value in codex.env.items():
            patch.setenv(name, value)
        config.pluginmanager.register(conversation)
        yield codex
        config.pluginmanager.unregister(conversation)
        if problems := codex._unseen_problems():
            pytest.fail("\n".join([*problems, conversation.account()]), pytrace=False)
