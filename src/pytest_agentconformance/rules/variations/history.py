"""What a thread's history holds when it is resumed or read. All of these are synthetic."""

from pydantic import JsonValue

from ..._base.values import Json
from ..._base.vocabulary import APP_SERVER
from ...faults import Edit
from ...model.variation import Variation
from .._shared.items import command_frames
from .changes import with_faults

#: Where each reply has its turns.
_TURNS = {
    **dict.fromkeys(("thread/resume", "thread/fork", "thread/read"), "/result/thread/turns"),
    "thread/turns/list": "/result/data",
}
_CHILD = "019a0000-0000-7000-8000-00000000c41d"
_COMMAND: Json = command_frames(APP_SERVER, "", "declined")[0]["params"]["item"] | {"status": "declined"}
_MOVED: Json = {"path": "${WORKSPACE}/a.txt", "kind": {"type": "update", "move_path": "b.txt"}, "diff": ""}
_ITEMS: tuple[Json, ...] = (
    {
        "type": "userMessage",
        "content": [
            {"type": "localImage", "path": "${WORKSPACE}/deleted.png"},
            {"type": "skill", "name": "tides", "path": "${WORKSPACE}/SKILL.md"},
        ],
    },
    {"type": "hookPrompt", "fragments": [{"hookRunId": "hook-1", "text": "Mind the tide."}]},
    {"type": "reasoning", "summary": [], "content": []},
    {"type": "plan", "text": "1. Count."},
    _COMMAND,
    {"type": "fileChange", "status": "completed", "changes": [_MOVED]},
    {
        "type": "mcpToolCall",
        "server": "harbour",
        "tool": "ring",
        "arguments": None,
        "status": "failed",
        "result": None,
        "error": {"message": "timed out"},
    },
    {"type": "dynamicToolCall", "tool": "count_ships", "arguments": {}, "status": "completed"},
    {
        "type": "collabAgentToolCall",
        "tool": "spawnAgent",
        "status": "completed",
        "senderThreadId": "${THREAD}",
        "receiverThreadIds": [_CHILD],
        "agentsStates": {},
    },
    {"type": "subAgentActivity", "kind": "started", "agentPath": "/root/gulls", "agentThreadId": _CHILD},
    {"type": "webSearch", "query": "", "action": None},
    {"type": "imageView", "path": "${WORKSPACE}/deleted.png"},
    {"type": "imageGeneration", "status": "failed", "revisedPrompt": None, "result": ""},
    {"type": "sleep", "durationMs": 1000},
    {"type": "enteredReviewMode", "review": "current changes"},
    {"type": "exitedReviewMode", "review": "No findings."},
    {"type": "contextCompaction"},
)
_UNFINISHED: tuple[JsonValue, ...] = (
    {"id": "turn-failed", "items": [], "status": "failed", "error": {"message": "stream disconnected"}},
    {"id": "turn-interrupted", "items": [], "status": "interrupted", "error": None},
)
#: More than any turn of a bundle has, short of those that are added here.
_MOST_ITEMS = 24


def _editing(name: str, about: str, *edits: Edit) -> Variation:
    return Variation(name, about, with_faults(*edits), (APP_SERVER,))


def _with_items(name: str, about: str, *items: Json) -> Variation:
    """They follow the user's message, so that the answer stays the turn's last item."""
    added = tuple(item | {"id": f"{name}-{number}"} for number, item in enumerate(items))
    edits = (
        Edit(f"reply:{method}", add={f"{turns}/0/items/1": added}, nth=0, name=name)
        for method, turns in _TURNS.items()
    )
    return _editing(name, about, *edits)


STORED_ITEMS = (
    _with_items(
        "history-has-every-item",
        "A stored turn has an item of each type, with few optional fields, and a message without text.",
        *_ITEMS,
    ),
    _with_items(
        "history-has-a-newer-item",
        "A stored turn has an item of a type that no release has yet.",
        {"type": "tideTable"},
    ),
)
UNFINISHED_TURNS = _editing(
    "history-has-unfinished-turns",
    "The thread began with a turn that failed and one that was interrupted, and neither has an item.",
    Edit("reply:thread/resume", add={"/result/thread/turns/0": _UNFINISHED}, name="unfinished-turns"),
)
RENAMED_ITEMS = _editing(
    "history-renames-items",
    "A turn's items have other ids when it is read than they had as they came.",
    Edit(
        "reply:thread/read",
        {f"/result/thread/turns/0/items/{n}/id": f"item-{n + 1}" for n in range(_MOST_ITEMS)},
        nth=0,
        name="renamed-items",
    ),
)
