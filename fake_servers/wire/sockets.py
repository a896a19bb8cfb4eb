"""The channel of `app-server --listen`: WebSocket connections, over TCP or a unix socket.

`websockets` speaks the protocol and this module moves its bytes, so that faults cut and merge writes here as
they do on stdio. Each connection has a thread that reads it. As in codex, only a text message is a frame.
"""

from __future__ import annotations

import errno
import ipaddress
import os
import queue
import socket
import threading
from contextlib import suppress
from http import HTTPStatus
from pathlib import Path

from websockets.frames import Frame, Opcode
from websockets.http11 import Request
from websockets.protocol import State
from websockets.server import ServerProtocol

from . import pacing
from .channel import Channel
from .stdio import has_bytes, write_all

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator

    from ..journal import Journal
    from .channel import Address, Cut

HEALTH_PATHS = ("/readyz", "/healthz")
BANNER = """codex app-server (WebSockets)
  listening on: ws://{place}
  readyz: http://{place}/readyz
  healthz: http://{place}/healthz
  note: binds localhost only (use SSH port-forwarding for remote access)"""


class _Link:
    """One accepted socket. Its lock keeps a pong out of the middle of a message."""

    def __init__(self, sock: socket.socket) -> None:
        self.socket = sock
        self.protocol = ServerProtocol(max_size=None)
        self.lock = threading.Lock()

    def events(self) -> Iterator[object]:
        """The opening request and then the WebSocket frames, until either side ends the connection."""
        with suppress(OSError):
            while data := self.socket.recv(2**16):
                with self.lock:
                    self.protocol.receive_data(data)
                yield from self.protocol.events_received()
                with self.lock:
                    for answer in self.protocol.data_to_send():
                        if not answer:
                            return
                        write_all(self.socket.fileno(), answer)


class Listener(Channel):
    first_connection = 1

    def __init__(self, address: Address, journal: Journal) -> None:
        self.address = address
        #: The status with which to turn a new connection's request away, if any. The proxy asks real codex.
        self.refusal: Callable[[int, Request], HTTPStatus | None] = self._refuse_browsers
        self._journal = journal
        self._inbox: queue.Queue[tuple[int, str]] = queue.Queue()
        self._is_handling = False
        self._is_bound = False
        self._links: dict[int, _Link] = {}
        self._admitting = threading.Lock()
        self._admitted = 0
        #: What faults sent at the launch. The first connection gets it.
        self._greeting: list[str] = []

    def open(self) -> list[str]:
        if isinstance(self.address, str):
            server = _bind_path(self.address)
        elif (host := ipaddress.ip_address(self.address[0])).is_loopback:
            server = socket.create_server(
                self.address, family=socket.AF_INET6 if ":" in str(host) else socket.AF_INET
            )
            self.address = server.getsockname()[:2]
        else:
            raise OSError(errno.EPERM, "a stand-in listens on loopback only")
        self._is_bound = True
        self._journal.start_thread(self._accept, server)
        return [] if isinstance(self.address, str) else BANNER.format(place=place(self.address)).split("\n")

    def close(self) -> None:
        if self._is_bound and isinstance(self.address, str):
            Path(self.address).unlink(missing_ok=True)

    def is_open(self, connection: int) -> bool:
        return connection in self._links or not self._admitted

    def drop(self, connection: int) -> None:
        if link := self._links.pop(connection, None):
            with suppress(OSError):
                link.socket.shutdown(socket.SHUT_RDWR)

    @property
    def has_unread(self) -> bool:
        waiting = any(has_bytes(link.socket.fileno()) for link in list(self._links.values()))
        return waiting or not self._inbox.empty() or self._is_handling

    def receive(self, timeout: float | None) -> tuple[int, str] | None:
        self._is_handling = False
        try:
            arrival = self._inbox.get(timeout=timeout)
        except queue.Empty:
            return None
        self._is_handling = True
        return arrival

    def write(self, connection: int, texts: list[str], cut: Cut) -> None:
        with self._admitting:
            if not self._admitted:
                self._greeting += texts
            link = self._links.get(connection)
        if link:
            with link.lock:
                _send(link, texts, cut)

    def let_output_be_handled(self, connection: int) -> bool:
        if not (link := self._links.get(connection)):
            return True
        with link.lock:
            return link.socket.fileno() < 0 or pacing.let_output_be_handled(link.socket.fileno())

    def _accept(self, server: socket.socket) -> None:
        while True:
            sock, _ = server.accept()
            if sock.family != socket.AF_UNIX:
                sock.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
            self._journal.start_thread(self._serve, _Link(sock))

    def _serve(self, link: _Link) -> None:
        number, opcode, message = 0, Opcode.TEXT, bytearray()
        for event in link.events():
            if isinstance(event, Request):
                number = self._admit(link, event)
            elif isinstance(event, Frame) and event.opcode in (Opcode.TEXT, Opcode.BINARY, Opcode.CONT):
                if event.opcode is not Opcode.CONT:
                    opcode, message = event.opcode, bytearray()
                message += event.data
                if event.fin and opcode is Opcode.TEXT and number in self._links:
                    self._inbox.put((number, message.decode(errors="surrogateescape")))
        self.drop(number)
        with link.lock:
            link.socket.close()
        if number:
            self._inbox.put((number, ""))

    def _admit(self, link: _Link, request: Request) -> int:
        """Answer an opening request. Returns the number of the new connection, or 0 if there is none."""
        with self._admitting, link.lock:
            response, number = link.protocol.accept(request), self._admitted + 1
            if response.status_code != HTTPStatus.SWITCHING_PROTOCOLS:
                is_probe = request.path.partition("?")[0] in HEALTH_PATHS
                status = HTTPStatus.OK if is_probe else HTTPStatus.BAD_REQUEST
            elif not (status := self.refusal(number, request)):  # type: ignore[assignment]
                link.protocol.send_response(response)
                self._links[number], self._admitted = link, number
                _send(link, self._greeting * (number == 1), lambda data: [data])
                return number
            link.protocol.send_response(link.protocol.reject(status, ""))
            return 0

    def _refuse_browsers(self, _: int, request: Request) -> HTTPStatus | None:
        is_browser = "Origin" in request.headers and not isinstance(self.address, str)
        return HTTPStatus.FORBIDDEN if is_browser else None


def _send(link: _Link, texts: list[str], cut: Cut) -> None:
    if link.protocol.state is State.OPEN and link.socket.fileno() >= 0:
        for text in texts:
            # A text message is UTF-8 by definition, and a client would hang up on anything else.
            link.protocol.send_text(text.encode(errors="replace"))
        pacing.write_apart(link.socket.fileno(), cut(b"".join(link.protocol.data_to_send())))


def _bind_path(path: str) -> socket.socket:
    """As codex does: the folder is made, the file of a dead server replaced, and only the user let in."""
    os.makedirs(os.path.dirname(path), 0o700, exist_ok=True)
    with socket.socket(socket.AF_UNIX) as probe:
        if probe.connect_ex(path) == errno.ECONNREFUSED and Path(path).is_socket():
            os.unlink(path)
    server = socket.socket(socket.AF_UNIX)
    server.bind(path)
    os.chmod(path, 0o600)
    server.listen()
    return server


def place(address: tuple[str, int]) -> str:
    """A host and port as a URL has them."""
    host, port = address
    return f"[{host}]:{port}" if ":" in host else f"{host}:{port}"
