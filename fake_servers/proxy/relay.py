"""Carrying lines, signals and the exit status between the harness and real codex."""

from __future__ import annotations

import _thread
import os

from ..wire.stdio import STDIN, encode, write_all
from .child import Child

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import NoReturn

    from ..wire import Wire
    from ..wire.stdio import LineReader
    from .upstream import Upstream

#: A process that codex leaves behind may hold its stderr open for ever.
STDERR_GRACE_S = 1.0


class Relay:
    """By itself it changes nothing. Subclasses override the hooks to watch and to rewrite."""

    def __init__(self, wire: Wire) -> None:
        self.wire = wire
        self.script = wire.script
        self.journal = wire.journal
        self._child: Child | None = None
        self._early_signal = 0
        self._upstream: Upstream | None = None

    def started(self) -> None:
        """Codex is starting, so work done now costs the run no time."""

    def from_harness(self, text: str) -> str:
        """What codex gets of a frame, which came on `wire.connection`."""
        return text

    def from_codex(self, text: str, connection: int = 0) -> None:
        self.wire.send(text, connection)

    def from_stderr(self, line: str) -> None:
        self.wire.stderr(line)

    def exited(self, code: int) -> None:
        """All of codex's output has passed the hooks."""

    def run(self, argv: list[str], env: dict[str, str], reads_stdin: bool) -> NoReturn:
        self.wire.start(self._forward_signal)
        if self.wire.channel.first_connection:
            from .upstream import Upstream

            self._upstream = Upstream(self.wire, self.from_codex)
            argv = self._upstream.argv(argv)
        feed = reads_stdin and not self._upstream and not os.isatty(STDIN)
        child = self._child = Child(self.script.data["real"], argv, env, feed)
        if self._early_signal:
            child.send_signal(self._early_signal)
        self.started()
        if feed:
            self.journal.start_thread(self._feed, child.stdin)
        elif self._upstream:
            self.journal.start_thread(self._upstream.serve, self.from_harness)
        # After a log, the answer comes last, and two pumps side by side could let it overtake the log.
        answer: list[str] = []
        stdout_open = self._pump(
            child.stdout, answer.append if self.wire.dialect.has_log else self.from_codex
        )
        stderr_open = self._pump(child.stderr, self._announce)
        code = child.wait()
        stdout_open.acquire()
        stderr_open.acquire(timeout=STDERR_GRACE_S)
        for line in answer:
            self.from_codex(line)
        if self._upstream:
            self._upstream.drain()
        self.exited(code)
        self.wire.exit(code)

    def _announce(self, line: str) -> None:
        self.from_stderr(self._upstream.as_announced(line) if self._upstream else line)

    def _forward_signal(self, number: int) -> None:
        if self._child is None:
            self._early_signal = number
        elif not self._child.send_signal(number):
            self.wire.exit(-number)

    def _feed(self, pipe: int) -> None:
        try:
            while self.wire.dialect.duplex:
                write_all(pipe, encode(self.from_harness(self.wire.receive() or "") + "\n"))
            write_all(pipe, encode(self.from_harness(self.wire.read_all())))
        except EOFError:
            pass
        os.close(pipe)

    def _pump(self, reader: LineReader, hook: Callable[[str], None]) -> _thread.LockType:
        """Pass each line to `hook`, in a thread. The lock that this returns is held until the last."""

        def pump() -> None:
            try:
                while True:
                    hook(reader.line() or "")
            except EOFError:
                running.release()

        running = _thread.allocate_lock()
        running.acquire()
        self.journal.start_thread(pump)
        return running
