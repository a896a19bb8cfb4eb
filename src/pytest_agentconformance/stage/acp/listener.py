"""What a bridge sends of its own accord: updates, and permission requests for the case's handler."""

import asyncio
import re
from collections.abc import Collection
from dataclasses import dataclass, field
from typing import Any

from acp import RequestError
from acp.connection import StreamDirection, StreamEvent
from acp.meta import CLIENT_METHODS
from acp.schema import (
    AgentMessageChunk,
    AllowedOutcome,
    DeniedOutcome,
    PermissionOption,
    RequestPermissionResponse,
    TextContentBlock,
    ToolCallProgress,
    ToolCallStart,
    ToolCallUpdate,
    UsageUpdate,
)
from pydantic import BaseModel

#: The kinds of option that each handler takes, best first.
CHOICES = {"allow": ("allow_once", "allow_always"), "deny": ("reject_once", "reject_always")}
CANCELLED = RequestPermissionResponse(outcome=DeniedOutcome(outcome="cancelled"))


@dataclass
class Prompt:
    """A prompt in flight."""

    handler: str
    #: The MCP servers that the case marks as the harness's own.
    own_servers: Collection[str] = ()
    messages: dict[str | None, list[str]] = field(default_factory=dict)
    tool_calls: dict[str, dict[str, Any]] = field(default_factory=dict)
    asked: list[Any] = field(default_factory=list)
    #: The id of its request, and the `usage` in the reply to that.
    request: object = None
    usage: object = None
    #: How full the context window is, by the latest `usage_update`.
    context_tokens: int | None = None
    cancelled: asyncio.Event = field(default_factory=asyncio.Event)

    @property
    def text(self) -> str:
        return "\n\n".join("".join(chunks) for chunks in self.messages.values())

    def calls_own_server(self, call: dict[str, Any]) -> bool:
        """ACP cannot tell a bridge to trust a server, so that is left to the client that mounts it."""
        arguments = call.get("rawInput")
        if isinstance(arguments, dict) and isinstance(arguments.get("server"), str):
            return arguments["server"] in self.own_servers
        # A title is such as `mcp.SERVER.TOOL`, `SERVER/TOOL` or `mcp__SERVER__TOOL`.
        return any(word in self.own_servers for word in re.split(r"__|[^\w-]", str(call.get("title"))))

    def note_tool_call(self, update: BaseModel) -> dict[str, Any]:
        """All that is known of a tool call. An update or a permission request holds only what changed."""
        fields = update.model_dump(mode="json", by_alias=True, exclude_none=True, exclude={"session_update"})
        known = self.tool_calls[fields["toolCallId"]] = self.tool_calls.get(fields["toolCallId"], {}) | fields
        return known


class Listener:
    def __init__(self) -> None:
        #: By session. What comes outside a prompt, such as a loaded session's history, belongs to no turn.
        self.prompts: dict[str, Prompt] = {}

    def note_usage(self, event: StreamEvent) -> None:
        """From the raw frames: a reply's `usage` is no stable part of ACP, and the package may drop it."""
        frame = event.message
        if event.direction is StreamDirection.OUTGOING:
            if frame.get("method") == "session/prompt":
                self.prompts[frame["params"]["sessionId"]].request = frame["id"]
        elif isinstance(frame.get("result"), dict):
            for prompt in self.prompts.values():
                if prompt.request == frame.get("id"):
                    prompt.usage = frame["result"].get("usage")

    async def session_update(self, session_id: str, update: object, **_: object) -> None:
        prompt = self.prompts.get(session_id)
        if prompt is None:
            return
        if isinstance(update, AgentMessageChunk) and isinstance(update.content, TextContentBlock):
            prompt.messages.setdefault(update.message_id, []).append(update.content.text)
        elif isinstance(update, ToolCallStart | ToolCallProgress):
            prompt.note_tool_call(update)
        elif isinstance(update, UsageUpdate):
            prompt.context_tokens = update.used

    async def request_permission(
        self, session_id: str, tool_call: ToolCallUpdate, options: list[PermissionOption], **_: object
    ) -> RequestPermissionResponse:
        prompt = self.prompts.get(session_id) or Prompt("none")
        call = prompt.note_tool_call(tool_call)
        if prompt.calls_own_server(call):
            return _choose(options, "allow")
        if prompt.handler == "none":
            raise RequestError.method_not_found(CLIENT_METHODS["session_request_permission"])
        prompt.asked.append(call)
        if prompt.handler == "raise":
            raise RequestError.internal_error({"details": "the approval handler failed"})
        if prompt.handler == "ignore":
            await prompt.cancelled.wait()
        return CANCELLED if prompt.cancelled.is_set() else _choose(options, prompt.handler)


def _choose(options: list[PermissionOption], answer: str) -> RequestPermissionResponse:
    for kind in CHOICES[answer]:
        for option in options:
            if option.kind == kind:
                chosen = AllowedOutcome(outcome="selected", option_id=option.option_id)
                return RequestPermissionResponse(outcome=chosen)
    return CANCELLED
