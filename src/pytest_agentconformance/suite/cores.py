"""Handing out the right to keep a core busy."""

import heapq
import itertools
import os
import threading


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


class Cores:
    """A semaphore that serves the oldest task first.

    Many runs of a rule can only follow each other. At the back of the queue each time, they would end last.
    """

    def __init__(self, count: int) -> None:
        self._free = count
        self._lock = threading.Lock()
        self._numbers = itertools.count()
        self._task = threading.local()
        self._waiting: list[tuple[int, int, threading.Event]] = []

    def begin_task(self) -> None:
        """What this thread asks for from now on comes after what the tasks under way do."""
        self._task.number = next(self._numbers)

    def acquire(self) -> None:
        served, number = threading.Event(), next(self._numbers)
        with self._lock:
            if self._free:
                self._free -= 1
                return
            heapq.heappush(self._waiting, (getattr(self._task, "number", number), number, served))
        served.wait()

    def release(self) -> None:
        with self._lock:
            if self._waiting:
                heapq.heappop(self._waiting)[2].set()
            else:
                self._free += 1
