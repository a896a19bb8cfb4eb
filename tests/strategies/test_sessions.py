"""Generated sessions on a harness that is a function."""

import asyncio
import os
import re
import threading
from dataclasses import replace

import pytest

from pytest_agentconformance import KitError
from pytest_agentconformance.model.rule import RULES
from pytest_agentconformance.reference.app_server import AppServerHarness
from pytest_agentconformance.reference.driver import Driver
from pytest_agentconformance.reference.launching import SUPPORTS
from pytest_agentconformance.rules.properties.sessions import SESSION_RULES
from pytest_agentconformance.strategies import check_sessions
from pytest_agentconformance.suite.catalogue import load_built_in


class Bot:
    def __init__(self, change=lambda result: result):
        self.change = change

    def __call__(self, case):
        self.driver = Driver(AppServerHarness, case)
        try:
            return self.change(self.driver.run())
        finally:
            self.driver.harness.close()

    def cancel(self):
        self.driver.harness.cancel()


@pytest.fixture(autouse=True)
def elsewhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def no_foundations(monkeypatch):
    """The fixed rules that they build on would take most of the time."""
    load_built_in()
    for id in SESSION_RULES:
        monkeypatch.setitem(RULES, id, replace(RULES[id], builds_on=()))


def test_reference_keeps_every_rule_and_the_process_is_as_before(tmp_path, no_foundations):
    bot, before = Bot(), dict(os.environ)
    statuses = check_sessions(bot, supports=SUPPORTS["app-server"], cancel=bot.cancel, examples=3)
    assert (len(statuses), set(statuses.values())) == (6, {"pass"})
    assert (dict(os.environ), os.getcwd()) == (before, str(tmp_path))


def test_failure_is_shrunk_to_a_case_that_replays(no_foundations):
    def repeats_first_answer(result):
        for turn in result.get("turns", [])[1:]:
            turn["text"] = result["turns"][0]["text"]
        return result

    with pytest.raises(AssertionError, match="holds a message of another turn: turn 2") as failure:
        check_sessions(Bot(repeats_first_answer), supports=["turns"], rules=["stream"])
    case = re.search(r"case='(.*)'", str(failure.value))[1]
    with pytest.raises(AssertionError, match="holds a message of another turn"):
        check_sessions(Bot(repeats_first_answer), supports=["turns"], case=case)
    assert check_sessions(Bot(), supports=["turns"], case=case) == {"stream.property": "pass"}


def test_broken_foundation_is_named_and_a_coroutine_is_run():
    async def drive(case):
        result = await asyncio.to_thread(Bot(), case)
        return result | {"usage": {"input": 1}}

    with pytest.raises(AssertionError, match=r"(?s)builds on cost.partition.*input is 1, not"):
        check_sessions(drive, rules=["cost"])


def test_exception_and_stall_are_failures_of_the_run():
    with pytest.raises(AssertionError, match="ZeroDivisionError"):
        check_sessions(lambda case: 1 / 0)
    released = threading.Event()
    with pytest.raises(AssertionError, match="neither returned nor talked to codex"):
        check_sessions(lambda case: released.wait(), stall_s=0.1)
    released.set()


def test_checking_nothing_is_no_pass():
    with pytest.raises(AssertionError, match="nothing was checked"):
        check_sessions(Bot(), rules=["trust"])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"supports": ["cancel"]}, "give the function that cancels"),
        ({"supports": ["resum"]}, "did you mean 'resume'"),
        ({"command": ["bot"]}, "for a harness that is a command"),
        ({"rules": ["mcp.property"]}, "no rule matches"),
    ],
)
def test_bad_arguments_are_refused(options, message):
    with pytest.raises(KitError, match=message):
        check_sessions(Bot(), **options)
