"""The app-server methods that start, steer and stop turns, a compaction's included."""

from __future__ import annotations

from ..templates import ABSENT, overlay
from ..wire.dialects import dig
from .connection import RunningTurn
from .turn import Interrupt

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ..script import Json
    from .connection import Connection
    from .request import Request
    from .thread import LoadedThread
    from .turn import Turn

#: No model answers at once. The wire waits for a harness to handle the reply to `turn/start`, but behind a
#: wrapper it sees only that the reply was read.
LEAD_IN_S = 0.002


def start(request: Request) -> list[Json]:
    connection, params = request.connection, request.params
    thread = request.loaded_thread()
    connection.send(_apply_settings(request, thread))
    if running := connection.running.get(thread.id):
        return _steered(request, running, "turn/start.running")
    prompt = "\n".join(part["text"] for part in params["input"] if part["type"] == "text")
    images = [
        part.get("path") or part.get("url", "")
        for part in params["input"]
        if part["type"] in ("localImage", "image")
    ]
    turn, steps = thread.begin_turn(prompt, images, params.get("outputSchema"))
    turn.is_planning = thread.settings.is_planning
    connection.send(thread.model_warning())
    play_on(
        connection,
        thread,
        turn,
        turn.open(request.id, _echo(params), params.get("clientUserMessageId")),
        steps,
    )
    return []


def play_on(
    connection: Connection, thread: LoadedThread, turn: Turn, opening: list[Json], steps: list[Json]
) -> None:
    for frame in opening:
        connection.emit(thread, frame)
    connection.running[thread.id] = RunningTurn(thread, turn, turn.play(steps, LEAD_IN_S))
    connection.advance(connection.running[thread.id])


def review(request: Request) -> list[Json]:
    from .review import start

    return start(request)


def steer(request: Request) -> list[Json]:
    return _steered(request, _running(request, "steer", request.params["expectedTurnId"]), "turn/steer")


def _steered(request: Request, running: RunningTurn, template: str) -> list[Json]:
    if running.is_compaction:
        raise request.refusal(f"compacting.{request.method}")
    if running.turn.is_review:
        raise request.refusal(f"reviewing.{request.method}")
    request.connection.send(request.play(template))
    for frame in running.turn.steer(_echo(request.params), request.params.get("clientUserMessageId")):
        request.connection.emit(running.thread, frame)
    if running.turn.awaits_steer:
        request.connection.advance(running)
    return []


def compact(request: Request) -> list[Json]:
    from . import compaction

    return compaction.start(request)


def interrupt(request: Request) -> list[Json]:
    running = _running(request, "interrupt", request.params["turnId"])
    request.connection.advance(running, stop=Interrupt(request.id))
    return []


def update_settings(request: Request) -> list[Json]:
    changes = _apply_settings(request, request.loaded_thread())
    return request.play("thread/settings/update") + changes


def _running(request: Request, verb: str, named: str) -> RunningTurn:
    running = request.connection.running.get(request.loaded_thread().id)
    if running is None:
        raise request.refusal(f"{verb}.idle")
    # An empty id asks codex to interrupt whatever is running.
    active = running.turn.active_id if verb == "interrupt" else running.turn.id
    if named != active and (named or verb != "interrupt"):
        raise request.refusal(f"{verb}.other-turn", TURN=active, NAMED=named)
    return running


def _apply_settings(request: Request, thread: LoadedThread) -> list[Json]:
    """Apply the overrides of a request, and return the frames that tell of a change."""
    before = thread.reply(), thread.settings.is_planning
    thread.settings.begin_turn(request.params)
    thread.effort = thread.settings.effort
    now = thread.reply()
    if (now, thread.settings.is_planning) == before:
        return []
    frames = request.play("settings-updated", CWD=now["cwd"])
    for frame in frames:
        if recorded := dig(frame, "params", "threadSettings"):
            computed = now | {"sandboxPolicy": now["sandbox"], "effort": thread.effort}
            recorded |= overlay(recorded, computed)
            if mode := dig(recorded, "collaborationMode", "settings"):
                mode |= overlay(mode, {"model": now["model"], "reasoning_effort": computed["effort"]})
                recorded["collaborationMode"]["mode"] = "plan" if thread.settings.is_planning else "default"
    return frames


def _echo(params: Json) -> object:
    """The input as codex repeats it, with the defaults of its members."""
    defaults = {"text": {"text_elements": []}, "image": {"detail": None}, "localImage": {"detail": None}}
    return [part | defaults.get(part["type"], {}) | part for part in params["input"]] or ABSENT


HANDLERS = {
    "turn/start": start,
    "review/start": review,
    "turn/steer": steer,
    "turn/interrupt": interrupt,
    "thread/compact/start": compact,
    "thread/settings/update": update_settings,
}
