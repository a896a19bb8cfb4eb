import contextlib
import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from pytest_agentconformance.model.journal import FaultFired
from pytest_agentconformance.model.pack import find_pack
from pytest_agentconformance.stage.stand_in import ScriptedTurn, StandIn
from pytest_agentconformance.stage.world import Stage
from pytest_agentconformance.steps import Say

NONCE = "n0nce"


class Puppet:
    def __init__(self, stage, transport):
        self.stage = stage
        self.process = subprocess.Popen(
            [
                sys.executable,
                "-S",
                Path(__file__).with_name("puppet.py"),
                stage.installation.script,
                transport,
            ],
            env=stage.own_env | {"PYTHONPATH": str(Path(__file__).parents[3])},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            start_new_session=True,
        )

    def send(self, **frame):
        self.process.stdin.write(json.dumps(frame).encode() + b"\n")
        self.process.stdin.flush()

    def start_turn(self, id=1, thread="T", prompt=NONCE):
        self.send(id=id, method="turn/start", params={"threadId": thread, "input": prompt})

    def read(self):
        return json.loads(self.process.stdout.readline())

    def until(self, event):
        """The frames up to and with the one of this method, or the reply with this id."""
        frames = [self.read()]
        while frames[-1].get("method", frames[-1].get("id")) != event:
            frames.append(self.read())
        return frames

    def turn(self, **how):
        """Every frame of a turn: the reply to a later request marks the end."""
        self.start_turn(**how)
        self.send(id="end", method="ping")
        return self.until("end")[:-1]

    def fired(self):
        return [event.name for event in self.stage.events() if isinstance(event, FaultFired)]


@pytest.fixture
def stage():
    with Stage() as stage:
        yield stage


@pytest.fixture
def launch(stage):
    """Start a puppet with these faults. With `again` it joins the act that is under way."""
    puppets = []

    def launch(*faults, transport="app-server", text="hello", again=False):
        if not again:
            stage.install(StandIn(find_pack()), [ScriptedTurn([Say(text)], NONCE)], faults, isolated=False)
        puppets.append(Puppet(stage, transport))
        return puppets[-1]

    yield launch
    for puppet in puppets:
        with contextlib.suppress(ProcessLookupError), puppet.process:
            os.killpg(puppet.process.pid, signal.SIGKILL)
