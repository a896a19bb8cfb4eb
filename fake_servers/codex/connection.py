"""One connection to app-server: what its client has opted in to, and the threads that all of them share."""

from __future__ import annotations

import time

from ..tables import dig
from ..templates import Templates
from .turn import Wait

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable

    from ..script import Json
    from .process import Process
    from .thread import LoadedThread
    from .turn import Interrupt, Playing, Turn

#: Every initialised connection gets these, whichever caused them.
BROADCASTS = frozenset(
    {
        "thread/started",
        "thread/status/changed",
        "thread/name/updated",
        "thread/goal/cleared",
        "thread/archived",
        "thread/unarchived",
        "account/login/completed",
        "account/updated",
    }
)


class RunningTurn:
    def __init__(self, thread: LoadedThread, turn: Turn, playing: Playing) -> None:
        self.thread = thread
        self.turn = turn
        self.playing = playing
        #: When it goes on by itself, and the request whose reply it waits for.
        self.wakes_at: float | None = None
        self.awaits: int | None = None
        self.request: Json = {}
        self.is_compaction = False
        #: The turn that started this one as a subagent.
        self.parent: RunningTurn | None = None


class Connection:
    def __init__(self, process: Process, number: int, first: Connection | None = None) -> None:
        self.process = process
        self.number = number
        self.templates = Templates(process.script.pack, "app-server")
        #: Empty until `initialize`.
        self.client: Json = {}
        self.experimental = False
        self.opted_out: set[str] = set()
        self.threads: dict[str, LoadedThread] = first.threads if first else {}
        self.running: dict[str, RunningTurn] = first.running if first else {}
        #: All of the process's connections by number, this one included.
        self.peers: dict[int, Connection] = first.peers if first else {}
        self.peers[number] = self

    def send(self, frames: Iterable[Json], audience: set[int] | None = None) -> None:
        """A reply goes to this connection. So does all else but broadcasts, unless an `audience` is given."""
        for frame in frames:
            numbers = {self.number} if audience is None or "method" not in frame else audience
            if frame.get("method") in BROADCASTS:
                numbers = {peer.number for peer in self.peers.values() if peer.client}
            for number in sorted(numbers):
                if frame.get("method") not in self.peers[number].opted_out or "id" in frame:
                    self.process.wire.send(frame, number)

    def advance(self, running: RunningTurn, reply: Json | None = None, stop: Interrupt | None = None) -> None:
        """Play a turn on until it has to wait again, or is over."""
        try:
            item = running.playing.throw(stop) if stop else running.playing.send(reply)
            while not isinstance(item, Wait):
                self.emit(running.thread, item)
                if "method" in item and "id" in item:
                    running.request = item
                item = next(running.playing)
        except StopIteration:
            del self.running[running.thread.id]
            if running.parent and running.parent in self.running.values():
                self.advance(running.parent)
            if running.thread.rollout.about.get("goal"):
                from .goals import carry_on

                carry_on(self, running.thread)
            return
        running.wakes_at = None if item.seconds is None else time.monotonic() + item.seconds
        running.awaits = item.request
        if item.seconds is None:
            running.thread.save()
        if item.child:
            from . import subagents

            subagents.run(self, running, item.child)

    def emit(self, thread: LoadedThread, frame: Json) -> None:
        """Send a turn's frame, and keep the thread's history up with it."""
        method, history = frame.get("method"), thread.rollout.turns
        if thread.root_turn and "rootTurnId" in (turn := dig(frame, "params", "turn") or {}):
            turn["rootTurnId"] = thread.root_turn
        if method == "turn/started":
            history.append(frame["params"]["turn"] | {"items": []})
        elif method == "item/completed":
            history[-1]["items"].append(frame["params"]["item"])
        elif method == "turn/completed":
            history[-1] = frame["params"]["turn"] | {"items": history[-1]["items"]}
        elif method == "thread/status/changed":
            thread.status = dig(frame, "params", "status")
        elif method == "thread/tokenUsage/updated" and (window := thread.context_window()):
            frame["params"]["tokenUsage"]["modelContextWindow"] = window
        if method == "turn/completed" and thread.rollout.about.get("goal"):
            from .goals import progress

            self.send(progress(self, thread, frame["params"]["turn"]), thread.subscribers)
        if method == "turn/completed":
            thread.save()  # The harness may kill the process as soon as it has read this frame.
        is_unlisted = thread.settings.ephemeral or thread.root_turn
        if is_unlisted and method in self.templates.recorded("not-for-ephemeral"):
            return
        self.send([frame], thread.subscribers)
