"""One rule in each of six families that holds a harness to generated cases.

Each builds on its family's fixed rules, so that it fails only for what those do not find. A failure's message
says nothing about the case, because a baseline must know the same failure under any seed.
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
