"""The lines of a rollout file from which harnesses learn a thread's folder, model and token counts."""

import json
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from ...steps import Say
from ..client import prompt_for
from ..cutter import slot
from ..recorder import Recorder
from .samples import TEXT

#: The members that are kept of each kind of line. The others hold instructions, or settings in another form.
_KEPT = {
    "session_meta": ("id", "session_id", "timestamp", "cwd", "originator", "cli_version", "model_provider"),
    "turn_context": ("turn_id", "cwd", "model"),
    "token_count": ("type", "info", "rate_limits"),
}
_SLOTS = {
    "timestamp": "TIME",
    "ordinal": "LINE",
    "turn_id": "TURN",
    "model": "MODEL",
    "model_provider": "PROVIDER",
}


def lines(recorder: Recorder) -> None:
    recorder.script({"first": [Say(TEXT)]})
    started = recorder.run("exec", "--json", "-", stdin=prompt_for("first")).stdout[0]
    thread = json.loads(started)["thread_id"]
    found = {}
    for path in recorder.stage.codex_home.rglob(f"rollout-*{thread}.jsonl"):
        for line in _records(path):
            if (kind := line["payload"].get("type") or line.get("type")) in _KEPT:
                payload = {key: value for key, value in line["payload"].items() if key in _KEPT[kind]}
                found[kind] = _slotted(line) | {"payload": _slotted(payload)}
    recorder.keep("commands", "rollout", found, THREAD=thread)


def _records(path: Path) -> Iterator[dict[str, Any]]:
    """The file is no interface of codex's, so a release may write it in any other way."""
    for text in path.read_bytes().splitlines():
        with suppress(ValueError):
            if isinstance(line := json.loads(text), dict) and isinstance(line.get("payload"), dict):
                yield line


def _slotted(members: dict[str, Any]) -> dict[str, Any]:
    return {key: slot(_SLOTS[key]) if key in _SLOTS else value for key, value in members.items()}
