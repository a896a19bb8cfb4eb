"""The faults that shape the process tree, and those that pace writes."""

from __future__ import annotations

import fcntl
import os
import re
import stat
import termios
import time

from ..quick import signal
from .stdio import ENDING_SIGNALS, STDERR, STDIN, die, write_all

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from typing import NoReturn

    from ..script import Script

#: A reader that takes longer than this is not reading, and waiting for it would only slow the run.
PATIENCE_S = 2.0
POLL_S = 0.0002
DIGESTING_S = 0.05
_SECOND_BYTE_OF_A_CHARACTER = re.compile(rb"(?<=[\xc2-\xf4])")


def stay() -> NoReturn:
    while True:
        signal.pause()


def become_child_of_launcher(script: Script) -> None:
    """Return in a new child. This process stays behind to forward signals and pass on the exit status."""
    child = os.fork()
    if not child:
        script.exit_with_stage()
        return
    for number in ENDING_SIGNALS:
        signal.signal(number, lambda number, _: os.kill(child, number))
    die(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]))


def start_holder_of_output(script: Script) -> None:
    """Start a process that does nothing but keep stdout and stderr open."""
    if not os.fork():
        os.close(STDIN)
        os.closerange(STDERR + 1, 256)
        script.exit_with_stage()
        stay()


def pieces(data: bytes, sizes: Iterator[int] | None) -> list[bytes]:
    """Cut `data` into `sizes`, or without any inside every multi-byte character."""
    if sizes is None:
        return _SECOND_BYTE_OF_A_CHARACTER.split(data)
    cut, start = [], 0
    while start < len(data):
        cut.append(data[start : start + max(1, next(sizes))])
        start += len(cut[-1])
    return cut


def write_apart(descriptor: int, writes: list[bytes]) -> None:
    """Make each write once the reader has taken the one before."""
    reading = True
    for number, data in enumerate(writes):
        if number and reading:
            reading = _await_reader(descriptor)
        write_all(descriptor, data)


def let_stderr_be_read() -> None:
    """A harness may read stderr in one thread and see the exit in another. Its verdict must not vary."""
    if _await_reader(STDERR):
        time.sleep(DIGESTING_S)


def _await_reader(descriptor: int) -> bool:
    deadline = time.monotonic() + PATIENCE_S
    mode = os.fstat(descriptor).st_mode
    if not stat.S_ISFIFO(mode) and not stat.S_ISSOCK(mode):
        return False
    unread = termios.TIOCOUTQ if stat.S_ISSOCK(mode) else termios.FIONREAD
    while time.monotonic() < deadline:
        time.sleep(POLL_S)
        try:
            if not any(fcntl.ioctl(descriptor, unread, bytes(4))):
                return True
        except OSError:
            return True  # The system does not tell, so the pause alone must do.
    return False
