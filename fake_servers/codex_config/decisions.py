"""Whether codex runs what the model calls for, asks first, or refuses."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ..script import Json
    from .release import Release

#: Old words for an approval policy or a reviewer that codex still reads, and shows as the present ones.
PRESENT_WORDS = {"on-failure": "on-request", "guardian_subagent": "auto_review"}
#: The member of a granular policy that lets each kind of request through to be asked.
GRANULAR_SWITCH = {
    "shell": "rules",
    "escalate": "sandbox_approval",
    "patch-inside": "sandbox_approval",
    "patch-outside": "sandbox_approval",
    "mcp": "mcp_elicitations",
    "permissions": "request_permissions",
    "question": "mcp_elicitations",
}
KIND_OF_APPROVAL = {
    "command": "escalate",
    "patch": "patch-outside",
    "permissions": "permissions",
    "tool": "mcp",
}


def decision(release: Release, kind: str, approval: str | Json, sandbox: str, reviewer: str) -> str:
    """`run`, `ask`, `review` or `refuse`, from the table that the pack measured."""
    if not isinstance(approval, str):
        approval = "granular-on" if approval["granular"].get(GRANULAR_SWITCH[kind]) else "granular-off"
    return release.behaviour("decisions", f"{approval} {sandbox} {reviewer}", kind) or "refuse"
