"""The frames for the fault `play`, which the fake and the proxy take from the same templates."""

from __future__ import annotations

import itertools

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from ..script import Json, Script


def player(script: Script, transport: str, cwd: str) -> Callable[[list[Json], bool, str, str], list[Json]]:
    """The hook for `Wire.play`. Each child is a thread of its own."""
    children = itertools.count()

    def play(steps: list[Json], child: bool, thread: str, turn: str) -> list[Json]:
        from .compose import compose

        part, nth = ("child", next(children)) if child else ("items", 0)
        return compose(
            script.pack, transport, steps, thread=thread, turn=turn, cwd=cwd, part=part, nth_child=nth
        )

    return play
