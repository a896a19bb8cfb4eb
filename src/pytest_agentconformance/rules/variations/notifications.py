"""What else codex may send in a turn. No step brings these about, so they are synthetic."""

from ..._base.values import Json
from ..._base.vocabulary import APP_SERVER, EXEC, Transport
from ...faults import Insert, Play
from ...model.variation import Variation
from ...steps import Patch
from .._shared.items import OF_THE_TURN, SOME_TIME, command_frames, item_completed, item_frames
from .changes import with_faults

_THREAD: Json = {"threadId": "${THREAD}"}
_OTHER_THREAD: Json = {"threadId": "019a0000-0000-7000-8000-00000000beef"}


def _note(method: str, params: Json) -> Json:
    return {"method": method, "params": params}


def _sending(name: str, about: str, *frames: Json, last: bool = False) -> Variation:
    """Each transport gets those of the frames that are its own, at the turn's start or `last` in it."""
    lines = {
        APP_SERVER: tuple(frame for frame in frames if "method" in frame),
        EXEC: tuple(frame for frame in frames if "type" in frame),
    }
    event = "terminal" if last else "turn"
    inserts = {
        on: Insert(event, own, name=name, before=last, transport=on) for on, own in lines.items() if own
    }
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
#: A picture of one pixel.
_PNG = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg=="
_BLOCKS = [
    {"type": "image", "data": _PNG, "mimeType": "image/png"},
    {"type": "resource_link", "uri": "tides://today", "name": "today"},
]
_FETCH: Json = _CALL | {"id": "item_86", "tool": "read_mcp_resource", "arguments": None}
_FETCHES, _HAS_FETCHED = item_frames(
    APP_SERVER,
    _FETCH | {"type": "mcpToolCall", "status": "inProgress"},
    {"status": "completed", "result": {"content": _BLOCKS, "structuredContent": None}},
)
_OLD, _NEW = "${WORKSPACE}/old.txt", "${WORKSPACE}/new.txt"
_HUNK = "@@ -1 +1 @@\n-ten\n+eleven\n\\ No newline at end of file\n"
_CHANGES = [
    {"path": "${WORKSPACE}/gone.txt", "kind": {"type": "delete"}, "diff": ""},
    {"path": _OLD, "kind": {"type": "update", "move_path": _NEW}, "diff": _HUNK},
    {"path": _NEW, "kind": {"type": "update", "move_path": None}, "diff": _HUNK},
]
_ACTIONS = [
    {"type": "read", "command": "cat log", "name": "log", "path": "${WORKSPACE}/log"},
    {"type": "listFiles", "command": "ls", "path": None},
    {"type": "search", "command": "rg", "query": None, "path": None},
]


def _command(transport: Transport, id: str, started: Json, finished: Json) -> tuple[Json, Json]:
    item = command_frames(transport, id)[0]
    return item_frames(transport, item.get("params", item)["item"] | started, finished)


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
        "limits-unknown",
        "Rate limits are reported with no window, and with a window that has no length and no end.",
        _limits(limitId=None, primary=None, secondary=None, credits=None, planType=None),
        _limits(primary={"usedPercent": 0, "windowDurationMins": None, "resetsAt": None}),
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
        "tool-gives-no-text",
        "An MCP tool that takes no arguments reports progress, and gives a picture and a link but no text.",
        _FETCHES,
        _note("item/mcpToolCall/progress", OF_THE_TURN | {"itemId": "item_86", "message": "Half way"}),
        _HAS_FETCHED,
        *item_frames(
            EXEC,
            _FETCH | {"type": "mcp_tool_call", "status": "in_progress"},
            {"status": "completed", "result": {"content": _BLOCKS, "structured_content": None}},
        ),
    ),
    _sending(
        "patch-fails",
        "A patch that deletes, moves and updates files fails to apply, and the turn's diff is empty.",
        *item_frames(
            APP_SERVER,
            {"type": "fileChange", "id": "item_87", "changes": _CHANGES, "status": "inProgress"},
            {"status": "failed"},
        ),
        _note("turn/diff/updated", OF_THE_TURN | {"diff": ""}),
        item_completed(
            EXEC,
            {"type": "file_change", "id": "item_87", "status": "failed"}
            | {"changes": [{"path": _OLD, "kind": "delete"}, {"path": _NEW, "kind": "update"}]},
        ),
    ),
    _sending(
        "command-without-exit-code",
        "A command that reads, lists and searches fails with no exit code and no output.",
        *_command(APP_SERVER, "item_88", {"commandActions": _ACTIONS}, {"status": "failed"}),
        *_command(EXEC, "item_88", {}, {"status": "failed"}),
    ),
    _sending(
        "commands-overlap",
        "Two commands run at once, and the later one ends first.",
        *(
            command_frames(transport, id)[part]
            for transport in (APP_SERVER, EXEC)
            for id, part in (("item_71", 0), ("item_72", 0), ("item_72", 1), ("item_71", 1))
        ),
    ),
    _sending(
        "command-stays-running",
        "A command such as a web server starts, is typed into, and is still running when the turn completes.",
        _command(APP_SERVER, "item_73", {"processId": "4711"}, {})[0],
        _note(
            "item/commandExecution/terminalInteraction",
            OF_THE_TURN | {"itemId": "item_73", "processId": "4711", "stdin": ""},
        ),
    ),
    _sending(
        "rare-items",
        "The model opens a web page, looks at a picture and sleeps, and a hook adds to the prompt.",
        *(
            frame
            for item in (
                {
                    "type": "webSearch",
                    "id": "item_74",
                    "query": "",
                    "action": {"type": "openPage", "url": None},
                },
                {"type": "imageView", "id": "item_75", "path": "${WORKSPACE}/chart.png"},
                {"type": "sleep", "id": "item_76", "durationMs": 1},
                {"type": "hookPrompt", "id": "item_77", "fragments": []},
            )
            for frame in item_frames(APP_SERVER, dict(item), {})
        ),
    ),
    _sending(
        "empty-message",
        "The model's first message is empty.",
        *item_frames(APP_SERVER, {"type": "agentMessage", "id": "item_78", "text": "", "phase": None}, {}),
        item_completed(EXEC, {"type": "agent_message", "id": "item_78", "text": ""}),
    ),
    _sending(
        "items-after-the-answer",
        "Reasoning and a warning follow the answer.",
        *item_frames(APP_SERVER, _REASONING | {"id": "item_79"}, {"summary": ["That was all."]}),
        _note("warning", _THREAD | {"message": "Long threads can make the model less accurate."}),
        item_completed(EXEC, {"type": "reasoning", "id": "item_79", "text": "That was all."}),
        item_completed(EXEC, {"type": "error", "id": "item_80", "message": "Long threads can cost more."}),
        last=True,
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
