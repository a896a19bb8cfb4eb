"""A thread's goal. While it is active, codex starts one turn after another by itself."""

from __future__ import annotations

import time

from ..script import SIDE_STEPS
from ..templates import Gap, overlay
from .connection import RunningTurn
from .discovery import as_recorded
from .request import result_of
from .rollouts import new_id
from .thread_methods import find_rollout
from .turn import Turn

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ..script import Json
    from .connection import Connection
    from .request import Request
    from .rollouts import Rollout
    from .thread import LoadedThread

#: About what such a turn takes on real codex with the mock model, which never declares a goal complete.
TURN_S = 0.1


def set_goal(request: Request) -> list[Json]:
    rollout, params, now = _rollout(request), request.params, int(time.time())
    goal = rollout.about.get("goal")
    if params.get("objective") is not None:
        new = {
            "tokenBudget": None,
            "tokensUsed": 0,
            "timeUsedSeconds": 0,
            "createdAt": now,
            "status": "active",
        }
        goal = new | (goal or {}) | {"objective": params["objective"].strip()}
    if goal is None:
        raise request.refusal("no-goal")
    goal |= {"status": params.get("status") or goal["status"], "updatedAt": now, "stale": False}
    goal |= {"tokenBudget": params["tokenBudget"]} if "tokenBudget" in params else {}
    frames = _showing(request.play("thread/goal/set"), goal)
    _store(rollout, goal)
    request.connection.send(frames)
    if thread := request.connection.threads.get(rollout.id):
        carry_on(request.connection, thread)
    return []


def get_goal(request: Request) -> list[Json]:
    frames = as_recorded(request)
    if goal := _rollout(request).about.get("goal"):
        if goal["stale"]:
            raise Gap("the fake does not know what a failed or interrupted turn does to a goal")
        result_of(frames).update(result_of(_showing(request.play("thread/goal/set"), goal)))
    return frames


def clear_goal(request: Request) -> list[Json]:
    if not (rollout := _rollout(request)).about.get("goal"):
        return as_recorded(request)
    _store(rollout, None)
    return request.play("goal.cleared")


def progress(connection: Connection, thread: LoadedThread, ended: Json) -> list[Json]:
    """Charge a turn that is ending to the goal, and give the frames that tell of it."""
    goal = thread.rollout.about["goal"]
    if goal["status"] != "active":
        return []
    if ended["status"] != "completed":
        goal["stale"] = True
        return []
    goal["tokensUsed"] += thread.tokens.uncached - thread.uncached_before_turn
    if goal["tokenBudget"] and goal["tokensUsed"] >= goal["tokenBudget"]:
        goal["status"] = "budgetLimited"
    return _showing(connection.templates.play("goal.progress", thread.slots() | {"TURN": ended["id"]}), goal)


def carry_on(connection: Connection, thread: LoadedThread) -> None:
    """Start a turn if the goal calls for one. It is no turn of the case's, as under the proxy."""
    goal = thread.rollout.about["goal"]
    if goal["status"] != "active" or goal["stale"] or thread.id in connection.running:
        return
    turn = Turn(connection.templates, thread, new_id())
    thread.uncached_before_turn = thread.tokens.uncached
    for frame in connection.templates.play("goal.open", thread.slots() | {"TURN": turn.id}):
        connection.emit(thread, frame)
    connection.running[thread.id] = RunningTurn(thread, turn, turn.play(SIDE_STEPS, TURN_S))
    connection.advance(connection.running[thread.id])


def _rollout(request: Request) -> Rollout:
    if (rollout := find_rollout(request)) is None:
        raise request.refusal("no-thread")
    return rollout


def _store(rollout: Rollout, goal: Json | None) -> None:
    rollout.about["goal"] = goal
    if rollout.exists:
        rollout.save()


def _showing(frames: list[Json], goal: Json) -> list[Json]:
    for frame in frames:
        body = frame.get("result") or frame["params"]
        body["goal"] = overlay(body["goal"], goal)
    return frames


HANDLERS = {"thread/goal/set": set_goal, "thread/goal/get": get_goal, "thread/goal/clear": clear_goal}
