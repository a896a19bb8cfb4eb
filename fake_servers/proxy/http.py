"""The little HTTP that codex needs from a provider, on loopback. `http.server` is too slow to import."""

from __future__ import annotations

import _socket
import os

from ..quick import dumps
from ..wire.stdio import parse, write_all

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable
    from typing import BinaryIO

    from ..journal import Journal
    from ..script import Json

HOST = "127.0.0.1"


class Exchange:
    """One request and its response, after which the connection closes."""

    def __init__(self, connection: BinaryIO) -> None:
        self._connection = connection
        self._streaming = False
        self.method, self.target, _ = connection.readline().decode("latin-1").split(" ", 2)
        self.headers: dict[str, str] = {}
        while line := connection.readline().decode("latin-1").strip():
            name, _, value = line.partition(":")
            self.headers[name.lower()] = value.strip()
        self.text = connection.read(int(self.headers.get("content-length", 0))).decode(errors="replace")
        self.body = parse(self.text)
        self.metadata = parse(self.headers.get("x-codex-turn-metadata", ""))

    def respond(self, status: int, body: Json) -> None:
        data = dumps(body).encode()
        self._begin(
            status, f"content-type: application/json\r\ncontent-length: {len(data)}\r\nretry-after: 0"
        )
        write_all(self._connection.fileno(), data)

    def stream(self, events: Iterable[Json]) -> None:
        if not self._streaming:
            self._streaming = True
            self._begin(200, "content-type: text/event-stream")
        text = "".join(f"event: {event['type']}\ndata: {dumps(event)}\n\n" for event in events)
        write_all(self._connection.fileno(), text.encode())

    def await_hang_up(self) -> None:
        try:
            self._connection.read()
        except ConnectionError:
            pass

    def _begin(self, status: int, headers: str) -> None:
        head = f"HTTP/1.1 {status} Mock\r\nconnection: close\r\n{headers}\r\n\r\n"
        write_all(self._connection.fileno(), head.encode())


class Server:
    """It listens from its creation, so that codex can start before anything serves."""

    def __init__(self) -> None:
        self._socket = _socket.socket()
        self._socket.bind((HOST, 0))
        self._socket.listen(64)
        self.url = f"http://{HOST}:{self._socket.getsockname()[1]}"

    def serve(self, journal: Journal, handle: Callable[[Exchange], None]) -> None:
        while True:
            descriptor, _ = self._socket._accept()  # type: ignore[attr-defined]
            journal.start_thread(self._exchange, descriptor, handle)

    def _exchange(self, descriptor: int, handle: Callable[[Exchange], None]) -> None:
        with os.fdopen(descriptor, "rb") as connection:
            try:
                exchange = Exchange(connection)
            except (OSError, ValueError):
                return
            handle(exchange)
