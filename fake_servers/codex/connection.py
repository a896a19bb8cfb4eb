"""The state of one app-server: what the harness has opted in to, its threads and their running turns."""

from __future__ import annotations

import time

from ..templates import Templates
from ..wire.dialects import dig
from .turn import Wait

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable

    from ..script import Json
    from .process import Process
    from .thread import LoadedThread
    from .turn import Interrupt, Playing, Turn


class RunningTurn:
    def __init__(self, thread: LoadedThread, turn: Turn, playing: Playing) -> None:
        self.thread = thread
        self.turn = turn
        self.playing = playing
        #: When it goes on by itself, and the request whose reply it waits for.
        self.wakes_at: float | None = None
        self.awaits: int | None = None


class Connection:
    def __init__(self, process: Process) -> None:
        self.process = process
        self.templates = Templates(process.script.pack, "app-server")
        #: Empty until `initialize`.
        self.client: Json = {}
        self.experimental = False
        self.opted_out: set[str] = set()
        self.threads: dict[str, LoadedThread] = {}
        self.running: dict[str, RunningTurn] = {}

    def send(self, frames: Iterable[Json]) -> None:
        for frame in frames:
            if frame.get("method") not in self.opted_out or "id" in frame:
                self.process.wire.send(frame)

    def advance(self, running: RunningTurn, reply: Json | None = None, stop: Interrupt | None = None) -> None:
        """Play a turn on until it has to wait again, or is over."""
        try:
            item = running.playing.throw(stop) if stop else running.playing.send(reply)
            while not isinstance(item, Wait):
                self.emit(running.thread, item)
                item = next(running.playing)
        except StopIteration:
            del self.running[running.thread.id]
            return
        running.wakes_at = None if item.seconds is None else time.monotonic() + item.seconds
        running.awaits = item.request
        if item.seconds is None:
            running.thread.save()

    def emit(self, thread: LoadedThread, frame: Json) -> None:
        """Send a turn's frame, and keep the thread's history up with it."""
        method, history = frame.get("method"), thread.rollout.turns
        if method == "turn/started":
            history.append(frame["params"]["turn"] | {"items": []})
        elif method == "item/completed":
            history[-1]["items"].append(frame["params"]["item"])
        elif method == "turn/completed":
            history[-1] = frame["params"]["turn"] | {"items": history[-1]["items"]}
        elif method == "thread/status/changed":
            thread.status = dig(frame, "params", "status")
        if method == "turn/completed":
            thread.save()  # The harness may kill the process as soon as it has read this frame.
        if thread.settings.ephemeral and method in self.templates.recorded("not-for-ephemeral"):
            return
        if thread.subscribed or method in (None, "thread/status/changed"):
            self.send([frame])
