"""An ACP client that writes down every line. The id of each request names the template to cut from it."""

import json
import queue
import subprocess
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any, Literal

from ..._base.errors import KitError
from ..._base.vocabulary import ACP
from ...model.journal import AnyEvent, Frame, Launch
from ...stage.network import loopback_only
from ...stage.world import Stage
from ...steps import Hang
from .samples import MODE, Reply, SampleTurn

Json = dict[str, Any]

REPLY_TIMEOUT_S = 90
#: The bridge follows some replies with notifications. This much silence ends them.
QUIET_S = 1.0


class AcpClient:
    def __init__(self, process: subprocess.Popen[bytes]) -> None:
        assert process.stdin and process.stdout
        self.events: list[AnyEvent] = [Launch(at=time.monotonic(), argv=(), command="acp", transport=ACP)]
        self.session = ""
        self._mode = MODE
        self._stdin = process.stdin
        self._lines: queue.Queue[bytes] = queue.Queue()
        threading.Thread(target=self._read, args=(process.stdout,), daemon=True).start()

    def ask(self, method: str, params: Json, name: str | None = None) -> Json:
        """Send a request, and give its reply, which may be an error."""
        name = name or method
        self._send({"id": name, "method": method, "params": params})
        while not (frame := self._receive(name)).is_reply:
            pass
        return frame.data

    def call(self, method: str, params: Json, name: str | None = None) -> Json:
        """The result of a request that has to succeed, once the notifications that follow it are in."""
        reply = self.ask(method, params, name)
        if "result" not in reply:
            raise KitError(f"the bridge refused {method}: {reply.get('error')}; record another release of it")
        with suppress(queue.Empty):
            while line := self._lines.get(timeout=QUIET_S):
                self._note("out", line)
        return dict(reply["result"])

    def turn(self, sample: SampleTurn) -> None:
        session = {"sessionId": self.session}
        if sample.mode != self._mode:
            self._mode = sample.mode
            self.ask("session/set_mode", session | {"modeId": sample.mode}, f"before {sample.name}")
        prompt = [{"type": "text", "text": sample.nonce}]
        self._send({"id": sample.name, "method": "session/prompt", "params": session | {"prompt": prompt}})
        must_cancel = isinstance(sample.step, Hang)
        while not (frame := self._receive(sample.name)).is_reply:
            if frame.is_request:
                self._send({"id": frame.data["id"], **_answer(frame.params, sample.reply)})
            elif must_cancel:
                must_cancel = False
                time.sleep(QUIET_S)  # The model's call has to be under way, and nothing says when it is.
                self._send({"method": "session/cancel", "params": session})

    def _read(self, stdout: Iterator[bytes]) -> None:
        for line in stdout:
            self._lines.put(line)
        self._lines.put(b"")

    def _receive(self, awaited: str) -> Frame:
        with suppress(queue.Empty):
            if line := self._lines.get(timeout=REPLY_TIMEOUT_S):
                return self._note("out", line)
        raise KitError(
            f"the bridge gave no reply to {awaited!r}; check that it runs on this release of codex"
        )

    def _send(self, message: Json) -> None:
        line = json.dumps({"jsonrpc": "2.0", **message}, separators=(",", ":")).encode() + b"\n"
        self._note("in", line)
        with suppress(BrokenPipeError):  # The wait for a reply reports it.
            self._stdin.write(line)
            self._stdin.flush()

    def _note(self, direction: Literal["in", "out"], line: bytes) -> Frame:
        frame = Frame(at=time.monotonic(), direction=direction, text=line.decode().removesuffix("\n"))
        self.events.append(frame)
        return frame


def _answer(request: Json, reply: Reply) -> Json:
    if reply == "error":
        return {"error": {"code": -32603, "message": "Internal error"}}
    chosen = [option["optionId"] for option in request["options"] if option["kind"] == reply]
    outcome = {"outcome": "selected", "optionId": chosen[0]} if chosen else {"outcome": "cancelled"}
    return {"result": {"outcome": outcome}}


@contextmanager
def recording(bridge: Sequence[str], stage: Stage) -> Iterator[AcpClient]:
    env = stage.env | {"CODEX_PATH": str(stage.codex), "INITIAL_AGENT_MODE": MODE}
    pipe = subprocess.PIPE
    process = subprocess.Popen(
        loopback_only(bridge),
        env=env,
        cwd=stage.workspace,
        stdin=pipe,
        stdout=pipe,
        stderr=subprocess.DEVNULL,
    )
    try:
        yield AcpClient(process)
    finally:
        # The proxy ends itself, and real codex, once its stage is gone.
        process.kill()
        process.wait()
