"""A wire with a thread for each direction, so that output can stop while codex and its input go on."""

from __future__ import annotations

import threading
import time
from collections import deque

from .base import Outgoing, Wire

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import NoReturn

    from ..journal import Journal
    from ..script import Json, Script
    from .channel import Channel
    from .dialects import Dialect

    Job = Outgoing | Callable[[], None]

#: How long output may still take once a signal has asked the stand-in to go.
FLUSH_TIMEOUT_S = 1.0


class QueuedWire(Wire):
    def __init__(self, script: Script, journal: Journal, dialect: Dialect, channel: Channel) -> None:
        super().__init__(script, journal, dialect, channel)
        self._changed = threading.Condition()
        self._jobs: deque[Job] = deque()
        self._inbox: deque[tuple[int, str]] = deque()
        self._stdin_closed = False
        self._exiting = False

    def _incoming(self, connection: int, data: Json) -> bool:
        """Whether codex gets to see a frame from the harness."""
        raise NotImplementedError

    def _outgoing(self, out: Outgoing) -> None:
        raise NotImplementedError

    def _before_exit(self) -> None:
        """Runs in the main thread once all output is written."""
        raise NotImplementedError

    @property
    def _leaving(self) -> bool:
        return self._stdin_closed or bool(self.signalled)

    def receive(self, timeout: float | None = None) -> str | None:
        with self._changed:
            if not self._changed.wait_for(lambda: self._inbox or self._stdin_closed, timeout):
                return None
            if not self._inbox:
                raise EOFError
            self.connection, text = self._inbox.popleft()
            return text

    def _submit(self, out: Outgoing) -> None:
        self._enqueue(out)

    def hang_up(self, connection: int) -> None:
        self._enqueue(lambda: self.channel.drop(connection))

    def exit(self, code: int) -> NoReturn:
        self._exiting = True
        drained = threading.Event()
        self._enqueue(drained.set)
        drained.wait(FLUSH_TIMEOUT_S if self.signalled else None)
        if not self.signalled:
            self._before_exit()
        super().exit(code)

    def _on_signal(self, number: int, handler: Callable[[int], None] | None) -> None:
        if self._exiting:
            super().exit(-number)
        with self._changed:
            self._changed.notify_all()
        super()._on_signal(number, handler)

    def _enqueue(self, job: Job) -> None:
        with self._changed:
            self._jobs.append(job)
            self._changed.notify_all()

    def _start_threads(self) -> None:
        self.journal.start_thread(self._work)
        if self.dialect.duplex:
            self.journal.start_thread(self._listen)

    def _work(self) -> None:
        while True:
            with self._changed:
                self._changed.wait_for(lambda: self._jobs)
                job = self._jobs.popleft()
            self._outgoing(job) if isinstance(job, Outgoing) else job()

    def _listen(self) -> None:
        while not self._stdin_closed:
            try:
                arrival = self._read(None)
            except EOFError:
                arrival, self._stdin_closed = None, True
            is_seen = arrival and self._incoming(arrival[0], arrival[2])
            with self._changed:
                if arrival and is_seen:
                    self._inbox.append(arrival[:2])
                self._changed.notify_all()

    def _hold(
        self, over: Callable[[], bool], seconds: float | None, passes: Callable[[Outgoing], bool]
    ) -> bool:
        """Stop output, but for the frames that pass. False if the harness gave up on the stand-in first."""
        deadline = None if seconds is None else time.monotonic() + seconds
        while True:
            with self._changed:
                if over() or (deadline is not None and time.monotonic() >= deadline):
                    return True
                if self._leaving:
                    return False
                out = next((job for job in self._jobs if isinstance(job, Outgoing) and passes(job)), None)
                if out is None:
                    self._changed.wait(None if deadline is None else deadline - time.monotonic())
                    continue
                self._jobs.remove(out)
            self._outgoing(out)
