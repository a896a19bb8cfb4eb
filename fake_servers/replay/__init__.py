"""The replayer: a stand-in that plays a user's recording, by meaning and not by position."""

from __future__ import annotations

import os
import sys

from ..journal import Journal
from ..script import Claim
from ..wire import APP_SERVER, EXEC, open_wire
from .exchanges import cut
from .serving import Server
from .tape import Plays, moved, read_takes

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import NoReturn

    from ..script import Script
    from ..wire import Dialect, Wire
    from .tape import Take

DIALECTS = {dialect.transport: dialect for dialect in (APP_SERVER, EXEC)}


def main(script: Script, argv: list[str]) -> int:
    """Stand in for codex. The fake answers a command that runs no turns and is not in the recording."""
    takes = _takes(script)
    # The very arguments that real codex was given need no grammar, which may be of another release.
    if same := [take for take in takes if take.argv == argv]:
        command, transport = same[0].command, same[0].transport
    else:
        from ..codex_config import Invocation, Release

        call = Invocation(Release(script.pack), argv, dict(os.environ), os.getcwd())
        if call.refusal or not call.transport:
            from ..codex import main as fake

            return fake(script, argv)
        command, transport = call.command, call.transport
    journal = Journal(script)
    journal.launch(argv, command, transport)
    wire = open_wire(script, journal, DIALECTS.get(transport or ""), argv)
    return _play(
        wire, [take for take in takes if take.transport == transport] if transport else same, command
    )


def serve_acp(script: Script, argv: list[str], dialect: Dialect) -> NoReturn:
    """Stand in for an ACP agent."""
    takes = [take for take in _takes(script) if take.transport == dialect.transport]
    journal = Journal(script)
    journal.launch(argv, dialect.transport, dialect.transport)
    _play(open_wire(script, journal, dialect), takes, dialect.transport)


def _takes(script: Script) -> list[Take]:
    try:
        return read_takes(script.data["recording"])
    except (OSError, ValueError, KeyError) as error:
        print(f"agentconformance: {script.data['recording']}: cannot be replayed: {error}", file=sys.stderr)
        sys.exit(2)


def _play(wire: Wire, takes: list[Take], command: str) -> NoReturn:
    # On a socket, a signal is the ordinary way to end codex.
    wire.start((lambda _: wire.exit(0)) if wire.channel.first_connection else None)
    if not takes:
        problem = f"the recording has no launch of {command}; record the run again"
        wire.journal.write("gap", message=problem)
        wire.stderr(f"agentconformance: {problem}")
        wire.exit(1)
    if wire.dialect.duplex and (exchanges := [each for take in takes for each in cut(take, wire.dialect)]):
        for line in wire.listen():
            wire.stderr(line)
        Server(wire, exchanges).serve()
    plays = Plays(wire.script)
    take = min(takes, key=lambda take: (take.command != command, plays.count(str(take.number))))
    plays.add(str(take.number))
    _play_through(wire, take)


def _play_through(wire: Wire, take: Take) -> NoReturn:
    """Play a launch that does not depend on what the harness sends."""
    if take.saw_eof and not wire.dialect.duplex and not os.isatty(0):
        wire.read_all()
    thread = ""
    wire.assign(thread, Claim(0, []))
    for frame in take.frames:
        text = moved(frame["text"], {take.cwd: os.getcwd()})
        thread = wire.dialect.thread(frame["data"], {}) or thread
        if "turn" in wire.dialect.events(frame["data"], {}):
            wire.journal.write("turn", index=0, thread=thread)
        if frame["direction"] == "out":
            wire.send(text)
        elif frame["direction"] == "err":
            wire.stderr(text)
    wire.exit(take.exit_code or 0)
