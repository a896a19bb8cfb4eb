"""Composing one turn's frames from its steps and a pack's templates. Nothing here does any I/O of its own."""

from __future__ import annotations

from ..quick import dumps
from ..script import BREAK_STEPS, TOOL_STEPS, deltas, model_calls
from ..tables import dig
from ..templates import ABSENT, CLOSE, OPEN, Gap, fill_frames
from ..wire.dialects import APP_SERVER, EXEC
from .tokens import Tokens

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Generator, Iterator
    from typing import Any

    from ..script import Json
    from ..templates import Templates
    from .subagents import Child
    from .thread import LoadedThread

    #: Yields frames and waits. A wait is answered with the harness's reply, or with None once it is over.
    Playing = Generator[Any, Json | None, None]

BASE_URL = "https://api.openai.com/v1"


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


class Host:
    """All that a turn needs from its thread. This one repeats exactly, and touches nothing."""

    def __init__(self, thread: str, cwd: str, asks: bool = False) -> None:
        self.id = thread
        self.cwd = cwd
        self.tokens = Tokens()
        #: The steps that were approved for the whole session.
        self.approved: set[str] = set()
        #: The `dynamicTools` that the harness offered.
        self.dynamic_tools: list[Json] = []
        self.has_openai = True
        #: The size at which the config has the thread compacted, even if the window has room.
        self.compacts_at = float("inf")
        self._asks = asks
        self._counts: dict[str, int] = {}

    def clock(self) -> float:
        return 1_800_000_000.0

    def count(self, what: str) -> int:
        """The next number in a series, from 0."""
        self._counts[what] = self._counts.get(what, -1) + 1
        return self._counts[what]

    def new_id(self) -> str:
        return f"{self.id[:8]:0>8}-0000-7000-8000-{self.count('id'):012x}"

    def slots(self) -> Json:
        now = self.clock()
        times = {"NOW": int(now), "NOW_MS": int(now * 1000)}
        ids = {"THREAD": self.id, "UUID": self.new_id(), "PROCESS": "1000", "SHELL_FLAG": "-lc"}
        return {"CWD": self.cwd, "BASE_URL": BASE_URL, **ids, **times, **self.tokens.slots()}

    def context_window(self) -> int | None:
        """That of the thread's model, if it is known. Otherwise the recorded one holds."""
        return None

    def log_tokens(self) -> None:
        """A model call is over. After one that was cut, codex logs the counts of the call before again."""

    def log(self, kind: str, slots: Json) -> None:
        """A message is complete, or the turn is about to end. `kind` names the lines of the rollout file."""

    def decide(self, kind: str, step: Json) -> str:
        """`run`, `ask` first, have a model `review` it, `refuse`, or `absent` if there is no such tool."""
        if kind != "shell" and self._asks:
            return "ask"
        return "absent" if kind in ("permissions", "question") else "run"

    def command(self, step: Json) -> tuple[str, str]:
        """The command of a `shell` or `show-env` step, and its output."""
        if step["kind"] == "show-env":
            return "env", f"PWD={self.cwd}\n"
        return step["command"] or "make check", step["output"]

    def before_tool(self, step: Json) -> list[Json]:
        """The frames of whatever has to start before a tool can be called."""
        return []

    def new_child(self) -> LoadedThread | None:
        """A thread for a subagent, if the model has those."""
        return None

    def add_file(self, path: str, text: str) -> None:
        """A patch has been applied."""

    def gap(self, gap: Gap) -> None:
        raise gap


class Turn:
    is_review = False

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
        self.templates = templates
        self.host = host
        self._dialect = APP_SERVER if templates.kind == "app-server" else EXEC
        self._began = host.clock()
        self._files: dict[str, str] = {}
        self._retries = 0
        #: How many steers no step has waited for yet, and those that codex has yet to echo.
        self._steers = 0
        self._steered: list[tuple[object, object]] = []
        self._slots: Json = {"TURN": turn_id, "DIFF": ABSENT}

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
            self._log("completed", TEXT=self.message)
            yield from self.frames("completed.answered" if "ANSWER" in self._slots else "completed")
        except Interrupt as interrupt:
            self._log("interrupted")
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
                    self.templates.recorded(
                        "compaction"
                    )  # Its tokens are the call's, so this is only a check.
                case "call-dynamic-tool":
                    from . import dynamic_tools

                    yield from dynamic_tools.call(self, step)
                case "subagent" | "await-subagent":
                    from . import subagents

                    yield from subagents.spawn(self, step) if "steps" in step else subagents.wait(self)
                case _:
                    yield from self._tool(step)
        except Gap as gap:
            self.host.gap(gap)

    def _say(self, step: Json) -> Iterator[Any]:
        self.new_item("msg")
        pieces = deltas(step)
        slots = self._all_slots(TEXT="".join(pieces), PHASE=step["phase"])
        for template in self.templates.recorded("say.phased" if step["phase"] else "say"):
            streams = dig(template, "params", "delta") == f"{OPEN}DELTA{CLOSE}"
            for piece in filter(None, pieces) if streams else [""]:
                for frame in fill_frames([template], slots | {"DELTA": piece}):
                    if step["phase"] != "commentary" and "message" in self._events(frame):
                        self._slots["ANSWER"] = dig(frame, "params", "item")
                    yield frame
        self.message = slots["TEXT"]
        self._log("message.phased" if step["phase"] else "message", TEXT=self.message, PHASE=step["phase"])

    def _fail(self, step: Json) -> Iterator[Any]:
        self.failure = step["message"]
        escaped = dumps(step["message"])[1:-1]
        self._log("failed", TEXT=step["message"])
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

    def _tool(self, step: Json) -> Playing:
        from . import tools

        kind = tools.kind_of(step)
        action = self.host.decide(kind, step)
        if action == "absent":
            return
        if action == "ask" and tools.identity(step) in self.host.approved:
            action = "run"
        slots = self._tool_slots(kind, step)
        yield from self.host.before_tool(step)
        if kind == "escalate" and action in ("run", "refuse"):
            kind = "shell"
        if self.templates.get(f"{kind}.{action}") != []:
            self.new_item("call")
        if action == "ask" and self._dialect.duplex:
            slots["ASKED"] = self.host.count("request")
            yield from self.frames(f"{kind}.ask", **slots)
            try:
                action, lasting = tools.branch_of(kind, (yield Wait(request=slots["ASKED"])) or {})
            except Interrupt as interrupt:
                action, lasting, slots["REQUEST"] = "interrupt", False, interrupt.request
            if lasting:
                self.host.approved.add(tools.identity(step))
        name = f"{kind}.{action}"
        allowed = action in ("run", "accept", "review")
        if allowed and kind == "patch":
            self.host.add_file(slots["FILE"], slots["FILE_TEXT"])
            self._files[slots["FILE"]] = slots["FILE_TEXT"]
            self._slots["DIFF"] = tools.turn_diff(self._files, self.host.cwd)
        if allowed and slots.get("EXIT_CODE"):
            name += ".failing"
        frames = self.frames(name, **slots)
        if allowed and step.get("cuts") and self._dialect.duplex:
            from .progress import with_output

            frames = with_output(self, step, frames)
        if ends := any("terminal" in self._events(frame) for frame in frames):
            self._log("interrupted")
        yield from frames
        if ends:
            raise _Over

    def _tool_slots(self, kind: str, step: Json) -> Json:
        from . import tools

        match kind:
            case "shell" | "escalate":
                command, output = self.host.command(step)
                # Where exec gives an empty output, app-server gives none.
                shown = output or (None if self._dialect.duplex else "")
                return tools.command_slots(command) | {"OUTPUT": shown, "EXIT_CODE": step.get("exit_code", 0)}
            case "patch":
                return tools.patch_slots(step, self.host.cwd)
            case "mcp":
                return tools.call_slots(step)
        return {"TEXT": step["reason" if kind == "permissions" else "question"]}

    def new_item(self, prefix: str) -> str:
        """App-server passes on the model's own ids, and exec numbers its items."""
        number = self.host.count("item")
        unique = f"{prefix}_{self.id[-8:]}_{number}"
        item = self._slots["ITEM"] = unique if self._dialect.duplex else f"item_{number}"
        return item

    def _events(self, frame: Any) -> tuple[str, ...]:
        return self._dialect.events(frame, {}) if isinstance(frame, dict) else ()

    def _all_slots(self, **slots: object) -> Json:
        return {**self.host.slots(), **self._slots, "ELAPSED_MS": self._elapsed_ms(), **slots}

    def _elapsed_ms(self) -> int:
        return int((self.host.clock() - self._began) * 1000)

    def _log(self, kind: str, /, **slots: object) -> None:
        self.host.log(kind, self._slots | {"ELAPSED_MS": self._elapsed_ms()} | slots)

    def frames(self, name: str, /, **slots: object) -> list[Any]:
        """A template, filled with what holds for the turn by now and with `slots`."""
        return self._filtered(self.templates.play(name, self._all_slots(**slots)))

    def _filtered(self, frames: list[Any]) -> list[Any]:
        for change in self.filters.values():
            frames = change(frames)
        return frames
