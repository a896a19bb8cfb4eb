"""Cutting the recordings into clips: runs of the agent's frames, with placeholders where the marks were."""

import re
from collections.abc import Mapping
from itertools import takewhile
from typing import Any

from ..._base.errors import KitError
from ...steps import Fail, Hang
from ...transcripts.recording import Recording
from . import takes
from .recorder import Json
from .schema import required_params
from .sessions import SET_MODEL

FORMAT = 1
METHOD_NOT_FOUND = -32601

Clip = list[Json]

#: Members whose value is no mark, and differs from turn to turn all the same.
_MEMBERS = {
    "toolCallId": "ITEM",
    "terminalId": "ITEM",
    "terminal_id": "ITEM",
    "messageId": "ITEM",
    "turnId": "TURN",
    "used": "LAST",
    "updatedAt": "NOW",
}
_TEXTS = [
    (rf"\$\{{STAGE\}}/workspace/{takes.PATCH.path}[\w-]*", "PATH"),
    (r"\$\{STAGE\}/workspace", "CWD"),
    ("_method/mark", "METHOD"),
    ("session-mark", "SESSION"),
    (re.escape(takes.PLAIN.nonce), "PROMPT"),
    *((re.escape(mark), name) for mark, name in takes.MARKS if isinstance(mark, str)),
]


def cut(recordings: Mapping[str, Recording], schema: Json) -> Json:
    """The content of clips.json."""
    lifecycle, modes, refusals = (_exchanges(recordings[name]) for name in ("lifecycle", "modes", "refusals"))
    replies = {name: clip for name, clip in lifecycle.items() if " " not in name and name != takes.PLAIN.name}
    replies[SET_MODEL] = refusals[SET_MODEL]
    history = {
        kind: _only(replies["session/load"], kind) for kind in ("user_message_chunk", "agent_message_chunk")
    }
    for method in ("session/load", "session/resume"):
        # The rest tells of the recorded session's own past.
        replies[method] = [f for f in replies[method] if _kind(f) in ("", "available_commands_update")]
    return {
        "format": FORMAT,
        "codex": recordings["turns"].header.codex,
        "required": {
            method: names
            for method, names in required_params(schema).items()
            if _reply(refusals[f"bare {method}"]).get("error", {}).get("code") != METHOD_NOT_FOUND
        },
        "replies": replies,
        "refusals": {
            "method": _reply(refusals["unknown method"]),
            "session": _reply(refusals["unknown session"]),
            "params": _reply(refusals["unknown mode"]),
        },
        "history": history,
        "turn": turn_clips(recordings["turns"]),
        "asks": {
            mode: [kind for kind in takes.GUARDED if any(map(_is_request, modes[f"{mode} {kind}"]))]
            for mode in (
                each["id"] for each in _reply(replies["session/new"])["result"]["modes"]["availableModes"]
            )
        },
    }


def turn_clips(recording: Recording) -> dict[str, Clip]:
    turns = _exchanges(recording)
    plain = _to_reply(turns[takes.PLAIN.name])
    opening = _before(plain, "agent_message_chunk")
    clips = {
        "opening": opening,
        "say": _only(plain, "agent_message_chunk"),
        "usage": _only(plain, "usage_update"),
        "closing": plain[len(_before(plain, "usage_update")) + 1 :],
    }
    for take in takes.turns()[1:]:
        frames = _to_reply(turns[take.name])[len(opening) :]
        failed = isinstance(take.step, Fail | Hang)
        goes_on = not failed and _reply(frames).get("result", {}).get("stopReason") == "end_turn"
        if goes_on:
            frames = _before(frames, "agent_message_chunk")
        # A turn that is cut short repeats the usage of the session's previous one.
        clips[take.name] = [f for f in frames if _kind(f) != "usage_update" or not (failed or goes_on)]
    return clips


def _exchanges(recording: Recording) -> dict[str, Clip]:
    """By the id of each of the client's requests, what the agent sent until the next one."""
    exchanges: dict[str, Clip] = {}
    for frame in recording.frames:
        if frame.direction == "in" and frame.is_request:
            clip = exchanges[frame.data["id"]] = []
        elif frame.direction == "out" and "title" not in _session_info(frame.data):
            # The title comes from a side turn, which races with all else.
            clip.append(_templated(frame.data) | ({"id": "${ID}"} if "id" in frame.data else {}))
    return exchanges


def _templated(value: Any) -> Any:
    if isinstance(value, str):
        for pattern, name in _TEXTS:
            value = re.sub(pattern, f"${{{name}}}", value)
        return value
    for mark, name in takes.MARKS:
        if value == mark:
            return f"${{{name}}}"
    if isinstance(value, dict):
        return {
            key: f"${{{_MEMBERS[key]}}}" if key in _MEMBERS else _templated(member)
            for key, member in value.items()
        }
    return [_templated(member) for member in value] if isinstance(value, list) else value


def _kind(frame: Json) -> str:
    return str(frame.get("params", {}).get("update", {}).get("sessionUpdate", ""))


def _session_info(frame: Json) -> Json:
    return frame["params"]["update"] if _kind(frame) == "session_info_update" else {}


def _is_request(frame: Json) -> bool:
    return "id" in frame and "method" in frame


def _reply(clip: Clip) -> Json:
    return next(frame for frame in clip if "method" not in frame)


def _to_reply(clip: Clip) -> Clip:
    return clip[: clip.index(_reply(clip)) + 1]


def _before(clip: Clip, kind: str) -> Clip:
    return list(takewhile(lambda frame: _kind(frame) != kind, clip))


def _only(clip: Clip, kind: str) -> Clip:
    found = [frame for frame in clip if _kind(frame) == kind]
    if len(found) != 1:
        raise KitError(
            f"the bridge sent {len(found)} of {kind} for one message; record another release of it"
        )
    return found
