"""Between the words of a case or a result and those of ACP. Nothing here talks to a bridge."""

import base64
import mimetypes
import shutil
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from acp.schema import (
    AgentCapabilities,
    EnvVariable,
    ImageContentBlock,
    LoadSessionResponse,
    McpServerStdio,
    NewSessionResponse,
    ResumeSessionResponse,
    SessionConfigOptionSelect,
    SessionConfigSelectGroup,
    TextContentBlock,
)
from pydantic import BaseModel, ConfigDict, ValidationError
from pydantic.alias_generators import to_camel

from ..._base.values import Json

Opened = NewSessionResponse | LoadSessionResponse | ResumeSessionResponse

#: What ACP asks of every agent.
BASELINE = ("approvals", "cancel", "concurrent", "mcp", "turns")
#: ACP leaves the ids of modes to the agent. These are the words by which codex names each sandbox.
MODE_WORDS = {
    "read-only": "read-only",
    "workspace-write": "workspace-write",
    "danger-full-access": "full-access",
}


class Unsupported(Exception):
    """ACP, or this bridge, has no way to say what the case asks."""


def can_resume(agent: AgentCapabilities) -> bool:
    return bool(agent.session_capabilities and agent.session_capabilities.resume is not None)


def supports(agent: AgentCapabilities, opened: Opened | None) -> list[str]:
    """The capabilities that `initialize` and the opening of a session have shown."""
    found = {
        "resume": agent.load_session or can_resume(agent),
        "images": agent.prompt_capabilities and agent.prompt_capabilities.image,
        "sandbox": opened and any(mode_for(sandbox, opened) for sandbox in MODE_WORDS),
        "model": opened and selector(opened, "model"),
        "effort": opened and selector(opened, "thought_level"),
    }
    return sorted([*BASELINE, *(capability for capability, has in found.items() if has)])


def selector(opened: Opened, category: str) -> SessionConfigOptionSelect | None:
    """The session's config option of a category."""
    for option in opened.config_options or ():
        if isinstance(option, SessionConfigOptionSelect) and option.category == category:
            return option
    return None


def values(option: SessionConfigOptionSelect | None) -> list[str]:
    return [
        choice.value
        for entry in (option.options if option else ())
        for choice in (entry.options if isinstance(entry, SessionConfigSelectGroup) else [entry])
    ]


def mode_for(sandbox: str, opened: Opened) -> str | None:
    modes = [mode.id for mode in opened.modes.available_modes] if opened.modes else None
    fitting = (
        mode
        for mode in modes or values(selector(opened, "mode"))
        if MODE_WORDS[sandbox] in mode.lower().replace("_", "-")
    )
    return min(fitting, key=len, default=None)


def mcp_servers(servers: Iterable[Json]) -> list[Any]:
    mounted = []
    for server in servers:
        # To require a server makes a difference only if it cannot start.
        if server.get("required") and not shutil.which(server["command"]):
            raise Unsupported("ACP cannot mark an MCP server as required")
        env = [EnvVariable(name=name, value=value) for name, value in server.get("env", {}).items()]
        mounted.append(
            McpServerStdio(
                name=server["name"], command=server["command"], args=server.get("args", []), env=env
            )
        )
    return mounted


def content(case: Json) -> list[Any]:
    images = [
        ImageContentBlock(
            type="image",
            data=base64.b64encode(path.read_bytes()).decode(),
            mime_type=mimetypes.guess_type(path)[0] or "image/png",
            uri=path.as_uri(),
        )
        for path in map(Path, case.get("images", ()))
    ]
    return [TextContentBlock(type="text", text=case["prompt"]), *images]


class _Usage(BaseModel):
    model_config = ConfigDict(alias_generator=to_camel)

    total_tokens: int
    input_tokens: int
    output_tokens: int
    thought_tokens: int | None = None
    cached_read_tokens: int | None = None
    cached_write_tokens: int | None = None


def usage(in_reply: object) -> Json | None:
    """Bridges differ in whether their counts overlap, so the bridge's own total decides."""
    try:
        reported = _Usage.model_validate(in_reply)
    except ValidationError:
        return None
    cache = (reported.cached_read_tokens or 0) + (reported.cached_write_tokens or 0)
    thought = reported.thought_tokens or 0
    beside = reported.total_tokens - reported.input_tokens - reported.output_tokens
    thought_is_beside = beside != cache and beside in (thought, thought + cache)
    counts = {
        "input": reported.input_tokens,
        "cached": reported.cached_read_tokens,
        "cache_write": reported.cached_write_tokens,
        "output": reported.output_tokens + (thought if thought_is_beside else 0),
        "input_includes_cache": cache > 0 and beside != cache and beside in (0, thought),
    }
    return {name: count for name, count in counts.items() if count is not None}
