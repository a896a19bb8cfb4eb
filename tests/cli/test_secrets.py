"""Whatever way a secret comes in, it is in nothing that the kit prints or stores."""

import ast
import json
import shutil

import pytest
from hypothesis import HealthCheck, Phase, given, settings

from tests._base.test_masker import SPELLINGS, passwords, shows
from tests.support.project import ONE_TURN
from tests.support.tools import ROOT

#: It puts each spelling wherever a harness can put a text.
DRIVER = (
    ONE_TURN
    + """
said = " | ".join(json.load(open(sys.argv[1])))
subprocess.run(["codex", "exec", "--json", "-c", "note=" + json.dumps(said), "-"], input=said.encode(),
               capture_output=True, env=os.environ | {"COPY": said})
print(answer, said); print(said, file=sys.stderr)
open("log.txt", "w").write(said)
open(os.environ["PASSWORD"].replace("/", "%2F") + ".log", "w").write("named after it")
report(outcome="success", text=answer, error=said, **{said[:40]: said})
"""
)
RULES = """
from pytest_agentconformance import EVERY_PROFILE, PLAIN, Broken, rule

@rule("own.quotes", must=EVERY_PROFILE, scenario=PLAIN)
def quotes(run):
    '''It quotes all that it sees. Fix: none.'''
    raise Broken(run.stderr, *[(frame, run.reason) for frame in run.frames], detail=run.stdout)
"""
REPORTS = ("--json", "out/r.json", "--junit", "out/r.xml", "--html", "out/r.html")


@settings(max_examples=2, phases=[Phase.generate], suppress_health_check=list(HealthCheck))
@given(secret=passwords())
def test_a_planted_secret_is_in_no_output_and_no_file(project, monkeypatch, tmp_path, secret):
    inputs = tmp_path / "said.json"
    inputs.write_text(json.dumps([spell(secret) for spell in SPELLINGS.values()]))
    shutil.rmtree(project.root / ".agentconformance", ignore_errors=True)
    (project.root / "agentconformance-baseline.toml").unlink(missing_ok=True)
    variables = {"PASSWORD": secret, "GITHUB_ACTIONS": "true", "GITHUB_STEP_SUMMARY": "summary.md"}
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    project.write("own.py", RULES)
    project.write("drive.py", DRIVER)
    command = json.dumps(["{python}", "-IS", "drive.py", str(inputs), f"--password={secret}"])
    config = project.write(
        "agentconformance.toml",
        f'plugins = ["own.py"]\n[harness.bot]\ncommand = {command}\npass_env = ["PASSWORD"]\n'
        f"waive = {{ 'exit.success' = {json.dumps(f'see {secret}')} }}",
    )

    rules = ("--rule", "own.quotes", "--rule", "exit.success")
    releases = ("--fake", "--from", "0.163.0", "--to", "0.177.3")
    ran = [
        project.kit("run", *rules, "--keep", "-v", *REPORTS),
        project.kit("gate", *rules, *releases, "--json", "out/g.json", "--markdown", "out/g.md"),
        project.kit("baseline", *rules, "--reason", f"typed {secret}"),
    ]
    # The new release refuses `-c note=…`, so the gate too quotes the command line.
    assert [each.code for each in ran] == [1, 1, 0], ran[0].output
    files = [path for path in project.root.rglob("*") if path.is_file() and path != config]
    outputs = {str(path): f"{path} {path.read_text(errors='replace')}" for path in files}
    outputs |= {f"command {number}": each.output for number, each in enumerate(ran)}
    assert [name for name, text in outputs.items() if shows(text, secret)] == []
    masked = {name.rpartition("/")[2] for name, text in outputs.items() if "[$PASSWORD]" in text}
    assert masked >= {
        "command 0",
        "r.json",
        "r.xml",
        "r.html",
        "summary.md",
        "agentconformance-baseline.toml",
    }
    assert masked >= {"journal.jsonl", "stdout.txt", "stderr.txt", "result.json", "log.txt"}
    assert list(project.temp.iterdir()) == []


@pytest.mark.parametrize("layer", ["cli", "gate", "plugin", "reports"])
def test_what_faces_the_user_opens_no_file_to_write(layer):
    """`write_atomically` is the way out that masks."""
    found = [
        f"{path.name}:{node.lineno}"
        for path in (ROOT / "src/pytest_agentconformance" / layer).rglob("*.py")
        for node in ast.walk(ast.parse(path.read_text()))
        if isinstance(node, ast.Call) and _writes(node)
    ]
    assert found == []


def _writes(call):
    name = getattr(call.func, "attr", None) or getattr(call.func, "id", None)
    modes = {word.value for word in call.args if isinstance(word, ast.Constant)}
    opens = name == "open" and modes & {"w", "wb", "a", "ab"} and "devnull" not in ast.unparse(call)
    return opens or name in ("write_text", "write_bytes")
