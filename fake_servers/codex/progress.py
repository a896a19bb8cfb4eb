"""What a turn shows while it works: its plan, and a command's output as it comes."""

from __future__ import annotations

from ..script import pieces, plan_entries
from ..tables import dig
from ..templates import ABSENT, fill

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from ..script import Json
    from .turn import Turn


def update_plan(turn: Turn, step: Json) -> list[Any]:
    """Under `exec --json` a turn's plan is one item, which is completed just before the turn is."""
    forms, is_log = turn.templates.recorded("plan.entries"), turn.templates.kind == "exec-text"
    entries = [fill(forms[entry["status"]], {"TEXT": entry["step"]}) for entry in plan_entries(step)]
    slots = {"PLAN": entries, "TEXT": step["explanation"]}
    if is_log:
        slots = {"PLAN": "\n".join(entries) or ABSENT, "TEXT": step["explanation"] or ABSENT}
    name = "plan.again" if turn.plan_item else "plan"
    slots["ITEM"] = turn.plan_item = turn.plan_item or turn.new_item("plan")
    closing = turn.frames("plan.end", **slots)

    def closed(frames: list[Any]) -> list[Any]:
        ends = (
            at for at, frame in enumerate(frames) if dig(frame, "type") in ("turn.completed", "turn.failed")
        )
        return frames if (end := next(ends, None)) is None else frames[:end] + closing + frames[end:]

    turn.filters["plan"] = closed
    return turn.frames(name, **slots)


def with_output(turn: Turn, step: Json, frames: list[Any]) -> list[Any]:
    """A command's frames, with a delta for each piece of its output ahead of its end."""
    deltas = [
        frame
        for piece in pieces(step["output"], step["cuts"])
        for frame in turn.frames("shell.delta", DELTA=piece)
    ]
    end = max(
        at for at, frame in enumerate(frames) if dig(frame, "params", "item", "type") == "commandExecution"
    )
    return frames[:end] + deltas + frames[end:]
