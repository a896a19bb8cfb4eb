"""Faults that act on the process, its stderr and the stage."""

import shutil
import signal

import psutil
import pytest

from pytest_agentconformance.faults import (
    Cancel,
    Drop,
    Exit,
    Launcher,
    Linger,
    Mute,
    Stderr,
    Truncate,
    Wedge,
    WriteFile,
)
from pytest_agentconformance.model.journal import Ended, Gap, Wrote
from tests.support.waiting import eventually

from .conftest import NONCE


def run_exec(puppet):
    out, err = puppet.process.communicate(NONCE.encode())
    return out.count(b"\n"), err, puppet.process.returncode


@pytest.mark.parametrize(
    ("faults", "expected"),
    [
        ((), (4, b"", 0)),
        ((Exit("message", 3),), (3, b"", 3)),
        ((Exit("terminal", before=True),), (3, b"", 0)),
        ((Exit("turn", -signal.SIGKILL),), (2, b"", -signal.SIGKILL)),
        ((Exit("turn", -signal.SIGTERM),), (2, b"", -signal.SIGTERM)),
        ((Stderr("launch", ("ab", "c\n"), repeat=2), Exit("launch", 126)), (0, b"ababc\n", 126)),
        ((Launcher(), Exit("usage", 5)), (4, b"", 5)),
    ],
    ids=repr,
)
def test_exits(launch, stage, faults, expected):
    assert run_exec(launch(*faults, transport="exec")) == expected
    assert [e.code for e in stage.events() if isinstance(e, Ended) and e.kind == "exit"] == [expected[2]]


@pytest.mark.parametrize(("fault", "lines"), [(Mute("turn"), 2), (Linger(), 4)], ids=repr)
def test_a_stand_in_that_stays_up_still_dies_by_a_signal(launch, fault, lines):
    puppet = launch(fault, transport="exec")
    puppet.process.stdin.write(NONCE.encode())
    puppet.process.stdin.close()
    for _ in range(lines):
        puppet.read()
    eventually(puppet.fired)
    puppet.process.terminate()
    assert puppet.process.wait() == -signal.SIGTERM
    assert puppet.process.stdout.read() == b""


def test_a_grandchild_holds_the_output_until_the_stage_is_gone(launch, stage):
    puppet = launch(Linger(grandchild=True))
    puppet.turn()
    (grandchild,) = psutil.Process(puppet.process.pid).children()
    puppet.process.stdin.close()
    assert puppet.process.wait() == 0
    assert grandchild.status() != psutil.STATUS_ZOMBIE
    shutil.rmtree(stage.installation.state)
    assert puppet.process.stdout.read() == b""


def test_a_launcher_forwards_sigterm(launch):
    puppet = launch(Launcher())
    puppet.turn()
    puppet.process.terminate()
    assert puppet.process.stdout.read() == b""
    assert puppet.process.wait() == -signal.SIGTERM


def test_killing_a_launcher_leaves_its_child(launch):
    puppet = launch(Launcher())
    puppet.turn()
    puppet.process.kill()
    puppet.process.wait()
    puppet.send(id=2, method="ping")
    assert puppet.read() == {"id": 2, "result": {"saw": "ping"}}


def test_a_file_is_there_with_its_frame_and_keeps_its_mode(launch, stage):
    puppet = launch(WriteFile("terminal", "${CODEX_HOME_IN_USE}/auth.json", "new"))
    puppet.start_turn()
    puppet.until("turn/completed")
    written = stage.codex_home / "auth.json"
    assert (written.read_text(), written.stat().st_mode & 0o777) == ("new", 0o600)
    assert [e.path for e in stage.events() if isinstance(e, Wrote)] == [str(written)]


def test_no_file_is_written_outside_the_stage(launch, stage, tmp_path):
    launch(WriteFile("turn", str(tmp_path / "outside"), "text")).turn()
    assert not (tmp_path / "outside").exists()
    assert ["outside the stage" in e.message for e in stage.events() if isinstance(e, Gap)] == [True]


def test_cancel_leaves_a_mark_for_the_runner(launch, stage):
    launch(Cancel("message")).turn()
    assert (stage.installation.journal / "cancel").exists()


def test_a_completed_turn_is_not_played_again(launch):
    puppet = launch()
    assert [puppet.turn(id=id)[0]["result"]["index"] for id in (1, 2)] == [0, None]


def test_a_turn_whose_end_the_harness_never_saw_is_played_again(launch):
    puppet = launch(Drop("terminal"))
    assert [puppet.turn(id=id, thread=f"T{id}")[0]["result"]["index"] for id in (1, 2, 3)] == [0, 0, None]


def test_a_relaunch_after_a_crash_plays_the_turn_again(launch):
    first = launch(Exit("message", 1))
    first.start_turn()
    assert first.process.wait() == 1
    second = launch(again=True)
    second.start_turn()
    assert second.read()["result"]["index"] == 0


def test_a_wedged_stand_in_outlasts_the_end_of_stdin_and_sigterm(launch, stage):
    puppet = launch(Wedge("turn"))
    puppet.start_turn()
    puppet.until("turn/started")
    puppet.process.stdin.close()
    puppet.process.terminate()
    eventually(lambda: {e.kind for e in stage.events() if isinstance(e, Ended)} == {"signal"})
    puppet.process.kill()
    assert puppet.process.wait() == -signal.SIGKILL
    assert puppet.process.stdout.read() == b""


def test_a_truncated_frame_lacks_its_end(launch):
    puppet = launch(Truncate("message", 3), Exit("message"), transport="exec")
    assert puppet.process.communicate(NONCE.encode())[0].endswith(b'"')


def test_a_fault_for_once_spares_the_next_launch(launch):
    assert run_exec(launch(Exit("turn", 3, once=True), transport="exec"))[2] == 3
    assert run_exec(launch(transport="exec", again=True))[2] == 0
