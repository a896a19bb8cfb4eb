"""The lines of a rollout file that harnesses read: settings, messages, commands and token counts."""

import json
import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from ..._base.values import Json
from ...steps import Fail, Hang, Say, Shell, Step
from ..client import item_event, prompt_for
from ..cutter import CODEX, EXIT_CODE, slot
from ..recorder import Recorder
from .samples import TEXT
from .turns import FULL_ACCESS

_ASIDE = "Sample commentary."
_FAILURE = "Sample failure."
#: No output is part of its command. The quotes show where a line holds the command as JSON.
_COMMANDS = {
    "command": Shell("a-sample_good", command='printf %s-%s "a" sample_good'),
    "command.failing": Shell(
        "a-sample_bad", EXIT_CODE, command=f'printf %s-%s "a" sample_bad; exit {EXIT_CODE}'
    ),
}
#: What differs from run to run in the result that the model gets, and the exit code.
_IN_RESULT = {
    r"(?<=Chunk ID: )\w+|(?<=Wall time: )[\d.]+|(?<=token count: )\d+": "0",
    rf"(?<=code ){EXIT_CODE}": slot("EXIT_CODE"),
}
#: What is kept of these kinds of line. The other members hold instructions, or settings in another form.
_KEPT = {
    "session_meta": ("id", "session_id", "timestamp", "cwd", "originator", "cli_version", "model_provider"),
    "turn_context": ("turn_id", "cwd", "model"),
    "token_count": ("type", "info", "rate_limits"),
    "task_started": ("type", "turn_id", "started_at", "model_context_window"),
}
#: Codex's own bookkeeping, in the other lines.
_DROPPED = ("metadata", "internal_chat_message_metadata_passthrough", "codex_error_info")
#: The lines that hold one of these texts, in the order in which they are looked for.
_BY_TEXT = {_FAILURE: "failed", prompt_for("first"): "prompt", _ASIDE: "message.phased", TEXT: "message"}
_BY_TEXT |= {"sample_good": "command", "sample_bad": "command.failing"}
_BY_TYPE = {"turn_aborted": "interrupted"} | {kind: kind for kind in _KEPT}
_SLOTS = {
    "timestamp": "TIME",
    "ordinal": "LINE",
    "model": "MODEL",
    "model_provider": "PROVIDER",
    "model_context_window": "WINDOW",
    "phase": "PHASE",
    "call_id": "ITEM",
    "process_id": "PROCESS",
    **dict.fromkeys(("turn_id", "root_turn_id"), "TURN"),
    **dict.fromkeys(("started_at", "completed_at"), "NOW"),
    **dict.fromkeys(("started_at_ms", "completed_at_ms"), "NOW_MS"),
    **dict.fromkeys(("duration_ms", "time_to_first_token_ms"), "ELAPSED_MS"),
}


def lines(recorder: Recorder) -> None:
    first = [Say(_ASIDE, phase="commentary"), Say(TEXT)]
    fails: list[Step] = [*_COMMANDS.values(), Fail(message=_FAILURE)]
    recorder.script({"first": first, "fails": fails, "hangs": [Say("?"), Hang()]})
    started = recorder.run("exec", "--json", "-", stdin=prompt_for("first")).stdout[0]
    thread = json.loads(started)["thread_id"]
    client = recorder.connect()
    client.start_thread(**FULL_ACCESS)
    client.run_turn("fails")
    client.start_turn("hangs")
    client.until(item_event("item/completed", "agentMessage"))
    client.interrupt()
    client.close()
    found: defaultdict[str, list[Json]] = defaultdict(list)
    home = recorder.stage.codex_home
    for path in (it for id in (thread, client.thread) for it in home.rglob(f"rollout-*{id}.jsonl")):
        for line in _records(path):
            if (kind := _kind_of(line)) and not (kind in _KEPT and kind in found):
                kept = {key: it for key, it in line["payload"].items() if key in _KEPT.get(kind, [key])}
                found[kind].append(_slotted(line | {"payload": kept}, kind))
    for kind, step in _COMMANDS.items():
        values = {"COMMAND": step.command, "ESCAPED_COMMAND": json.dumps(step.command)[1:-1]}
        found[kind] = CODEX.cut(found[kind], values | {"OUTPUT": step.output, "THREAD": client.thread})
    recorder.keep("commands", "rollout", dict(found), THREAD=thread)


def _kind_of(line: Json) -> str | None:
    kind, text = line["payload"].get("type") or line.get("type", ""), json.dumps(line)
    if kind == "task_complete" and TEXT in text:
        return "completed"
    return _BY_TYPE.get(kind) or next((name for sample, name in _BY_TEXT.items() if sample in text), None)


def _records(path: Path) -> Iterator[Json]:
    """The file is no interface of codex's, so a release may write it in any other way."""
    for text in path.read_bytes().splitlines():
        with suppress(ValueError):
            if isinstance(line := json.loads(text), dict) and isinstance(line.get("payload"), dict):
                yield line


def _slotted(value: Any, kind: str) -> Any:
    if isinstance(value, list):
        return [_slotted(item, kind) for item in value]
    if isinstance(value, str):
        for pattern, replacement in _IN_RESULT.items():
            value = re.sub(pattern, replacement, value)
        return slot("TEXT") if value in _BY_TEXT else value
    if not isinstance(value, dict):
        return value
    if "nanos" in value:
        return dict.fromkeys(value, 0)
    slots = _SLOTS | ({} if kind in _KEPT else {"id": "ITEM"})
    members = {key: it for key, it in value.items() if key not in _DROPPED}
    return {
        key: slot(slots[key]) if key in slots and it is not None else _slotted(it, kind)
        for key, it in members.items()
    }
