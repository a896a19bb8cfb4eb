import json
import os
import shutil
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest

from tests.support.tools import conda_program

ROOT = Path(__file__).parents[2]
WORKFLOWS = sorted((ROOT / "examples" / "workflows").glob("*.yml"))
PUBLISHED = "OWNER/pytest-agentconformance@v0.1.0"


def lint(folder, workflow):
    """With the action made local, actionlint checks its metadata, inputs and outputs too."""
    actionlint = conda_program("actionlint", "actionlint")
    (folder / ".git").mkdir()
    (folder / ".github" / "workflows").mkdir(parents=True)
    shutil.copy(ROOT / "action.yml", folder)
    assert PUBLISHED in workflow
    (folder / ".github" / "workflows" / "example.yml").write_text(workflow.replace(PUBLISHED, "./"))
    env = {"PATH": f"{actionlint.parent}{os.pathsep}{os.defpath}"}
    return subprocess.run([actionlint], cwd=folder, env=env, capture_output=True, text=True)


@pytest.mark.parametrize("workflow", WORKFLOWS, ids=lambda path: path.stem)
def test_the_example_workflows_pass_actionlint(tmp_path, workflow):
    linted = lint(tmp_path, workflow.read_text())
    assert linted.returncode == 0, linted.stdout + linted.stderr


def test_actionlint_knows_the_action_s_inputs(tmp_path):
    linted = lint(tmp_path, WORKFLOWS[0].read_text().replace("  to: ", "  towards: "))
    assert '"towards" is not defined' in linted.stdout


def run_gate_step(folder, **inputs):
    script = textwrap.dedent((ROOT / "action.yml").read_text().rpartition("run: |\n")[2])
    (folder / "agentconformance").symlink_to(sys.prefix)
    runner = {
        "RUNNER_TEMP": folder,
        "GITHUB_OUTPUT": folder / "output",
        "GITHUB_STEP_SUMMARY": folder / "summary",
    }
    env = os.environ | runner | {"GITHUB_ACTIONS": "true"} | inputs
    done = subprocess.run(["bash", "-eo", "pipefail", "-c", script], cwd=folder, env=env, capture_output=True)
    return done.returncode, dict(line.split("=", 1) for line in (folder / "output").read_text().splitlines())


def test_the_action_hands_on_the_findings(tmp_path):
    code, outputs = run_gate_step(tmp_path, FROM="0.163.0", TO="0.177.3")
    assert (code, outputs["exit-code"]) == (0, "0")
    assert json.loads(Path(outputs["json"]).read_text())["after"] == "0.177.3"
    assert Path(outputs["markdown"]).read_text() == (tmp_path / "summary").read_text()


def test_the_action_takes_sources_one_a_line(tmp_path):
    for folder, code in {"my app": 'call("thread/rollback")', "tools": "codex mcp-server"}.items():
        (tmp_path / folder).mkdir()
        (tmp_path / folder / "main").write_text(code)
    inputs = {"SOURCE": "my app\ntools\n", "UNUSED": "codex mcp-server"}
    code, outputs = run_gate_step(tmp_path, FROM="0.148.0", TO="0.177.3", **inputs)
    written = json.loads(Path(outputs["json"]).read_text())
    assert (code, [hit["file"] for hit in written["hits"]]) == (1, ["my app/main"])
    assert "dismisses 1 hit" in Path(outputs["html"]).read_text()


def test_an_input_is_never_code_and_a_bad_one_fails_the_step(tmp_path):
    assert run_gate_step(tmp_path, FROM="0.163.0", TO="$(touch ran)") == (2, {"exit-code": "2"})
    assert not (tmp_path / "ran").exists()
