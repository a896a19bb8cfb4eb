"""The rules that hold a harness to generated cases: checkouts, server names and whole sessions.

Each builds on its family's fixed rules, so that it fails only for what those do not find. A failure's message
says nothing about the case, because a baseline must know the same failure under any seed.

For sessions, `_moves` draws the moves and `_session` makes a scenario of them. `history` reads its evidence
back as turns, which the rules in `sessions` judge with the help of `course` and `spending`.
"""

from collections.abc import Iterator
from contextlib import contextmanager

from ...model.findings import Broken


@contextmanager
def restated(message: str) -> Iterator[None]:
    """Report a breach as `message`, with the judge's own words as its detail."""
    try:
        yield
    except Broken as broken:
        detail = ": ".join(filter(None, [broken.message, broken.detail]))
        raise Broken(message, *broken.frames, detail=detail) from None
