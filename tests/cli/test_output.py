"""Where output goes: files, `-`, pipes and devices, and a stdout that fails."""

import io
import json
import os
import stat
import subprocess
import sys
import threading
from pathlib import Path

import pytest

from pytest_agentconformance._base.errors import KitError
from pytest_agentconformance._base.files import write_atomically
from pytest_agentconformance.cli import main
from tests.support.project import TRUSTING

RUN = ("run", "--rule", "exit.success")
GATE = ("gate", "--fake", "--from", "0.177.3", "--to", "0.177.3", *RUN[1:])


def kit(*argv, stdout):
    command = [sys.executable, "-m", "pytest_agentconformance", *argv]
    return subprocess.run(command, stdout=stdout, stderr=subprocess.PIPE, text=True)


def test_a_log_that_stdout_is_added_to_keeps_what_it_held(project):
    project.harness(TRUSTING)
    log = project.write("ci.log", "earlier\n")
    with log.open("a") as stdout:
        assert kit(*RUN, "--json", "/dev/stdout", "--junit", "/dev/fd/1", stdout=stdout).returncode == 0
    text = log.read_text()
    assert (
        0
        == text.index("earlier")
        < text.index("Checking")
        < text.index('"results"')
        < text.index("<testsuite")
    )


@pytest.mark.parametrize(
    ("argv", "start"),
    [
        ((*RUN, "--json"), "{"),
        ((*RUN, "--junit"), "<"),
        ((*RUN, "--html"), "<"),
        ((*GATE, "--json"), "{"),
        ((*GATE, "--markdown"), "#"),
    ],
)
def test_a_dash_has_stdout_to_itself(argv, start, tmp_path, monkeypatch, capfd):
    monkeypatch.chdir(tmp_path)
    assert main([*argv, "-", "--", "codex", "exec", "--json", "{prompt}"]) == 0
    out, err = capfd.readouterr()
    assert out.startswith(start) and "Checking" in err and "Checking" not in out
    assert not Path("-").exists()


def test_a_pipe_a_device_and_an_open_file_stay_what_they_are(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    read = []
    reader = threading.Thread(target=lambda: read.append(pipe.read_text()))
    reader.start()
    write_atomically(pipe, "through")
    reader.join()
    write_atomically(Path(os.devnull), "gone")
    with (tmp_path / "log").open("a") as log:
        print("earlier", file=log, flush=True)
        write_atomically(Path(f"/dev/fd/{log.fileno()}"), "later")
    assert (read, (tmp_path / "log").read_text()) == (["through"], "earlier\nlater")
    assert stat.S_ISFIFO(pipe.stat().st_mode) and stat.S_ISCHR(os.stat(os.devnull).st_mode)


def test_a_file_is_replaced_whole_or_not_at_all(tmp_path, monkeypatch):
    def half(path, data):
        path.write_text(data[:2].decode())
        raise OSError(28, "No space left on device")

    (report := tmp_path / "report").write_text("old")
    monkeypatch.setattr(Path, "write_bytes", half)
    with pytest.raises(KitError, match="report: cannot be written: No space left"):
        write_atomically(report, "new text")
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"report": "old"}


def test_a_private_file_stays_private(tmp_path):
    (old := tmp_path / "old").touch(0o600)
    before = os.umask(0o027)
    try:
        for path in (old, tmp_path / "new"):
            write_atomically(path, "text")
    finally:
        os.umask(before)
    modes = {path.name: stat.S_IMODE(path.stat().st_mode) for path in tmp_path.iterdir()}
    assert modes == {"old": 0o600, "new": 0o640}


@pytest.mark.parametrize("argv", [RUN, GATE], ids=["run", "gate"])
def test_a_report_that_cannot_be_written_does_not_cost_the_others(argv, project):
    if argv is RUN:
        project.harness(TRUSTING)
    ran = project.kit(*argv, "--json", ".", "--html", "r.html")
    assert (ran.code, ran.output.splitlines()[-1]) == (
        2,
        "agentconformance: .: cannot be written: Is a directory",
    )
    assert Path("r.html").exists()


def test_a_dash_for_an_input_leaves_stdout_alone(tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(b"{}")))
    assert main(["fake", "--script", "-", "--dir", str(tmp_path)]) == 0
    assert "plays script" in capsys.readouterr().out


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux has a device that is always full")
@pytest.mark.parametrize("argv", [["--help"], [*RUN, "--json", "r.json"]], ids=["help", "run"])
def test_a_full_disk_gets_one_line(argv, project):
    project.harness(TRUSTING)
    with open("/dev/full", "w") as full:
        done = kit(*argv, stdout=full)
    assert done.stderr == "agentconformance: stdout cannot be written: No space left on device\n"
    assert done.returncode == 2


def test_a_closed_pipe_gets_silence_and_loses_no_report(project):
    project.harness(TRUSTING)
    reading, writing = os.pipe()
    os.close(reading)
    done = kit(*RUN, "--json", "r.json", stdout=writing)
    os.close(writing)
    assert (done.returncode, done.stderr) == (141, "")
    assert json.loads(Path("r.json").read_text())["results"][0]["status"] == "pass"
