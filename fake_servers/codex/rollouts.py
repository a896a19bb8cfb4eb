"""What outlives a process of a thread. It is kept where codex keeps it, so a lost home loses the thread.

The file has those of codex's own lines that harnesses read, and after the first of them the fake's state.
"""

from __future__ import annotations

import fcntl
import os
import time

from ..quick import dumps, loads
from ..templates import fill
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


def is_id(text: str) -> bool:
    digits = text.replace("-", "")
    return len(text) in (32, 36) and len(digits) == 32 and not digits.lower().strip("0123456789abcdef")


class Rollout:
    def __init__(self, process: Process, path: str | None = None) -> None:
        """A new thread's, or the one stored at `path`."""
        stored: Json = {}
        self._lines: list[Json] = []
        if path:
            with open(path, "rb") as file:
                lines = [loads(line) for line in file if line.strip()]
            (stored,) = (line["thread"] for line in lines if line["type"] == STATE)
            self._lines = [line for line in lines if line["type"] != STATE]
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
        """Add a line of this kind, if the release writes one. Before the first comes `session_meta`."""
        recorded = self._process.commands.get("rollout") or {}
        now = time.time()
        stamp = time.strftime(f"%Y-%m-%dT%H:%M:%S.{int(now % 1 * 1000):03}Z", time.gmtime(now))
        for each in (kind,) if self._lines else ("session_meta", kind):
            if each in recorded:
                line = fill(recorded[each], slots | {"TIME": stamp, "LINE": len(self._lines)})
                if "originator" in line["payload"] and "originator" in self.about:
                    line["payload"]["originator"] = self.about["originator"]
                self._lines.append(line)

    def save(self) -> None:
        kept = {name: getattr(self, name) for name in ("id", "saved", "about", "turns", "archived")}
        thread = kept | {"tokens": [self.tokens.last, self.tokens.total]}
        lines = [*self._lines[:1], {"type": STATE, "format": FORMAT, "thread": thread}, *self._lines[1:]]
        text = "".join(dumps(line, separators=(",", ":")) + "\n" for line in lines)
        self._process.write(self.path, text)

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
