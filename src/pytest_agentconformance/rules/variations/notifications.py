"""What else codex may send in a turn. No step brings these about, so they are synthetic."""

from ..._base.values import Json
from ..._base.vocabulary import APP_SERVER, EXEC
from ...faults import Insert, Play
from ...model.variation import Variation
from ...steps import Patch
from .._shared.items import OF_THE_TURN, SOME_TIME, item_frames
from .changes import with_faults

_THREAD: Json = {"threadId": "${THREAD}"}
_OTHER_THREAD: Json = {"threadId": "019a0000-0000-7000-8000-00000000beef"}


def _note(method: str, params: Json) -> Json:
    return {"method": method, "params": params}


def _sending(name: str, about: str, *frames: Json) -> Variation:
    """Each transport gets those of the frames that are its own."""
    lines = {
        APP_SERVER: tuple(frame for frame in frames if "method" in frame),
        EXEC: tuple(frame for frame in frames if "type" in frame),
    }
    inserts = {on: Insert("turn", own, name=name, transport=on) for on, own in lines.items() if own}
    return Variation(name, about, with_faults(*inserts.values()), tuple(inserts))


def _limits(**snapshot: object) -> Json:
    return _note("account/rateLimits/updated", {"rateLimits": {"limitId": "codex", **snapshot}})


def _window(percent: int) -> Json:
    return {"usedPercent": percent, "windowDurationMins": 300, "resetsAt": 4_000_000_000}


_HOOK: Json = {
    "id": "hook-1",
    "displayOrder": 0,
    "entries": [],
    "eventName": "preToolUse",
    "executionMode": "sync",
    "handlerType": "command",
    "scope": "turn",
    "sourcePath": "/etc/codex/hooks.json",
    "startedAt": SOME_TIME,
}
_REASONING: Json = {"type": "reasoning", "id": "item_81", "summary": [], "content": []}
_THINKS, _HAS_THOUGHT = item_frames(APP_SERVER, _REASONING, {})
_SEARCH: Json = {"id": "item_82", "query": ""}
_SEARCHED: Json = {"query": "tide tables", "action": {"type": "search", "query": "tide tables"}}
_CALL: Json = {"id": "item_83", "server": "codex", "tool": "list_mcp_resources", "arguments": {}}
_CALL |= {"result": None, "error": None}
_CALL_FAILED: Json = {"status": "failed", "error": {"message": "resources/list failed: request timed out"}}
_TODO: Json = {"type": "todo_list", "id": "item_84", "items": [{"text": "Count", "completed": False}]}
_TODO_STARTS, _TODO_ENDS = item_frames(EXEC, _TODO, {})

NOTIFICATIONS = (
    _sending(
        "limits-not-reached",
        "Rate limits are reported: no credits beside a window with room, and a full window beside credits.",
        _limits(primary=_window(96), secondary=None, credits={"hasCredits": False, "unlimited": False}),
        _limits(
            primary=_window(100), secondary=_window(40), credits={"hasCredits": True, "unlimited": False}
        ),
    ),
    _sending(
        "notices",
        "There are warnings about the config and about something deprecated, and one that names no thread.",
        _note(
            "configWarning", {"summary": "Error parsing rules; custom rules not applied.", "details": None}
        ),
        _note("deprecationNotice", {"summary": "`tools.web_search` is deprecated.", "details": None}),
        _note("warning", {"threadId": None, "message": "Failed to load one skill."}),
        _note("skills/changed", {}),
    ),
    _sending(
        "plan-left-open",
        "The model makes a plan, and never ticks off its step.",
        _note(
            "turn/plan/updated",
            OF_THE_TURN | {"explanation": None, "plan": [{"step": "Count", "status": "inProgress"}]},
        ),
        _TODO_STARTS,
        {"type": "item.updated", "item": _TODO},
        _TODO_ENDS,
    ),
    _sending(
        "thread-news",
        "The thread gets a name, and another thread breaks down and is closed.",
        _note("thread/name/updated", _THREAD | {"threadName": "Ships"}),
        _note("thread/status/changed", _OTHER_THREAD | {"status": {"type": "systemError"}}),
        _note("thread/status/changed", _OTHER_THREAD | {"status": {"type": "notLoaded"}}),
        _note("thread/closed", _OTHER_THREAD),
    ),
    _sending(
        "hook-fails",
        "A hook runs and fails, which does not stop the turn.",
        _note("hook/started", OF_THE_TURN | {"run": _HOOK | {"status": "running"}}),
        _note("hook/completed", OF_THE_TURN | {"run": _HOOK | {"status": "failed"}}),
    ),
    _sending(
        "reasoning-without-summary",
        "A reasoning item streams raw text, and ends with no summary.",
        _THINKS,
        _note(
            "item/reasoning/textDelta", OF_THE_TURN | {"itemId": "item_81", "contentIndex": 0, "delta": "Hm"}
        ),
        _HAS_THOUGHT,
    ),
    _sending(
        "web-search",
        "The model searches the web, and the query is known only at the end.",
        *item_frames(APP_SERVER, _SEARCH | {"type": "webSearch", "action": None}, _SEARCHED),
        *item_frames(EXEC, _SEARCH | {"type": "web_search", "action": {"type": "other"}}, _SEARCHED),
    ),
    _sending(
        "tool-call-fails",
        "A call to an MCP tool fails, with an error and no result.",
        *item_frames(APP_SERVER, _CALL | {"type": "mcpToolCall", "status": "inProgress"}, _CALL_FAILED),
        *item_frames(EXEC, _CALL | {"type": "mcp_tool_call", "status": "in_progress"}, _CALL_FAILED),
    ),
    _sending(
        "context-compacted",
        "Codex compacts the thread by itself, and the turn goes on.",
        *item_frames(APP_SERVER, {"type": "contextCompaction", "id": "item_85"}, {}),
    ),
    Variation(
        "file-changed",
        "A patch is applied to a file with a space in its name.",
        with_faults(Play("turn", (Patch("ship log.txt", "--- eleven\n"),), name="file-changed")),
    ),
)
