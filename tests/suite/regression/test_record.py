import sys

import pytest

from pytest_agentconformance._base.canaries import KEY
from pytest_agentconformance._base.vocabulary import CODEX_TRANSPORTS
from pytest_agentconformance.cli import main
from pytest_agentconformance.model.pack import find_pack
from pytest_agentconformance.steps import Fail, Say
from pytest_agentconformance.transcripts.recording import read_recording

from .conftest import ANSWER, record


@pytest.mark.parametrize("transport", CODEX_TRANSPORTS)
def test_recording_holds_the_run_and_passes_check(transport, recordings):
    recording = read_recording(recordings[transport])
    assert recording.header.codex == find_pack().version
    assert [launch.transport for launch in recording.launches] == [transport]
    assert any(ANSWER in frame.text for frame in recording.frames if frame.direction == "out")
    assert any("Count the ships." in frame.text for frame in recording.frames if frame.direction == "in")
    assert main(["check", str(recordings[transport])]) == 0


def test_harness_sees_the_secret_and_the_recording_does_not(tmp_path):
    path = tmp_path / "key.jsonl"
    done = record("-o", path, "--", "codex", "exec", "--json", "hi", steps=[Say(f"It is {KEY}.")])
    assert KEY in done.stdout
    assert "It is [redacted]." in path.read_text()
    assert KEY[8:] not in path.read_text()


def test_failed_run_is_recorded_too(tmp_path):
    done = record("-o", tmp_path / "a.jsonl", "--", "codex", "exec", "--json", "hi", steps=[Fail()])
    assert done.returncode == 0
    assert "the harness exited with 1" in done.stderr
    assert read_recording(tmp_path / "a.jsonl").events[-1].code == 1


@pytest.mark.parametrize(
    "ending", ["kill -INT $PPID $$", "while kill -INT $PPID; do sleep 0.2; done"], ids=["once", "often"]
)
def test_ctrl_c_keeps_what_was_recorded(ending, tmp_path):
    script = f"codex exec --json hi; {ending}"
    done = record("-o", tmp_path / "a.jsonl", "--", "sh", "-c", script)
    assert done.returncode == 0, done.stderr
    assert read_recording(tmp_path / "a.jsonl").frames[-1].event == "turn.completed"


#: It searches the temp folder while the run is live, sends its parent a signal, and ends.
SIGNALS_THE_KIT = 'codex exec --json hi; grep -rl "$CODEX_API_KEY" "$TMPDIR" >&2; kill -{} $PPID'


@pytest.mark.parametrize("name", ["HUP", "QUIT", "KILL"])
def test_no_signal_leaves_a_secret_on_disk(name, tmp_path):
    temp = tmp_path / "temp"
    temp.mkdir()
    script = SIGNALS_THE_KIT.format(name)
    done = record("-o", tmp_path / "a.jsonl", "--", "sh", "-c", script, env={"TMPDIR": str(temp)})
    assert "turn.completed" in done.stdout
    assert str(temp) not in done.stderr
    assert [path for path in temp.rglob("*") if path.is_file() and KEY in path.read_text()] == []
    if name == "KILL":
        assert len(list(temp.iterdir())) == 1
        record("-o", tmp_path / "a.jsonl", "--", "codex", "exec", "--json", "hi", env={"TMPDIR": str(temp)})
    assert list(temp.iterdir()) == []
    assert read_recording(tmp_path / "a.jsonl").frames[-1].event == "turn.completed"


def test_recording_goes_to_stdout_alone(tmp_path):
    done = record("-o", "-", "--", "codex", "exec", "--json", "hi")
    (tmp_path / "a.jsonl").write_text(done.stdout)
    assert read_recording(tmp_path / "a.jsonl").frames[-1].event == "turn.completed"


def test_harness_that_never_runs_codex_leaves_no_file(tmp_path):
    done = record("-o", tmp_path / "a.jsonl", "--", "true")
    assert done.returncode == 2
    assert "nothing was recorded" in done.stderr
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--real-codex", "/no/such/codex", "--", "true"], "is not an executable"),
        (["--real-codex", sys.executable, "--", "true"], "does not answer --version as codex does"),
        (["--", "codex", "exec", "{prompt}"], "give it with --prompt"),
        (["--harness", "bot", "--", "true"], "not both"),
        (["-o", ".", "--", "true"], "is a folder"),
        (["-o", "/dev/null/a.jsonl", "--", "true"], "no writable folder"),
    ],
)
def test_bad_arguments_name_their_cause(arguments, message, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    assert main(["record", *arguments]) == 2
    assert message in capsys.readouterr().err
    assert list(tmp_path.iterdir()) == []
