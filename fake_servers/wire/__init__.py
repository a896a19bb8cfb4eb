"""A stand-in's side of the conversation. Every stand-in talks through it, so all journal and fail alike.

A `Wire` joins a `Dialect`, which says what frames mean, to a `Channel`, which carries them.
"""

from __future__ import annotations

import os
import sys

from .base import Wire
from .channel import Channel, listen_url, socket_address
from .dialects import APP_SERVER, EXEC, Dialect

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

    from ..journal import Journal
    from ..script import Script

__all__ = ["APP_SERVER", "EXEC", "Dialect", "Wire", "banner", "open_wire", "refuse_tui"]

TUI_COMMANDS = ("", "resume", "fork")
NO_TUI = (
    "the harness started codex's terminal interface (the TUI), which the kit does not support; "
    "drive `codex exec` or `codex app-server`"
)
TOO_OLD = "this stand-in is too old to listen on a socket; write it again with `agentconformance fake`"


def open_wire(
    script: Script, journal: Journal, dialect: Dialect | None = None, argv: Sequence[str] = ()
) -> Wire:
    """The wire of this launch. A command that runs no turns gives no dialect, and gets no faults."""
    if dialect is None:
        return Wire(script, journal, Dialect(), Channel())
    faults = [fault for fault in script.faults if fault["transport"] in (None, dialect.transport)]
    if dialect is EXEC and argv and not {"--json", "--experimental-json"} & set(argv):
        from .text_log import TextLog, needs_json

        dialect = TextLog()
        # What hangs on no event of the turn works as it does on any process.
        faults = [fault for fault in faults if fault.get("on", "launch") == "launch" or not needs_json(fault)]
    channel = Channel()
    if dialect is APP_SERVER and (address := socket_address(listen_url(argv))):
        if "libraries" not in script.data:
            journal.write("gap", message=TOO_OLD)
            sys.exit(f"agentconformance: {TOO_OLD}")
        sys.path.append(script.data["libraries"])
        from .sockets import Listener

        channel = Listener(address, journal)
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


def refuse_tui(journal: Journal, command: str) -> None:
    """Exit if this launch would open the TUI. Without a terminal it would not, and codex says so itself."""
    if command in TUI_COMMANDS and os.isatty(0):
        journal.write("gap", message=NO_TUI)
        sys.exit(f"agentconformance: {NO_TUI}")
