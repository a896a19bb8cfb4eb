"""Waiting for the harness, so that what it sees does not depend on how busy the machine is."""

from __future__ import annotations

import fcntl
import os
import select
import stat
import sys
import termios
import time

from .stdio import STDERR, write_all

#: A reader that takes longer than this is not reading, and waiting for it would only slow the run.
READER_TIMEOUT_S = 2.0
#: The same for a wait in every run. It is below each timer that a scenario sets.
HANDLING_TIMEOUT_S = 0.5
POLL_S = 0.0002
STDERR_SETTLE_S = 0.05
#: macOS does not tell whether a process works, nor what a socket holds unread. Pauses stand in for that.
BLIND_HANDLING_S, BLIND_READING_S = 0.03, 0.002


def write_apart(descriptor: int, writes: list[bytes]) -> None:
    """Make each write once the reader has taken the one before."""
    reading = True
    for number, data in enumerate(writes):
        if number and reading:
            reading = _await_reader(descriptor, time.monotonic() + READER_TIMEOUT_S)
        write_all(descriptor, data)


def let_stderr_be_read() -> None:
    """A harness may read stderr in one thread and see the exit in another. Its verdict must not vary."""
    if _await_reader(STDERR, time.monotonic() + READER_TIMEOUT_S):
        time.sleep(STDERR_SETTLE_S)


def let_output_be_handled(descriptor: int) -> bool:
    """Wait until the harness has read all output and come to rest. False if that is in vain.

    Many harnesses listen to a turn only once they have its id, or stop reading when they see the exit. Real
    codex is slow enough for both, and a stand-in is not.
    """
    deadline = time.monotonic() + HANDLING_TIMEOUT_S
    if not _await_reader(descriptor, deadline):
        return False
    if sys.platform != "linux":
        time.sleep(BLIND_HANDLING_S)
    # Twice, because one thread may wake another between the looks at them.
    while _is_running(os.getppid()) or _is_running(os.getppid()):
        if time.monotonic() >= deadline:
            return False
        time.sleep(POLL_S)
    return True


def _await_reader(descriptor: int, deadline: float) -> bool:
    mode = os.fstat(descriptor).st_mode
    if not stat.S_ISFIFO(mode) and not stat.S_ISSOCK(mode):
        return False
    closed = select.poll()
    closed.register(descriptor, select.POLLERR | select.POLLHUP)
    while time.monotonic() < deadline and not closed.poll(0):
        time.sleep(POLL_S)
        if not _holds_unread(descriptor, stat.S_ISSOCK(mode)):
            return True
    return False


def _holds_unread(descriptor: int, is_socket: bool) -> bool:
    """Asked of the writing end."""
    if sys.platform != "linux":
        time.sleep(BLIND_READING_S * is_socket)
        return not is_socket and os.fstat(descriptor).st_size > 0
    try:
        return any(fcntl.ioctl(descriptor, termios.TIOCOUTQ if is_socket else termios.FIONREAD, bytes(4)))
    except OSError:
        return False


def _is_running(pid: int) -> bool:
    """Whether a thread of the process works or waits for a core. Without /proc, none is known to."""
    try:
        for thread in os.listdir(f"/proc/{pid}/task"):
            with open(f"/proc/{pid}/task/{thread}/stat", "rb", buffering=0) as file:
                if file.read(128).rpartition(b")")[2].startswith(b" R"):
                    return True
    except OSError:
        pass
    return False
