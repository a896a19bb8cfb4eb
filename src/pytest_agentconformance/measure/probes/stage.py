"""Where a probe runs codex: a scratch home and checkout, the mock model, and the traces that codex leaves."""

import json
import os
import re
import shutil
import signal
import subprocess
import sys
import tempfile
import time
import tomllib
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, Self

import tomli_w

from ...fake_servers.codex_config.tables import merged
from ...fake_servers.codex_config.toml import inline
from ...stage.network import DEAD_END_PROXIES, can_isolate
from . import mcp_server
from .client import TIMEOUT_S, Client, Inconclusive
from .model import CUE, Json, Model, Request

#: A model that has plain tools, where the default ones take JavaScript.
MODEL = "gpt-5.5"
STORED_KEY = "sk-made-up-stored"
NOISE = re.compile(r"^(WARNING: proceeding|Reading .*stdin).*\n|\x1b\[[0-9;]*m", re.MULTILINE)


class ProbeStage:
    """A context manager that removes its folder and ends every process that it started."""

    def __init__(self, binary: Path) -> None:
        self.binary = binary
        self.model = Model()
        self.root = Path(tempfile.mkdtemp(prefix="agentconformance-probe-")).resolve()
        self.home = self.root / "home"
        self.codex_home = self.home / ".codex"
        self.workspace = self.root / "workspace"
        self.user_config = self.codex_home / "config.toml"
        self._processes: list[subprocess.Popen[str]] = []
        self.reset()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._end_processes()
        self.model.shutdown()
        self.model.server_close()
        shutil.rmtree(self.root, ignore_errors=True)

    def reset(self, config: Json | None = None) -> None:
        """Starts afresh, but for codex's databases and bundled skills, which are slow to make."""
        self._end_processes()
        for folder in (self.root, self.home, self.codex_home):
            for path in folder.glob("*"):
                if path not in (self.home, self.codex_home) and not re.search(r"skills|\.sqlite", path.name):
                    shutil.rmtree(path) if path.is_dir() and not path.is_symlink() else path.unlink()
        self.write(self.workspace / ".git/HEAD", "ref: refs/heads/main\n")
        for folder in (self.root / "tmp", self.workspace / ".git/objects", self.workspace / ".git/refs"):
            folder.mkdir()
        self.write(self.codex_home / "auth.json", json.dumps({"OPENAI_API_KEY": STORED_KEY}))
        self.configure(config or {})
        self.env = {
            "HOME": str(self.home),
            "CODEX_HOME": str(self.codex_home),
            "TMPDIR": str(self.root / "tmp"),
            "PATH": os.environ.get("PATH", os.defpath),
            "RUST_BACKTRACE": "0",
            **({} if can_isolate() else DEAD_END_PROXIES),
        }
        self.model.requests.clear()
        self.model.reply = None
        self.model.called.clear()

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
        # On its way out codex may launch a lazy server and kill it at once, so a record appears only whole.
        script = 'env > "$1/$$.part" && mv "$1/$$.part" "$1/$0.env" && exec "$2" -IS "$3"'
        args = ["-c", script, label, str(self.root), sys.executable, mcp_server.__file__]
        return {"command": "/bin/sh", "args": args, **more}

    def spawn(
        self, *argv: str, cwd: Path | None = None, stderr: int = subprocess.PIPE
    ) -> subprocess.Popen[str]:
        process = subprocess.Popen(
            [self.binary, *argv],
            cwd=cwd or self.workspace,
            env=self.env,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=stderr,
            encoding="utf-8",
            errors="replace",
            start_new_session=True,
        )
        self._processes.append(process)
        return process

    def run(self, *argv: str, cwd: Path | None = None) -> subprocess.CompletedProcess[str]:
        process = self.spawn(*argv, cwd=cwd)
        stdout, stderr = process.communicate(timeout=TIMEOUT_S)
        self._processes.remove(process)
        return subprocess.CompletedProcess(argv, process.returncode, stdout, NOISE.sub("", stderr).strip())

    def objection(self, *argv: str) -> str | None:
        """The cause that codex gives for failing; None if it succeeds."""
        done = self.run(*argv)
        found = re.match(r"Error[\w .]*:\s+(.*)", done.stderr)
        if done.returncode and not found:
            raise Inconclusive(f"codex exited with {done.returncode}: {done.stderr}")
        return found[1] if found and done.returncode else None

    def exec(self, *argv: str, cwd: Path | None = None) -> list[Json]:
        """The events of a turn under `exec`, which has to succeed."""
        done = self.run("exec", "--json", *argv, CUE, cwd=cwd)
        if done.returncode:
            raise Inconclusive(f"exec exited with {done.returncode}: {done.stderr}")
        return [json.loads(line) for line in done.stdout.split("\n") if line]

    def app_server(self, *argv: str, cwd: Path | None = None) -> Client:
        client = Client(self.spawn(*(argv or ["app-server"]), cwd=cwd, stderr=subprocess.DEVNULL))
        client.initialize()
        return client

    def wait_for(self, happened: Callable[[], bool]) -> None:
        """Waits on the process that was started last."""
        deadline = time.monotonic() + TIMEOUT_S
        while not happened():
            if time.monotonic() > deadline or self._processes[-1].poll() is not None:
                raise Inconclusive("codex never got that far")
            time.sleep(0.02)

    @property
    def started(self) -> dict[str, dict[str, str]]:
        """The variables that each server had when it last started, by its label."""
        return {
            file.stem: dict(re.findall(r"^(\w+)=(.*)$", file.read_text(), re.MULTILINE))
            for file in sorted(self.root.glob("*.env"))
        }

    @property
    def trust(self) -> dict[str, str]:
        """The trust levels in the user's config."""
        projects = tomllib.loads(self.user_config.read_text()).get("projects", {})
        return {path: entry.get("trust_level") for path, entry in projects.items()}

    @property
    def request(self) -> Request:
        """The latest request to the model."""
        if not self.model.requests:
            raise Inconclusive("the model was never called")
        return self.model.requests[-1]

    @property
    def contexts(self) -> list[Json]:
        """What codex's own rollout files say was in effect for each turn, oldest first."""
        files = self.codex_home.glob("sessions/**/*.jsonl")
        records: list[Any] = [json.loads(line) for file in files for line in file.read_bytes().splitlines()]
        records.sort(key=lambda record: record["timestamp"])
        return [record["payload"] for record in records if record["type"] == "turn_context"]

    def _end_processes(self) -> None:
        while self._processes:
            process = self._processes.pop()
            if process.poll() is None:
                os.killpg(process.pid, signal.SIGKILL)
            process.wait()
            with suppress(OSError):
                assert process.stdin
                process.stdin.close()
