"""How much of its allowance an account has used, and when a usage limit ends."""

from __future__ import annotations

import time

from ..quick import dumps, loads
from ..tables import dig
from ..templates import Gap, fill

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from ..script import Json
    from .turn import Turn


def report(turn: Turn, limits: Json) -> None:
    """From now on, the turn's updates of the rate limits show these. Exec has none."""
    if turn.templates.kind != "app-server" or not (template := _recorded(turn, "rate-limits")):
        return
    update = fill(template, {name.upper(): value for name, value in limits.items()} | turn.host.slots())
    turn.filters["limits"] = lambda frames: [
        update if dig(frame, "method") == update["method"] else frame for frame in frames
    ]


def name_end(turn: Turn, retry_at: int) -> None:
    """From now on, codex's words for a usage limit say when it ends."""
    if not (wording := _recorded(turn, "usage-limit")):
        return
    plain, dated = (dumps(text)[1:-1] for text in fill(wording, {"TIME": as_shown(retry_at)}))

    def reworded(frames: list[Any]) -> list[Any]:
        return list(loads(dumps(frames).replace(plain, dated)))

    turn.filters["usage-limit"] = reworded


def as_shown(moment: int) -> str:
    """In local time, to the minute, and with a date unless that is today's."""
    then = time.localtime(moment)
    clock = time.strftime(f"{(then.tm_hour - 1) % 12 + 1}:%M %p", then)
    if then[:3] == time.localtime()[:3]:
        return clock
    suffix = "th" if 11 <= then.tm_mday <= 13 else {1: "st", 2: "nd", 3: "rd"}.get(then.tm_mday % 10, "th")
    return time.strftime(f"%b {then.tm_mday}{suffix}, %Y {clock}", then)


def _recorded(turn: Turn, name: str) -> Any:
    """An older pack lacks these. The turn then goes on without them, so that it still ends as it should."""
    try:
        return turn.templates.recorded(name)
    except Gap as gap:
        turn.host.gap(gap)
        return None
