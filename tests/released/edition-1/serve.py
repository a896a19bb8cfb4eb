import json
import os
import subprocess
from pathlib import Path

case = json.loads(Path(os.environ["AGENTCONFORMANCE_CASE"]).read_text())
codex = subprocess.Popen(["codex", "app-server"], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)


def send(**message):
    print(json.dumps(message), file=codex.stdin, flush=True)


def until(key, value):
    return next(message for message in map(json.loads, codex.stdout) if message.get(key) == value)


send(id=1, method="initialize", params={"clientInfo": {"name": "server", "version": "1"}})
until("id", 1)
send(method="initialized")
send(id=2, method="thread/start", params={"cwd": case["workspace"]})
thread = until("id", 2)["result"]["thread"]["id"]
prompt = [{"type": "text", "text": case["prompt"]}]
send(id=3, method="turn/start", params={"threadId": thread, "input": prompt})
print(until("method", "turn/completed")["params"]["turn"]["status"])
codex.communicate()
