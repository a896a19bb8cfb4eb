"""A blocking app-server client. It hands back every frame, in the order in which it came."""

import json
import subprocess
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from .._base.errors import KitError
from ..fake_servers.wire.dialects import dig
from ..fake_servers.wire.stdio import LineReader

Json = dict[str, Any]

TIMEOUT_S = 120
#: How long to wait for a notification that an unknown release might never send.
OPTIONAL_TIMEOUT_S = 5
CLIENT_INFO = {"name": "sample-client", "version": "7.7.7"}
CLIENT = {"CLIENT": CLIENT_INFO["name"], "CLIENT_VERSION": CLIENT_INFO["version"]}
PROMPT = "Sample prompt"
#: Whether these come depends on the machine, or on how fast it is.
_NOISE = ("configWarning", "item/commandExecution/outputDelta")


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


class Client:
    def __init__(self, process: subprocess.Popen[bytes], mistakes: set[str]) -> None:
        """`mistakes` collects the lines that are wrong on purpose."""
        assert process.stdin and process.stdout
        self.process = process
        #: The thread that was opened last, and the turn that was started last.
        self.thread = ""
        self.turn = ""
        self._mistakes = mistakes
        self._stdin = process.stdin
        self._reader = LineReader(process.stdout.fileno())
        self._sent = 0

    def send(self, message: Json) -> None:
        with suppress(BrokenPipeError):  # The next read says that codex has gone.
            self._stdin.write(json.dumps(message).encode() + b"\n")
            self._stdin.flush()

    def request(self, method: str, params: Any) -> int:
        self._sent += 1
        self.send({"id": self._sent, "method": method, "params": params})
        return self._sent

    def until(self, matches: Callable[[Json], bool], *, optional: bool = False) -> list[Json]:
        """The frames up to one that matches. With `optional` it is no error if none comes."""
        frames: list[Json] = []
        deadline = time.monotonic() + (OPTIONAL_TIMEOUT_S if optional else TIMEOUT_S)
        while not (frames and matches(frames[-1])):
            try:
                line = self._reader.line(max(deadline - time.monotonic(), 0))
            except EOFError:
                raise KitError(f"`codex app-server` exited with {self.process.wait()}") from None
            if line is None and optional:
                break
            if line is None:
                raise KitError(f"`codex app-server` did not go on within {TIMEOUT_S} s")
            if (frame := json.loads(line)).get("method") not in _NOISE:
                frames.append(frame)
        return frames

    def call(self, method: str, params: Any, *expected: str) -> list[Json]:
        """The frames up to the reply, and if that is no error up to each `expected` notification."""
        sent = self.request(method, params)
        frames = self.until(lambda frame: "method" not in frame and frame["id"] == sent)
        result = frames[-1].get("result")
        if method in ("thread/start", "thread/resume", "thread/fork") and result:
            self.thread = result["thread"]["id"]
        return self.completed(frames, *expected) if result is not None else frames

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
        params = {"clientInfo": CLIENT_INFO, "capabilities": {"experimentalApi": experimental}}
        return self.call("initialize", params) + self.drain()

    def drain(self) -> list[Json]:
        """What codex was still about to send. It answers a request only after that."""
        time.sleep(0.05)
        return self.call("thread/loaded/list", {})[:-1]

    def start_thread(self, **params: Any) -> list[Json]:
        frames = self.call("thread/start", params, "thread/started")
        if "error" in (reply := reply_in(frames)):
            raise KitError(f"codex refused to start a thread: {reply['error']['message']}")
        return frames

    def start_turn(self, name: str, **params: Any) -> list[Json]:
        frames = self.call("turn/start", {"threadId": self.thread, "input": text_input(name), **params})
        if "error" in frames[-1]:
            raise KitError(f"codex refused to start a turn: {frames[-1]['error']['message']}")
        self.turn = frames[-1]["result"]["turn"]["id"]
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

    def close(self) -> int:
        self._stdin.close()
        return self.wait()

    def wait(self) -> int:
        try:
            return self.process.wait(TIMEOUT_S)
        except subprocess.TimeoutExpired:
            raise KitError(f"`codex app-server` did not exit within {TIMEOUT_S} s") from None
