"""What people expect of any pytest plugin."""

import json
import re

import pytest

from tests.support.project import CAREFUL, TRUSTING

FAILING = """
def test_answer(fake_codex):
    fake_codex.turn("Eleven.")
    assert "Twelve" in fake_codex.run("codex", "exec", "--json", "count them").stdout
"""


@pytest.mark.parametrize(
    "argv",
    [
        ["bot::exit.no-terminal-event"],
        ["{root}/bot::exit.no-terminal-event", "--agentconformance"],
        ["{root}/agentconformance.toml::exit.no-terminal-event", "-n", "1"],
    ],
)
def test_a_printed_node_id_runs_again(project, argv):
    project.harness(TRUSTING)
    project.write("bot/test_other.py", "def test_other(): pass")
    ran = project.pytest(*(word.format(root=project.root) for word in argv))
    assert "FAILED bot::exit.no-terminal-event" in ran.output
    assert re.search(r"= 1 failed in", ran.output), ran.output


def test_a_mistyped_node_id_is_a_usage_error(project):
    project.harness(CAREFUL)
    ran = project.pytest("bot::exit.sucess")
    assert (ran.code, "did you mean 'bot::exit.success'?" in ran.output) == (
        pytest.ExitCode.USAGE_ERROR,
        True,
    )


def test_a_failing_test_shows_the_conversation_and_keeps_it(project):
    project.write("test_bot.py", FAILING)
    shown = project.pytest().output.partition("Conversation with fake_codex")[2]
    assert "codex starts: codex exec --json 'count them'" in shown
    assert '"text":"Eleven."' in shown
    assert "Eleven." in (project.root / re.search(r"Evidence: (.+)", shown)[1]).read_text()


def test_pytest_cov_measures_a_python_harness(project):
    project.write("mybot/__init__.py", CAREFUL)
    project.write("drive.py", "import mybot")
    project.write("agentconformance.toml", '[harness.bot]\ncommand = ["{python}", "drive.py"]')
    ran = project.pytest("bot::exit.success", "--cov=mybot", "--cov-report=json")
    assert ran.code == 0, ran.output
    assert json.loads((project.root / "coverage.json").read_text())["totals"]["percent_covered"] > 50
