"""A stand-in's side of the conversation. Every stand-in talks through it, so all journal and fail alike.

A `Wire` joins a `Dialect`, which says what frames mean, to a `Channel`, which carries them.
"""

from __future__ import annotations

from .base import Wire
from .channel import Channel
from .dialects import APP_SERVER, EXEC, Dialect

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ..journal import Journal
    from ..script import Script

__all__ = ["APP_SERVER", "EXEC", "Dialect", "Wire", "banner", "open_wire"]


def open_wire(script: Script, journal: Journal, dialect: Dialect | None = None) -> Wire:
    """The wire of this launch. A command that runs no turns gives no dialect, and gets no faults."""
    if dialect is None:
        return Wire(script, journal, Dialect(), Channel())
    faults = [fault for fault in script.faults if fault["transport"] in (None, dialect.transport)]
    channel = Channel()
    if not faults:
        return Wire(script, journal, dialect, channel)
    from .faulty import FaultyWire

    return FaultyWire(script, journal, dialect, channel, faults)


def banner(script: Script, journal: Journal, usual: str) -> str:
    """What `--version` prints."""
    for fault in script.faults:
        if fault["kind"] == "banner":
            journal.write("fault", name=fault["name"] or "banner")
            return str(fault["text"]).replace("${VERSION}", script.codex).removesuffix("\n")
    return usual
