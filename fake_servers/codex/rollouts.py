"""What outlives a process of a thread. It is kept where codex keeps it, so a lost home loses the thread.

The file has those of codex's own lines that harnesses read, and among them the fake's state, of which the
last line counts. It only grows, as codex's does, since harnesses tail it.
"""

from __future__ import annotations

import fcntl
import os
import time

from ..quick import dumps, loads
from ..templates import fill_frames
from .tokens import Tokens

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ..script import Json
    from .process import Process

FORMAT = 1
STATE = "agentconformance_state"


def new_id() -> str:
    """A UUID of version 7."""
    digits = f"{time.time_ns() // 10**6:012x}{os.urandom(10).hex()}"
    return f"{digits[:8]}-{digits[8:12]}-7{digits[13:16]}-8{digits[17:20]}-{digits[20:]}"


class Rollout:
    def __init__(self, process: Process, path: str | None = None) -> None:
        """A new thread's, or the one stored at `path`."""
        stored: Json = {}
        self._lines: list[Json] = []
        #: How many of them the file has. With 0 it is written anew.
        self._written = 0
        self._state = ""
        if path:
            with open(path, "rb") as file:
                *whole, torn = file.read().split(b"\n")
            lines = [loads(line) for line in whole if line.strip()]
            *_, stored = (line["thread"] for line in lines if line["type"] == STATE)
            self._lines = [line for line in lines if line["type"] != STATE]
            self._written = 0 if torn else len(self._lines)
        self._process = process
        self._lock: int | None = None
        self.id: str = stored.get("id") or new_id()
        self.path = path or os.path.join(
            _folder(process), time.strftime(f"%Y/%m/%d/rollout-%Y-%m-%dT%H-%M-%S-{self.id}.jsonl")
        )
        self.tokens = Tokens(*stored.get("tokens", ()))
        #: What `settings.Thread.save` gave.
        self.saved: Json | None = stored.get("saved")
        #: Members of the thread as app-server describes it.
        self.about: Json = stored.get("about") or {"createdAt": int(time.time()), "preview": "", "name": None}
        self.turns: list[Json] = stored.get("turns", [])
        self.archived: bool = stored.get("archived", False)

    @property
    def exists(self) -> bool:
        return os.path.exists(self.path)

    def note(self, kind: str, slots: Json) -> None:
        """Add the lines of this kind that the release writes. Before the first comes `session_meta`."""
        recorded = self._process.commands.get("rollout") or {}
        now = time.time()
        stamp = time.strftime(f"%Y-%m-%dT%H:%M:%S.{int(now % 1 * 1000):03}Z", time.gmtime(now))
        for each in (kind,) if self._lines else ("session_meta", kind):
            templates = recorded.get(each, [])
            # A pack of the first edition has one line of each kind, and no list.
            for template in templates if isinstance(templates, list) else [templates]:
                for line in fill_frames([template], slots | {"TIME": stamp, "LINE": len(self._lines)}):
                    if "originator" in line["payload"] and "originator" in self.about:
                        line["payload"]["originator"] = self.about["originator"]
                    self._lines.append(line)

    def save(self) -> None:
        kept = {name: getattr(self, name) for name in ("id", "saved", "about", "turns", "archived")}
        thread = kept | {"tokens": [self.tokens.last, self.tokens.total]}
        state = _text([{"type": STATE, "format": FORMAT, "thread": thread}])
        if self._written and self.exists:
            self._append(state * (state != self._state))
        else:
            self._process.write(self.path, _text(self._lines[:1]) + state + _text(self._lines[1:]))
        self._written, self._state = len(self._lines), state

    def flush(self) -> None:
        """Write the lines that have been added, if the thread has a file."""
        if self._written and self.exists:
            self._append("")

    def _append(self, state: str) -> None:
        if text := state + _text(self._lines[self._written :]):
            self._process.append(self.path, text)
        self._written = len(self._lines)

    def acquire(self) -> bool:
        """Become the thread's writer, unless another process is."""
        if self._lock is None:
            lock = os.open(os.path.join(self._process.script.state, f"writer-{self.id}"), os.O_CREAT, 0o600)
            try:
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                os.close(lock)
                return False
            self._lock = lock
        return True

    def release(self) -> None:
        if self._lock is not None:
            os.close(self._lock)
            self._lock = None


def _text(lines: list[Json]) -> str:
    return "".join(dumps(line, separators=(",", ":")) + "\n" for line in lines)


def _folder(process: Process) -> str:
    sessions = os.path.join(process.call.codex_home, "sessions")
    return sessions if process.on_stage(sessions) else os.path.join(process.script.state, "sessions")


def stored_rollouts(process: Process, thread: str = "") -> list[Rollout]:
    """All the threads of this home, or the one with that id. The one that was used last comes first."""
    paths = [
        os.path.join(folder, name)
        for folder, _, names in os.walk(_folder(process), followlinks=True)
        for name in names
        if name.endswith(f"{thread}.jsonl")
    ]
    found = []
    for path in sorted(paths, key=os.path.getmtime, reverse=True):
        try:
            found.append(Rollout(process, path))
        except (OSError, ValueError, KeyError, TypeError):
            continue  # Not one of the fake's.
    return found
