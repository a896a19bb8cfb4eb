"""The fake as a test in another language uses it."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import jsonschema
import pytest

from pytest_agentconformance.model.script import script_schema
from tests.support.tools import ROOT, need

SCRIPT = {
    "$schema": "script.schema.json",
    "turns": [{"when": "weather", "steps": ["Fog."]}, {"steps": [{"kind": "fail", "message": "Closed."}]}],
    "faults": [{"kind": "stderr", "on": "turn", "writes": ["noise\n"], "name": "noisy"}],
    "plants": [{"path": "notes.txt", "text": "planted"}],
}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_a_script_is_played_and_read_back(encoding, project):
    jsonschema.validate(SCRIPT, json.loads(project.kit("fake", "--schema").output))
    Path("script.json").write_text(json.dumps(SCRIPT), encoding)
    assert project.kit("fake", "--script", "script.json", "--dir", "bin").code == 0
    stage = project.root / "bin/codex-stage"

    def codex(*words):
        how = {"env": json.loads((stage / "env.json").read_text()), "cwd": stage / "workspace", "input": ""}
        return subprocess.run(["codex", "exec", *words], capture_output=True, text=True, **how)

    assert "Closed." in codex("--json", "ships?").stdout
    assert "Fog." in codex("--json", "the weather?").stdout
    assert codex("--full-auto", "x").returncode == 2
    received = json.loads(project.kit("fake", "--received", "--dir", "bin").output)
    assert [turn["prompt"] for turn in received["turns"]] == ["ships?", "the weather?"]
    assert received["launches"][2]["argv"] == ["exec", "--full-auto", "x"]
    assert [(each["launch"], each["what"]) for each in received["rejections"]] == [(2, "argv")]
    assert received["faults"] == ["noisy", "noisy"]
    assert (stage / "workspace/notes.txt").read_text() == "planted"


@pytest.mark.parametrize(
    ("script", "said"),
    [
        ({"step": []}, "unknown key 'step'"),
        ({"steps": [{"text": "x"}]}, "steps.0: "),
        ({"steps": [{"kind": "say", "text": "x", "colour": 1}]}, "steps.0.say.colour: "),
        ({"faults": [{"kind": "exit"}]}, "faults.0.exit.on: is missing"),
        ({"faults": [{"kind": "cancel", "on": "turn"}]}, "cancel from the test itself"),
        ({"steps": [], "turns": [{"steps": []}]}, "either `steps` or `turns`"),
        ([], "expected a table"),
    ],
)
def test_the_fake_and_the_schema_refuse_the_same(script, said, project):
    project.write("script.json", json.dumps(script))
    ran = project.kit("fake", "--script", "script.json", "--dir", "bin")
    assert (ran.code, "script.json: " in ran.output, said in ran.output) == (2, True, True), ran.output
    assert not jsonschema.Draft202012Validator(script_schema()).is_valid(script)
    assert not (project.root / "bin").exists()


def node_tests(folder, only):
    return [
        need("node"),
        "--test",
        "--test-reporter=tap",
        f"--test-name-pattern={only}",
        "fake-codex.test.mjs",
    ]


def rust_tests(folder, only):
    subprocess.run([need("rustc"), "--edition", "2021", "--test", "fake_codex.rs"], cwd=folder, check=True)
    return ["./fake_codex", only]


#: For each example: how it is run, a check in its harness, that check broken, and what each run then prints.
EXAMPLES = {
    "node-test": (
        node_tests,
        '!== "turn.completed"',
        '=== "turn.failed"',
        "# pass 2",
        "Missing expected exc",
    ),
    "rust-test": (rust_tests, "if completed", "if output.status.success()", "2 passed", "is_err()"),
}


@pytest.mark.parametrize("example", EXAMPLES)
def test_the_example_passes_until_its_harness_takes_exit_0_for_success(example, tmp_path, monkeypatch):
    build, sound, broken, passed, failed = EXAMPLES[example]
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    folder = shutil.copytree(ROOT / "examples" / example, tmp_path / example)

    def run(only):
        return subprocess.run(build(folder, only), cwd=folder, capture_output=True, text=True)

    ran = run(only="turn")
    assert (ran.returncode, passed in ran.stdout) == (0, True), ran.stdout
    harness = next(folder.glob("harness.*"))
    harness.write_text(harness.read_text().replace(sound, broken))
    ran = run(only="middle")
    assert (ran.returncode != 0, failed in ran.stdout) == (True, True), ran.stdout
