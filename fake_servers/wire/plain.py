"""The wire without faults: frames are journalled and cross unchanged."""

from __future__ import annotations

import _thread
import time

from ..quick import signal
from .pacing import HANDLING_PATIENCE_S, let_output_be_handled
from .stdio import ENDING_SIGNALS, STDERR, STDIN, STDOUT, LineReader, die, encode, parse, serialise, write_all

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import NoReturn

    from ..journal import Journal
    from ..script import Claim, Json, Script
    from .dialects import Dialect

WAKE_S = 0.5
CATCH_UP_S = 0.002


class Outgoing:
    """A frame on its way to the harness."""

    def __init__(self, text: str, data: Json, fault: str | None = None) -> None:
        self.text = text
        self.data = data
        self.fault = fault
        #: The harness's request, if this is the reply.
        self.answers: Json = {}
        self.thread = ""
        self.claim: Claim | None = None
        self.events: tuple[str, ...] = ()

    @property
    def is_followed_up(self) -> bool:
        """Whether it is a reply about a thread, after which news of that thread may come."""
        return bool(self.answers and self.thread) and "terminal" not in self.events


class Wire:
    """Any thread may send. One thread receives."""

    def __init__(self, script: Script, journal: Journal, dialect: Dialect) -> None:
        self.script = script
        self.journal = journal
        self.dialect = dialect
        #: For the fault `play`: the frames of (steps, child, thread, turn).
        self.play: Callable[[list[Json], bool, str, str], list[Json]] | None = None
        #: For `where_codex_asks`: whether codex would ask about (kind, thread).
        self.asks: Callable[[str, str], bool] | None = None
        self._reader = LineReader(STDIN)
        self._writing = _thread.RLock()
        self._requests: dict[str, Json] = {}
        #: By thread: the first reply that named it, and its latest request for a turn.
        self._openings: dict[str, Json] = {}
        self._turn_requests: dict[str, Json] = {}
        self._claims: dict[str, Claim] = {}
        self._harness_keeps_up = True
        #: The latest signal that asked the stand-in to go.
        self.signalled = 0

    def start(self, on_signal: Callable[[int], None] | None = None) -> None:
        """Begin, in the main thread and before any other thread or child. This is the event `launch`.

        SIGINT, SIGTERM and SIGHUP are journalled and then go to `on_signal`; without one they are fatal.
        They wait for the lines that were written before them, such as a last `turn/interrupt`.
        """
        waiting: list[int] = []
        deadline = 0.0

        def take(number: int, _: object) -> None:
            nonlocal deadline
            self.journal.write("signal", code=number)
            if not waiting:
                deadline = time.monotonic() + HANDLING_PATIENCE_S
            waiting.append(number)
            obey()

        def obey(*_: object) -> None:
            nonlocal waiting
            if waiting and self.dialect.duplex and self._reader.is_behind and time.monotonic() < deadline:
                signal.setitimer(signal.ITIMER_REAL, CATCH_UP_S, WAKE_S)
                return
            due, waiting = waiting, []
            for number in due:
                self.signalled = number
                self._on_signal(number, on_signal)

        # A signal that comes just before a blocking call is not handled until that call is interrupted.
        signal.signal(signal.SIGALRM, obey)
        signal.setitimer(signal.ITIMER_REAL, WAKE_S, WAKE_S)
        for number in ENDING_SIGNALS:
            signal.signal(number, take)

    def claim(self, thread: str, prompt: str) -> Claim:
        """Claim a turn, ahead of its first frame. The wire releases it when the terminal frame goes out."""
        key = thread if self.dialect.duplex else ""
        if earlier := self._claims.get(key):
            earlier.release()
        return self.assign(thread, self.script.claim(prompt, self._manner(key)))

    def assign(self, thread: str, claim: Claim) -> Claim:
        """From now on the frames of this thread belong to the claim's turn."""
        self._claims[thread if self.dialect.duplex else ""] = claim
        return claim

    def receive(self, timeout: float | None = None) -> str | None:
        """The harness's next line, or None after `timeout` seconds. Raises EOFError once stdin is closed."""
        try:
            text = self._reader.line(timeout)
        except EOFError:
            self.journal.write("eof")
            raise
        if text is not None:
            self._arrived(text)
        return text

    def read_all(self) -> str:
        """All of stdin, as exec reads it."""
        text = self._reader.rest()
        if text:
            self.journal.frame("in", text)
        self.journal.write("eof")
        return text

    def send(self, frame: Json | str) -> None:
        """Send one line: an object as compact JSON, a string as it is."""
        self._write([self._describe(frame)])

    def stderr(self, line: str) -> None:
        self.journal.frame("err", line)
        write_all(STDERR, encode(line + "\n"))

    def exit(self, code: int) -> NoReturn:
        """End the process, after all that was sent. A negative code is death by that signal."""
        if not (self.dialect.duplex or self.signalled):
            let_output_be_handled()
        self.journal.write("exit", code=code)
        die(code)

    def _on_signal(self, number: int, handler: Callable[[int], None] | None) -> None:
        if handler:
            handler(number)
        else:
            self.exit(-number)

    def _arrived(self, text: str) -> Json:
        self.journal.frame("in", text)
        data = parse(text)
        if "method" in data and "id" in data:
            self._requests[repr(data["id"])] = data
            if data["method"] in self.dialect.turn_methods:
                self._turn_requests[self.dialect.thread(data, {}) or ""] = data
        return data

    def _manner(self, thread: str) -> str:
        return self.dialect.manner(self._openings.get(thread, {}), self._turn_requests.get(thread, {}))

    def _describe(self, frame: Json | str) -> Outgoing:
        out = Outgoing(frame, parse(frame)) if isinstance(frame, str) else Outgoing(serialise(frame), frame)
        if "id" in out.data and "method" not in out.data:
            out.answers = self._requests.pop(repr(out.data["id"]), {})
        self._interpret(out)
        if out.answers:
            self._openings.setdefault(out.thread, out.data)
        return out

    def _interpret(self, out: Outgoing) -> None:
        """Work out whose turn a frame belongs to, and which events it is."""
        out.thread = self.dialect.thread(out.data, out.answers) or ""
        out.claim = self._claims.get(out.thread if self.dialect.duplex else "")
        is_request = "method" in out.data and "id" in out.data
        out.events = ("request",) if is_request else self.dialect.events(out.data, out.answers)

    def _write(self, frames: list[Outgoing]) -> None:
        with self._writing:
            for out in frames:
                status = self.dialect.status(out.data) if "terminal" in out.events else None
                if out.claim and status:
                    out.claim.release(completed=status == "completed")
                turn = out.claim.index if out.claim else None
                self.journal.frame("out", out.text, out.fault, events=out.events, turn=turn, status=status)
            self._write_bytes(encode("".join(out.text + "\n" for out in frames)))
            if self._harness_keeps_up and any(out.is_followed_up for out in frames):
                self._harness_keeps_up = let_output_be_handled()

    def _write_bytes(self, data: bytes) -> None:
        write_all(STDOUT, data)
