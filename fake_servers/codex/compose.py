"""The frames of any turn as a pure function, for faults and for generated tests."""

from __future__ import annotations

from functools import cache

from ..templates import ABSENT, Templates
from .host import Host
from .turn import Interrupt, Turn, Wait

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from os import PathLike

    from ..script import Json
    from .turn import Playing

THREAD = "01a00000-0000-7000-8000-00000000c0de"
TURN = "01a00000-0000-7000-8000-0000000070a5"
_templates = cache(Templates)


def compose(
    pack: str | PathLike[str],
    transport: str,
    steps: list[Json],
    *,
    thread: str = THREAD,
    turn: str = TURN,
    cwd: str = "/workspace",
    part: str = "turn",
    nth_child: int = 0,
    answer: Callable[[Json], Json] | None = None,
) -> list[Json]:
    """What codex sends for `steps`, without the replies to the harness's own requests.

    `part` is `turn` for a whole turn, `items` for only the steps' own frames, or `child` for the start and
    one turn of a child of `thread`, which exec does not show. With `answer` codex asks before any tool but a
    plain command, and the function gives each request's result. A turn that hangs is interrupted.
    """
    templates = _templates(str(pack), transport)
    if part == "child" and transport == "exec":
        return []
    if part == "child":
        parent, thread, turn = thread, _derived(thread, nth_child), _derived(turn, nth_child)
    host = Host(thread, cwd, asks=answer is not None)
    if part == "items":
        # These join a turn that numbers its own items from 0.
        return _run(Turn(templates, _Latecomer(thread, cwd), turn).items(steps), None)
    frames = templates.play("thread", host.slots()) if transport == "exec" else []
    if part == "child":
        frames = _announce(templates, host, parent)
    playing = Turn(templates, host, turn)
    frames += playing.open(content=[{"type": "text", "text": "Go on.", "text_elements": []}])
    return frames + _run(playing.play(steps), answer)


class _Latecomer(Host):
    def count(self, what: str) -> int:
        return 1000 + super().count(what)


def _derived(identifier: str, nth_child: int) -> str:
    return f"{identifier[:-5]}{0xC41D + nth_child:x}{identifier[-1:]}"


def _announce(templates: Templates, host: Host, parent: str) -> list[Json]:
    places = {"REQUEST": ABSENT, "CLIENT": "codex", "CODEX_HOME": ""}
    frames = templates.play("thread/start", host.slots() | places)
    for frame in frames:
        if "parentThreadId" in frame["params"].get("thread", ()):
            frame["params"]["thread"]["parentThreadId"] = parent
    return frames


def _run(playing: Playing, answer: Callable[[Json], Json] | None) -> list[Json]:
    frames: list[Json] = []
    try:
        item = next(playing)
        while True:
            if not isinstance(item, Wait):
                frames.append(item)
                item = next(playing)
            elif item.request is not None and answer:
                request = next(frame for frame in reversed(frames) if "id" in frame)
                item = playing.send({"result": answer(request)})
            else:
                item = playing.throw(Interrupt(ABSENT)) if item.seconds is None else next(playing)
    except StopIteration:
        return frames
