"""`codex app-server`: one loop that reads requests and plays every running turn."""

from __future__ import annotations

import time

from ..codex_config import Refusal
from ..quick import signal
from ..templates import Gap, LazyJson
from ..wire.stdio import parse
from . import thread_methods, turn_methods
from .admission import check_request
from .connection import Connection
from .params import Params
from .request import Refused, Request

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import NoReturn

    from ..script import Json
    from .process import Process

INVALID_REQUEST, INTERNAL_ERROR = -32600, -32603


def serve(process: Process) -> int:
    on_socket = bool(process.wire.channel.first_connection)
    if not on_socket and (url := process.call.value("listen")) not in (None, "stdio://"):
        raise Gap(f"the fake listens on stdio://, unix://PATH or ws://IP:PORT, and not on {url}")
    if process.call.value("ws-auth"):
        raise Gap("the fake does not check tokens for --ws-auth; run this harness with --real-codex")
    server = AppServer(process)
    process.start(server.drain if on_socket else None)
    for line in process.wire.listen():
        process.wire.stderr(line)
    try:
        while not server.is_draining or server.connection.running:
            server.step()
    except EOFError:
        pass
    server.leave()


class AppServer:
    def __init__(self, process: Process) -> None:
        #: The connection whose frame came last.
        self.connection = Connection(process, process.wire.connection)
        self.is_draining = False
        self._process = process
        schema = LazyJson(process.script.pack, "schema.json")
        self._params = Params(schema.section("definitions"))
        self._requests = schema.section("client_requests")
        self._experimental = schema.section("experimental")
        threads = self.connection.threads
        process.wire.asks = lambda kind, thread: thread in threads and threads[thread].settings.can_ask(kind)

    def drain(self, number: int) -> None:
        """On a socket, a signal lets running turns end first. A second one, unless it is SIGHUP, does not."""
        if not self.connection.running or (self.is_draining and number != signal.SIGHUP):
            self.leave()
        self.is_draining = True

    def leave(self) -> NoReturn:
        for running in self.connection.running.values():
            running.thread.save()
        self._process.exit(0)

    def step(self) -> None:
        """Handle one line, or wait until a turn is due to go on."""
        running = self.connection.running
        due = min((each.wakes_at for each in running.values() if each.wakes_at is not None), default=None)
        line = self._process.wire.receive(None if due is None else max(due - time.monotonic(), 0))
        number, peers = self._process.wire.connection, self.connection.peers
        self.connection = peers.get(number) or Connection(self._process, number, self.connection)
        message = parse(line or "")
        if type(message.get("id")) in (int, str):
            if isinstance(message.get("method"), str):
                self._answer(Request(self.connection, message), message.get("params"))
            elif "result" in message or _is_error(message.get("error")):
                for each in [each for each in running.values() if each.awaits == message["id"]]:
                    self.connection.advance(each, message)
        for each in list(running.values()):
            if each.wakes_at is not None and each.wakes_at <= time.monotonic():
                self.connection.advance(each)

    def _answer(self, request: Request, params: object) -> None:
        try:
            self._admit(request, params)
            check_request(request)
            self.connection.send(_handler(request.method)(request))
        except Refused as refused:
            self._refuse(refused.frames, "request")
        except Refusal as refusal:
            self._refuse([_error(request, refusal.rpc_code, refusal.message)], refusal.what)
        except Gap as gap:
            self._process.gap(gap)
            self.connection.send([_error(request, INTERNAL_ERROR, f"agentconformance: {gap}")])

    def _refuse(self, frames: list[Json], what: str) -> None:
        for frame in frames:
            if "error" in frame:
                self._process.journal.write("rejected", what=what, message=frame["error"]["message"])
        self.connection.send(frames)

    def _admit(self, request: Request, params: object) -> None:
        """Raise Refused for a request that codex would not hand to its method."""
        if (entry := self._requests.get(request.method)) is None:
            if request.method not in self.connection.templates.recorded("methods"):
                raise request.refusal("unknown-method")
            entry = {"params": True, "params_optional": True}
        experimental = self._experimental.get("fields").get(request.method, ())
        if problem := self._problem(params, entry):
            raise Refused([_error(request, INVALID_REQUEST, f"Invalid request: {problem}")])
        if bool(self.connection.client) == (request.method == "initialize"):
            raise request.refusal("initialized" if self.connection.client else "not-initialized")
        if not self.connection.experimental:
            if request.method in self._experimental.get("methods"):
                raise request.refusal("experimental")
            for field in experimental:
                if request.params.get(field) not in (None, False):
                    raise request.refusal("experimental", METHOD=f"{request.method}.{field}")

    def _problem(self, params: object, entry: Json) -> str | None:
        if params in (None, {}) and entry.get("params_optional"):
            return None
        if params is None:
            return "missing field `params`"
        if isinstance(params, dict) and isinstance(tools := params.get("dynamicTools"), list):
            # Codex goes on reading the older form of a tool, which has no `type`.
            tagged = [{"type": "function"} | tool if isinstance(tool, dict) else tool for tool in tools]
            params = params | {"dynamicTools": tagged}
        return self._params.problem(params, entry["params"])


def _is_error(error: object) -> bool:
    """Codex cannot read a reply with any other, and goes on waiting."""
    return (
        isinstance(error, dict) and type(error.get("code")) is int and isinstance(error.get("message"), str)
    )


def _error(request: Request, code: int, message: str) -> Json:
    return {"error": {"code": code, "message": message}, "id": request.id}


def _handler(method: str) -> Callable[[Request], list[Json]]:
    if method == "initialize":
        return _initialize
    if found := thread_methods.HANDLERS.get(method) or turn_methods.HANDLERS.get(method):
        return found
    from . import discovery, history

    if found := history.HANDLERS.get(method) or discovery.HANDLERS.get(method):
        return found
    from . import goals, skills, utilities

    return (goals.HANDLERS | skills.HANDLERS | utilities.HANDLERS).get(method, discovery.as_recorded)


def _initialize(request: Request) -> list[Json]:
    connection, capabilities = request.connection, request.params.get("capabilities") or {}
    connection.client = request.params["clientInfo"]
    connection.experimental = bool(capabilities.get("experimentalApi"))
    connection.opted_out = set(capabilities.get("optOutNotificationMethods") or ())
    if not connection.experimental:
        connection.opted_out.update(connection.templates.recorded("experimental-notifications"))
    return request.play("initialize")
