"""`baseline` loses no entry."""

import re
import tomllib
from dataclasses import replace

import pytest

from pytest_agentconformance.cli import baseline
from pytest_agentconformance.suite.keeping import locked
from tests.support.project import ONE_TURN

RULES = """
from pytest_agentconformance import EVERY_PROFILE, PLAIN, Broken, rule

def quiet(run):
    if run.stderr:
        raise Broken(f"it said {run.stderr}")

rule("own.quiet", must=EVERY_PROFILE, scenario=PLAIN)(quiet)
rule("own.advice", should=EVERY_PROFILE, scenario=PLAIN)(quiet)
"""


@pytest.fixture
def says(project):
    def says(word, more=""):
        project.harness(ONE_TURN + f"print(answer); sys.stderr.write({word!r})", more, 'plugins = ["own.py"]')

    project.write("own.py", RULES)
    return says


def entries(project):
    known = tomllib.loads((project.root / "agentconformance-baseline.toml").read_text()).get("known", [])
    return {(entry["harness"], entry["rule"], entry["reason"]) for entry in known}


def test_stale_entries_go_only_in_a_full_run_which_names_them(project, says, monkeypatch):
    says("boo")
    project.kit("baseline", "--rule", "own.quiet", "--reason", "a ghost")
    project.kit("baseline", "--rule", "own.advice", "--reason", "no time")
    before = entries(project)
    config = project.root / "agentconformance.toml"
    config.write_text(config.read_text().replace("harness.bot", "harness.robot"))

    narrowed = project.kit("baseline", "--rule", "own.quiet")
    assert entries(project) == before | {("robot", "own.quiet", "a ghost")}
    assert "kept bot::own.advice [plain]: unknown harness 'bot'" in narrowed.output

    # The project's own rules stand for the whole catalogue.
    choose = baseline.selected_options
    few = ["own.quiet", "own.advice"]
    monkeypatch.setattr(
        baseline, "selected_options", lambda *a, **k: [replace(choose(*a, **k)[0], rules=few)]
    )
    full = project.kit("baseline")
    assert entries(project) == {("robot", "own.quiet", "a ghost"), ("robot", "own.advice", "no time")}
    assert len(re.findall("^removed bot::own.*unknown harness.*its reason: ", full.output, re.M)) == 2


def test_two_commands_at_once_keep_each_other_s_entries(project, says):
    says("boo", '[harness.other]\ncommand = ["{python}", "-IS", "drive.py"]')
    argv = ("pytest_agentconformance", "baseline", "--rule", "own.advice", "--reason", "known", "--harness")
    with locked(project.root / ".agentconformance"):
        commands = [project.start(*argv, name) for name in ("bot", "other")]
        # Each has read the baseline by the time it prints, and neither can have written it.
        assert all("Checking" in command.stdout.readline() for command in commands)
    assert [(command.communicate(), command.returncode)[1] for command in commands] == [0, 0]
    assert entries(project) == {("bot", "own.advice", "known"), ("other", "own.advice", "known")}


def test_an_entry_whose_facts_quote_a_secret_is_masked_and_matches(project, says, monkeypatch):
    monkeypatch.setenv("WORD", "open-sesame")
    says("open-sesame", 'pass_env = ["WORD"]')
    project.kit("baseline", "--rule", "own.quiet")
    assert "sesame" not in (project.root / "agentconformance-baseline.toml").read_text()
    assert project.statuses("--rule", "own.quiet")[1] == {"own.quiet": "known"}
