"""Real codex on a socket. The proxy takes the harness's address, and gives codex another of the same kind.

Each connection of the harness's gets one of its own to codex, so codex alone decides who hears what.
"""

from __future__ import annotations

import os
import re
import socket
import threading
import time
from contextlib import ExitStack, suppress
from http import HTTPStatus

from websockets.exceptions import ConnectionClosed, InvalidHandshake, InvalidStatus
from websockets.sync.client import ClientConnection, connect

from ..wire.channel import listen_url
from ..wire.sockets import Listener, place
from ..wire.stdio import encode

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from websockets.http11 import Request

    from ..wire import Wire

#: The headers by which codex may turn a connection away.
PASSED_ON = ("authorization", "origin", "sec-websocket-extensions")
POLL_S = 0.01


class Upstream:
    def __init__(self, wire: Wire, from_codex: Callable[[str, int], None]) -> None:
        self._wire = wire
        listener = wire.channel
        assert isinstance(listener, Listener)
        self._listener = listener
        self._from_codex = from_codex
        self._links: dict[int, ClientConnection] = {}
        self._pumps: list[threading.Event] = []
        self._has_port = False
        if isinstance(listener.address, str):
            self._address: str | tuple[str, int] = os.path.join(wire.script.state, f"{os.getpid()}.sock")
            self._url = f"unix://{self._address}"
        else:
            self._address = (listener.address[0], 0)
            self._url = f"ws://{place(self._address)}"
        listener.refusal = self._connect

    def argv(self, argv: list[str]) -> list[str]:
        asked = listen_url(argv)
        changes = {asked: self._url, f"--listen={asked}": f"--listen={self._url}"}
        return [changes.get(word, word) for word in argv]

    def serve(self, from_harness: Callable[[str], str]) -> None:
        """Pass on the harness's frames for ever. Its address opens when that of codex has."""
        if isinstance(self._address, str):
            while not os.path.exists(self._address):
                time.sleep(POLL_S)
            self._wire.listen()
        while True:
            text, connection = self._wire.receive(), self._wire.connection
            with suppress(ConnectionClosed):
                if text:
                    self._links[connection].send(encode(from_harness(text)), text=True)
                elif not self._listener.is_open(connection):
                    self._links[connection].close()

    def as_announced(self, line: str) -> str:
        """A line of codex's stderr, with the harness's port for that of codex. The first names that port."""
        if isinstance(self._address, str):
            return line
        if not self._has_port and (found := re.search(r"listening on:.*ws://\S+:(\d+)", line)):
            self._address, self._has_port = (self._address[0], int(found[1])), True
            self._wire.listen()
        public = self._listener.address
        return line if isinstance(public, str) else line.replace(place(self._address), place(public))

    def drain(self) -> None:
        """Codex has exited. Wait until all that it sent has been passed on."""
        for done in self._pumps:
            done.wait()

    def _connect(self, number: int, request: Request) -> HTTPStatus | None:
        headers = [(name, value) for name, value in request.headers.raw_items() if name.lower() in PASSED_ON]
        closing = ExitStack()
        try:
            if isinstance(self._address, str):
                sock = socket.socket(socket.AF_UNIX)
                sock.connect(self._address)
            else:
                sock = socket.create_connection(self._address)
            link = connect(
                "ws://localhost",
                sock=sock,
                additional_headers=headers,
                compression=None,
                max_size=None,
                ping_interval=None,
                open_timeout=None,
            )
            self._links[number] = closing.enter_context(link)
        except InvalidStatus as refused:
            return HTTPStatus(refused.response.status_code)
        except (OSError, InvalidHandshake, ConnectionClosed):
            return HTTPStatus.BAD_REQUEST
        self._pumps.append(threading.Event())
        self._wire.journal.start_thread(self._pump, number, closing, self._pumps[-1])
        return None

    def _pump(self, number: int, closing: ExitStack, done: threading.Event) -> None:
        with closing, suppress(ConnectionClosed):
            for message in self._links[number]:
                self._from_codex(str(message), number)
        self._wire.hang_up(number)
        done.set()
