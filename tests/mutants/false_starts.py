"""Mutants for a launch that comes to nothing, and for a codex that dies between turns."""

import os

from pytest_agentconformance.reference.app_server import AppServerHarness
from pytest_agentconformance.reference.process import Process
from pytest_agentconformance.reference.turn import Failure

from . import APP_SERVER, mutant
from .exit import Relaunches

_BARE = {"without": {"timeout", "cancel", "resume"}, "sweep": True}


@mutant("exit.follow-up", **_BARE)
class KeepsCodexThatRefused(AppServerHarness):
    def handshake(self, turn):
        self.call(turn, "initialize", self.hello)


@mutant("exit.no-orphans", **_BARE)
class EndsRefusingCodexLast(AppServerHarness):
    """Puts a codex that has refused aside, until the harness closes."""

    aside = ()

    def forget_codex(self):
        aside, self.aside, self.processes = [*self.aside, *self.processes], (), []
        super().forget_codex()
        self.aside = aside

    def close(self):
        self.processes += self.aside
        super().close()


@mutant("exit.leftovers", **_BARE)
class OnlyHangsUpOnRefusingCodex(AppServerHarness):
    def forget_codex(self):
        if self.process.exit_code is None and not self.cancelled:
            self.processes.pop().close_input()
        super().forget_codex()


@mutant("exit.startup-failure", on=APP_SERVER, **_BARE)
class DiesOfBrokenPipe(Process):
    def write(self, data):
        if b'"initialized"' in data:
            os.write(self.stdin.fileno(), data)
        else:
            super().write(data)


@mutant("exit.fallback", **_BARE)
class EndsItsSecondLaunch(Relaunches):
    """The signal that aborted its first attempt is that of the second too."""

    def on_event(self, turn, event):
        super().on_event(turn, event)
        if self.attempts < Relaunches.attempts:
            self.abandon(turn, "failure", "aborted")


@mutant("exit.answer-kept", **_BARE)
class HoldsDeathAgainstTheLastTurn(AppServerHarness):
    def finish(self, turn):
        self.loop.run_until(lambda: not turn.live)
        if turn.outcome == "success" and self.process.wait(0.2):
            turn.outcome, turn.error = "failure", self.process.death()
        return self.result(turn)


@mutant("exit.follow-up", **_BARE)
class StartsOverOnNewCodex(AppServerHarness):
    def resume_thread(self, turn, params):
        return self.call(turn, "thread/start", params)


@mutant("redaction.echoed-secret", **_BARE)
class LogsRefusedHandshake(AppServerHarness):
    def handshake(self, turn):
        try:
            super().handshake(turn)
        except Failure as failure:
            print(failure if "refused" in str(failure) else "no handshake")
            raise
