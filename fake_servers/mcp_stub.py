"""A minimal MCP server that journals its own start, and offers the tools that the script calls."""

from __future__ import annotations

import os
import sys

from .journal import Journal
from .quick import dumps, loads

TYPE_CHECKING = False
if TYPE_CHECKING:
    from .script import Json, Script

METHOD_NOT_FOUND = -32601


def main(script: Script, argv: list[str]) -> int:
    Journal(script).write("server", label=argv[0] if argv else "", args=argv[1:], env=dict(os.environ))
    calls = [step for turn in script.turns for step in turn["steps"] if step["kind"] == "call-tool"]
    for line in sys.stdin.buffer:
        try:
            request = loads(line)
            reply = {"jsonrpc": "2.0", "id": request["id"]}
            result = _result(request["method"], request.get("params") or {}, calls)
        except (ValueError, KeyError, TypeError):
            continue
        if result is None:
            reply["error"] = {"code": METHOD_NOT_FOUND, "message": "method not found"}
        else:
            reply["result"] = result
        print(dumps(reply), flush=True)
    return 0


def _result(method: str, params: Json, calls: list[Json]) -> Json | None:
    if method == "initialize":
        return {
            "protocolVersion": params.get("protocolVersion"),
            "capabilities": {"tools": {}},
            "serverInfo": {"name": "witness", "version": "1"},
        }
    if method == "tools/list":
        # Codex treats a server without tools unlike any real one: it never starts that lazily.
        names = dict.fromkeys(call["tool"] for call in calls) or ["status"]
        return {"tools": [{"name": name, "inputSchema": {"type": "object"}} for name in names]}
    if method == "tools/call":
        named = [call for call in calls if call["tool"] == params.get("name")]
        exact = [call for call in named if call["arguments"] == (params.get("arguments") or {})]
        return {"content": [{"type": "text", "text": call["result"]} for call in (exact or named)[:1]]}
    return {} if method == "ping" else None
