"""A thread's goal, and the turns that codex starts by itself while the goal is active."""

from ..client import named, position
from ..recorder import Recorder
from .samples import TEXT
from .turns import keep

#: One turn of the mock model's stays within it, and two do not.
_BUDGET = 1000


def goals(recorder: Recorder) -> None:
    recorder.topic = "goals"
    if "thread/goal/set" not in recorder.pack.read("schema.json")["client_requests"]:
        return
    client = recorder.connect()
    client.start_thread()
    client.run_turn("first")
    client.drain()
    here = {"threadId": client.thread}
    keep(recorder, client, "error.no-goal", client.call("thread/goal/set", here | {"status": "paused"}))
    paused = here | {"objective": TEXT, "status": "paused", "tokenBudget": _BUDGET}
    keep(recorder, client, "thread/goal/set", client.call("thread/goal/set", paused, "thread/goal/updated"))
    client.call("thread/goal/get", here)
    client.call("thread/goal/set", here | {"status": "active"}, "thread/goal/updated")
    turn = client.until(named("turn/completed"))
    client.turn = turn[-1]["params"]["turn"]["id"]
    keep(recorder, client, "goal.open", turn[: position(turn, named("turn/started")) + 1])
    keep(recorder, client, "goal.progress", list(filter(named("thread/goal/updated"), turn))[-1:])
    client.until(named("turn/completed"))
    keep(recorder, client, "goal.cleared", client.call("thread/goal/clear", here, "thread/goal/cleared"))
    client.close()
