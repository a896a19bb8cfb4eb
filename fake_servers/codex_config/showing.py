"""The config as codex shows it: `config/read` and `codex mcp list --json`."""

from __future__ import annotations

import os

from ..quick import dumps, loads
from ..tables import merged, walk
from .decisions import PRESENT_WORDS
from .layers import absolute
from .refusal import INTERNAL_ERROR, BadConfig, Refusal

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ..script import Json
    from .invocation import Invocation
    from .layers import Config, Layer


def read_config(call: Invocation, params: Json) -> Json:
    """The reply to config/read, of whose `config` only the keys that are set. Raises Refusal."""
    cwd = absolute(params["cwd"], call.cwd) if params.get("cwd") else None
    try:
        config = call.unjudged_config(cwd)
        call.config(call.cwd if not cwd and call.release.behaviour("config_read_loads_own_project") else cwd)
    except BadConfig as error:
        raise Refusal("config", f"invalid configuration: {error.cause}", rpc_code=INTERNAL_ERROR) from None
    defaults = call.release.behaviour("server_defaults", "config/read") or {}
    servers = {
        name: defaults.get(_transport(table), {}) | table
        for name, table in (config.get("mcp_servers") or {}).items()
    }
    origins: Json = {}
    layers: list[Json] = []
    for layer in config.layers:
        if layer.values or layer.file:
            about = _about(layer)
            leaves = (path for path, value in walk(layer.values) if not isinstance(value, dict))
            origins |= {".".join(path): about for path in leaves if layer.applies}
            disabled = (
                {}
                if layer.applies
                else {"disabledReason": f"{layer.file} is in a project that is not trusted"}
            )
            layers.insert(0, about | {"config": layer.values} | disabled)
    shown = {
        key: PRESENT_WORDS.get(it, it) if isinstance(it, str) else it for key, it in config.values.items()
    }
    reply = {"config": shown | {"mcp_servers": servers}, "origins": origins}
    # TOML has dates, and JSON has not.
    return dict(
        loads(dumps(reply | ({"layers": layers} if params.get("includeLayers") else {}), default=str))
    )


def list_servers(config: Config) -> list[Json]:
    """What `codex mcp list --json` prints."""
    defaults = config.release.behaviour("server_defaults", "mcp list") or {}
    listed = []
    for name, table in sorted((config.get("mcp_servers") or {}).items()):
        entry = defaults.get(_transport(table), {"transport": {}})
        transport = {key: table[key] for key in ("command", "url", *entry["transport"]) if key in table}
        own = {key: table[key] for key in entry if key in table}
        listed.append({"name": name} | merged(entry, own | {"transport": transport}))
    return listed


def _transport(table: Json) -> str:
    return "stdio" if "command" in table else "http"


def _about(layer: Layer) -> Json:
    from hashlib import sha256

    name: Json = {"type": "sessionFlags"}
    if layer.kind == "project":
        name = {"type": "project", "dotCodexFolder": os.path.dirname(layer.file)}
    elif layer.file:
        name = {"type": "user", "file": layer.file, "profile": None}
    text = dumps(layer.values, sort_keys=True, separators=(",", ":"), default=str)
    return {"name": name, "version": f"sha256:{sha256(text.encode()).hexdigest()}"}
