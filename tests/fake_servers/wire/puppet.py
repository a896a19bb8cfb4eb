"""The least stand-in that has turns, to test the wire without a pack: `puppet.py SCRIPT TRANSPORT`."""

import json
import sys

from fake_servers.journal import Journal
from fake_servers.script import load
from fake_servers.wire import APP_SERVER, EXEC, open_wire


def play_turn(wire, request):
    thread = request["params"]["threadId"]
    claim = wire.claim(thread, request["params"]["input"])
    ids = {"threadId": thread, "turnId": f"turn-{request['id']}"}
    wire.send({"id": request["id"], "result": {"turn": {"id": ids["turnId"]}, "index": claim.index}})
    wire.send({"method": "turn/started", "params": ids})
    item = {"type": "agentMessage", "text": claim.steps[0]["text"]}
    wire.send({"method": "item/completed", "params": {**ids, "item": item}})
    wire.send({"method": "thread/tokenUsage/updated", "params": ids})
    wire.send({"method": "turn/completed", "params": {**ids, "turn": {"status": "completed"}}})


def serve(wire):
    while True:
        request = json.loads(wire.receive())
        if request.get("method") == "turn/start":
            play_turn(wire, request)
        else:
            wire.send({"id": request.get("id"), "result": {"saw": request.get("method", "a reply")}})


def main(path, transport):
    script = load(path)
    script.exit_with_stage()
    journal = Journal(script)
    journal.launch([], transport, transport)
    wire = open_wire(script, journal, EXEC if transport == "exec" else APP_SERVER)
    wire.play = lambda steps, child, thread, turn: [
        {"method": "played", "params": [steps[0]["text"], child, turn]}
    ]
    wire.asks = lambda kind, thread: kind == "command"
    wire.start()
    if transport == "exec":
        wire.claim("T", wire.read_all())
        wire.send({"type": "thread.started", "thread_id": "T"})
        wire.send({"type": "turn.started"})
        wire.send({"type": "item.completed", "item": {"type": "agent_message", "text": "hello"}})
        wire.send({"type": "turn.completed"})
        wire.exit(0)
    try:
        serve(wire)
    except EOFError:
        wire.exit(0)


main(*sys.argv[1:])
