"""A small event loop. All of the harness's state changes on the thread that runs it."""

import os
import selectors
import time
import weakref
from collections import deque
from collections.abc import Callable, Hashable

Callback = Callable[[], object]


class Loop:
    def __init__(self) -> None:
        self._selector = selectors.DefaultSelector()
        self._timers: dict[Hashable, tuple[float, Callback]] = {}
        self._posted: deque[Callback] = deque()
        self._woken, self._wake = os.pipe()
        # A service makes a loop for each request, and another thread may post to it until it is dropped.
        for fd in (self._woken, self._wake):
            weakref.finalize(self, os.close, fd).atexit = False
        self.watch(self._woken, self._run_posted)

    def watch(self, fd: int, callback: Callback, *, writing: bool = False) -> None:
        if fd not in self._selector.get_map():
            self._selector.register(fd, selectors.EVENT_WRITE if writing else selectors.EVENT_READ, callback)

    def unwatch(self, fd: int) -> None:
        if fd in self._selector.get_map():
            self._selector.unregister(fd)

    def set_timer(self, key: Hashable, seconds: float, callback: Callback) -> None:
        """Call back once after `seconds`, in place of any timer with the same key."""
        self._timers[key] = (time.monotonic() + seconds, callback)

    def clear_timer(self, key: Hashable) -> None:
        self._timers.pop(key, None)

    def post(self, callback: Callback) -> None:
        """Call back soon. This alone may be used from another thread or a signal handler."""
        self._posted.append(callback)
        os.write(self._wake, b".")

    def run_until(self, done: Callable[[], object], seconds: float | None = None) -> bool:
        """Serve events until `done` holds, and say whether it did in time."""
        deadline = [] if seconds is None else [time.monotonic() + seconds]
        while not done():
            if deadline and time.monotonic() >= deadline[0]:
                return False
            due = deadline + [when for when, _ in self._timers.values()]
            for key, _ in self._selector.select(min(due) - time.monotonic() if due else None):
                if key.fd in self._selector.get_map():
                    key.data()
            self._fire_timers()
        return True

    def _run_posted(self) -> None:
        os.read(self._woken, 4096)
        while self._posted:
            self._posted.popleft()()

    def _fire_timers(self) -> None:
        for key in list(self._timers):
            if key in self._timers and self._timers[key][0] <= time.monotonic():
                self._timers.pop(key)[1]()
