"""Real codex as a child process that cannot outlive the proxy."""

from __future__ import annotations

import os

from ..quick import signal
from ..wire.stdio import STDERR, STDIN, STDOUT, LineReader

#: Reading returns when the proxy dies, even by SIGKILL, and this needs nothing that only Linux has.
_GUARD = 'trap "" INT TERM HUP; read _; kill -9 "$0"'


class Child:
    def __init__(self, binary: str, argv: list[str], env: dict[str, str], feed: bool) -> None:
        """With `feed` the proxy writes its stdin. Otherwise it shares the proxy's."""
        out, err, into = os.pipe(), os.pipe(), os.pipe()
        theirs = {STDOUT: out[1], STDERR: err[1]} | ({STDIN: into[0]} if feed else {})
        actions = [(os.POSIX_SPAWN_DUP2, pipe, place) for place, pipe in theirs.items()]
        defaults = (signal.SIGPIPE, signal.SIGXFSZ)
        self._pid = os.posix_spawn(binary, [binary, *argv], env, file_actions=actions, setsigdef=defaults)
        self._running = True
        for pipe in (out[1], err[1], into[0]):
            os.close(pipe)
        self.stdin = into[1]
        self.stdout = LineReader(out[0])
        self.stderr = LineReader(err[0])
        self._guard = self._start_guard()

    def _start_guard(self) -> int:
        lifeline, _ = os.pipe()
        actions = [
            (os.POSIX_SPAWN_DUP2, lifeline, STDIN),
            (os.POSIX_SPAWN_CLOSE, STDOUT),
            (os.POSIX_SPAWN_CLOSE, STDERR),
        ]
        return os.posix_spawn("/bin/sh", ["sh", "-c", _GUARD, str(self._pid)], {}, file_actions=actions)

    def send_signal(self, number: int) -> bool:
        """False if it has already ended."""
        try:
            if self._running:
                os.kill(self._pid, number)
        except ProcessLookupError:
            return False
        return self._running

    def wait(self) -> int:
        """Its exit code, negative for death by a signal."""
        status = os.waitpid(self._pid, 0)[1]
        self._running = False
        os.kill(self._guard, signal.SIGKILL)
        os.waitpid(self._guard, 0)
        return os.waitstatus_to_exitcode(status)
