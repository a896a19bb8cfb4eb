"""The proxy: real codex behind the wire, with the mock model as its provider."""

from __future__ import annotations

import os

from ..journal import Journal
from ..wire import APP_SERVER, EXEC, banner, open_wire, refuse_tui
from .relay import Relay

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ..script import Script

DIALECTS = {dialect.transport: dialect for dialect in (APP_SERVER, EXEC)}


def main(script: Script, argv: list[str]) -> int:
    journal = Journal(script)
    if script.player == "relay":
        command, transport = _guess(argv)
        journal.launch(argv, command, transport)
        relay = Relay(open_wire(script, journal, DIALECTS.get(transport or ""), argv))
        relay.run(argv, dict(os.environ), reads_stdin=transport is not None and not _has_resume_prompt(argv))

    from ..codex_config import Invocation, Release
    from .observers import observer_for

    release = Release(script.pack)
    call = Invocation(release, argv, dict(os.environ), os.getcwd())
    journal.launch(argv, call.command, call.transport)
    if not call.refusal:
        refuse_tui(journal, call.command)
    wire = open_wire(script, journal, DIALECTS.get(call.transport or ""), argv)
    if call.command == "version" and (text := banner(script, journal, "")):
        wire.send(text)
        wire.exit(0)
    observer_for(wire, release, call).launch(argv)


def _guess(argv: list[str]) -> tuple[str, str | None]:
    """The command and transport, as far as they show without a pack's grammar."""
    first = next(
        (word for word in argv if word in ("exec", "e", "review", "app-server", "--version", "-V")), ""
    )
    if first in ("exec", "e"):
        return "exec resume" if "resume" in argv else "exec", "exec"
    if first == "review":
        return first, "exec"
    if first == "app-server":
        return first, first
    return "version" if first else "", None


def _has_resume_prompt(argv: list[str]) -> bool:
    """Whether this ends in `resume SESSION PROMPT`, the one form of exec that leaves stdin unread."""
    return argv[-3:-2] == ["resume"] and not argv[-1].startswith("-")
