"""One launch of the fake: its command line, journal and wire, and what it may do to the stage."""

from __future__ import annotations

import os

from ..codex_config import Invocation, Release
from ..codex_config.unmodelled import at_launch, not_modelled
from ..journal import Journal
from ..templates import Gap, Templates
from ..wire import APP_SERVER, EXEC, open_wire
from .player import player

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import NoReturn

    from ..codex_config import Config
    from ..script import Script


class Process:
    def __init__(self, script: Script, argv: list[str]) -> None:
        self.script = script
        self.argv = argv
        self._stage = os.path.realpath(script.stage) + os.sep
        self.journal = Journal(script)
        self.release = Release(script.pack)
        self.call = Invocation(self.release, argv, dict(os.environ), os.getcwd())
        self.journal.launch(argv, self.call.command, self.call.transport)
        self.commands = Templates(script.pack, "commands")
        dialect = (
            None
            if self.call.refusal
            else {"app-server": APP_SERVER, "exec": EXEC}.get(self.call.transport or "")
        )
        self.wire = open_wire(script, self.journal, dialect, argv)
        self.wire.play = player(script, self.call.transport or "", self.call.cwd)
        #: How many requests it has sent, on all threads.
        self.requests = 0

    def start(self, on_signal: Callable[[int], None] | None = None) -> Config:
        """Begin as a codex that runs turns, which first checks its configuration."""
        self.wire.start(on_signal or self._end_by_signal)
        for message in self.call.ignored_overrides():
            self.journal.write("rejected", what="override", message=message)
        for what in at_launch(self.call):
            self.gap(not_modelled(what))
        return self.call.load()

    def _end_by_signal(self, number: int) -> None:
        code = self.commands.get(f"{self.call.transport} on signal {number}")
        self.exit(-number if code is None else code)

    def say_aside(self, text: str) -> None:
        for line in text.removesuffix("\n").split("\n"):
            self.wire.stderr(line)

    def gap(self, gap: Gap | str) -> None:
        self.journal.write("gap", message=str(gap))

    def assume(self, what: str) -> None:
        """Like a gap, for what most harnesses that meet it do not depend on."""
        self.journal.write("assumption", message=f"the fake {what}; run this harness with --real-codex")

    def report_gaps(self) -> None:
        """Journal the behaviours that were relied on although their probes could not run."""
        while self.release.gaps:
            self.gap(self.release.gaps.pop(0))

    def on_stage(self, path: str) -> bool:
        return os.path.realpath(path).startswith(self._stage)

    def write(self, path: str, text: str, mode: int = 0o644) -> None:
        """Write a file as codex would, whole or not at all. Nothing is written outside the stage."""
        if not self.on_stage(path):
            return
        path = os.path.realpath(path)
        draft = os.path.join(self.script.state, f"draft-{os.getpid()}")
        with open(draft, "w", encoding="utf-8", errors="replace") as file:
            file.write(text)
        os.chmod(draft, os.stat(path).st_mode if os.path.exists(path) else mode)
        self.journal.write("wrote", path=path)
        os.makedirs(os.path.dirname(path), exist_ok=True)
        os.replace(draft, path)

    def append(self, path: str, text: str) -> None:
        if (path := os.path.realpath(path)).startswith(self._stage):
            self.journal.write("wrote", path=path)
            with open(path, "a", encoding="utf-8", errors="replace") as file:
                file.write(text)

    def exit(self, code: int) -> NoReturn:
        self.report_gaps()
        self.wire.exit(code)
