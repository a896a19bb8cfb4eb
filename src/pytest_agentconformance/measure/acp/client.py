"""An ACP client that writes down every line. The id of each request names the template to cut from it."""

import json
import subprocess
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from ..._base.values import Json
from ..._base.vocabulary import ACP
from ...model.journal import AnyEvent, Frame, Launch
from ...stage.network import loopback_only
from ...stage.world import Stage
from ...steps import Hang
from ..client import RpcClient, launched, result_in
from .samples import MODE, Reply, SampleTurn

#: The bridge follows some replies with notifications. This much silence ends them.
QUIET_S = 1.0


class AcpClient(RpcClient):
    def __init__(self, process: subprocess.Popen[bytes]) -> None:
        super().__init__(process)
        self.events: list[AnyEvent] = [Launch(at=time.monotonic(), argv=(), command="acp", transport=ACP)]
        self.session = ""
        self._mode = MODE

    def ask(self, method: str, params: Json, name: str | None = None) -> Json:
        """Send a request, and give its reply, which may be an error."""
        return self.exchange(name or method, method, params)[-1]

    def call(self, method: str, params: Json, name: str | None = None) -> Json:
        """The result of a request that has to succeed, once the notifications that follow it are in."""
        result = result_in([self.ask(method, params, name)])
        while self.receive(QUIET_S):
            pass
        return result

    def turn(self, sample: SampleTurn) -> None:
        session = {"sessionId": self.session}
        if sample.mode != self._mode:
            self._mode = sample.mode
            self.ask("session/set_mode", session | {"modeId": sample.mode}, f"before {sample.name}")
        prompt = [{"type": "text", "text": sample.nonce}]
        self.send({"id": sample.name, "method": "session/prompt", "params": session | {"prompt": prompt}})
        if isinstance(sample.step, Hang):
            self.until(lambda frame: True)
            time.sleep(QUIET_S)  # The model's call has to be under way, and nothing says when it is.
            self.send({"method": "session/cancel", "params": session})
        while "method" in (frame := self.until(lambda frame: "id" in frame)[-1]):
            self.send({"id": frame["id"], **_answer(frame["params"], sample.reply)})

    def _encode(self, message: Json) -> str:
        line = json.dumps({"jsonrpc": "2.0", **message}, separators=(",", ":"))
        self.events.append(Frame(at=time.monotonic(), direction="in", text=line))
        return line

    def _decode(self, line: str) -> Json:
        self.events.append(Frame(at=time.monotonic(), direction="out", text=line))
        return super()._decode(line)


def _answer(request: Json, reply: Reply) -> Json:
    if reply == "error":
        return {"error": {"code": -32603, "message": "Internal error"}}
    chosen = [option["optionId"] for option in request["options"] if option["kind"] == reply]
    outcome = {"outcome": "selected", "optionId": chosen[0]} if chosen else {"outcome": "cancelled"}
    return {"result": {"outcome": outcome}}


@contextmanager
def recording(bridge: Sequence[str], stage: Stage) -> Iterator[AcpClient]:
    env = stage.env | {"CODEX_PATH": str(stage.codex), "INITIAL_AGENT_MODE": MODE}
    with launched(loopback_only(bridge), env, stage.workspace, stderr=False) as process:
        yield AcpClient(process)
