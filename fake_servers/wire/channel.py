"""What carries the frames. A channel moves text on numbered connections, and knows nothing of its meaning."""

from __future__ import annotations

from . import pacing
from .stdio import STDIN, STDOUT, LineReader, encode

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    #: Cuts the bytes of one write into several writes.
    Cut = Callable[[bytes], list[bytes]]


class Channel:
    """Stdio: the one connection 0, with a frame on each line. Other channels override every member."""

    first_connection = 0

    def __init__(self) -> None:
        self.stdin = LineReader(STDIN)

    def open(self) -> None:
        """Begin to take connections."""

    def close(self) -> None:
        """The process is about to exit by itself."""

    def is_open(self, connection: int) -> bool:
        return True

    @property
    def has_unread(self) -> bool:
        """Whether the harness has sent anything that has yet to be dealt with. Any thread may ask."""
        return self.stdin.has_unread

    def receive(self, timeout: float | None) -> tuple[int, str] | None:
        """The next frame and its connection, or None after `timeout` seconds. Raises EOFError at the end."""
        text = self.stdin.line(timeout)
        return None if text is None else (0, text)

    def write(self, connection: int, texts: list[str], cut: Cut) -> None:
        pacing.write_apart(STDOUT, cut(encode("".join(text + "\n" for text in texts))))

    def let_output_be_handled(self, connection: int) -> bool:
        return pacing.let_output_be_handled(STDOUT)
