"""A harness on a TCP socket. It runs its argument as a turn, or without one asks for a review."""

import json
import re
import subprocess
import sys

from websockets.sync.client import connect


def frames():
    for frame in map(json.loads, link):
        match frame:
            case {"method": "item/completed", "params": {"item": {"type": "agentMessage", "text": text}}}:
                print(text)
        yield frame


def call(method, **params):
    link.send(json.dumps({"id": 1, "method": method, "params": params}))
    return next(frame for frame in frames() if "method" not in frame)["result"]


codex = subprocess.Popen(
    ["codex", "app-server", "--listen", "ws://127.0.0.1:0"], stderr=subprocess.PIPE, text=True
)
url = next(found[0] for line in codex.stderr if (found := re.search(r"ws://127\.0\.0\.1:\d+", line)))
with connect(url, proxy=None) as link:
    call("initialize", clientInfo={"name": "test", "version": "1"})
    thread = call("thread/start")["thread"]["id"]
    if sys.argv[1:]:
        call("turn/start", threadId=thread, input=[{"type": "text", "text": sys.argv[1]}])
    else:
        call("review/start", threadId=thread, target={"type": "uncommittedChanges"})
    end = next(frame for frame in frames() if frame.get("method") == "turn/completed")
codex.terminate()
codex.wait()
sys.exit(end["params"]["turn"]["status"] != "completed")
