"""The fake ACP agent: it plays templates that were cut from recordings of the real codex-acp."""

from __future__ import annotations

import os

from ..journal import Journal
from ..wire import banner, open_wire
from .agent import Agent
from .dialect import ACP
from .templates import Templates

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import NoReturn

    from ..script import Script


def main(script: Script, argv: list[str]) -> int:
    if script.player == "relay":
        _relay(script, argv)
    if script.player == "replay" and "--version" not in argv:
        from ..replay import serve_acp

        serve_acp(script, argv, ACP)
    journal, templates = Journal(script), Templates()
    if "--version" in argv:
        journal.launch(argv, "version")
        wire = open_wire(script, journal)
        wire.send(banner(script, journal, templates.banner))
        wire.exit(0)
    journal.launch(argv, "acp", ACP.transport)
    wire = open_wire(script, journal, ACP)
    agent = Agent(script, wire, templates)
    wire.start()
    try:
        while True:
            agent.take(wire.receive() or "")
    except EOFError:
        wire.exit(0)


def _relay(script: Script, argv: list[str]) -> NoReturn:
    """For `record`: stand in front of a real agent."""
    from ..proxy.relay import Relay

    journal = Journal(script)
    dialect = None if "--version" in argv else ACP
    journal.launch(argv, "acp" if dialect else "version", dialect.transport if dialect else None)
    Relay(open_wire(script, journal, dialect)).run(argv, dict(os.environ), bool(dialect))
