"""Driving `codex app-server --listen` on a unix socket, and finding the turn again after a drop.

The harness starts without any library, so it has the little of RFC 6455 that a client of codex needs.
"""

import base64
import os
import shutil
import socket
import tempfile
from collections.abc import Callable
from contextlib import suppress
from functools import partial

from .app_server import AppServerHarness
from .messages import Json, dig
from .process import READ_SIZE, Process
from .turn import Turn

#: The pause before each attempt to connect, in seconds.
RETRY = 0.02
LAST_TEXT_FRAME = 0x81


class SocketProcess(Process):
    """Codex with its frames on a socket, which is connected again for as long as the process lives."""

    on_dropped: Callable[[], None]

    def start(self, argv: list[str], env: dict[str, str], cwd: str) -> None:
        self.path = os.path.join(tempfile.mkdtemp(), "codex")
        self.link: socket.socket | None = None
        self.is_upgraded = False
        self.received = bytearray()
        self.waiting: list[bytes] = []
        super().start([*argv, "--listen", f"unix://{self.path}"], env, cwd)
        self.start_watchdog()
        self.connect()

    def connect(self) -> None:
        link = socket.socket(socket.AF_UNIX)
        key = base64.b64encode(os.urandom(16)).decode()
        upgrade = "Connection: Upgrade\r\nUpgrade: websocket\r\nSec-WebSocket-Version: 13"
        try:
            link.connect(self.path)
            link.sendall(
                f"GET / HTTP/1.1\r\nHost: codex\r\n{upgrade}\r\nSec-WebSocket-Key: {key}\r\n\r\n".encode()
            )
        except OSError:
            link.close()
            self.loop.set_timer(self, RETRY, self.connect)
            return
        self.link = link
        self.loop.watch(link.fileno(), self.receive)

    def receive(self) -> bool:
        """Pass on the messages that have come whole, and say whether anything came."""
        try:
            data = self.link.recv(READ_SIZE, socket.MSG_DONTWAIT) if self.link else b""
        except BlockingIOError:
            return False
        except OSError:
            data = b""
        self.received += data
        if not self.is_upgraded and b"\r\n\r\n" in self.received:
            self.is_upgraded, self.received = True, self.received.partition(b"\r\n\r\n")[2]
            self.flush()
        while self.is_upgraded and (message := self.next_message()) is not None:
            self.on_line(message)
        if not data and self.link:
            self.dropped(self.link)
        return bool(data)

    def next_message(self) -> bytes | None:
        if len(self.received) < 2:
            return None
        start = {126: 4, 127: 10}.get(self.received[1], 2)
        end = start + (int.from_bytes(self.received[2:start]) if start > 2 else self.received[1])
        if len(self.received) < end:
            return None
        message = bytes(self.received[start:end]) if self.received[0] == LAST_TEXT_FRAME else b""
        del self.received[:end]
        return message

    def dropped(self, link: socket.socket) -> None:
        self.loop.unwatch(link.fileno())
        link.close()
        was_upgraded = self.is_upgraded
        self.link, self.is_upgraded, self.received = None, False, bytearray()
        self.loop.set_timer(self, RETRY, self.connect)
        if was_upgraded:
            self.on_dropped()

    def write(self, data: bytes) -> None:
        self.waiting += [data] * bool(data)
        self.flush()

    def flush(self) -> None:
        while self.link and self.is_upgraded and self.waiting:
            data = self.waiting.pop(0)
            width = 0 if len(data) < 126 else 2 if len(data) < 2**16 else 8
            size = bytes([128 | {0: len(data), 2: 126, 8: 127}[width]]) + len(data).to_bytes(8)[8 - width :]
            with suppress(OSError):  # Reading finds out that the connection is gone.
                self.link.sendall(bytes([LAST_TEXT_FRAME]) + size + bytes(4) + data)

    def exited(self, code: int) -> None:
        while self.receive():
            pass
        self.loop.clear_timer(self)
        super().exited(code)

    def stop(self, *, patiently: bool) -> None:
        """Closing stdin means nothing to a codex that listens, so there is no patience to have."""
        super().stop(patiently=False)
        shutil.rmtree(os.path.dirname(self.path), ignore_errors=True)


class SocketHarness(AppServerHarness):
    process_class = SocketProcess

    def handshake(self, turn: Turn) -> None:
        assert isinstance(self.process, SocketProcess)
        self.process.on_dropped = self.on_dropped
        super().handshake(turn)

    def on_dropped(self) -> None:
        """A new connection knows nothing of the old one: it has to shake hands, and to join each thread."""
        self.connection.request("initialize", self.hello, lambda _: self.rejoin())

    def rejoin(self) -> None:
        self.connection.send({"method": "initialized"})
        for thread in self.loaded:
            self.connection.request("thread/resume", {"threadId": thread}, partial(self.catch_up, thread))

    def catch_up(self, thread: str | None, reply: Json) -> None:
        """Codex repeats no notification. What was missed is in the thread's history."""
        turn = self.turn_of({"threadId": thread})
        for past in dig(reply, "result", "thread", "turns") or ():
            if turn and past.get("id") == turn.id:
                for item in past.get("items") or ():
                    self.on_item(turn, item)
                if past.get("status") != "inProgress":
                    self.on_completed(turn, past)
