import json
import subprocess

import pytest

from pytest_agentconformance.model.journal import Gap
from pytest_agentconformance.model.pack import find_pack, shipped_packs
from pytest_agentconformance.stage.network import loopback_only
from pytest_agentconformance.stage.stand_in import ScriptedTurn, StandIn
from pytest_agentconformance.stage.world import Stage
from pytest_agentconformance.steps import Say
from tests.support.tools import real_codex_binary

NONCE = "n0nce"
VERSIONS = [pack.version for pack in shipped_packs()]
NEWEST = VERSIONS[-1]
#: The oldest and the newest release by default, and all in a sweep.
releases = pytest.mark.parametrize(
    "version",
    [v if v in (VERSIONS[0], NEWEST) else pytest.param(v, marks=pytest.mark.sweep) for v in VERSIONS],
)


class Proxied:
    """Real codex on a stage."""

    def __init__(self, stage, version):
        self.stage = stage
        self.stand_in = StandIn(find_pack(version), real=real_codex_binary(version))
        self.processes = []
        self.play(Say("hello"))

    def play(self, *steps, faults=(), **options):
        self.stage.install(self.stand_in, [ScriptedTurn(steps, NONCE)], faults, **options)

    def configure(self, text):
        (self.stage.codex_home / "config.toml").write_text(self.stage.fill(text))

    def spawn(self, *argv, env=None):
        process = subprocess.Popen(
            loopback_only([str(self.stage.codex), *argv]),
            env=self.stage.env | (env or {}),
            cwd=self.stage.workspace,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
        )
        self.processes.append(process)
        return process

    def run(self, *argv, stdin="", env=None):
        """The exit code and stdout of a launch."""
        process = self.spawn(*argv, env=env)
        output = process.communicate(stdin.encode(), timeout=100)[0].decode()
        return process.returncode, output

    def exec(self, *flags, before=(), env=None):
        _, output = self.run(*before, "exec", "--json", *flags, NONCE, env=env)
        return [json.loads(line) for line in output.split("\n")[:-1]]

    def all(self, kind):
        return [event for event in self.stage.events() if isinstance(event, kind)]


class Client:
    def __init__(self, proxied):
        self.process = proxied.spawn("app-server")
        self.frames = []
        self.call(
            "initialize", clientInfo={"name": "test", "version": "1"}, capabilities={"experimentalApi": True}
        )

    def send(self, **frame):
        self.process.stdin.write(json.dumps(frame).encode() + b"\n")
        self.process.stdin.flush()

    def until(self, matches, answer=None):
        while True:
            self.frames.append(frame := json.loads(self.process.stdout.readline()))
            if matches(frame):
                return frame
            if "id" in frame and "method" in frame:
                self.send(id=frame["id"], result=answer)

    def call(self, method, **params):
        self.send(id=method, method=method, params=params)
        reply = self.until(lambda frame: frame.get("id") == method)
        return reply.get("result") or reply

    def thread(self, **params):
        return self.call("thread/start", **params)["thread"]["id"]

    def begin(self, thread, prompt=NONCE, **params):
        return self.call("turn/start", threadId=thread, input=[{"type": "text", "text": prompt}], **params)

    def turn(self, thread, prompt=NONCE, answer=None, **params):
        self.begin(thread, prompt, **params)
        return self.end(answer)

    def end(self, answer=None):
        return self.until(lambda frame: frame.get("method") == "turn/completed", answer)["params"]["turn"]

    def params(self, method):
        return [frame["params"] for frame in self.frames if frame.get("method") == method]

    def items(self):
        return {params["item"]["type"]: params["item"] for params in self.params("item/completed")}


@pytest.fixture
def version():
    return NEWEST


@pytest.fixture
def proxied(version):
    with Stage() as stage:
        proxied = Proxied(stage, version)
        yield proxied
        for process in proxied.processes:
            with process:
                process.kill()
        assert [gap.message for gap in proxied.all(Gap)] == []
