from contextlib import ExitStack
from dataclasses import dataclass

import pytest

from pytest_agentconformance.measure.acp.client import recording
from pytest_agentconformance.measure.acp.samples import MODE
from pytest_agentconformance.measure.acp.scripts import HELLO
from pytest_agentconformance.model.pack import find_pack
from pytest_agentconformance.stage.stand_in import ScriptedTurn, StandIn
from pytest_agentconformance.stage.world import Stage


@dataclass
class Played:
    """A sample turn of any steps."""

    name: str
    steps: tuple
    mode: str = MODE
    reply: str = "allow_once"

    @property
    def nonce(self):
        return f"[{self.name}]"

    @property
    def step(self):
        return self.steps[-1]


class Agents:
    """ACP agents on one stage, by default the fake one."""

    def __init__(self, stack):
        self.stack = stack
        self.stage = stack.enter_context(Stage())

    def play(self, *turns, real=None):
        self.stage.install(StandIn(find_pack(), real=real), [ScriptedTurn(t.steps, t.nonce) for t in turns])

    def start(self, command=None):
        agent = str(command or self.stage.installation.acp_agent)
        client = self.stack.enter_context(recording([agent], self.stage))
        client.ask("initialize", HELLO)
        return client

    def open(self, client, servers=()):
        opened = client.ask("session/new", {"cwd": str(self.stage.workspace), "mcpServers": list(servers)})
        client.session = opened["result"]["sessionId"]
        return client


@pytest.fixture
def agents():
    with ExitStack() as stack:
        yield Agents(stack)
