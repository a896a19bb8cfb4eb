"""Each kind of file that the first edition stored opens whole. `store.py` had that release write them."""

import json
import shutil
import subprocess
import sys
import tarfile
import tomllib
from pathlib import Path

import pytest

import pytest_agentconformance
from pytest_agentconformance import Transport
from pytest_agentconformance.gate.findings import Upgrade
from pytest_agentconformance.model.config import load_config
from pytest_agentconformance.model.pack import find_pack
from pytest_agentconformance.model.verdicts import Report
from pytest_agentconformance.reference.launching import reference_harness
from pytest_agentconformance.rules._shared.generated.cases import load_case, save_case
from pytest_agentconformance.stage.case import read_result
from pytest_agentconformance.suite.baseline import read_baseline
from pytest_agentconformance.transcripts.recording import read_recording

STORED = Path(__file__).with_name("edition-1")
ANSWER = "The lighthouse keeper counted eleven ships."


@pytest.fixture
def stored(project):
    """The user's repository as that release left it, with today's kit installed in its place."""
    shutil.copytree(STORED, project.root, dirs_exist_ok=True)
    return project


def lost(old, new, place="$"):
    """The places where `new` lacks what `old` holds, or has something else."""
    if isinstance(old, dict) and isinstance(new, dict):
        return [each for key in old for each in lost(old[key], new.get(key, ...), f"{place}.{key}")]
    if isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        return [each for at in range(len(old)) for each in lost(old[at], new[at], f"{place}[{at}]")]
    return [] if old == new else [place]


def dumped(model):
    return model.model_dump(mode="json", by_alias=True)


def json_lines(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


def test_config_and_baseline(stored):
    config = load_config()
    assert lost(tomllib.loads(config.source.read_text()), dumped(config)) == []
    known = tomllib.loads(Path("known.toml").read_text())["known"]
    assert lost(known, [*map(dumped, read_baseline(config))]) == []


def test_known_failures_stay_known_and_keep_their_reasons(stored):
    chosen = ("--harness", "bot", "--rule", "exit.no-terminal-event")
    ran, statuses = stored.statuses(*chosen)
    assert (ran.code, statuses) == (0, {"exit.no-terminal-event": "known"}), ran.output
    before = tomllib.loads(Path("known.toml").read_text())["known"]
    assert stored.kit("baseline", *chosen).code == 0
    assert lost(before, tomllib.loads(Path("known.toml").read_text())["known"]) == []


def test_saved_case_replays_as_the_failure_in_the_baseline(stored):
    (path,) = Path("agentconformance-cases").rglob("*.jsonl")
    save_case(Path("again.jsonl"), *load_case(path))
    assert lost(json_lines(path), json_lines(Path("again.jsonl"))) == []
    ran, statuses = stored.statuses("--harness", "bot", "--case", path)
    assert statuses == {"redaction.property": "known"}, ran.output


PROPERTIES = [f"{name}.property" for name in ("approval", "cost", "exit", "mcp", "redaction", "trust")]


@pytest.mark.parametrize("rule", PROPERTIES)
def test_saved_case_of_each_property_rule(rule, tmp_path):
    path = STORED / "cases" / f"{rule}.jsonl"
    save_case(tmp_path / "again.jsonl", *load_case(path))
    assert lost(json_lines(path), json_lines(tmp_path / "again.jsonl")) == []


@pytest.mark.sweep
@pytest.mark.parametrize("rule", PROPERTIES)
def test_the_reference_harness_passes_each_saved_case(rule, project):
    command = ("--supports", "approvals,sandbox", "--", *reference_harness(Transport.APP_SERVER).command)
    ran, statuses = project.statuses("--case", STORED / "cases" / f"{rule}.jsonl", *command)
    assert statuses == {rule: "pass"}, ran.output


def test_case_and_result(stored):
    result = STORED / "evidence/result.json"
    assert lost(json.loads(result.read_text()), dumped(read_result(result))) == []
    stored.kit("run", "--harness", "bot", "--rule", "exit.success", "--keep")
    (today,) = Path(".agentconformance").glob("bot/*/plain/case.json")
    case = json.loads((STORED / "evidence/case.json").read_text())
    assert lost(case, json.loads(today.read_text())) == ["$.workspace", "$.result_path"]


@pytest.mark.parametrize(
    "name", ["recordings/exec/hello.jsonl", "recordings/app-server/hello.jsonl", "evidence/journal.jsonl"]
)
def test_recording(name, project):
    recording = read_recording(STORED / name)
    assert lost(json_lines(STORED / name), [*map(dumped, (recording.header, *recording.events))]) == []
    assert project.kit("check", STORED / name).code == 0


def test_snapshots_match(stored):
    ran = stored.kit("run", "--rule", "recordings", "--json", "now.json")
    rows = json.loads(Path("now.json").read_text())["results"]
    assert {row["harness"]: row["status"] for row in rows} == {"bot": "pass", "server": "pass"}, ran.output


@pytest.mark.parametrize(("name", "model"), [("report.json", Report), ("gate.json", Upgrade)])
def test_json_report(name, model):
    text = (STORED / name).read_text()
    assert lost(json.loads(text), dumped(model.model_validate_json(text))) == []


def test_pack_plays_both_transports(stored):
    with tarfile.open("pack.tar.xz") as archive:
        archive.extraction_filter = getattr(tarfile, "data_filter", None)
        archive.extractall("packs")
    pack = find_pack("packs/0.148.0")
    assert lost(json.loads((pack.path / "behaviours.json").read_text()), pack.behaviours) == []
    rules = ("--rule", "exit.success", "--rule", "mcp.user-servers")
    stored.kit("run", "--codex", "packs/0.148.0", *rules, "--json", "now.json")
    rows = json.loads(Path("now.json").read_text())["results"]
    assert {row["codex"] for row in rows} == {"0.148.0"}
    assert [row["message"] for row in rows if row["status"] not in ("pass", "fail", "warn")] == []
    assert [row["status"] for row in rows if row["rule"] == "exit.success"] == ["pass", "pass"]


def test_executables_of_fake(stored, tmp_path):
    root = tmp_path / "elsewhere"
    shutil.copytree(STORED / "fake", root / "fake")
    words = {"@PYTHON@": sys.executable, "@PACKAGE@": pytest_agentconformance.__path__[0], "@PROJECT@": root}
    for path in (path for path in root.rglob("*") if path.is_file()):
        for word, value in words.items():
            path.write_text(path.read_text().replace(word, str(value)))
    # git keeps no empty folders.
    for folder in ("kit/journal", "kit/state", "home/.codex", "tmp"):
        (root / "fake/codex-stage" / folder).mkdir(parents=True)
    env = json.loads((root / "fake/codex-stage/env.json").read_text())

    def ask(name, *argv, **request):
        line = json.dumps({"jsonrpc": "2.0", "id": 1, **request}) + "\n" if request else ""
        command = [root / "fake" / name, *argv]
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        with subprocess.Popen(command, env=env, text=True, **pipes) as process:
            if not request:
                return process.communicate()[0]
            print(line, end="", file=process.stdin, flush=True)
            return json.loads(process.stdout.readline())["result"]

    assert ANSWER in ask("codex", "exec", "--json", "hi")
    assert ask("codex-acp", method="initialize", params={"protocolVersion": 1})["protocolVersion"] == 1
    assert "serverInfo" in ask("mcp-witness", "one", method="initialize", params={"protocolVersion": "2025"})
    assert stored.kit("fake", "--dir", root / "fake").code == 0
