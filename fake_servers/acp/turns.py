"""Composing a prompt's turn from templates."""

from __future__ import annotations

import itertools
import os
from _queue import Empty, SimpleQueue

from ..script import DEFAULT_USAGE, TOOL_STEPS, deltas, model_calls
from ..tables import dig
from ..templates import fill
from .sessions import new_id

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

    from ..script import Json, Script
    from ..wire import Wire
    from .sessions import Session
    from .templates import Templates

_request_ids = itertools.count()


class _Cancelled(Exception):
    """The client has cancelled the turn."""


def _counts(usage: Json) -> Json:
    return {
        "TOTAL": usage["input"] + usage["output"],
        "FRESH": usage["input"] - usage["cached"] - usage["cache_write"],
        "CACHED": usage["cached"],
        "CACHE_WRITE": usage["cache_write"],
        "GENERATED": usage["output"],
        "REASONING": usage["reasoning"],
    }


class Turn:
    def __init__(
        self, script: Script, templates: Templates, wire: Wire, session: Session, request: object
    ) -> None:
        self._script = script
        self._templates = templates
        self._wire = wire
        self._session = session
        self.id = new_id()
        self.is_over = False
        self._values: Json = {"ID": request, "SESSION": session.id, "TURN": self.id, "CWD": session.cwd}
        self._spent = dict.fromkeys(_counts(DEFAULT_USAGE), 0)
        #: The client's replies, and None for its cancellation.
        self._inbox: SimpleQueue[Json | None] = SimpleQueue()

    def take_reply(self, reply: Json) -> None:
        self._inbox.put(reply)

    def cancel(self) -> None:
        self._inbox.put(None)

    def play(self, steps: list[Json]) -> None:
        """Send the whole turn. It waits for the client and for pauses, so it needs a thread of its own."""
        try:
            for frame in self._frames(steps):
                self._send(frame)
                if self.is_over:
                    return
        except _Cancelled:
            for frame in self._template("hang"):
                self._send(frame)

    def items(self, steps: list[Json]) -> list[Json]:
        """The frames of messages and tools alone, with no permission request."""
        shown = (step for step in steps if step["kind"] in ("say", "think", *TOOL_STEPS))
        return [frame for step in shown for frame in self._step(step, asks=[])]

    def _send(self, frame: Json) -> None:
        self.is_over = "method" not in frame
        if "result" in frame and self._spent["TOTAL"]:
            # Each ending was recorded after its own number of model calls.
            closing = self._template("closing")[-1]["result"]
            frame["result"] = closing | {"stopReason": frame["result"]["stopReason"]}
        self._wire.send(frame)

    def _template(self, name: str, **values: object) -> list[Json]:
        return list(fill(self._templates.turn[name], self._spent | self._values | values))

    def _frames(self, steps: list[Json]) -> Iterator[Json]:
        yield from self._template("opening")
        for call in model_calls(steps):
            completes = not any(step["kind"] in ("fail", "hang", "cut-stream") for step in call.steps)
            if completes:
                counts = _counts(call.usage)
                self._values["LAST"] = counts["TOTAL"]
                self._spent = {name: count + self._spent[name] for name, count in counts.items()}
            for step in call.steps:
                yield from self._step(step, self._templates.asks[self._session.choices["mode"]])
            if completes:
                yield from self._template("usage")
        yield from self._template("closing")

    def _step(self, step: Json, asks: list[str]) -> Iterator[Json]:
        item = new_id()
        match step["kind"]:
            case "say":
                self._session.remember("agent_message_chunk", "".join(deltas(step)))
                for delta in deltas(step):
                    yield from self._template("say", ITEM=item, TEXT=delta)
            case "think":
                yield from self._template("think", ITEM=item, TEXT=step["text"])
            case "shell" | "show-env":
                output = step.get("output", "".join(f"{name}={text}\n" for name, text in os.environ.items()))
                code = step.get("exit_code", 0)
                values = {
                    "ITEM": item,
                    "COMMAND": self._script.command(step),
                    "OUTPUT": output,
                    "EXIT_CODE": code,
                }
                asked = bool(step.get("escalate")) and "command" in asks
                yield from self._tool("command", "failing-command" if code else "command", asked, values)
            case "patch":
                path = os.path.normpath(os.path.join(self._session.cwd, step["path"]))
                outside = not path.startswith(self._session.cwd + os.sep)
                asked = "patch" in asks or (outside and "command" in asks)
                yield from self._tool(
                    "patch", "patch", asked, {"ITEM": item, "PATH": path, "CONTENT": step["text"]}
                )
            case "call-tool":
                values = {key.upper(): step[key] for key in ("server", "tool", "arguments")}
                yield from self._tool(
                    "tool", "tool", "tool" in asks, values | {"ITEM": item, "OUTPUT": step["result"]}
                )
            case "pause":
                self._next_reply(step["seconds"])
            case "hang":
                while True:
                    self._next_reply()
            case "cut-stream":
                yield from self._template("cut-stream")
            case "fail":
                yield from self._template(f"fail {step['cause']}", TEXT=step["message"])
            case kind:
                self._wire.journal.write(
                    "gap", message=f"the fake ACP agent has no template for the step {kind}"
                )

    def _tool(self, kind: str, outcome: str, asked: bool, values: Json) -> Iterator[Json]:
        """A tool call, which goes on after a permission request as the recording for that reply does."""
        if not asked:
            yield from self._template(outcome, **values)
            return
        before, request, _ = _split(self._template(f"{kind} cancelled", **values))
        request["id"] = next(_request_ids)
        yield from (*before, request)
        while (reply := self._next_reply()).get("id") != request["id"]:
            pass
        said = _reading(reply, request["params"]["options"])
        yield from _split(self._template(f"{outcome if said == 'allow_once' else kind} {said}", **values))[2]

    def _next_reply(self, timeout: float | None = None) -> Json:
        try:
            reply = self._inbox.get(timeout=timeout)
        except Empty:
            return {}
        if reply is None:
            raise _Cancelled
        return reply


def _split(template: list[Json]) -> tuple[list[Json], Json, list[Json]]:
    at = next(index for index, frame in enumerate(template) if "id" in frame)
    return template[:at], template[at], template[at + 1 :]


def _reading(reply: Json, options: list[Json]) -> str:
    """Which of the recorded replies this one amounts to."""
    outcome = dig(reply, "result", "outcome")
    if dig(outcome, "outcome") == "cancelled":
        return "cancelled"
    for option in options:
        if dig(outcome, "outcome") == "selected" and option["optionId"] == outcome.get("optionId"):
            return "allow_once" if option["kind"].startswith("allow") else "reject_once"
    return "error"
