"""`agentconformance pack`, and the packs that are shipped."""

import json
import os
import re
import shutil
import signal
import subprocess
import sys
import zlib

import pytest

from pytest_agentconformance._base.errors import KitError
from pytest_agentconformance.cli import main
from pytest_agentconformance.fake_servers.templates import Gap, LazyJson, Templates
from pytest_agentconformance.measure import build
from pytest_agentconformance.measure.drafts import drafting
from pytest_agentconformance.measure.fidelity import INTERRUPTED, USAGE, normalised
from pytest_agentconformance.measure.release import open_release
from pytest_agentconformance.measure.scripts import SCRIPTS
from pytest_agentconformance.model.pack import SHIPPED, Pack, find_pack, shipped_packs
from pytest_agentconformance.transcripts.recording import read_recording
from tests.support.tools import need, real_codex_binary

#: A release for which no pack is shipped.
FIFTH = "0.169.0"
every_pack = pytest.mark.parametrize("pack", shipped_packs(), ids=lambda pack: pack.version)


def program(folder, text, mode=0o755):
    path = folder / "codex"
    path.write_text(f"#!/bin/sh\n{text}\n")
    path.chmod(mode)
    return path


@pytest.mark.parametrize(
    ("text", "mode", "cause"),
    [
        ("echo Python 3.11.7", 0o755, "not a codex binary: `--version` printed 'Python 3.11.7'"),
        ("exit 1", 0o755, "not a codex binary"),
        ("echo codex-cli 9.9.9", 0o644, "not an executable file"),
        ("echo codex-cli 9.9.9", 0o755, "wrote no schema"),
    ],
)
def test_a_binary_that_is_not_codex(tmp_path, capsys, text, mode, cause):
    assert main(["pack", str(program(tmp_path, text, mode)), "--out", str(tmp_path / "out")]) == 2
    assert cause in capsys.readouterr().err
    assert list(tmp_path.glob("out/*")) == []


def test_a_path_that_does_not_exist(tmp_path, capsys):
    assert main(["pack", str(tmp_path / "codex")]) == 2
    assert "no such file, and not a version" in capsys.readouterr().err


def test_a_folder_that_is_no_pack_is_not_replaced(tmp_path, capsys):
    (tmp_path / "9.9.9" / "notes").mkdir(parents=True)
    assert main(["pack", str(program(tmp_path, "echo codex-cli 9.9.9")), "--out", str(tmp_path)]) == 2
    assert "exists and is no pack" in capsys.readouterr().err


def test_an_interrupted_pack_exits_2_and_keeps_the_old_one(tmp_path):
    old = tmp_path / "out" / "9.9.9" / "pack.json"
    old.parent.mkdir(parents=True)
    old.write_text("old")
    binary = program(
        tmp_path, 'test "$1" = --version && echo codex-cli 9.9.9 || { kill -TERM $PPID; exec sleep 60; }'
    )
    command = [sys.executable, "-m", "pytest_agentconformance", "pack", binary, "--out", tmp_path / "out"]
    done = subprocess.run(command, capture_output=True, text=True)
    assert (done.returncode, "interrupted, and nothing was kept" in done.stderr) == (2, True)
    assert (os.listdir(tmp_path / "out"), old.read_text()) == (["9.9.9"], "old")


def test_the_draft_of_a_killed_process_is_cleared_away(tmp_path):
    killed = subprocess.Popen(["sh", "-c", "kill -9 $$"])
    assert killed.wait() == -signal.SIGKILL
    (tmp_path / f".draft-{killed.pid}-x" / "new").mkdir(parents=True)
    with drafting(tmp_path / "pack"):
        pass
    assert os.listdir(tmp_path) == ["pack"]


def test_a_release_without_a_pack_gets_one_once(tmp_path, monkeypatch):
    built = []

    def build_pack(binary, version, folder, progress):
        built.append(version)
        folder.mkdir()
        (folder / "pack.json").write_text(json.dumps({"format": 1, "version": version}))

    monkeypatch.setenv("AGENTCONFORMANCE_CACHE", str(tmp_path))
    monkeypatch.setattr(build, "build_pack", build_pack)
    binary = program(tmp_path, "echo codex-cli 9.9.9-alpha.1")
    assert open_release(binary) == open_release(binary) == (find_pack("9.9.9-alpha.1"), binary)
    assert open_release(program(tmp_path, f"echo codex-cli {find_pack().version}"))[0] == find_pack()
    assert built == ["9.9.9-alpha.1"]


def test_a_script_that_cannot_be_recorded_names_itself(tmp_path):
    pack = find_pack()
    stand_in = build.StandIn(pack, real=program(tmp_path, "exit 3"))
    with pytest.raises(KitError, match=r"cannot record app-server-turns .* exited with 3"):
        build.record_scripts(stand_in, list(SCRIPTS), print)


def test_only_the_named_parts_are_measured_into_an_existing_pack(tmp_path, capsys):
    shipped = find_pack()
    command = ["pack", str(real_codex_binary(shipped.version)), "--out", str(tmp_path)]
    command += ["--only", "exec-rollout", "--only", "default_model"]
    assert main(command) == 2 and "no pack to add to" in capsys.readouterr().err
    folder = shutil.copytree(shipped.path, tmp_path / shipped.version)
    for file, member in {"behaviours.json": "default_model", "clips/commands.json": "rollout"}.items():
        (folder / file).write_text(json.dumps(shipped.read(file) | {member: None}))
    before = {path: path.stat().st_mtime_ns for path in folder.rglob("*.json*")}

    assert main(command) == 0

    written = {path.name for path in folder.rglob("*.json*") if path.stat().st_mtime_ns != before.get(path)}
    assert written == {"behaviours.json", "commands.json", "exec-rollout.jsonl"}
    for file in ("behaviours.json", "clips/commands.json"):
        assert (folder / file).read_text() == (shipped.path / file).read_text()


def test_a_topic_has_files_of_its_own_and_a_pack_without_them_has_a_gap(tmp_path, monkeypatch):
    def script(recorder):
        recorder.topic = "tides"
        recorder.keep("exec", "high", [{"text": "six metres"}], TEXT="six")

    monkeypatch.setitem(SCRIPTS, "tides", script)
    pack = Pack(shutil.copytree(find_pack().path, tmp_path / "pack"), find_pack().version)
    with pytest.raises(Gap, match="no recording of 'high'"):
        Templates(str(pack.path), "exec").recorded("high")

    build.record_scripts(build.StandIn(pack), ["tides"], print)

    assert (pack.path / "clips" / "exec.tides.json").is_file()
    assert Templates(str(pack.path), "exec").play("high", {"TEXT": "two"}) == [{"text": "two metres"}]


def test_the_schema_is_what_the_release_generates(tmp_path):
    pack = find_pack()
    build.write_schema(real_codex_binary(pack.version), pack.version, tmp_path)
    for name in ("schema.json", "pack.json"):
        assert (tmp_path / name).read_text() == (pack.path / name).read_text()


@every_pack
def test_the_fake_reads_each_member_as_a_json_parser_does(pack):
    for path in (pack.path / "clips").iterdir():
        whole, shelf = json.loads(path.read_bytes()), LazyJson(str(path.parent), path.name)
        assert {name: shelf.get(name) for name in whole} == whole
    requests = LazyJson(str(pack.path), "schema.json", "client_requests")
    assert requests.get("turn/start") == pack.read("schema.json")["client_requests"]["turn/start"]
    assert requests.get("turn/started") is None


@every_pack
def test_a_pack_holds_every_script_and_nothing_of_the_machine(pack):
    # The list of models is too large to record, so only its template is kept.
    assert {path.stem for path in (pack.path / "recordings").iterdir()} == set(SCRIPTS) - {"debug-models"}
    templates = "".join(path.read_text() for path in (pack.path / "clips").iterdir())
    assert re.findall(r"agentconformance-\w{8}|127\.0\.0\.1:\d\d+|[0-9a-f]{8}-[0-9a-f]{4}-", templates) == []


def test_the_packs_leave_room_in_a_wheel_of_three_megabytes():
    assert sum(len(zlib.compress(path.read_bytes())) for path in SHIPPED.rglob("*.json*")) < 2_000_000


@pytest.mark.sweep
def test_an_unseen_release_gives_a_faithful_fake_and_the_same_pack_twice(tmp_path, capsys):
    need("npm")
    packs = [Pack(tmp_path / run / FIFTH, FIFTH) for run in ("first", "second")]
    for pack in packs:
        assert main(["pack", FIFTH, "--out", str(pack.path.parent)]) == 0
    assert re.findall(r"The fake differs.*|could not run.*", capsys.readouterr().out, re.DOTALL) == []
    first, second = map(contents, packs)
    assert [name for name in first | second if first.get(name) != second.get(name)] == []


def contents(pack):
    found = {path.name: pack.read(path.name) for path in pack.path.glob("*.json")}
    racing = found["pack.json"]["racing"]
    for path in pack.path.glob("clips/*"):
        for name, template in pack.read(f"clips/{path.name}").items():
            found[path.name, name] = (
                without_races(template, racing) if isinstance(template, list) else template
            )
    for path in pack.path.glob("recordings/*"):
        found[path.name] = normalised(read_recording(path).events, build.STAGE, pack)
    return found


def without_races(template, racing):
    """The frames in no order. A racing one counts once: codex sends some twice, now and then."""
    texts = [json.dumps(frame, sort_keys=True) for frame in template]
    races = {text for text in texts if any(f'"method": "{method}"' in text for method in racing)}
    frames = sorted([*races, *(text for text in texts if text not in races)])
    if any(INTERRUPTED in frame for frame in frames):
        return [frame for frame in frames if USAGE not in frame and "account/rateLimits" not in frame]
    return frames
