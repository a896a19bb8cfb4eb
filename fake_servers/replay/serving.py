"""Answering a harness from the exchanges of a recording, on app-server and ACP alike."""

from __future__ import annotations

import os
import time

from ..script import Claim
from ..wire.stdio import parse, serialise
from .exchanges import INTERVENTIONS, params_of
from .tape import Plays, moved

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import NoReturn

    from ..script import Json
    from ..wire import Wire
    from .exchanges import Exchange

#: How long a turn waits for the interrupt that its recording has. Then it ends as recorded all the same.
INTERVENTION_S = 2.0
INVALID_REQUEST = -32600


class _Playing:
    """An exchange under way."""

    def __init__(self, exchange: Exchange, request: Json, thread: str | None, connection: int) -> None:
        self.exchange = exchange
        self.connection = connection
        self.request = request
        self.thread = thread
        self.rest = exchange.frames[::-1]
        self.interventions: list[str] = []
        self.deadline: float | None = None
        old, new = params_of(exchange.request), params_of(request)
        #: Ids that the harness chooses, and codex repeats.
        self.renamed = {
            serialise(old[name]): serialise(new[name])
            for name in old
            if name.endswith("Id") and isinstance(old[name], str) and isinstance(new.get(name), str)
            if old[name]
        }


class Server:
    def __init__(self, wire: Wire, exchanges: list[Exchange]) -> None:
        self._wire = wire
        self._exchanges = exchanges
        self._plays = Plays(wire.script)
        self._played: set[str] = set()
        self._playing: list[_Playing] = []
        self._replies: list[object] = []
        self._turns = 0
        self._folders = {exchange.take.cwd: os.getcwd() for exchange in exchanges}

    def serve(self) -> NoReturn:
        while True:
            deadlines = [playing.deadline for playing in self._playing if playing.deadline]
            try:
                text = self._wire.receive(max(0.0, min(deadlines) - time.monotonic()) if deadlines else None)
            except EOFError:
                self._wire.exit(0)
            self._take(parse(text or ""))
            # The newest goes first, so that an interrupt is answered before its turn ends.
            for playing in self._playing[::-1]:
                self._advance(playing)

    def _take(self, message: Json) -> None:
        if "method" not in message:
            self._replies += [message["id"]] if "id" in message else []
            return
        method, thread = message["method"], self._wire.dialect.thread(message, {})
        for playing in self._playing:
            if method in INTERVENTIONS and playing.thread == thread:
                playing.interventions.append(method)
        if "id" not in message:
            return
        exchange = self._match(message, thread)
        if exchange is None:
            problem = f"the recording has no answer to this {method}; record the run again"
            self._wire.journal.write("gap", message=problem)
            error = {"code": INVALID_REQUEST, "message": f"agentconformance: {problem}"}
            self._wire.send(
                dict(self._wire.dialect.envelope) | {"error": error, "id": message["id"]},
                self._wire.connection,
            )
            return
        self._played.add(exchange.name)
        self._plays.add(exchange.name)
        old, new = params_of(exchange.request).get("cwd"), params_of(message).get("cwd")
        if isinstance(old, str) and isinstance(new, str):
            self._folders[old] = new
        if method in self._wire.dialect.turn_methods:
            self._wire.journal.write("turn", index=self._turns, thread=thread or "")
            self._wire.assign(thread or "", Claim(self._turns, []))
            self._turns += 1
        self._playing.append(_Playing(exchange, message, thread, self._wire.connection))

    def _match(self, request: Json, thread: str | None) -> Exchange | None:
        """The recorded request that is most like this one. A turn is played once in a process."""
        is_turn = request["method"] in self._wire.dialect.turn_methods
        return min(
            (
                exchange
                for exchange in self._exchanges
                if exchange.request["method"] == request["method"]
                if not (is_turn and exchange.name in self._played)
            ),
            key=lambda exchange: (
                exchange.thread != thread,
                exchange.name in self._played,
                exchange.differences(request),
                self._plays.count(exchange.name),
            ),
            default=None,
        )

    def _advance(self, playing: _Playing) -> None:
        while playing.rest:
            frame = playing.rest[-1]
            if frame["direction"] != "in":
                self._send(frame, playing)
            elif not self._has_come(frame["data"], playing):
                return
            playing.rest.pop()
            playing.deadline = None
        self._playing.remove(playing)
        if playing.exchange.exit_code is not None:
            self._wire.exit(playing.exchange.exit_code)

    def _has_come(self, awaited: Json, playing: _Playing) -> bool:
        """Whether the harness has sent what the recorded one sent here, whatever it says in it."""
        arrivals, wanted = (
            (playing.interventions, awaited["method"])
            if "method" in awaited
            else (self._replies, awaited["id"])
        )
        if wanted in arrivals:
            arrivals.remove(wanted)
            return True
        if "method" in awaited:
            playing.deadline = playing.deadline or time.monotonic() + INTERVENTION_S
        return playing.deadline is not None and time.monotonic() >= playing.deadline

    def _send(self, frame: Json, playing: _Playing) -> None:
        text, data = moved(frame["text"], self._folders), frame["data"]
        for old, new in playing.renamed.items():
            text = text.replace(old, new)
        if frame["direction"] == "err":
            self._wire.stderr(text)
        elif "id" in data and "method" not in data:
            self._wire.send(parse(text) | {"id": playing.request["id"]}, playing.connection)
        else:
            self._wire.send(text, playing.connection)
