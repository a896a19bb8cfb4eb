"""The schema of `codex exec --json`. Codex publishes none, so this one is written from what it prints."""

from .shapes import Shape

TEXT = {"type": "string"}
COUNT = {"type": "integer", "minimum": 0}


def _object(optional: dict[str, Shape] | None = None, /, **required: Shape) -> Shape:
    return {"type": "object", "required": list(required), "properties": required | (optional or {})}


def _list(items: Shape) -> Shape:
    return {"type": "array", "items": items}


def _nullable(shape: Shape) -> Shape:
    return {"anyOf": [shape, {"type": "null"}]}


def _one_of(*words: str) -> Shape:
    return {"enum": list(words)}


def _by_type(variants: dict[str, Shape]) -> Shape:
    tagged = [
        shape
        | {
            "required": ["type", *shape["required"]],
            "properties": {"type": _one_of(tag), **shape["properties"]},
        }
        for tag, shape in variants.items()
    ]
    return {"oneOf": tagged}


_STATUS = _one_of("in_progress", "completed", "failed", "declined")
_ERROR = _object(message=TEXT)
_TOOL_RESULT = _object({"structured_content": True}, content=_list(True))
_USAGE = _object(
    {"cache_write_input_tokens": COUNT, "reasoning_output_tokens": COUNT},
    input_tokens=COUNT,
    cached_input_tokens=COUNT,
    output_tokens=COUNT,
)

ITEMS = {
    "agent_message": _object({"phase": _nullable(_one_of("commentary", "final_answer"))}, id=TEXT, text=TEXT),
    "reasoning": _object(id=TEXT, text=TEXT),
    "command_execution": _object(
        {"exit_code": {"type": ["integer", "null"]}},
        id=TEXT,
        command=TEXT,
        aggregated_output=TEXT,
        status=_STATUS,
    ),
    "file_change": _object(
        id=TEXT, changes=_list(_object(path=TEXT, kind=_one_of("add", "delete", "update"))), status=_STATUS
    ),
    "mcp_tool_call": _object(
        {"arguments": True, "result": _nullable(_TOOL_RESULT), "error": _nullable(_ERROR)},
        id=TEXT,
        server=TEXT,
        tool=TEXT,
        status=_STATUS,
    ),
    "collab_tool_call": _object(
        {"prompt": _nullable(TEXT), "agents_states": {"type": "object"}},
        id=TEXT,
        tool=TEXT,
        sender_thread_id=TEXT,
        receiver_thread_ids=_list(TEXT),
        status=TEXT,
    ),
    "web_search": _object({"call_id": TEXT, "action": _nullable(_object(type=TEXT))}, id=TEXT, query=TEXT),
    "todo_list": _object(id=TEXT, items=_list(_object(text=TEXT, completed={"type": "boolean"}))),
    "error": _object(id=TEXT, message=TEXT),
}

_WITH_ITEM = _object(item=_by_type(ITEMS))

EVENTS = {
    "thread.started": _object(thread_id=TEXT),
    "turn.started": _object(),
    "item.started": _WITH_ITEM,
    "item.updated": _WITH_ITEM,
    "item.completed": _WITH_ITEM,
    "error": _ERROR,
    "turn.completed": _object(usage=_USAGE),
    "turn.failed": _object(error=_ERROR),
}

EVENT = _by_type(EVENTS)
