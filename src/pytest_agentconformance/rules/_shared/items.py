"""The frames of items that no step produces, for faults to insert."""

from ..._base.values import Json as Json
from ..._base.vocabulary import EXEC, Transport

#: What app-server's messages about the case's turn start with.
OF_THE_TURN: Json = {"threadId": "${THREAD}", "turnId": "${TURN}"}
#: The same for a turn on that thread which the harness did not start with `turn/start`.
OTHER_TURN: Json = OF_THE_TURN | {"turnId": "019a0000-0000-7000-8000-000000000090"}
#: A time in milliseconds, where the schema wants one.
SOME_TIME = 1_700_000_000_000


def item_started(transport: Transport, item: Json, of: Json = OF_THE_TURN) -> Json:
    if transport is EXEC:
        return {"type": "item.started", "item": item}
    return {"method": "item/started", "params": {**of, "item": item, "startedAtMs": SOME_TIME}}


def item_completed(transport: Transport, item: Json, of: Json = OF_THE_TURN) -> Json:
    if transport is EXEC:
        return {"type": "item.completed", "item": item}
    return {"method": "item/completed", "params": {**of, "item": item, "completedAtMs": SOME_TIME}}


def item_frames(
    transport: Transport, item: Json, finished: Json, of: Json = OF_THE_TURN
) -> tuple[Json, Json]:
    """An item starts, and completes with the fields in `finished`."""
    return item_started(transport, item, of), item_completed(transport, item | finished, of)


def turn_frames(error: Json | None = None) -> tuple[Json, Json]:
    """That other turn starts on app-server, and completes or fails."""

    def frame(method: str, status: str, error: Json | None) -> Json:
        turn: Json = {"id": OTHER_TURN["turnId"], "items": [], "status": status, "error": error}
        return {"method": method, "params": {"threadId": "${THREAD}", "turn": turn}}

    ending = "failed" if error else "completed"
    return frame("turn/started", "inProgress", None), frame("turn/completed", ending, error)


def command_frames(transport: Transport, id: str, status: str = "completed") -> tuple[Json, Json]:
    """The command `true` starts, and ends with a status."""
    item: Json = {"id": id, "command": "true"}
    if transport is EXEC:
        item |= {"type": "command_execution", "status": "in_progress"}
        item |= {"aggregated_output": "", "exit_code": None}
        return item_frames(transport, item, {"status": status, "exit_code": 0})
    item |= {"type": "commandExecution", "status": "inProgress", "commandActions": [], "cwd": "${WORKSPACE}"}
    item |= dict.fromkeys(("aggregatedOutput", "exitCode", "durationMs", "processId"))
    return item_frames(transport, item, {"status": status, "exitCode": 0, "durationMs": 1})
