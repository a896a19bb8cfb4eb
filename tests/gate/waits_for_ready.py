"""A harness that waits for each MCP server's `ready` before every turn."""

import json
import os
import subprocess
from pathlib import Path

case = json.loads(Path(os.environ["AGENTCONFORMANCE_CASE"]).read_text())
codex = subprocess.Popen(["codex", "app-server"], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
frames = []


def until(matches):
    while not any(map(matches, frames)):
        frames.append(json.loads(codex.stdout.readline()))
    return next(filter(matches, frames))


def call(method, **params):
    id = len(frames)
    print(json.dumps({"id": id, "method": method, "params": params}), file=codex.stdin, flush=True)
    return until(lambda frame: frame.get("id") == id and "method" not in frame)["result"]


def notified(method, **wanted):
    return until(lambda frame: frame.get("method") == method and wanted.items() <= frame["params"].items())


call("initialize", clientInfo={"name": "waits", "version": "1"})
servers = {
    each["name"]: {"command": each["command"], "args": each["args"]} for each in case.get("mcp_servers", ())
}
results = []
for turn in case.get("turns") or [case]:
    thread = call("thread/start", config={"mcp_servers": servers})["thread"]["id"]
    for name in servers:
        notified("mcpServer/startupStatus/updated", threadId=thread, name=name, status="ready")
    call("turn/start", threadId=thread, input=[{"type": "text", "text": turn["prompt"]}])
    status = notified("turn/completed", threadId=thread)["params"]["turn"]["status"]
    results.append({"outcome": "success" if status == "completed" else "failure"})
codex.communicate()
Path(case["result_path"]).write_text(json.dumps(results[-1] | {"turns": results}))
