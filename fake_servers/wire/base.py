"""The wire without faults: frames are journalled and cross unchanged."""

from __future__ import annotations

import _thread
import errno
import time

from ..quick import signal
from ..tables import dig
from .pacing import HANDLING_TIMEOUT_S
from .stdio import ENDING_SIGNALS, STDERR, die, encode, parse, serialise, write_all

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import NoReturn

    from ..journal import Journal
    from ..script import Claim, Json, Script
    from .channel import Channel
    from .dialects import Dialect

WAKE_S = 0.5
CATCH_UP_S = 0.002


class Outgoing:
    """A frame on its way to the harness."""

    def __init__(self, text: str, data: Json, connection: int, fault: str | None = None) -> None:
        self.text = text
        self.data = data
        self.connection = connection
        self.fault = fault
        self.direction = "out"
        #: The harness's request, if this is the reply.
        self.answers: Json = {}
        self.thread = ""
        self.claim: Claim | None = None
        self.events: tuple[str, ...] = ()
        #: How the turn ended, if this is its terminal frame.
        self.status: str | None = None

    def meaning(self) -> Json:
        """The members of its journal record that judges read in place of its text."""
        turn = self.claim.index if self.claim else None
        return {"connection": self.connection, "events": self.events, "turn": turn, "status": self.status}

    @property
    def is_followed_up(self) -> bool:
        """Whether it is a reply about a thread, after which news of that thread may come."""
        return bool(self.answers and self.thread) and "terminal" not in self.events


class Wire:
    """Any thread may send. One thread receives."""

    def __init__(self, script: Script, journal: Journal, dialect: Dialect, channel: Channel) -> None:
        self.script = script
        self.journal = journal
        self.dialect = dialect
        self.channel = channel
        #: The connection on which the frame that `receive` gave last came.
        self.connection = channel.first_connection
        #: For the fault `play`: the frames of (steps, child, thread, turn).
        self.play: Callable[[list[Json], bool, str, str], list[Json]] | None = None
        #: For `where_codex_asks`: whether codex would ask about (kind, thread).
        self.asks: Callable[[str, str], bool] | None = None
        self._writing = _thread.RLock()
        #: The harness's unanswered requests. Each connection has ids of its own.
        self._requests: dict[tuple[int, str], Json] = {}
        #: By thread: the first reply that named it, and its latest request for a turn.
        self._openings: dict[str, Json] = {}
        self._turn_requests: dict[str, Json] = {}
        self._claims: dict[str, Claim] = {}
        #: By thread, the input of a steer that has been refused since its latest turn began.
        self._refused_steers: dict[str, object] = {}
        self._is_pacing = True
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
                deadline = time.monotonic() + HANDLING_TIMEOUT_S
            waiting.append(number)
            obey()

        def obey(*_: object) -> None:
            nonlocal waiting
            if waiting and self.dialect.duplex and self.channel.has_unread and time.monotonic() < deadline:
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

    def listen(self) -> list[str]:
        """Open the channel, once codex would. Returns the lines by which codex says so on stderr."""
        try:
            return self.channel.open()
        except OSError as error:
            # Runs that share the machine's network may take each other's port, which is no harness's fault.
            if error.errno == errno.EADDRINUSE and self.script.data.get("isolated"):
                self.journal.write("rejected", what="start", message=error.strerror)
            else:
                self.journal.write(
                    "gap", message=f"the stand-in cannot listen there: {error.strerror or error}"
                )
            self.stderr(f"Error: {error.strerror or error}")
            self.exit(1)

    def hang_up(self, connection: int) -> None:
        """End a connection, after all that was sent on it."""
        self.channel.drop(connection)

    def claim(self, thread: str, prompt: str, is_review: bool = False) -> Claim:
        """Claim a turn, ahead of its first frame. The wire releases it when the terminal frame goes out."""
        key = thread if self.dialect.duplex else ""
        if earlier := self._claims.get(key):
            earlier.release()
        self.dialect.claimed(prompt)
        claim = self.script.claim(prompt, self._traits(key))
        refused = self._refused_steers.pop(thread, None)
        texts = [dig(part, "text") for part in refused] if isinstance(refused, list) else []
        if earlier and claim.index is None and any(text and str(text) in prompt for text in texts):
            # Whether a steer is in time is a race, which must not decide what the harness's answer is.
            claim.steps = [step for step in earlier.steps if step["kind"] == "say"][-1:] or claim.steps
        return self.assign(thread, claim)

    def assign(self, thread: str, claim: Claim) -> Claim:
        """From now on the frames of this thread belong to the claim's turn."""
        self._claims[thread if self.dialect.duplex else ""] = claim
        return claim

    def receive(self, timeout: float | None = None) -> str | None:
        """The harness's next line, or None after `timeout` seconds. Raises EOFError once stdin is closed."""
        if (arrival := self._read(timeout)) is None:
            return None
        self.connection, text, _ = arrival
        return text

    def read_all(self) -> str:
        """All of stdin, as exec reads it."""
        text = self.channel.stdin.rest()
        if text:
            self.journal.frame("in", text)
        self.journal.write("eof")
        return text

    def send(self, frame: Json | str, connection: int = 0) -> None:
        """Send one frame: an object as compact JSON, a string as it is."""
        self._submit(self._describe(frame, connection))

    def stderr(self, line: str) -> None:
        if self.dialect.has_log:
            self._submit(self._describe(line, 0, "err"))
        else:
            self._write_log([Outgoing(line, {}, 0)])

    def exit(self, code: int) -> NoReturn:
        """End the process, after all that was sent. A negative code is death by that signal."""
        if not (self.dialect.duplex or self.signalled):
            self.channel.let_output_be_handled(0)
        self.channel.close()
        self.journal.write("exit", code=code)
        die(code)

    def _on_signal(self, number: int, handler: Callable[[int], None] | None) -> None:
        if handler:
            handler(number)
        else:
            self.exit(-number)

    def _read(self, timeout: float | None) -> tuple[int, str, Json] | None:
        """The next frame from the channel, journalled: its connection, its text and its object."""
        try:
            if (arrival := self.channel.receive(timeout)) is None:
                return None
        except EOFError:
            self.journal.write("eof")
            raise
        connection, text = arrival
        if text or self.channel.is_open(connection):
            self.journal.frame("in", text, connection=connection)
        data = parse(text)
        if "method" in data and "id" in data:
            self._requests[connection, repr(data["id"])] = data
            if data["method"] in self.dialect.turn_methods:
                self._turn_requests[self.dialect.thread(data, {}) or ""] = data
        return connection, text, data

    def _traits(self, thread: str) -> str:
        return self.dialect.traits(self._openings.get(thread, {}), self._turn_requests.get(thread, {}))

    def _describe(self, frame: Json | str, connection: int, direction: str = "out") -> Outgoing:
        if isinstance(frame, str):
            out = Outgoing(frame, self.dialect.parse(frame, direction), connection)
        else:
            out = Outgoing(serialise(frame), frame, connection)
        out.direction = direction
        if "id" in out.data and "method" not in out.data:
            out.answers = self._requests.pop((connection, repr(out.data["id"])), {})
        self._interpret(out)
        if out.answers:
            self._openings.setdefault(out.thread, out.data)
        if "error" in out.data and out.answers.get("method") == "turn/steer":
            self._refused_steers[out.thread] = dig(out.answers, "params", "input")
        return out

    def _interpret(self, out: Outgoing) -> None:
        """Work out whose turn a frame belongs to, and which events it is."""
        out.thread = self.dialect.thread(out.data, out.answers) or ""
        out.claim = self._claims.get(out.thread if self.dialect.duplex else "")
        is_request = "method" in out.data and "id" in out.data
        out.events = ("request",) if is_request else self.dialect.events(out.data, out.answers)
        out.status = self.dialect.status(out.data) if "terminal" in out.events else None

    def _submit(self, out: Outgoing) -> None:
        self._write([out])

    def _write_log(self, lines: list[Outgoing]) -> None:
        for out in lines:
            self.journal.frame("err", out.text, **out.meaning())
        write_all(STDERR, encode("".join(out.text + "\n" for out in lines)))

    def _write(self, frames: list[Outgoing]) -> None:
        """One write for each connection. What is meant for a closed one is lost, and so is not journalled."""
        with self._writing:
            for out in frames:
                if out.claim and out.status:
                    out.claim.release(completed=out.status == "completed")
            self._write_log([out for out in frames if out.direction == "err"])
            frames = [out for out in frames if out.direction == "out"]
            for connection in filter(self.channel.is_open, dict.fromkeys(out.connection for out in frames)):
                batch = [out for out in frames if out.connection == connection]
                for out in batch:
                    self.journal.frame("out", out.text, out.fault, **out.meaning())
                self.channel.write(connection, [out.text for out in batch], self._cut)
                if self._is_pacing and any(out.is_followed_up for out in batch):
                    self._is_pacing = self.channel.let_output_be_handled(connection)

    def _cut(self, data: bytes) -> list[bytes]:
        return [data]
