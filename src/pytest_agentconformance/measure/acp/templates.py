"""Cutting the bridge's recordings into frame templates."""

import re
from collections.abc import Mapping
from itertools import takewhile

from ..._base.errors import KitError
from ..._base.values import Json
from ...steps import Fail, Hang
from ...transcripts.recording import Recording
from ..client import reply_in
from ..cutter import Cutter, slot
from . import samples
from .schema import required_params
from .scripts import SET_MODEL

FORMAT = 1
METHOD_NOT_FOUND = -32601

Template = list[Json]

_ITEMS = ("toolCallId", "terminalId", "terminal_id", "messageId")
_BY_KEY = dict.fromkeys(_ITEMS, "ITEM") | {"turnId": "TURN", "used": "LAST", "updatedAt": "NOW"}
_CUTTER = Cutter(
    {("", key): name for key, name in _BY_KEY.items()},
    [
        (rf"\$\{{STAGE\}}/workspace/{samples.PATCH.path}[\w-]*", "PATH"),
        (r"\$\{STAGE\}/workspace", "CWD"),
        (r"\$\{SESSION\}|session-mark", "SESSION"),
        ("_method/mark", "METHOD"),
        (re.escape(samples.PLAIN.nonce), "PROMPT"),
        (re.escape(str(samples.FAILING_SHELL.command)), "COMMAND"),
    ],
)


def cut(recordings: Mapping[str, Recording], schema: Json) -> Json:
    """The content of clips.json."""
    lifecycle, modes, refusals = (_exchanges(recordings[name]) for name in ("lifecycle", "modes", "refusals"))
    replies = {
        name: template
        for name, template in lifecycle.items()
        if " " not in name and name != samples.PLAIN.name
    }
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
            if reply_in(refusals[f"bare {method}"]).get("error", {}).get("code") != METHOD_NOT_FOUND
        },
        "replies": replies,
        "refusals": {
            "method": reply_in(refusals["unknown method"]),
            "session": reply_in(refusals["unknown session"]),
            "params": reply_in(refusals["unknown mode"]),
        },
        "history": history,
        "turn": turn_templates(recordings["turns"]),
        "asks": {
            mode: [kind for kind in samples.GUARDED if any(map(_is_request, modes[f"{mode} {kind}"]))]
            for mode in (
                each["id"] for each in reply_in(replies["session/new"])["result"]["modes"]["availableModes"]
            )
        },
    }


def turn_templates(recording: Recording) -> dict[str, Template]:
    turns = _exchanges(recording)
    plain = _to_reply(turns[samples.PLAIN.name])
    opening = _before(plain, "agent_message_chunk")
    templates = {
        "opening": opening,
        "say": _only(plain, "agent_message_chunk"),
        "usage": _only(plain, "usage_update"),
        "closing": plain[len(_before(plain, "usage_update")) + 1 :],
    }
    for sample in samples.turns()[1:]:
        frames = _to_reply(turns[sample.name])[len(opening) :]
        failed = isinstance(sample.step, Fail | Hang)
        goes_on = not failed and reply_in(frames).get("result", {}).get("stopReason") == "end_turn"
        if goes_on:
            frames = _before(frames, "agent_message_chunk")
        # A turn that is cut short repeats the usage of the session's previous one.
        templates[sample.name] = [f for f in frames if _kind(f) != "usage_update" or not (failed or goes_on)]
    return templates


def _exchanges(recording: Recording) -> dict[str, Template]:
    """By the id of each of the client's requests, what the agent sent until the next one."""
    exchanges: dict[str, Template] = {}
    for frame in recording.frames:
        if frame.direction == "in" and frame.is_request:
            template = exchanges[frame.data["id"]] = []
        elif frame.direction == "out" and "title" not in _session_info(frame.data):
            # The title comes from a side turn, which races with all else.
            template.append(
                _CUTTER.cut(frame.data | ({"id": slot("ID")} if "id" in frame.data else {}), samples.VALUES)
            )
    return exchanges


def _kind(frame: Json) -> str:
    return str(frame.get("params", {}).get("update", {}).get("sessionUpdate", ""))


def _session_info(frame: Json) -> Json:
    return frame["params"]["update"] if _kind(frame) == "session_info_update" else {}


def _is_request(frame: Json) -> bool:
    return "id" in frame and "method" in frame


def _to_reply(template: Template) -> Template:
    return template[: template.index(reply_in(template)) + 1]


def _before(template: Template, kind: str) -> Template:
    return list(takewhile(lambda frame: _kind(frame) != kind, template))


def _only(template: Template, kind: str) -> Template:
    found = [frame for frame in template if _kind(frame) == kind]
    if len(found) != 1:
        raise KitError(
            f"the bridge sent {len(found)} of {kind} for one message; record another release of it"
        )
    return found
