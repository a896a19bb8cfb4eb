"""A small app-server harness: `client.py PROMPT`. It fails if codex refuses anything.

The prompt decides the rest: with "undo" it rolls its turn back, and with "allow" it accepts approvals.
"""

import json
import subprocess
import sys

prompt = sys.argv[1]
codex = subprocess.Popen(["codex", "app-server"], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)


def send(**frame):
    print(json.dumps(frame), file=codex.stdin, flush=True)


def until(matches):
    for frame in map(json.loads, codex.stdout):
        match frame:
            case {"id": id, "method": _}:
                send(id=id, result={"decision": "accept" if "allow" in prompt else "decline"})
            case {"method": "item/completed", "params": {"item": {"type": "agentMessage", "text": text}}}:
                print(text)
        if matches(frame):
            return frame
    sys.exit("codex ended")


def call(method, **params):
    send(id=method, method=method, params=params)
    reply = until(lambda frame: frame.get("id") == method)
    return reply["result"] if "result" in reply else sys.exit(reply["error"]["message"][:60])


call("initialize", clientInfo={"name": "client", "version": "1"})
send(method="initialized")
thread = call("thread/start", sandbox="workspace-write", approvalPolicy="on-request")["thread"]["id"]
call("turn/start", threadId=thread, input=[{"type": "text", "text": prompt}])
status = until(lambda frame: frame.get("method") == "turn/completed")["params"]["turn"]["status"]
if "undo" in prompt:
    call("thread/rollback", threadId=thread, numTurns=1)
codex.communicate()
sys.exit(status != "completed")
