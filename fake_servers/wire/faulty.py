"""The wire with faults. The kit's `faults` module says what each one means; this is how they are applied.

Codex, fake or real, knows nothing of faults. Its frames go into a queue, and one thread takes them out in
order. Each frame is one or more *events*: `terminal`, `turn/completed`, `reply:initialize`. So is the launch,
and each frame from the harness. Every fault counts the events that it waits for, and is due on its `nth`.
Side turns and the faults' own frames are no events, so a harness that makes a title first shifts no count.

An event then runs in four steps:

1. The faults that asked to act `before` it do so.
2. Those of `ON_THE_FRAME` drop, change, repeat or hold back the event's own frame.
3. What is left of it joins the batch, with any frames that were postponed until this event.
4. The other faults act, and the batch leaves in one write.

A fault that waits, for a time or for the harness's reply, blocks that one thread, so all later output waits
with it while codex and the harness's input go on. If the harness hangs up meanwhile, the wire goes mute.
"""

from __future__ import annotations

import itertools
import os
from functools import partial

from ..journal import codex_home
from ..tables import dig
from . import pacing, processes
from .base import Outgoing
from .edits import edited, filled
from .queued import QueuedWire
from .stdio import STDERR, STDOUT, die, encode, parse, serialise

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable
    from typing import NoReturn

    from ..journal import Journal
    from ..script import Claim, Json, Script
    from .channel import Channel
    from .dialects import Dialect

#: The faults that decide what becomes of the event's own frame.
ON_THE_FRAME = ("drop", "edit", "repeat", "postpone", "merge", "truncate")
#: Any pipe or socket holds this much for a reader that is stopped.
MOST_UNREAD = 8 * 2**10
#: A harness that never rests is waited for this many times half a second.
MOST_LOOKS = 10
#: The name under which a wedged stand-in journals a signal, with its number.
OUTLASTED = "outlasted-signal-{}"


def name_of(fault: Json) -> str:
    return str(fault["name"] or fault["kind"])


class FaultyWire(QueuedWire):
    def __init__(
        self, script: Script, journal: Journal, dialect: Dialect, channel: Channel, faults: list[Json]
    ) -> None:
        super().__init__(script, journal, dialect, channel)
        self._faults = faults
        self._counts = [0] * len(faults)
        self._places = {"THREAD": "", "TURN": "", "ITEM": "", "CODEX_HOME_IN_USE": codex_home()}
        #: The id of each thread's latest turn.
        self._turns: dict[str, str] = {}
        #: Where the faults' own frames go: the connection of the event that is being run.
        self._target = channel.first_connection
        #: Every incoming event so far, with its frame.
        self._arrivals: list[tuple[str, Json]] = []
        #: Whether each request of a fault has had its reply, by id.
        self._asked: dict[str, bool] = {}
        #: An event's frame leaves in one write with what its faults add, so no harness can leave in between.
        self._batch: list[Outgoing] = []
        self._merge_until: str | None = None
        self._postponed: list[tuple[str, Outgoing]] = []
        self._muted = self._is_wedged = False
        #: How many bytes the next write loses.
        self._lose = 0
        self._chunk = next(iter(self._of_kind("chunk")), None)
        self._sizes = itertools.cycle(self._chunk["sizes"]) if self._chunk and self._chunk["sizes"] else None
        self._has_chunked = False

    def start(self, on_signal: Callable[[int], None] | None = None) -> None:
        for fault in self._of_kind("launcher")[:1]:
            self._fired(fault)
            processes.become_child_of_launcher(self.script)
        for fault in self._of_kind("linger"):
            if fault["grandchild"]:
                self._fired(fault)
                processes.start_grandchild(self.script, holds_output=fault.get("holds_output", True))
        super().start(on_signal)
        due = self._due(["launch"])
        launch = partial(self._run_event, ["launch"], due, None, 0, self._target)
        # Faults that do not wait for input act at once, so that an exit leaves codex no time to do anything.
        self._enqueue(launch) if any(fault["kind"] in ("wait", "ask") for fault in due) else launch()
        self._start_threads()

    def claim(self, thread: str, prompt: str, is_review: bool = False) -> Claim:
        """A review sends no message before its end, so a cancel that waits for one comes at its start."""
        for fault in self._of_kind("cancel"):
            if is_review and fault["on"] == "message":
                fault["on"] = "turn"
        return super().claim(thread, prompt)

    def _of_kind(self, kind: str) -> list[Json]:
        return [fault for fault in self._faults if fault["kind"] == kind]

    def _fired(self, fault: Json) -> None:
        self.journal.write("fault", name=name_of(fault))

    def _due(self, events: list[str], turn: int | None = None) -> list[Json]:
        """Count an occurrence of `events` in that turn of the act, and give the faults that it fires."""
        due = []
        for index, fault in enumerate(self._faults):
            if fault.get("turn") not in (None, turn):
                continue
            if (f"got:{fault['method']}" if fault["kind"] == "answer" else fault.get("on")) in events:
                self._counts[index] += 1
                if fault["nth"] in (0, self._counts[index]) and not self._is_spent(index):
                    due.append(fault)
        return due

    def _is_spent(self, index: int) -> bool:
        """Whether a fault for `once` has fired in any launch of this act. From now on, it has."""
        try:
            if self._faults[index].get("once"):
                os.mkdir(os.path.join(self.script.state, f"fired-{self.script.data['act']}-{index}"))
        except FileExistsError:
            return True
        return False

    def _incoming(self, connection: int, data: Json) -> bool:
        if "method" not in data and "id" not in data:
            return True
        event = f"got:{data.get('method', 'reply')}"
        self._arrivals.append((event, data))
        thread = self.dialect.thread(data, {}) or ""
        if data.get("method") in self.dialect.turn_methods:
            if not self.script.would_claim(serialise(data), self._traits(thread)):
                return True
            self._enqueue(partial(self._places.update, THREAD=thread))
        elif thread in self._claims and self._claims[thread].index is None:
            return True
        is_seen = True
        if event == "got:reply" and repr(data["id"]) in self._asked:
            self._asked[repr(data["id"])], is_seen = True, False
        due = self._due([event])
        if any(fault["kind"] in ("answer", "drop", "exit") for fault in due):
            is_seen = False
        for fault in due:
            if fault["kind"] == "write-file":
                self._act(fault, 0)  # Codex must find the file when it handles this frame.
        rest = [{**fault, "request": data} for fault in due if fault["kind"] != "write-file"]
        self._enqueue(partial(self._run_event, [event], rest, None, len(self._arrivals), connection))
        return is_seen

    def _outgoing(self, out: Outgoing) -> None:
        if "method" in out.data and "id" in out.data:
            self._asked.pop(repr(out.data["id"]), None)
        if self._muted or (out.claim and out.claim.index is None) or not self.channel.is_open(out.connection):
            events = []
        else:
            events = self._events_of(out)
            self._note_ids(out)
        due = self._due(events, out.claim.index if out.claim else None)
        self._run_event(events, due, out, self._arrivals_until_request(out), out.connection)

    def _events_of(self, out: Outgoing) -> list[str]:
        events = [event for event in out.events if out.claim or event == "request"]
        if out.answers:
            method = out.answers["method"]
            # The reply to `review/start` starts a turn too, and races with its frames in the same way.
            return [*events, f"reply:{method}", *["reply:turn/start"] * (method == "review/start")]
        return [*events, str(out.data.get("method") or out.data.get("type") or "")]

    def _note_ids(self, out: Outgoing) -> None:
        if out.claim and (turn := self.dialect.turn(out.data)):
            self._turns[out.thread] = turn
        if out.thread and (out.claim or not self._turns):
            self._places.update(THREAD=out.thread, TURN=self._turns.get(out.thread, ""))
        if out.claim and (item := dig(out.data, "params", "item", "id")):
            self._places["ITEM"] = str(item)

    def _arrivals_until_request(self, out: Outgoing) -> int:
        """How many events had come when the harness asked for this frame, or for the turn it is part of."""
        for count in range(len(self._arrivals), 0, -1):
            data = self._arrivals[count - 1][1]
            starts_turn = data.get("method") in self.dialect.turn_methods and not out.answers
            if data is out.answers or (starts_turn and self.dialect.thread(data, {}) == out.thread):
                return count
        return 0

    def _run_event(
        self, events: list[str], due: list[Json], out: Outgoing | None, since: int, connection: int
    ) -> None:
        """Send an event's frame, if it has one, among the effects of its faults.

        A `wait` is ended only by what the harness sent after its first `since` frames.
        """
        self._target = connection
        # A file is always written first, because a harness may look for it as soon as it has the frame.
        ahead = [fault for fault in due if fault.get("before") or fault["kind"] == "write-file"]
        around = [fault for fault in due if fault["kind"] not in ON_THE_FRAME]
        for fault in around:
            if fault in ahead:
                self._act(fault, since)
        frames, earlier = [out] if out else [], self._postponed.copy()
        for fault in due:
            if fault["kind"] in ON_THE_FRAME and not self._muted:
                frames = self._reshape(filled(fault, self._places), frames)
        is_lost = self._muted or any(fault["kind"] == "drop" for fault in due)
        if out and out.claim and "terminal" in out.events and is_lost:
            out.claim.release()
        self._add(frames)
        self._add(held for until, held in earlier if until in events)
        self._postponed[: len(earlier)] = [(until, held) for until, held in earlier if until not in events]
        for fault in around:
            if fault not in ahead:
                self._act(fault, since)
        if self._merge_until in (None, *events):
            self._flush()

    def _reshape(self, fault: Json, frames: list[Outgoing]) -> list[Outgoing]:
        self._fired(fault)
        match fault["kind"]:
            case "drop":
                return []
            case "edit":
                changes = fault["put"], fault["remove"], fault.get("add")
                texts = (serialise(edited(out.data, *changes)) for out in frames)
                return [self._synthetic(fault, text, out) for text, out in zip(texts, frames, strict=True)]
            case "repeat":
                return [*frames, *(self._synthetic(fault, out.text, out) for out in frames)]
            case "postpone":
                self._postponed += [(fault["until"], out) for out in frames]
                return []
            case "merge":
                self._merge_until = fault["until"]
            case "truncate":
                self._lose = fault["lose"]
        return frames

    def _act(self, fault: Json, since: int) -> None:
        fault = {**filled(fault, self._places), "request": fault.get("request")}
        if not self._can_fire(fault):
            return
        self._fired(fault)
        match fault["kind"]:
            case "insert":
                self._insert(fault, fault["lines"])
            case "play" if self.play:
                thread, turn = self._places["THREAD"], self._places["TURN"]
                self._insert(fault, self.play(fault["steps"], fault["child"], thread, turn))
            case "answer":
                self._answer(fault)
            case "ask":
                self._ask(fault)
            case "wait":
                if fault.get("after_rest"):
                    self._await_rest()
                self._wait(
                    lambda: any(e == fault["until"] for e, _ in self._arrivals[since:]), fault["seconds"]
                )
            case "mute":
                self._flush()
                self._muted = True
            case "wedge":
                self._is_wedged = True
                processes.stop_reading()
                self._flush()
                self._muted = True
            case "disconnect":
                self._flush()
                self.channel.let_output_be_handled(self._target)
                self.channel.drop(self._target)
            case "stderr":
                self._flush()
                self._write_stderr(fault)
            case "write-file":
                self._write_file(fault)
            case "cancel":
                self._flush()
                os.close(os.open(os.path.join(self.script.journal, "cancel"), os.O_CREAT, 0o600))
            case "exit":
                self._outrun()
                self._flush()
                if self._of_kind("stderr"):
                    pacing.let_stderr_be_read()
                self.journal.write("exit", code=fault["code"])
                die(fault["code"])

    def _can_fire(self, fault: Json) -> bool:
        if fault["kind"] == "disconnect":
            return self._target > 0
        if fault["kind"] == "play":
            return self.play is not None and not self._muted
        if fault["kind"] == "ask":
            kind = fault["where_codex_asks"]
            allowed = not kind or not self.asks or self.asks(kind, self._places["THREAD"])
            return allowed and self.dialect.duplex and not self._muted
        return not self._muted or fault["kind"] != "insert"

    def _insert(self, fault: Json, lines: Iterable[Json | str]) -> None:
        texts = (line if isinstance(line, str) else serialise(line) for line in lines)
        self._add(self._synthetic(fault, text) for text in texts)

    def _synthetic(self, fault: Json, text: str, original: Outgoing | None = None) -> Outgoing:
        """A frame that a fault made or changed. It is read afresh, since the harness sees only this one."""
        out = Outgoing(text, parse(text), original.connection if original else self._target, name_of(fault))
        if "id" in out.data and "method" not in out.data:
            request = self._requests.get((out.connection, repr(out.data["id"])), {})
            out.answers = original.answers if original else request
        self._interpret(out)
        if original and original.thread == out.thread:
            out.claim = original.claim
        if self.dialect.turn(out.data) not in (None, self._turns.get(out.thread)):
            out.claim = None
        return out

    def _answer(self, fault: Json) -> None:
        member = "result" if fault["error"] is None else "error"
        if fault[member] is not None and "id" in fault["request"]:
            reply = {"id": fault["request"]["id"], member: fault[member]}
            self._insert(fault, [dict(self.dialect.envelope) | reply])

    def _ask(self, fault: Json) -> None:
        earlier = [data for _, data in self._arrivals if "method" in data and "id" in data]
        wanted = earlier[-1]["id"] if fault["id"] == "${PENDING}" and earlier else fault["id"]
        self._asked[repr(wanted)] = False
        request = {"id": wanted, "method": fault["method"], "params": fault["params"]}
        self._insert(fault, [dict(self.dialect.envelope) | request])
        if fault["wait"]:
            awaited = [*self._asked] if fault["wait"] == "all" else [repr(wanted)]
            # Codex answers new requests while it waits, and a harness may need that in order to decide.
            self._wait(
                lambda: all(self._asked.get(id, True) for id in awaited),
                None,
                lambda out: bool(out.answers) and not any(out.answers is data for data in earlier),
            )

    def _wait(
        self,
        over: Callable[[], bool],
        seconds: float | None,
        passes: Callable[[Outgoing], bool] = lambda _: False,
    ) -> None:
        self._flush()
        if not self._hold(over, seconds, passes):
            self._muted = True

    def _await_rest(self) -> None:
        self._flush()
        for _ in range(MOST_LOOKS):
            if self._leaving or self.channel.let_output_be_handled(self._target):
                return

    def _write_stderr(self, fault: Json) -> None:
        writes = [text * (1 if place else fault["repeat"]) for place, text in enumerate(fault["writes"])]
        self.journal.frame("err", "".join(writes).removesuffix("\n"), name_of(fault))
        data = [
            text.encode("latin-1", "replace") if fault.get("latin_1") else encode(text) for text in writes
        ]
        if fault.get("split"):
            data = [piece for each in data for piece in processes.pieces(each, None)]
        pacing.write_apart(STDERR, data)

    def _write_file(self, fault: Json) -> None:
        path = os.path.abspath(fault["path"])
        if not os.path.realpath(path).startswith(os.path.realpath(self.script.stage) + os.sep):
            self.journal.write("gap", message=f"{path} is outside the stage, so the fault did not write it")
            return
        os.makedirs(os.path.dirname(path), exist_ok=True)
        with open(path, "wb") as file:
            file.write(encode(fault["text"]))
        self.journal.write("wrote", path=path)

    def _add(self, frames: Iterable[Outgoing]) -> None:
        if not self._muted:
            self._batch += frames

    def _flush(self) -> None:
        batch, self._batch, self._merge_until = self._batch, [], None
        self._write(batch)

    def _cut(self, data: bytes) -> list[bytes]:
        if self._lose:
            data, self._lose = data[: -self._lose], 0
        writes = processes.pieces(data, self._sizes) if self._chunk else [data]
        if self._chunk and len(writes) > 1 and not self._has_chunked:
            self._has_chunked = True
            self._fired(self._chunk)
        return writes

    def exit(self, code: int) -> NoReturn:
        if self._is_wedged:
            processes.hang()
        super().exit(code)

    def _on_signal(self, number: int, handler: Callable[[int], None] | None) -> None:
        if self._is_wedged:
            self.journal.write("fault", name=OUTLASTED.format(number))
        else:
            super()._on_signal(number, handler)

    def _outrun(self) -> None:
        # A codex on a socket, or one that was detached, is not read by its parent. The owner of a terminal,
        # such as `script`, stops when its child does, and nothing would continue it.
        is_read_by_parent = not self._target and os.getppid() > 1 and not os.isatty(STDOUT)
        for fault in self._of_kind("outrun")[:1] if is_read_by_parent else ():
            if 0 < sum(len(encode(out.text)) for out in self._batch) < MOST_UNREAD:
                self._fired(fault)
                self._is_pacing = False
                processes.stop_parent_until_exit()

    def _before_exit(self) -> None:
        self._add(held for _, held in self._postponed)
        self._outrun()
        self._flush()
        lingers = [fault for fault in self._of_kind("linger") if not fault["grandchild"]]
        for fault in lingers:
            self._fired(fault)
        if lingers or self._is_wedged or (self._muted and not self._stdin_closed):
            processes.hang()
