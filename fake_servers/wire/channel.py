"""What carries the frames. A channel moves text on numbered connections, and knows nothing of its meaning."""

from __future__ import annotations

import os

from ..journal import codex_home
from . import pacing
from .stdio import STDIN, STDOUT, LineReader, encode

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Sequence

    #: Cuts the bytes of one write into several writes.
    Cut = Callable[[bytes], list[bytes]]
    #: The path of a unix socket, or an IP address and a port.
    Address = str | tuple[str, int]


class Channel:
    """Stdio: the one connection 0, with a frame on each line. Other channels override every member."""

    first_connection = 0

    def __init__(self) -> None:
        self.stdin = LineReader(STDIN)

    def open(self) -> list[str]:
        """Begin to take connections. Returns the lines by which codex says so on stderr."""
        return []

    def close(self) -> None:
        """The process is about to exit by itself."""

    def is_open(self, connection: int) -> bool:
        return True

    def drop(self, connection: int) -> None:
        """End a connection without a word."""

    @property
    def has_unread(self) -> bool:
        """Whether the harness has sent anything that has yet to be dealt with. Any thread may ask."""
        return self.stdin.has_unread

    def receive(self, timeout: float | None) -> tuple[int, str] | None:
        """The next frame and its connection, or None after `timeout` seconds. Raises EOFError at the end.

        A connection that closes while the channel stays open gives one last, empty frame.
        """
        text = self.stdin.line(timeout)
        return None if text is None else (0, text)

    def write(self, connection: int, texts: list[str], cut: Cut) -> None:
        pacing.write_apart(STDOUT, cut(encode("".join(text + "\n" for text in texts))))

    def let_output_be_handled(self, connection: int) -> bool:
        return pacing.let_output_be_handled(STDOUT)


def listen_url(argv: Sequence[str]) -> str:
    """The value of `--listen`, which needs no pack's grammar to find."""
    words = [
        part for word in argv for part in (word.split("=", 1) if word.startswith("--listen=") else [word])
    ]
    return words[words.index("--listen") + 1] if "--listen" in words[:-1] else "stdio://"


def socket_address(url: str) -> Address | None:
    """None for stdio, and for all that is not `unix://`, `unix://PATH` or `ws://IP:PORT`."""
    scheme, _, rest = url.partition("://")
    if url.startswith("unix://"):
        return os.path.abspath(rest or f"{codex_home()}/app-server-control/app-server-control.sock")
    host, _, port = rest.rpartition(":")
    if scheme != "ws" or not port.isdecimal() or int(port) >= 2**16:
        return None
    import ipaddress

    try:
        ip = ipaddress.IPv6Address(host[1:-1]) if host.startswith("[") else ipaddress.IPv4Address(host)
    except ValueError:
        return None
    return str(ip), int(port)
