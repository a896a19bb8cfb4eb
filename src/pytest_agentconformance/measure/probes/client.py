"""A blocking app-server client that keeps every frame and refuses whatever it is asked."""

import json
import queue
import subprocess
import threading
from collections.abc import Callable

from .model import CUE, Json

TIMEOUT_S = 90
REFUSALS: dict[str, Json] = {
    "item/permissions/requestApproval": {"permissions": {}},
    "item/tool/requestUserInput": {"answers": {}},
    "mcpServer/elicitation/request": {"action": "decline"},
}


class Inconclusive(Exception):
    """Codex did not get as far as the question that a probe asks."""


class Refused(Inconclusive):
    """Codex answered a request with an error."""

    def __init__(self, message: str, code: int) -> None:
        super().__init__(message)
        self.code = code


class Exited(Inconclusive):
    def __init__(self, code: int) -> None:
        super().__init__(f"app-server exited with {code}")
        self.code = code


class Client:
    def __init__(self, process: subprocess.Popen[str]) -> None:
        self.process = process
        self.frames: list[Json] = []
        self._lines: queue.SimpleQueue[str] = queue.SimpleQueue()
        self._last_id = 0
        threading.Thread(target=self._read, daemon=True).start()

    def initialize(self) -> None:
        about = {"name": "probe", "version": "1"}
        self.call("initialize", clientInfo=about, capabilities={"experimentalApi": True})

    def call(self, method: str, **params: object) -> Json:
        self._last_id += 1
        self._send({"id": self._last_id, "method": method, "params": params})
        reply = self.until(lambda frame: frame.get("id") == self._last_id and "method" not in frame)
        if "error" in reply:
            raise Refused(reply["error"]["message"], reply["error"]["code"])
        return dict(reply["result"])

    def start(self, **params: object) -> str:
        """Starts a thread and gives its id."""
        return str(self.call("thread/start", **params)["thread"]["id"])

    def begin(self, thread: str, **params: object) -> str:
        """Starts a turn and gives its id."""
        started = self.call("turn/start", threadId=thread, input=[{"type": "text", "text": CUE}], **params)
        return str(started["turn"]["id"])

    def turn(self, thread: str, **params: object) -> list[Json]:
        """Runs a turn and gives the frames that came meanwhile."""
        first = len(self.frames)
        turn = self.begin(thread, **params)
        self.until(
            lambda frame: frame.get("method") == "turn/completed" and frame["params"]["turn"]["id"] == turn
        )
        return self.frames[first:]

    def params_of(self, method: str) -> list[Json]:
        return [frame["params"] for frame in self.frames if frame.get("method") == method]

    def settle_servers(self) -> None:
        """Waits until each MCP server that is starting is ready or has failed."""

        def settled(_: object) -> bool:
            updates = self.params_of("mcpServer/startupStatus/updated")
            return (
                "starting" not in {(it.get("threadId"), it["name"]): it["status"] for it in updates}.values()
            )

        if not settled(None):
            self.until(settled)

    def until(self, wanted: Callable[[Json], bool]) -> Json:
        """The first frame, of those that came or come, that is wanted."""
        frame = next(filter(wanted, self.frames), None)
        while frame is None:
            latest = self._receive()
            frame = latest if wanted(latest) else None
        return frame

    def close(self) -> int:
        assert self.process.stdin
        try:
            self.process.stdin.close()
        except BrokenPipeError:
            self.process.poll()
        return self.process.wait(TIMEOUT_S)

    def _receive(self) -> Json:
        try:
            line = self._lines.get(timeout=TIMEOUT_S)
        except queue.Empty:
            raise Inconclusive("app-server went silent") from None
        if not line:
            raise Exited(self.process.wait(TIMEOUT_S))
        frame: Json = json.loads(line)
        self.frames.append(frame)
        if "method" in frame and "id" in frame:
            self._send({"id": frame["id"], "result": REFUSALS.get(frame["method"], {"decision": "decline"})})
        return frame

    def _send(self, frame: Json) -> None:
        try:
            print(json.dumps(frame), file=self.process.stdin, flush=True)
        except BrokenPipeError:
            raise Exited(self.process.wait(TIMEOUT_S)) from None

    def _read(self) -> None:
        assert self.process.stdout
        with self.process.stdout as lines:
            for line in lines:
                self._lines.put(line)
        self._lines.put("")
