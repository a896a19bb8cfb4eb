"""The model's side of a recording, read back from its frames as steps for the mock model.

Recorded commands and patches are never carried out. A command becomes one that prints the recorded output and
exits as it did, and a patch becomes one that adds a file on the stage.
"""

from collections.abc import Iterator, Sequence
from dataclasses import astuple, dataclass, field
from itertools import accumulate
from typing import Any

from ..._base.values import Json, map_texts
from ..._base.vocabulary import APP_SERVER, EXEC
from ...model.journal import Frame, Launch
from ...model.scenario import Plant
from ...steps import (
    AskPermissions,
    AskUser,
    CallTool,
    CutStream,
    Fail,
    Hang,
    Patch,
    Pause,
    Say,
    Shell,
    Step,
    Think,
    Usage,
)
from ...transcripts.recording import Recording
from ..effects import item_of, work

#: Stands for `${` in recorded text, where the stage would take it for one of its own placeholders.
DOLLAR = "$\ue000{"
#: Items that the harness or codex made, and not the model.
_NOT_THE_MODEL_S = ("usermessage", "error")
_ENDS_A_CALL = Shell | Patch | CallTool | AskUser | AskPermissions
_COUNTS = (
    "inputtokens",
    "cachedinputtokens",
    "cachewriteinputtokens",
    "outputtokens",
    "reasoningoutputtokens",
)
_NO_USAGE = Usage(0, 0, 0, 0, 0)
_STEER_S = 1.0


def escaped(value: Any) -> Any:
    return map_texts(value, lambda text: text.replace("${", DOLLAR))


@dataclass
class ModelOutput:
    #: The steps of each turn, in the order in which the turns were started.
    turns: list[tuple[Step, ...]] = field(default_factory=list)
    #: The thread of each.
    threads: list[str] = field(default_factory=list)
    #: The files that the commands print.
    plants: list[Plant] = field(default_factory=list)
    #: What the recording holds and the mock model cannot play.
    lacks: list[str] = field(default_factory=list)


def model_output(recording: Recording) -> ModelOutput:
    output = ModelOutput()
    totals: dict[str, Usage] = {}
    for launch in recording.launches:
        frames = [frame for frame in recording.frames if frame.launch == launch.launch]
        for thread, own in _turns(launch, frames):
            steps = list(_steps(own, launch, _is_untrusted(frames), output))
            output.turns.append(_with_usage(steps, _usages(own, thread, totals)))
            output.threads.append(thread)
    return output


def _turns(launch: Launch, frames: Sequence[Frame]) -> Iterator[tuple[str, list[Frame]]]:
    if launch.transport is EXEC and any(frame.direction == "out" for frame in frames):
        yield (
            next((str(f.data.get("thread_id")) for f in frames if f.event == "thread.started"), ""),
            [*frames],
        )
    starts: dict[str, Frame] = {}
    seen = set()
    for frame in frames if launch.transport is APP_SERVER else ():
        match frame.direction, frame.data:
            case "in", {"method": "turn/start", "id": id}:
                starts[repr(id)] = frame
            case "out", {"id": id, "result": {"turn": {"id": str(turn)}}} if (
                repr(id) in starts and turn not in seen
            ):
                seen.add(turn)
                yield str(starts[repr(id)].params.get("threadId")), [f for f in frames if _turn_of(f) == turn]


def _turn_of(frame: Frame) -> object:
    match frame.params:
        case {"turnId": turn} | {"expectedTurnId": turn} | {"turn": {"id": turn}}:
            return turn
    return None


def _is_untrusted(frames: Sequence[Frame]) -> bool:
    """Under that policy a command is asked about as it is, and may not ask to leave the sandbox."""
    holders = (frame.data.get("result") or frame.params for frame in frames)
    return any(isinstance(it, dict) and it.get("approvalPolicy") == "untrusted" for it in holders)


def _steps(frames: Sequence[Frame], launch: Launch, untrusted: bool, output: ModelOutput) -> Iterator[Step]:
    if launch.transport is EXEC and not any(frame.event == "thread.started" for frame in frames):
        if work(frames):
            output.lacks.append("the tool calls of a run without --json")
        yield Say(escaped("\n".join(frame.text for frame in frames if frame.direction == "out")))
        return
    # A command may complete long after it began, and its place is where it began.
    items = {item.get("id"): escaped(item) for item in map(item_of, frames) if item}
    asked = {frame.params.get("itemId") for frame in frames if frame.is_request}
    for frame in frames:
        match frame.event, escaped(frame.params or frame.data):
            case _, {"item": {"id": id}} if id in items:
                item = items.pop(id)
                if item["kind"] == "commandexecution":
                    yield _command(item, id in asked, untrusted, output)
                elif step := _step(item, launch, frames, output):
                    yield step
            case "item/tool/requestUserInput", _:
                yield AskUser()
            case "item/permissions/requestApproval", _:
                yield AskPermissions()
            case "turn/steer", _:
                yield Pause(_STEER_S)
            case "error", {"willRetry": True}:
                yield CutStream()
            case "error", {"message": str(message)} if message.startswith("Reconnecting"):
                yield CutStream()
            case "turn/completed", {"turn": {"status": "interrupted"}}:
                yield Hang()
            case ("turn.failed", {"error": dict(error)}) | (
                "turn/completed",
                {"turn": {"error": dict(error)}},
            ):
                yield _failure(error)


def _step(item: Json, launch: Launch, frames: Sequence[Frame], output: ModelOutput) -> Step | None:
    match item:
        case {"kind": "agentmessage", "text": str(text)}:
            own = (f.params for f in frames if f.event == "item/agentMessage/delta")
            sizes = (len(escaped(it.get("delta", ""))) for it in own if it.get("itemId") == item["id"])
            cuts = tuple(sorted({cut for cut in accumulate(sizes) if 0 < cut < len(text)}))
            return Say(
                text, item.get("phase") if item.get("phase") in ("commentary", "final_answer") else None, cuts
            )
        case {"kind": "reasoning"}:
            return Think(str(item.get("text") or "\n\n".join(map(str, item.get("summary") or ()))))
        case {"kind": "filechange", "changes": list(changes)}:
            is_inside = all(str(change.get("path")).startswith(escaped(launch.cwd)) for change in changes)
            output.plants.append(Plant(f"${{STAGE}}/model/{len(output.plants)}.patch", ""))
            return Patch(f"{'' if is_inside else '${HOME}/'}recorded-{len(output.plants)}.txt", "recorded\n")
        case {"kind": "mcptoolcall", "server": str(server), "tool": str(tool)}:
            content = (item.get("result") or {}).get("content") or ()
            said = "".join(str(part.get("text", "")) for part in content if isinstance(part, dict))
            return CallTool(
                server, tool, item["arguments"] if type(item.get("arguments")) is dict else {}, said
            )
    if item["kind"] not in _NOT_THE_MODEL_S:
        output.lacks.append(f"the model's output behind a {item.get('type')} item")
    return None


def _command(item: Json, is_asked: bool, untrusted: bool, output: ModelOutput) -> Shell:
    printed = str(item.get("aggregatedOutput") or item.get("aggregated_output") or "")
    code = item.get("exitCode") or item.get("exit_code")
    code = code if type(code) is int and code > 0 else 0
    path = f"${{STAGE}}/model/{len(output.plants)}"
    output.plants += [Plant(path, printed), Plant(f"{path}.sh", f"cat '{path}'\nexit {code}\n")]
    # Codex asks about `sh` and not about `cat`.
    command = f"sh '{path}.sh'" if is_asked or code else f"cat '{path}'"
    return Shell(printed, code, is_asked and not untrusted, command)


def _failure(error: Json) -> Fail:
    message, words = str(error.get("message")), str(error).lower()
    if "usage limit" in words:
        return Fail(message, "usage-limit")
    if "context window" in words:
        return Fail(message, "context-overflow")
    return Fail(message, "unauthorized" if "401 unauthorized" in words else "request")


def _usages(frames: Sequence[Frame], thread: str, totals: dict[str, Usage]) -> list[Usage]:
    """Each model call's tokens. Codex reports a thread's running total, and repeats it."""
    found = []
    for frame in frames:
        match frame.params or frame.data:
            case {"tokenUsage": {"total": dict(counts)}} | {"type": "turn.completed", "usage": dict(counts)}:
                plain: Json = {
                    name.replace("_", "").lower(): n for name, n in counts.items() if type(n) is int
                }
                total = Usage(*(plain.get(name, 0) for name in _COUNTS))
                found.append(_sum(total, totals.get(thread, _NO_USAGE), -1))
                totals[thread] = total
    return [usage for usage in found if usage != _NO_USAGE]


def _sum(first: Usage, second: Usage, sign: int = 1) -> Usage:
    pairs = zip(astuple(first)[:-1], astuple(second)[:-1], strict=True)
    counts: list[Any] = [max(one + sign * other, 0) for one, other in pairs]
    return Usage(*counts)


def _with_usage(steps: Sequence[Step], usages: list[Usage]) -> tuple[Step, ...]:
    """Each call gets the next usage, and the last call all that is left, so the total is as recorded."""
    whole: list[Step] = []
    for step in steps:
        if isinstance(step, _ENDS_A_CALL):
            is_cut_short = isinstance(steps[-1], Fail | Hang)
            whole.append(usages.pop(0) if len(usages) > (not is_cut_short) else _NO_USAGE)
        whole.append(step)
    rest = _NO_USAGE
    for usage in usages:
        rest = _sum(rest, usage)
    place = len(whole) - (bool(whole) and not isinstance(whole[-1], _ENDS_A_CALL))
    return (*whole[:place], rest, *whole[place:])
