"""The faults that shape the process tree, and the one that cuts writes."""

from __future__ import annotations

import os

from ..quick import signal
from .stdio import ENDING_SIGNALS, STDERR, STDIN, STDOUT, die

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from typing import NoReturn

    from ..script import Script

_SECOND_BYTE_OF_A_CHARACTER = rb"(?<=[\xc2-\xf4])"


def hang() -> NoReturn:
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


def start_grandchild(script: Script, *, holds_output: bool) -> None:
    """Start a process that does nothing, but may keep stdout and stderr open."""
    if not os.fork():
        os.close(STDIN)
        os.closerange(STDERR + 1 if holds_output else STDOUT, 256)
        script.exit_with_stage()
        hang()


def stop_reading() -> None:
    """Stdin stays open under another number, and its readers get a pipe in which nothing ever comes."""
    os.dup(STDIN)
    os.dup2(os.pipe()[0], STDIN)


def stop_parent_until_exit() -> None:
    """A shell lets it go on. That sees the end of a pipe when this process goes, however it goes."""
    lifeline, _ = os.pipe()
    actions = [
        (os.POSIX_SPAWN_DUP2, lifeline, STDIN),
        *((os.POSIX_SPAWN_CLOSE, fd) for fd in (STDOUT, STDERR)),
    ]
    # The pipe closes a moment before the parent can be told of the exit.
    command = ["sh", "-c", 'read _; sleep 0.05; kill -CONT "$0"', str(os.getppid())]
    os.posix_spawn("/bin/sh", command, {"PATH": os.defpath}, file_actions=actions, setpgroup=0)
    os.kill(os.getppid(), signal.SIGSTOP)


def pieces(data: bytes, sizes: Iterator[int] | None) -> list[bytes]:
    """Cut `data` into `sizes`, or without any inside every multi-byte character."""
    if sizes is None:
        import re

        return re.split(_SECOND_BYTE_OF_A_CHARACTER, data)
    cut, start = [], 0
    while start < len(data):
        cut.append(data[start : start + max(1, next(sizes))])
        start += len(cut[-1])
    return cut
