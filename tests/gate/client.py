"""The parts of a small harness, each of which ends it if codex refuses. It is also one: `client.py PROMPT`.

The prompt decides the rest: with "undo" it rolls its turn back, and with "allow" it accepts approvals.
"""

import json
import subprocess
import sys

PROMPT = sys.argv[1]


def codex(*words):
    """Gives the lines that it printed."""
    done = subprocess.run(["codex", *words], stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, text=True)
    print(done.stdout)
    return sys.exit(done.returncode) if done.returncode else list(map(json.loads, done.stdout.splitlines()))


class Server:
    def __init__(self):
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        self.process = subprocess.Popen(["codex", "app-server"], text=True, **pipes)
        info = {"name": "client", "version": "1"}
        self.call("initialize", clientInfo=info, capabilities={"experimentalApi": True})
        self.send(method="initialized")

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.communicate()

    def send(self, **frame):
        print(json.dumps(frame), file=self.process.stdin, flush=True)

    def until(self, key, value):
        for frame in map(json.loads, self.process.stdout):
            match frame:
                case {"id": id, "method": _}:
                    self.send(id=id, result={"decision": "accept" if "allow" in PROMPT else "decline"})
                case {"method": "item/completed", "params": {"item": {"type": "agentMessage"} as item}}:
                    print(item["text"])
            if frame.get(key) == value:
                return frame
        sys.exit("codex ended")

    def call(self, method, **params):
        self.send(id=method, method=method, params=params)
        reply = self.until("id", method)
        return reply["result"] if "result" in reply else sys.exit(reply["error"]["message"][:60])

    def thread(self, how="start", **params):
        return self.call(f"thread/{how}", **params)["thread"]["id"]

    def turn(self, thread, prompt=PROMPT):
        """Gives its error, if any."""
        self.call("turn/start", threadId=thread, input=[{"type": "text", "text": prompt}])
        return self.until("method", "turn/completed")["params"]["turn"]["error"]


if __name__ == "__main__":
    with Server() as server:
        thread = server.thread(sandbox="workspace-write", approvalPolicy="on-request")
        if error := server.turn(thread):
            sys.exit(error["message"])
        if "undo" in PROMPT:
            server.call("thread/rollback", threadId=thread, numTurns=1)
