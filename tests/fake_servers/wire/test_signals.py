"""A signal does not overtake what the harness wrote before it."""

import signal

import psutil
import pytest

from pytest_agentconformance.faults import Cancel
from pytest_agentconformance.model.journal import Frame, only
from tests.support.waiting import eventually

WIRES = pytest.mark.parametrize("faults", [(), (Cancel("message"),)], ids=["plain", "faulty"])


@WIRES
def test_lines_that_come_together_with_a_signal_are_journalled(launch, stage, faults):
    puppet = launch(*faults)
    puppet.turn()
    puppet.process.send_signal(signal.SIGSTOP)
    eventually(lambda: psutil.Process(puppet.process.pid).status() == psutil.STATUS_STOPPED)
    for number in range(30):
        puppet.send(id=number, method="last")
    puppet.process.terminate()
    puppet.process.send_signal(signal.SIGCONT)

    assert puppet.process.wait() == -signal.SIGTERM
    assert [it.data["id"] for it in only(Frame, stage.events()) if it.event == "last" and it.is_request] == [
        *range(30)
    ]


@WIRES
def test_a_stand_in_with_half_a_line_still_dies(launch, faults):
    puppet = launch(*faults)
    puppet.turn()
    puppet.process.stdin.write(b'{"id":')
    puppet.process.stdin.flush()
    puppet.process.terminate()

    assert puppet.process.wait(60) == -signal.SIGTERM


def test_a_stand_in_that_cannot_get_to_its_input_still_dies(launch):
    puppet = launch(text="x" * 2**20)
    puppet.start_turn()
    puppet.until("turn/started")
    puppet.send(id=2, method="unread")
    puppet.process.terminate()

    assert puppet.process.wait(60) == -signal.SIGTERM
