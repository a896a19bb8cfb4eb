"""The frames of items that no step produces, for faults to insert."""

from ..._base.values import Json as Json
from ..._base.vocabulary import EXEC, Transport

#: What app-server's messages about the case's turn start with.
OF_THE_TURN: Json = {"threadId": "${THREAD}", "turnId": "${TURN}"}
#: A time in milliseconds, where the schema wants one.
SOME_TIME = 1_700_000_000_000


def item_started(transport: Transport, item: Json) -> Json:
    if transport is EXEC:
        return {"type": "item.started", "item": item}
    return {"method": "item/started", "params": {**OF_THE_TURN, "item": item, "startedAtMs": SOME_TIME}}


def item_completed(transport: Transport, item: Json) -> Json:
    if transport is EXEC:
        return {"type": "item.completed", "item": item}
    return {"method": "item/completed", "params": {**OF_THE_TURN, "item": item, "completedAtMs": SOME_TIME}}


def item_frames(transport: Transport, item: Json, finished: Json) -> tuple[Json, Json]:
    """An item starts, and completes with the fields in `finished`."""
    return item_started(transport, item), item_completed(transport, item | finished)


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
