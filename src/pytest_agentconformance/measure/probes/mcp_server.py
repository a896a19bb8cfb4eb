"""The MCP server that probes mount: a script with one tool that may write and one that only reads."""

import json
import sys
from typing import Any

ANSWER = "the-tool-ran"
RESULTS: dict[str, Any] = {
    "initialize": {
        "protocolVersion": "2025-06-18",
        "capabilities": {"tools": {}},
        "serverInfo": {"name": "probe", "version": "1"},
    },
    "tools/list": {
        "tools": [
            {"name": "act", "inputSchema": {"type": "object"}},
            {"name": "look", "inputSchema": {"type": "object"}, "annotations": {"readOnlyHint": True}},
        ]
    },
    "tools/call": {"content": [{"type": "text", "text": ANSWER}]},
}

if __name__ == "__main__":
    for request in map(json.loads, sys.stdin):
        if "id" in request:
            result = RESULTS.get(request["method"], {})
            print(json.dumps({"jsonrpc": "2.0", "id": request["id"], "result": result}), flush=True)
