import json
import os
import subprocess
import sys
import textwrap
from dataclasses import dataclass
from pathlib import Path

import pytest

from pytest_agentconformance.cli import main
from pytest_agentconformance.model.rule import RULES
from pytest_agentconformance.suite.catalogue import load_built_in

#: The start of a driver: it runs one turn, and leaves `case`, `codex` and `events` behind.
ONE_TURN = """
import json, os, subprocess, sys
case = json.load(open(os.environ["AGENTCONFORMANCE_CASE"]))
codex = subprocess.run(["codex", "exec", "--json", "-"], input=case["prompt"].encode(), capture_output=True)
events = [json.loads(line) for line in codex.stdout.splitlines() if line.startswith(b"{")]
answer = "".join(e["item"].get("text", "") for e in events if e["type"] == "item.completed")
def report(**result):
    with open(case["result_path"], "w") as file:
        json.dump(result, file)
"""
#: It takes exit code 0 for success, and so breaks exit.no-terminal-event.
TRUSTING = ONE_TURN + "print(answer); sys.exit(codex.returncode)\n"
CAREFUL = ONE_TURN + "print(answer); sys.exit(not any(e['type'] == 'turn.completed' for e in events))\n"


@dataclass
class Ran:
    code: int
    output: str


class Project:
    """A user's folder, with a temp folder of its own so that leftovers show."""

    def __init__(self, root, capsys):
        self.root, self.temp = root / "pröject one", root / "temp"
        self.root.mkdir()
        self.temp.mkdir()
        self._capsys = capsys

    def write(self, name, text):
        (self.root / name).parent.mkdir(parents=True, exist_ok=True)
        (self.root / name).write_text(textwrap.dedent(text))
        return self.root / name

    def harness(self, driver, more="", top=""):
        self.write("drive.py", driver)
        command = '["{python}", "-IS", "drive.py"]'
        self.write("agentconformance.toml", f"{top}\n[harness.bot]\ncommand = {command}\n{more}\n")

    def kit(self, *argv):
        self._capsys.readouterr()
        code = main([str(word) for word in argv])
        return Ran(code, "".join(self._capsys.readouterr()))

    def start(self, *argv, **keywords):
        env = os.environ | {"TMPDIR": str(self.temp)}
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
        return subprocess.Popen([sys.executable, "-m", *argv], cwd=self.root, env=env, **pipes, **keywords)

    def pytest(self, *argv):
        process = self.start("pytest", "-p", "no:cacheprovider", *argv)
        output = process.communicate()[0]
        return Ran(process.returncode, output)

    def statuses(self, *argv):
        ran = self.kit("run", "--json", "verdicts.json", *argv)
        rows = json.loads(Path("verdicts.json").read_text())["results"]
        return ran, {row["rule"]: row["status"] for row in rows}


@pytest.fixture
def project(tmp_path, monkeypatch, capsys):
    made = Project(tmp_path, capsys)
    (made.root / ".git").mkdir()
    (made.root / ".git" / "HEAD").write_text("ref: refs/heads/main\n")
    monkeypatch.chdir(made.root)
    monkeypatch.setattr("tempfile.tempdir", str(made.temp))
    for name in ("GITHUB_ACTIONS", "FORCE_COLOR", "NO_COLOR"):
        monkeypatch.delenv(name, raising=False)
    load_built_in()
    checks = {id: list(rule.checks) for id, rule in RULES.items()}
    # Variations have tests of their own, and here would only add runs.
    bundles = {id: list(rule.bundles) for id, rule in RULES.items()}
    for rule in RULES.values():
        rule.bundles.clear()
    yield made
    # A project's own rules must not outlive its test.
    for id in set(RULES) - set(checks):
        del RULES[id]
    for id, rule in RULES.items():
        rule.checks[:] = checks[id]
        rule.bundles[:] = bundles[id]
