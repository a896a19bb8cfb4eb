"""App-server on a TCP socket. The mutants of exit.reconnect use a unix socket."""

import json
import sys
from pathlib import Path

import pytest

from pytest_agentconformance import ScriptedCodex
from pytest_agentconformance.model.pack import find_pack
from tests.support.tools import real_codex_binary


@pytest.mark.parametrize("stand_in", ["fake", "real"])
def test_every_connection_hears_of_a_thread_and_only_its_own_of_the_turn(stand_in):
    real = real_codex_binary(find_pack().version) if stand_in == "real" else None
    with ScriptedCodex(real=real) as codex:
        done = codex.run(sys.executable, Path(__file__).with_name("two_connections.py"))
    assert done.returncode == 0, done.stderr
    first, second = map(set, json.loads(done.stdout))
    assert {"thread/started", "item/completed"} <= first
    assert "thread/started" in second
    assert not {"turn/started", "item/completed", "turn/completed"} & second
