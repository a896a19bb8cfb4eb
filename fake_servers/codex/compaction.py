"""Compaction: a turn of its own when the harness asks for it, and part of a turn when the window is full."""

from __future__ import annotations

from ..script import COMPACTION_S, DEFAULT_USAGE, Claim
from ..templates import ABSENT
from .connection import RunningTurn
from .rollouts import new_id
from .turn import Interrupt, Turn, Wait

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from ..script import Json
    from .request import Request
    from .turn import Playing


def start(request: Request) -> list[Json]:
    """The reply comes at once. A turn that is running is interrupted to make way."""
    connection, thread = request.connection, request.loaded_thread()
    connection.send(request.play("thread/compact/start"))
    if running := connection.running.get(thread.id):
        connection.advance(running, stop=Interrupt(ABSENT))
    request.process.wire.assign(thread.id, Claim(None, []))
    turn = Turn(connection.templates, thread, new_id())
    running = connection.running[thread.id] = RunningTurn(thread, turn, _as_a_turn(turn))
    running.is_compaction = True
    connection.advance(running)
    return []


def _as_a_turn(turn: Turn) -> Playing:
    item = _new_item(turn)
    yield from turn.frames("compaction.open")
    yield from turn.frames(f"{_kind(turn)}.begin", ITEM=item)
    try:
        yield Wait(COMPACTION_S)
    except Interrupt as interrupt:
        yield from turn.frames("compaction.interrupted", REQUEST=interrupt.request)
        return
    yield from _finish(turn, item)
    yield from turn.frames("compaction.completed")


def within(turn: Turn) -> list[Any]:
    """The frames of a compaction that comes before one of the turn's model calls."""
    item = _new_item(turn)
    return turn.frames(f"{_kind(turn)}.begin", ITEM=item) + _finish(turn, item)


def _finish(turn: Turn, item: str) -> list[Any]:
    tokens, frames = turn.host.tokens, []
    if not turn.host.has_openai:
        tokens.spend(DEFAULT_USAGE)
        frames = turn.frames("call-end")
    tokens.shrink(turn.templates.recorded("compaction")["leaves"])
    turn.host.log_tokens()
    return frames + turn.frames(f"{_kind(turn)}.end", ITEM=item)


def _kind(turn: Turn) -> str:
    """OpenAI compacts a thread itself. Any other provider is asked for a summary, in a call that counts."""
    return "compaction.remote" if turn.host.has_openai else "compaction.summary"


def _new_item(turn: Turn) -> str:
    if turn.templates.kind == "app-server":
        return new_id()
    return turn.new_item("item") if turn.templates.recorded(f"{_kind(turn)}.end") else ""
