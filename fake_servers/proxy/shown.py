"""The settings that real codex shows, in the words of the journal."""

from __future__ import annotations

import os

from ..wire.stdio import parse
from .tools import Offer

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ..script import Json
    from .mock import Exchange

SANDBOXES = {
    "readOnly": "read-only",
    "workspaceWrite": "workspace-write",
    "dangerFullAccess": "danger-full-access",
    "externalSandbox": "external-sandbox",
}


def in_reply(result: Json) -> Json:
    """What the reply to opening a thread shows."""
    sandbox = result.get("sandbox") or {}
    return _known(
        model=result.get("model"),
        provider=result.get("modelProvider"),
        cwd=result.get("cwd"),
        approval=_policy(result.get("approvalPolicy")),
        reviewer=result.get("approvalsReviewer"),
        sandbox=SANDBOXES.get(sandbox.get("type", "")),
    )


def in_request(exchange: Exchange) -> Json:
    """What a request to the model shows."""
    bearer = exchange.headers.get("authorization", "").removeprefix("Bearer ")
    shown = _known(model=exchange.body.get("model"), sandbox=exchange.metadata.get("sandbox_mode"))
    return shown | {"credential": bearer or None, "tools": Offer(exchange.body).kinds()}


def in_rollout(codex_home: str, thread: str, turn: str) -> Json:
    """What codex has written down about a turn; nothing for an ephemeral thread."""
    context = _turn_context(codex_home, thread, turn)
    shown = _known(
        cwd=context.get("cwd"),
        approval=_policy(context.get("approval_policy")),
        reviewer=context.get("approvals_reviewer"),
    )
    if context:
        shown["effort"] = context.get("effort")
    sandbox = context.get("sandbox_policy") or {}
    if "type" in sandbox:
        shown["sandbox"] = sandbox["type"]
    if sandbox.get("type") == "workspace-write":
        excluded = sandbox.get("exclude_tmpdir_env_var") and sandbox.get("exclude_slash_tmp")
        shown["network"] = bool(sandbox.get("network_access"))
        shown["temp_writable"] = not excluded
        shown["writable_roots"] = sandbox.get("writable_roots") or []
    return shown


def _turn_context(codex_home: str, thread: str, turn: str) -> Json:
    for folder, _, names in os.walk(os.path.join(codex_home, "sessions")):
        for name in (name for name in names if name.endswith(".jsonl") and thread in name):
            with open(os.path.join(folder, name), errors="replace") as rollout:
                for record in (parse(line) for line in rollout if '"turn_context"' in line[:200]):
                    if record.get("payload", {}).get("turn_id") == turn:
                        return dict(record["payload"])
    return {}


def _policy(value: Json | str | None) -> str | None:
    return next(iter(value), None) if isinstance(value, dict) else value


def _known(**settings: object) -> Json:
    return {name: value for name, value in settings.items() if value is not None}
