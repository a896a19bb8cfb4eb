"""Where a probe runs codex: a stage with the mock model beside it, and the traces that codex leaves."""

import json
import os
import re
import shutil
import subprocess
import threading
import time
import tomllib
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path

import tomli_w

from ..._base.errors import KitError
from ..._base.values import Json
from ...fake_servers.codex_config.toml import inline
from ...fake_servers.proxy.mock import Exchange, MockModel, ModelTurn, answer_aside
from ...fake_servers.proxy.tools import Offer
from ...fake_servers.script import SIDE_STEPS
from ...fake_servers.tables import merged
from ...model.journal import ServerStarted, only
from ...model.pack import Pack
from ...stage.network import DEAD_END_PROXIES, can_isolate
from ...stage.stand_in import ScriptedTurn, StandIn
from ...stage.world import Stage
from ...steps import CallTool
from ..client import HELLO, PROMPT, TIMEOUT_S, Client, launched

#: A model that has plain tools, where the default ones take JavaScript.
MODEL = "gpt-5.5"
#: The tool that the stub MCP server offers to probes.
TOOL = CallTool("probe", "act", result="the-tool-ran")
NOISE = re.compile(r"^(WARNING: proceeding|Reading .*stdin).*\n|\x1b\[[0-9;]*m", re.MULTILINE)


class Inconclusive(KitError):
    """Codex did not get as far as the question that a probe asks."""


def function_call(call_id: str, name: str, arguments: Json, **more: str) -> Json:
    call = {"type": "function_call", "call_id": call_id, "name": name}
    return call | {"arguments": json.dumps(arguments), **more}


class Request:
    """A call to the model."""

    def __init__(self, exchange: Exchange) -> None:
        self.path, self.body = exchange.path, exchange.body
        self.credential = exchange.headers.get("authorization", "").removeprefix("Bearer ") or None
        #: Which of `shell` and `subagents` the model has.
        self.kinds = Offer(self.body).kinds()
        items = (item for item in self.body["input"] if item.get("type", "").endswith("_output"))
        #: What each tool call gave back, by call id.
        self.outputs = {item.get("call_id"): json.dumps(item.get("output", item)) for item in items}

    @property
    def tools(self) -> set[str]:
        """The tools offered, wherever in the request they stand; one in a namespace is `namespace.name`."""
        items = [self.body, *(item for item in self.body["input"] if item.get("type") == "additional_tools")]
        names = set()
        for tool in (tool for item in items for tool in item.get("tools") or ()):
            name = tool.get("name") or tool["type"]
            names |= {f"{name}.{inner['name']}" for inner in tool.get("tools", ())} or {name}
        return names


class ProbeStage(Stage):
    """Codex runs here bare: the proxy needs the very pack that the probes make."""

    def __init__(self, binary: Path) -> None:
        super().__init__()
        self.binary = binary
        self.user_config = self.codex_home / "config.toml"
        self.model = MockModel(self._answer, lambda error: None)
        threading.Thread(target=self.model.serve_forever, args=(0.05,), daemon=True).start()
        self._processes = ExitStack()
        self.reset()

    def __exit__(self, *_: object) -> None:
        self._processes.close()
        self.model.shutdown()
        self.model.server_close()
        super().__exit__()

    def reset(self, config: Json | None = None) -> None:
        """Starts afresh, but for codex's databases and bundled skills, which are slow to make."""
        self._processes.close()
        for folder in (self.root, self.home, self.codex_home):
            for path in folder.glob("*"):
                if path not in (self.home, self.codex_home) and not re.search(r"skills|\.sqlite", path.name):
                    shutil.rmtree(path) if path.is_dir() and not path.is_symlink() else path.unlink()
        Stage(self.root)  # Lays the usual files out again.
        self.install(StandIn(Pack(self.root, "")), [ScriptedTurn([TOOL])])  # For the stub MCP server.
        self.configure(config or {})
        #: The whole environment of codex.
        self.variables = {name: self.own_env[name] for name in ("HOME", "CODEX_HOME", "TMPDIR")}
        self.variables |= {"PATH": os.environ.get("PATH", os.defpath), "RUST_BACKTRACE": "0"}
        self.variables |= {} if can_isolate() else DEAD_END_PROXIES
        #: The calls to the model that a probe's prompt led to, and the steps with which it answers the next.
        self.requests: list[Request] = []
        self.steps = SIDE_STEPS

    def line_up(self, *items: Json) -> None:
        """Have the model answer its next call with these output items."""
        self.steps = [{"kind": "items", "items": items}]

    def _answer(self, exchange: Exchange) -> None:
        is_turn = exchange.metadata.get("request_kind", "turn") == "turn"
        if PROMPT not in exchange.text or not is_turn or "x-openai-subagent" in exchange.headers:
            return answer_aside(exchange)
        steps, self.steps = self.steps, SIDE_STEPS
        self.requests.append(Request(exchange))
        return ModelTurn(steps).answer(exchange)

    @property
    def offline(self) -> Json:
        """The config that keeps codex on loopback."""
        return {
            "openai_base_url": f"{self.model.url}/v1",
            "chatgpt_base_url": self.model.url,
            "check_for_update_on_startup": False,
            "analytics": {"enabled": False},
            "features": {"plugins": False, "remote_plugin": False, "apps": False},
        }

    @property
    def offline_flags(self) -> list[str]:
        return [word for key, value in self.offline.items() for word in ("-c", f"{key}={inline(value)}")]

    def configure(self, config: Json) -> None:
        """Writes the user's config. A key whose value is None is left out."""
        whole = merged(merged(self.offline, {"model": MODEL, "features": {"shell_snapshot": False}}), config)
        self.write(self.user_config, {key: value for key, value in whole.items() if value is not None})

    def write(self, path: Path, content: str | Json) -> None:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(content if isinstance(content, str) else tomli_w.dumps(content), encoding="utf-8")

    def server(self, label: str, **more: object) -> Json:
        """The table of an MCP server that shows up in `started`."""
        return {"command": self.places["WITNESS"], "args": [label], **more}

    def spawn(self, *argv: str, cwd: Path | None = None, stderr: bool = True) -> subprocess.Popen[bytes]:
        process = launched([str(self.binary), *argv], self.variables, cwd or self.workspace, stderr=stderr)
        self._latest = self._processes.enter_context(process)
        return self._latest

    def run(self, *argv: str, cwd: Path | None = None) -> subprocess.CompletedProcess[str]:
        process = self.spawn(*argv, cwd=cwd)
        stdout, stderr = process.communicate(timeout=TIMEOUT_S)
        texts = stdout.decode(errors="replace"), self.without_noise(stderr)
        return subprocess.CompletedProcess(argv, process.returncode, *texts)

    @staticmethod
    def without_noise(stderr: bytes) -> str:
        return NOISE.sub("", stderr.decode(errors="replace")).strip()

    def objection(self, *argv: str) -> str | None:
        """The cause that codex gives for failing; None if it succeeds."""
        done = self.run(*argv)
        found = re.match(r"Error[\w .]*:\s+(.*)", done.stderr)
        if done.returncode and not found:
            raise Inconclusive(f"codex exited with {done.returncode}: {done.stderr}")
        return found[1] if found and done.returncode else None

    def exec(self, *argv: str, cwd: Path | None = None) -> list[Json]:
        """The events of a turn under `exec`, which has to succeed."""
        done = self.run("exec", "--json", *argv, PROMPT, cwd=cwd)
        if done.returncode:
            raise Inconclusive(f"exec exited with {done.returncode}: {done.stderr}")
        return [json.loads(line) for line in done.stdout.split("\n") if line]

    def app_server(self, *argv: str, cwd: Path | None = None, initialize: bool = True) -> Client:
        client = Client(self.spawn(*(argv or ["app-server"]), cwd=cwd, stderr=False), set())
        if initialize:
            client.result("initialize", **HELLO)
        return client

    def wait_for(self, happened: Callable[[], bool]) -> None:
        """Waits on the process that was started last."""
        deadline = time.monotonic() + TIMEOUT_S
        while not happened():
            if time.monotonic() > deadline or self._latest.poll() is not None:
                raise Inconclusive("codex never got that far")
            time.sleep(0.02)

    @property
    def started(self) -> dict[str, dict[str, str]]:
        """The variables that each server had when it last started, by its label."""
        return {server.label: dict(server.env) for server in only(ServerStarted, self.events())}

    @property
    def trust(self) -> dict[str, str]:
        """The trust levels in the user's config."""
        projects = tomllib.loads(self.user_config.read_text()).get("projects", {})
        return {path: entry.get("trust_level") for path, entry in projects.items()}

    @property
    def request(self) -> Request:
        """The latest request to the model."""
        if not self.requests:
            raise Inconclusive("the model was never called")
        return self.requests[-1]

    @property
    def contexts(self) -> list[Json]:
        """What codex's own rollout files say was in effect for each turn, oldest first."""
        files = self.codex_home.glob("sessions/**/*.jsonl")
        records = [json.loads(line) for file in files for line in file.read_bytes().splitlines()]
        records.sort(key=lambda record: record["timestamp"])
        return [record["payload"] for record in records if record["type"] == "turn_context"]
