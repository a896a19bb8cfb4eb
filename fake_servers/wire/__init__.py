"""The stdio that faces the harness. Every stand-in talks through it, so all journal and fail alike."""

from __future__ import annotations

from .dialects import APP_SERVER, EXEC, Dialect
from .plain import Wire

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ..journal import Journal
    from ..script import Script

__all__ = ["APP_SERVER", "EXEC", "Dialect", "Wire", "banner", "open_wire"]


def open_wire(script: Script, journal: Journal, dialect: Dialect | None = None) -> Wire:
    """The wire of this launch. A command that runs no turns gives no dialect, and gets no faults."""
    if dialect is None:
        return Wire(script, journal, Dialect())
    faults = [fault for fault in script.faults if fault["transport"] in (None, dialect.transport)]
    if not faults:
        return Wire(script, journal, dialect)
    from .faulty import FaultyWire

    return FaultyWire(script, journal, dialect, faults)


def banner(script: Script, journal: Journal, usual: str) -> str:
    """What `--version` prints."""
    for fault in script.faults:
        if fault["kind"] == "banner":
            journal.write("fault", name=fault["name"] or "banner")
            return str(fault["text"]).replace("${VERSION}", script.codex).removesuffix("\n")
    return usual
