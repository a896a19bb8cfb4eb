"""The login of a codex home, as `codex login` and the account methods show and change it."""

from __future__ import annotations

import os

from ..tables import dig
from ..wire.stdio import parse

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ..script import Json
    from .process import Process


def login_kind(auth: Json | None) -> str:
    """`api-key`, `chatgpt` or `none`."""
    if auth and auth.get("OPENAI_API_KEY") and auth.get("auth_mode") in (None, "apikey"):
        return "api-key"
    return "chatgpt" if dig(auth, "tokens") else "none"


def login_slots(auth: Json | None) -> Json:
    from base64 import urlsafe_b64decode

    key = dig(auth, "OPENAI_API_KEY") or ""
    try:
        claims = parse(urlsafe_b64decode(dig(auth, "tokens", "id_token").split(".")[1] + "==").decode())
    except (AttributeError, IndexError, ValueError):
        claims = {}
    return {
        "MASKED_KEY": f"{key[:8]}***{key[-5:]}" if len(key) > 13 else "***",
        "EMAIL": claims.get("email"),
        "PLAN": dig(claims, "https://api.openai.com/auth", "chatgpt_plan_type") or "unknown",
    }


def store_key(process: Process, key: str) -> None:
    auth = {"auth_mode": "apikey", "OPENAI_API_KEY": key}
    if process.call.stores_login_in_file:
        import json

        process.write(_path(process), json.dumps(auth, indent=2), 0o600)
    else:
        process.call.login_in_memory = auth


def log_out(process: Process) -> None:
    process.call.login_in_memory = None
    stored = process.call.stores_login_in_file and os.path.lexists(_path(process))
    if stored and process.on_stage(_path(process)):
        os.remove(_path(process))


def _path(process: Process) -> str:
    return os.path.join(process.call.codex_home, "auth.json")
