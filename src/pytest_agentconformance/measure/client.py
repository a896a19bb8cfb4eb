"""A blocking JSON-RPC client of a child process, and on it the client of `codex app-server`."""

import json
import os
import signal
import subprocess
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from .._base.errors import KitError
from .._base.values import Json
from ..fake_servers.tables import dig
from ..fake_servers.wire.stdio import LineReader, write_all
from ..stage.nursery import SPAWNING

TIMEOUT_S = 120
#: How long to wait for a notification that an unknown release might never send.
OPTIONAL_TIMEOUT_S = 5
CLIENT_INFO = {"name": "sample-client", "version": "7.7.7"}
HELLO: Json = {"clientInfo": CLIENT_INFO, "capabilities": {"experimentalApi": True}}
CLIENT = {"CLIENT": CLIENT_INFO["name"], "CLIENT_VERSION": CLIENT_INFO["version"]}
PROMPT = "Sample prompt"
#: Whether these come depends on the machine, or on how fast it is.
_NOISE = ("configWarning", "item/commandExecution/outputDelta")
#: A "no" to every kind of request that codex makes. Each kind reads its own member.
_REFUSAL = {"decision": "decline", "action": "decline", "permissions": {}, "answers": {}}


def prompt_for(turn: str) -> str:
    return f"{PROMPT} [{turn}]"


def text_input(turn: str) -> list[Json]:
    return [{"type": "text", "text": prompt_for(turn)}]


def named(*methods: str) -> Callable[[Json], bool]:
    return lambda frame: frame.get("method") in methods


def item_event(method: str, kind: str) -> Callable[[Json], bool]:
    return lambda frame: frame.get("method") == method and dig(frame, "params", "item", "type") == kind


def position(frames: list[Json], matches: Callable[[Json], bool], start: int = 0) -> int:
    """The index of the first frame that matches, or else the end."""
    return next((index for index in range(start, len(frames)) if matches(frames[index])), len(frames))


def reply_in(frames: list[Json]) -> Json:
    return next(frame for frame in frames if "method" not in frame)


class Refused(KitError):
    """A request got an error for its reply."""

    def __init__(self, error: Json) -> None:
        super().__init__(error["message"])
        self.code: int = error["code"]


class Exited(KitError):
    def __init__(self, code: int) -> None:
        super().__init__(f"the server exited with {code}")
        self.code = code


def result_in(frames: list[Json]) -> Json:
    if "error" in (reply := reply_in(frames)):
        raise Refused(reply["error"])
    return dict(reply["result"])


@contextmanager
def launched(
    command: Sequence[str], env: Mapping[str, str], cwd: Path, *, stderr: bool
) -> Iterator[subprocess.Popen[bytes]]:
    """A process on pipes, which is killed with its group at the end. Ask for `stderr` only to read it."""
    pipe, log = subprocess.PIPE, subprocess.PIPE if stderr else subprocess.DEVNULL
    with SPAWNING:
        process = subprocess.Popen(
            command, env=env, cwd=cwd, stdin=pipe, stdout=pipe, stderr=log, start_new_session=True
        )
    with process:
        try:
            yield process
        finally:
            if process.poll() is None:
                os.killpg(process.pid, signal.SIGKILL)


class RpcClient:
    """It reads only when it is asked to, so every frame is handed back, in the order in which it came."""

    def __init__(self, process: subprocess.Popen[bytes]) -> None:
        assert process.stdin and process.stdout
        self.process = process
        #: All that has come so far.
        self.frames: list[Json] = []
        self.timeout: float = TIMEOUT_S
        self._stdin = process.stdin
        self._reader = LineReader(process.stdout.fileno())

    def send(self, message: Json) -> None:
        """If the server has gone, the next read says so."""
        write_all(self._stdin.fileno(), self._encode(message).encode() + b"\n")

    def receive(self, timeout: float) -> Json | None:
        try:
            line = self._reader.line(timeout)
        except EOFError:
            raise Exited(self.wait()) from None
        if line is None:
            return None
        self.frames.append(self._decode(line))
        return self.frames[-1]

    def until(self, matches: Callable[[Json], bool], *, optional: bool = False) -> list[Json]:
        """The frames up to one that matches. With `optional` it is no error if none comes."""
        frames: list[Json] = []
        deadline = time.monotonic() + (OPTIONAL_TIMEOUT_S if optional else self.timeout)
        while not (frames and matches(frames[-1])):
            if (frame := self.receive(max(deadline - time.monotonic(), 0))) is None:
                if optional:
                    break
                raise KitError(f"the server did not go on within {self.timeout} s")
            if frame.get("method") not in _NOISE:
                frames.append(frame)
        return frames

    def exchange(self, id: int | str, method: str, params: Any) -> list[Json]:
        """Send a request, and give the frames up to its reply."""
        self.send({"id": id, "method": method, "params": params})
        return self.until(lambda frame: "method" not in frame and frame["id"] == id)

    def close(self) -> int:
        self._stdin.close()
        return self.wait()

    def wait(self) -> int:
        with suppress(subprocess.TimeoutExpired):
            return self.process.wait(TIMEOUT_S)
        raise KitError(f"the server did not exit within {TIMEOUT_S} s")

    def _encode(self, message: Json) -> str:
        return json.dumps(message)

    def _decode(self, line: str) -> Json:
        return dict(json.loads(line))


class Client(RpcClient):
    """The client of app-server."""

    def __init__(self, process: subprocess.Popen[bytes], mistakes: set[str]) -> None:
        """`mistakes` collects the lines that are wrong on purpose."""
        super().__init__(process)
        #: The thread that was opened last, and the turn that was started last.
        self.thread = ""
        self.turn = ""
        self._mistakes = mistakes
        self._sent = 0

    def call(self, method: str, params: Any, *expected: str) -> list[Json]:
        """The frames up to the reply, and if that is no error up to each `expected` notification."""
        self._sent += 1
        frames = self.exchange(self._sent, method, params)
        result = frames[-1].get("result")
        if method in ("thread/start", "thread/resume", "thread/fork") and result:
            self.thread = result["thread"]["id"]
        return self.completed(frames, *expected) if result is not None else frames

    def result(self, method: str, **params: Any) -> Json:
        """Raises Refused."""
        return result_in(self.call(method, params))

    def call_invalid(self, method: str, params: Any) -> list[Json]:
        self.mark_invalid({"id": self._sent + 1, "method": method, "params": params})
        return self.call(method, params)

    def mark_invalid(self, message: Json) -> None:
        self._mistakes.add(json.dumps(message))

    def completed(self, frames: list[Json], *expected: str) -> list[Json]:
        """`frames`, and then more until each `expected` notification is among them."""
        for method in expected:
            if not any(map(named(method), frames)):
                frames = frames + self.until(named(method), optional=True)
        return frames

    def initialize(self, experimental: bool = True) -> list[Json]:
        params = HELLO | {"capabilities": {"experimentalApi": experimental}}
        return self.call("initialize", params) + self.drain()

    def drain(self) -> list[Json]:
        """What codex was still about to send. It answers a request only after that."""
        time.sleep(0.05)
        return self.call("thread/loaded/list", {})[:-1]

    def start_thread(self, **params: Any) -> list[Json]:
        frames = self.call("thread/start", params, "thread/started")
        result_in(frames)
        return frames

    def new_thread(self, **params: Any) -> str:
        return str(self.result("thread/start", **params)["thread"]["id"])

    def start_turn(self, name: str, **params: Any) -> list[Json]:
        frames = self.call("turn/start", {"threadId": self.thread, "input": text_input(name), **params})
        self.turn = result_in(frames)["turn"]["id"]
        return frames

    def run_turn(self, name: str, reply: Json | None = None, **params: Any) -> list[Json]:
        """A whole turn. A request of codex's gets `reply`, or without one the turn is interrupted."""
        frames = self.start_turn(name, **params)
        while not any(map(named("turn/completed"), frames)):
            frames += self.until(lambda frame: "id" in frame or frame["method"] == "turn/completed")
            if "id" in frames[-1] and "method" in frames[-1]:
                if reply is None:
                    return self.completed(frames + self.interrupt(), "serverRequest/resolved")
                if name.endswith(".unreadable"):
                    self.mark_invalid({"id": frames[-1]["id"], **reply})
                self.send({"id": frames[-1]["id"], **reply})
                frames = self.completed(frames, "serverRequest/resolved")
        return frames

    def interrupt(self) -> list[Json]:
        return self.call("turn/interrupt", {"threadId": self.thread, "turnId": self.turn}, "turn/completed")

    def refusing_turn(self, thread: str, **params: Any) -> list[Json]:
        """A whole turn, in which every request of codex's is refused."""
        frames = self.start_turn("any", threadId=thread, **params)
        while not (ends := list(filter(named("turn/completed"), frames))) or (
            ends[-1]["params"]["turn"]["id"] != self.turn
        ):
            frames += self.until(lambda frame: "id" in frame or frame["method"] == "turn/completed")
            if "id" in frames[-1]:
                self.send({"id": frames[-1]["id"], "result": _REFUSAL})
        return frames

    def settled_servers(self) -> dict[tuple[str | None, str], str]:
        """The status of each thread's MCP servers, once none is still starting."""
        is_status = named("mcpServer/startupStatus/updated")
        while True:
            updates = (frame["params"] for frame in filter(is_status, self.frames))
            statuses = {(it.get("threadId"), it["name"]): it["status"] for it in updates}
            if "starting" not in statuses.values():
                return statuses
            self.until(is_status)
