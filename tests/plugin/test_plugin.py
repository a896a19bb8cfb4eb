import json
import subprocess
import sys
from collections import Counter
from xml.etree import ElementTree

import pytest

from tests.support.project import CAREFUL, TRUSTING

SOME = "exit.success or exit.no-terminal-event or exit.concurrent"


def test_rules_are_ordinary_items(project):
    project.harness(TRUSTING)
    ran = project.pytest("--agentconformance", "-k", SOME, "-v", "--junitxml=out.xml")
    assert ran.code == 1
    for line in ("exit.success PASSED", "exit.no-terminal-event FAILED", "exit.concurrent SKIPPED"):
        assert f"bot::{line}" in ran.output
    assert "Again: agentconformance run --harness bot --rule exit.no-terminal-event" in ran.output
    assert len(ElementTree.parse(project.root / "out.xml").findall(".//testcase")) == 3


def test_last_failed_runs_only_the_failure(project):
    project.harness(TRUSTING)
    project.start("pytest", "--agentconformance", "-k", SOME).communicate()
    output = project.start("pytest", "--agentconformance", "--lf", "-q").communicate()[0]
    assert "1 failed" in output
    assert "passed" not in output


def test_a_known_failure_is_an_xfail(project):
    project.harness(TRUSTING, 'waive = { "exit.no-terminal-event" = "later" }')
    ran = project.pytest("--agentconformance", "-k", SOME, "--agentconformance-json=out.json")
    assert (ran.code, "1 xfailed" in ran.output) == (0, True), ran.output
    assert len(json.loads((project.root / "out.json").read_text())["results"]) == 3


@pytest.mark.parametrize("workers", ["0", "2"])
def test_nothing_exercised_fails_the_session(project, workers):
    project.harness(CAREFUL)
    ran = project.pytest("--agentconformance", "-k", "exit.concurrent", "-n", workers)
    assert (ran.code, "No rule was exercised on bot" in ran.output) == (1, True), ran.output


@pytest.mark.sweep
def test_what_the_workers_of_a_killed_session_shared_goes_in_the_next_run(project):
    project.harness(CAREFUL)
    kills = "import os\ndef pytest_testnodeready(): os.kill(os.getpid(), 9)"
    project.write("conftest.py", kills)
    assert project.pytest("--agentconformance", "-n", "1").code == -9
    assert list(project.temp.glob("agentconformance-*"))
    project.kit("run", "--rule", "exit.success")
    assert not list(project.temp.glob("agentconformance-*"))


def test_workers_share_each_run(project):
    log = project.root / "runs.log"
    script = "os.path.dirname(os.environ['AGENTCONFORMANCE_CASE']) + '/script.json'"
    note = f"import json, os; print(json.load(open({script}))['scenario'], file=open({str(log)!r}, 'a'))\n"
    project.harness(note + CAREFUL)
    ran = project.pytest(
        "--agentconformance",
        "-n",
        "2",
        "-k",
        "exit.failed-turn or exit.reason-kept or stream.junk-line",
    )
    assert ran.code == 0, ran.output
    runs = Counter(log.read_text().split())
    assert len(runs) > 4 and set(runs.values()) == {1}
    assert [path.name for path in project.temp.iterdir() if "agentconformance" in path.name] == []


def test_a_wrong_config_is_a_usage_error(project):
    project.write("agentconformance.toml", "harnes = 1")
    ran = project.pytest("--agentconformance")
    assert (ran.code, "did you mean 'harness'?" in ran.output) == (pytest.ExitCode.USAGE_ERROR, True)


def test_without_the_option_nothing_is_collected(project):
    project.write("agentconformance.toml", "not even TOML")
    assert project.pytest().code == pytest.ExitCode.NO_TESTS_COLLECTED


def test_the_plugin_imports_nothing_of_its_own():
    code = "import sys, pytest; old = {*sys.modules}; import pytest_agentconformance.plugin; "
    code += "print(*{*sys.modules} - old)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
    assert set(loaded.split()) == {"pytest_agentconformance", "pytest_agentconformance.plugin"}
