"""The case that makes a harness do again what it did in a recording."""

from collections.abc import Iterator
from typing import Any

from ..._base.vocabulary import EXEC
from ...model.journal import Frame, Launch
from ...model.scenario import Act, Turn
from ...transcripts.recording import Recording

_TURN_METHODS = {"turn/start": ("threadId", "input"), "session/prompt": ("sessionId", "prompt")}


def act_of(recording: Recording, supports: tuple[str, ...]) -> Act:
    """The recorded prompts and choices, as far as the harness takes them from its case."""
    prompts = [_as_case(prompt) for prompt in _prompts(recording)]
    offer: dict[str, Any] = {"approvals": _handler(recording)}
    for frame in reversed(recording.frames):
        if frame.direction == "in" and frame.event in ("thread/start", "thread/resume"):
            offer |= {key: frame.params[key] for key in ("model", "sandbox") if frame.params.get(key)}
    if len(prompts) > 1 and "turns" in supports:
        return Act(turns=tuple(Turn(case=prompt) for prompt in prompts), offer=offer)
    return Act(case=prompts[0] if prompts else {}, offer=offer)


def _as_case(prompt: str) -> dict[str, Any]:
    # A driver's command line may take the prompt, and no argument holds a NUL.
    text = prompt.replace("\0", "").strip()
    return {"prompt": text} if text else {}


def _prompts(recording: Recording) -> Iterator[str]:
    """The prompts of the first thread. Those of other threads are the harness's own, such as for a title."""
    requests = [f for f in recording.frames if f.direction == "in" and f.event in _TURN_METHODS]
    for request in requests:
        thread, blocks = _TURN_METHODS[request.event]
        if request.params.get(thread) == requests[0].params.get(thread):
            parts = request.params.get(blocks)
            texts = (
                (part.get("text") for part in parts if isinstance(part, dict)) if type(parts) is list else ()
            )
            yield "\n".join(text for text in texts if isinstance(text, str))
    if not requests:
        runs = [launch for launch in recording.launches if launch.transport is EXEC]
        yield from (_exec_prompt(launch, recording.frames) for launch in runs[:1])


def _exec_prompt(launch: Launch, frames: list[Frame]) -> str:
    stdin = "".join(
        frame.text for frame in frames if frame.launch == launch.launch and frame.direction == "in"
    )
    return stdin or "".join(word for word in launch.argv[-1:] if not word.startswith("-"))


def _handler(recording: Recording) -> str:
    """The approval handler that answers as the first recorded one did."""
    for frame in recording.frames:
        match frame.direction, frame.data.get("result"):
            case "in", {"decision": word} | {"action": word} | {"outcome": {"optionId": word}}:
                allowed = any(yes in str(word) for yes in ("accept", "approve", "allow"))
                return "allow" if allowed else "deny"
            case "in", {"permissions": granted}:
                return "allow" if granted else "deny"
    return "none"
