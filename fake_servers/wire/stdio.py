"""Bytes, lines and exits on raw file descriptors, which may be pipes, sockets or files."""

from __future__ import annotations

import fcntl
import os
import select
import termios
import time

from ..quick import dumps, loads, signal

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import NoReturn

    from ..script import Json

STDIN, STDOUT, STDERR = 0, 1, 2
ENDING_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


def encode(text: str) -> bytes:
    try:
        return text.encode(errors="surrogateescape")
    except UnicodeEncodeError:
        return text.encode(errors="backslashreplace")


def serialise(frame: Json) -> str:
    """A frame as codex writes it: compact, and with all that is not ASCII left raw."""
    return dumps(frame, separators=(",", ":"), ensure_ascii=False)


def parse(text: str) -> Json:
    """A line's JSON object; empty if it is anything else."""
    try:
        return dict(loads(text)) if text.lstrip().startswith("{") else {}
    except (ValueError, RecursionError):
        return {}


def write_all(descriptor: int, data: bytes) -> None:
    """Write `data`, unless the reader has gone."""
    rest = memoryview(data)
    while rest:
        try:
            rest = rest[os.write(descriptor, rest) :]
        except BlockingIOError:
            select.select([], [descriptor], [])
        except OSError:
            return


def has_bytes(descriptor: int) -> bool:
    try:
        return any(fcntl.ioctl(descriptor, termios.FIONREAD, bytes(4)))
    except (OSError, ValueError):
        return False


class LineReader:
    def __init__(self, descriptor: int) -> None:
        self._descriptor = descriptor
        self._buffer = bytearray()
        #: From a read until the caller has had all its lines and comes back for more.
        self._is_handling = False

    @property
    def has_unread(self) -> bool:
        """Whether anything written so far has yet to be dealt with. Any thread may ask."""
        # Check the pipe first, then the flag: bytes move from the one to the other.
        return has_bytes(self._descriptor) or self._is_handling

    def line(self, timeout: float | None = None) -> str | None:
        """The next line without its newline, or None after `timeout` seconds. Raises EOFError at the end."""
        deadline = None if timeout is None else time.monotonic() + timeout
        searched = 0
        while (end := self._buffer.find(b"\n", searched)) < 0:
            searched = len(self._buffer)
            data = self._read(None if deadline is None else max(0.0, deadline - time.monotonic()))
            if data is None:
                return None
            if not data and not self._buffer:
                self._is_handling = False
                raise EOFError
            self._buffer += data or b"\n"
        text = self._buffer[:end].decode(errors="surrogateescape")
        del self._buffer[: end + 1]
        return text

    def rest(self) -> str:
        while data := self._read(None):
            self._buffer += data
        return self._buffer.decode(errors="surrogateescape")

    def _read(self, timeout: float | None) -> bytes | None:
        self._is_handling = False
        try:
            if not select.select([self._descriptor], [], [], timeout)[0]:
                return None
            self._is_handling = True
            return os.read(self._descriptor, 2**16)
        except OSError:
            return b""


def die(code: int) -> NoReturn:
    """Exit at once, from any thread. A negative code is death by that signal."""
    if code < 0:
        try:
            if -code != signal.SIGKILL:
                signal.signal(-code, signal.SIG_DFL)
        except ValueError:
            # Only the main thread may restore a handler, but a new program starts with none.
            os.execv("/bin/sh", ["sh", "-c", f"kill {code} $$"])
        os.kill(os.getpid(), -code)
    os._exit(code if code >= 0 else 128 - code)
