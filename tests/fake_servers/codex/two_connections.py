"""Runs a turn on one of two WebSocket connections, and prints the methods that each was sent."""

import json
import re
import subprocess

from websockets.sync.client import connect


def until(link, heard, matches):
    while not matches(frame := json.loads(link.recv(60))):
        heard.add(frame.get("method"))
    return frame


def call(link, heard, method, **params):
    link.send(json.dumps({"id": 1, "method": method, "params": params}))
    return until(link, heard, lambda frame: "method" not in frame)["result"]


codex = subprocess.Popen(
    ["codex", "app-server", "--listen", "ws://127.0.0.1:0"], stderr=subprocess.PIPE, text=True
)
url = next(found[0] for line in codex.stderr if (found := re.search(r"ws://127\.0\.0\.1:\d+", line)))
with connect(url, proxy=None) as first, connect(url, proxy=None) as second:
    heard = {first: set(), second: set()}
    for link, methods in heard.items():
        call(link, methods, "initialize", clientInfo={"name": "test", "version": "1"})
    thread = call(first, heard[first], "thread/start")["thread"]["id"]
    call(first, heard[first], "turn/start", threadId=thread, input=[{"type": "text", "text": "Hello"}])
    until(first, heard[first], lambda frame: frame.get("method") == "turn/completed")
    call(second, heard[second], "thread/loaded/list")
print(json.dumps([list(methods) for methods in heard.values()]))
codex.terminate()
