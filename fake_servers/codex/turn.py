"""Composing one turn's frames from its steps and a pack's templates. Nothing here does any I/O of its own."""

from __future__ import annotations

from ..quick import dumps
from ..script import BREAK_STEPS, TOOL_STEPS, deltas, model_calls
from ..tables import dig
from ..templates import ABSENT, CLOSE, OPEN, Gap, fill_frames
from ..wire.dialects import APP_SERVER, EXEC

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Generator, Iterator
    from typing import Any

    from ..script import Json
    from ..templates import Templates
    from .host import Host
    from .subagents import Child

    #: Yields frames and waits. A wait is answered with the harness's reply, or with None once it is over.
    Playing = Generator[Any, Json | None, None]


class Wait:
    """The turn stands still for `seconds`, until the reply to `request`, while `child` runs, or for ever."""

    def __init__(
        self, seconds: float | None = None, request: int | None = None, child: Child | None = None
    ) -> None:
        self.seconds = seconds
        self.request = request
        self.child = child


class Interrupt(Exception):
    """Thrown into a waiting turn. `request` is the id of the harness's `turn/interrupt`."""

    def __init__(self, request: object = None) -> None:
        self.request = request


class _Over(Exception):
    """A template has ended the turn."""


class Turn:
    is_review = False
    is_planning = False

    def __init__(self, templates: Templates, host: Host, turn_id: str) -> None:
        self.id = turn_id
        #: The id by which `turn/interrupt` must name it.
        self.active_id = turn_id
        #: What earlier steps have changed about all later frames, by name.
        self.filters: dict[str, Callable[[list[Any]], list[Any]]] = {}
        self.plan_item = ""
        #: The text of the latest agent message.
        self.message: str | None = None
        self.completed = False
        #: The model's words for why it failed.
        self.failure: str | None = None
        #: The subagent that the model has started, and is about to wait for.
        self.child: Child | None = None
        self.awaits_steer = False
        #: The text of each file that its patches have added.
        self.files: dict[str, str] = {}
        #: What holds for all of its frames from now on.
        self.slots: Json = {"TURN": turn_id, "DIFF": ABSENT}
        self.templates = templates
        self.host = host
        self.dialect = APP_SERVER if templates.kind == "app-server" else EXEC
        self._began = host.clock()
        self._retries = 0
        #: How many steers no step has waited for yet, and those that codex has yet to echo.
        self._steers = 0
        self._steered: list[tuple[object, object]] = []

    def open(self, request: object = ABSENT, content: object = ABSENT, client_id: object = None) -> list[Any]:
        """The frames up to the first model call. `content` is the user's input, which codex echoes."""
        item = self.host.new_id()
        frames = self.frames("open", REQUEST=request, INPUT=content, ITEM=item, CLIENT_MESSAGE=client_id)
        echo = next((at for at, frame in enumerate(frames) if dig(frame, "params", "item")), len(frames))
        return frames[:echo] + self._make_room() + frames[echo:]

    def steer(self, content: object, client_id: object) -> list[Any]:
        """Take more input. Unless this release echoes it at once, it waits for the next model call."""
        item = self.host.new_id()
        self._steers += 1
        if not (frames := self.frames("preempted", INPUT=content, ITEM=item, CLIENT_MESSAGE=client_id)):
            self._steered.append((content, client_id))
        return frames

    def play(self, steps: list[Json], lead_in: float = 0.0) -> Playing:
        """All that follows `open`, down to the terminal frame. The model first takes `lead_in` seconds."""
        try:
            if lead_in:
                yield Wait(lead_in)
            calls = model_calls(steps)
            for call in calls:
                if call.limits:
                    from .limits import report

                    report(self, call.limits)
                yield from self._call(call.steps, call.usage)
                if self._steered and call is calls[-1]:
                    calls += model_calls([call.usage | {"kind": "usage"}])
                    yield from self.frames("call-end")
                if call is not calls[-1]:
                    yield from self._make_room()
                while self._steered:
                    echo = self.open(ABSENT, *self._steered.pop(0))
                    yield from (frame for frame in echo if dig(frame, "params", "item"))
            self.completed = True
            self.log("completed", TEXT=self.message)
            yield from self.frames("completed.answered" if "ANSWER" in self.slots else "completed")
        except Interrupt as interrupt:
            self.log("interrupted")
            # These tell that the thread has something new to read.
            unsent = self.templates.recorded("not-for-ephemeral") if self.message is None else ()
            frames = self.frames("interrupted", REQUEST=interrupt.request)
            yield from (frame for frame in frames if frame.get("method") not in unsent)
        except _Over:
            return

    def items(self, steps: list[Json]) -> Playing:
        """The steps' own frames, without those that open or end a turn or report its usage."""
        for step in steps:
            if step["kind"] in ("say", "think", *TOOL_STEPS):
                yield from self._step(step)

    def _call(self, steps: list[Json], usage: Json) -> Playing:
        last = steps[-1]["kind"] if steps else None
        for step in steps[:-1]:
            yield from self._step(step)
        if last in TOOL_STEPS:
            # The call is over before its tool runs, though codex reports it only afterwards.
            self._spend(usage)
            yield from self._step(steps[-1])
            yield from self.frames("call-end")
            return
        if last in BREAK_STEPS:
            yield from self._step(steps[-1])
            # A release that has echoed a steer already has given up the call for it, and counts no tokens.
            is_steered = last == "await-steer" and self._steers > 0
            self._steers -= is_steered
            if self._steered or not is_steered:
                self._spend(usage)
                yield from self.frames("call-end")
            return
        if len(steps) > 1 and steps[-1].get("cause") in ("unauthorized", "usage-limit"):
            # These are HTTP statuses, which come only once the stream before them has ended.
            yield from self.frames("call-end")
        if steps:
            yield from self._step(steps[-1])
        if last != "cut-stream":
            self._spend(usage)

    def _make_room(self) -> list[Any]:
        """Before a model call, codex compacts a thread whose last call filled the window."""
        if not (last := self.host.tokens.last) or not (sizes := self.templates.get("compaction")):
            return []
        window = self.host.context_window() or sizes["window"]
        if last["all"] < min(self.host.compacts_at, window * sizes["percent"] // 100):
            return []
        from .compaction import within

        return within(self)

    def _spend(self, usage: Json) -> None:
        self.host.tokens.spend(usage)
        self.host.log_tokens()
        self._retries = 0

    def _step(self, step: Json) -> Playing:
        try:
            match step["kind"]:
                case "say":
                    yield from self._say(step)
                case "think":
                    self.new_item("rs")
                    yield from self.frames("think", TEXT=step["text"])
                case "plan":
                    from .progress import update_plan

                    yield from update_plan(self, step)
                case "pause":
                    yield Wait(step["seconds"])
                case "hang":
                    yield Wait()
                case "cut-stream":
                    self._retries += 1
                    self.host.log_tokens()
                    yield from self.frames("cut", ATTEMPT=self._retries)
                case "fail":
                    yield from self._fail(step)
                case "await-steer":
                    self.awaits_steer = True
                    yield from [] if self._steers else [Wait(step["seconds"])]
                    self.awaits_steer = False
                case "fill-context":
                    # Its tokens are the call's, so this is only a check.
                    self.templates.recorded("compaction")
                case "call-dynamic-tool":
                    from . import dynamic_tools

                    yield from dynamic_tools.call(self, step)
                case "subagent" | "await-subagent":
                    from . import subagents

                    yield from subagents.spawn(self, step) if "steps" in step else subagents.wait(self)
                case _:
                    from . import tools

                    yield from tools.call(self, step)
        except Gap as gap:
            self.host.gap(gap)

    def _say(self, step: Json) -> Iterator[Any]:
        self.new_item("msg")
        pieces = deltas(step)
        if self.is_planning:
            from .plan_mode import as_plan, plan_in

            if plan := plan_in("".join(pieces)):
                self.slots["ITEM"] = self.host.new_id()  # It is codex's own item, and not the model's.
                yield from map(as_plan, self.frames("say", TEXT=plan, DELTA=plan))
                return
        slots = self._all_slots(TEXT="".join(pieces), PHASE=step["phase"])
        may_be_answer = step["phase"] != "commentary" and any(pieces)
        for template in self.templates.recorded("say.phased" if step["phase"] else "say"):
            streams = dig(template, "params", "delta") == f"{OPEN}DELTA{CLOSE}"
            for piece in filter(None, pieces) if streams else [""]:
                for frame in fill_frames([template], slots | {"DELTA": piece}):
                    if may_be_answer and "message" in self._events(frame):
                        self.slots["ANSWER"] = dig(frame, "params", "item")
                    yield frame
        self.message = slots["TEXT"]
        self.log("message.phased" if step["phase"] else "message", TEXT=self.message, PHASE=step["phase"])

    def _fail(self, step: Json) -> Iterator[Any]:
        self.failure = step["message"]
        escaped = dumps(step["message"])[1:-1]
        self.log("failed", TEXT=step["message"])
        if step.get("retry_at"):
            from .limits import name_end

            name_end(self, step["retry_at"])
        yield from self.frames(f"fail.{step['cause']}", MESSAGE=step["message"], ESCAPED_MESSAGE=escaped)
        if step["cause"] == "context-overflow":
            yield from self._overflow()
        raise _Over

    def _overflow(self) -> list[Any]:
        self.host.tokens.overflow(self.host.context_window() or self.templates.get("context-window") or 0)
        return self.frames("overflowed")

    def up_to_end(self, frames: list[Any]) -> Iterator[Any]:
        """A step's frames. If they end the turn, as after a cancelled approval, no more steps are played."""
        if ends := any("terminal" in self._events(frame) for frame in frames):
            self.log("interrupted")
        yield from frames
        if ends:
            raise _Over

    def new_item(self, prefix: str) -> str:
        """App-server passes on the model's own ids, and exec numbers its items."""
        number = self.host.count("item")
        unique = f"{prefix}_{self.id[-8:]}_{number}"
        item = self.slots["ITEM"] = unique if self.dialect.duplex else f"item_{number}"
        return item

    def _events(self, frame: Any) -> tuple[str, ...]:
        return self.dialect.events(frame, {}) if isinstance(frame, dict) else ()

    def _all_slots(self, **slots: object) -> Json:
        return {**self.host.slots(), **self.slots, "ELAPSED_MS": self._elapsed_ms(), **slots}

    def _elapsed_ms(self) -> int:
        return int((self.host.clock() - self._began) * 1000)

    def log(self, kind: str, /, **slots: object) -> None:
        self.host.log(kind, self.slots | {"ELAPSED_MS": self._elapsed_ms()} | slots)

    def frames(self, name: str, /, **slots: object) -> list[Any]:
        """A template, filled with what holds for the turn by now and with `slots`."""
        return self._filtered(self.templates.play(name, self._all_slots(**slots)))

    def _filtered(self, frames: list[Any]) -> list[Any]:
        for change in self.filters.values():
            frames = change(frames)
        return frames
