"""Plan mode, in which codex turns a message that is a proposed plan into an item of the type `plan`."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ..script import Json

OPENS, CLOSES = "<proposed_plan>\n", "</proposed_plan>"


def plan_in(message: str) -> str | None:
    """Only a message that is one whole block is modelled. Codex would split any other around the block."""
    is_block = message.startswith(OPENS) and message.endswith(f"\n{CLOSES}")
    return message.removeprefix(OPENS).removesuffix(CLOSES) if is_block else None


def as_plan(frame: Json) -> Json:
    """What becomes of a frame of the message."""
    if frame["method"] == "item/agentMessage/delta":
        return frame | {"method": "item/plan/delta"}
    if not (item := frame["params"].get("item")):
        return frame
    kept = {key: item[key] for key in ("id", "text", "startedAtMs", "completedAtMs") if key in item}
    return frame | {"params": frame["params"] | {"item": {"type": "plan", **kept}}}
