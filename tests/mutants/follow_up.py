"""Mutants for the turn that follows another, and for a turn that ends while a request is open."""

from pytest_agentconformance.reference.acp import AcpHarness
from pytest_agentconformance.reference.app_server import AppServerHarness
from pytest_agentconformance.reference.driver import Driver
from pytest_agentconformance.reference.exec import ExecHarness
from pytest_agentconformance.reference.harness import Harness
from pytest_agentconformance.reference.turn import Failure

from . import ACP, EXEC, mutant, variant
from .aftermath import GoesOnAfterCancel
from .machinery.declaring import sensitive


@mutant("exit.follow-up", on=EXEC, without={"resume", "cancel"})
class StartsEachTurnAnew(Driver):
    def in_order(self, cases):
        return super().in_order([case | {"new_thread": True} for case in cases])


@mutant("exit.follow-up", on=EXEC, without={"turns"}, sweep=True)
class NeverLearnsItsThread(Harness):
    def session(self, turn):
        return None


@mutant("exit.follow-up", without={"timeout"}, sweep=True)
class EndsWithAnyTurnOfItsThread(AppServerHarness):
    def on_event(self, turn, method, params):
        is_end = method == "turn/completed" and not turn.case.get("compact")
        super().on_event(turn, method, params | {"turnId": turn.id} if is_end else params)


@variant(passes={"exit.next-turn", "exit.follow-up"}, sweep=True)
class ResumesAfterCancel(ExecHarness):
    def start(self, case, handler=None):
        self.cancelled = self.cancelled and not self.meters
        return super().start(case, handler)


@mutant("exit.follow-up", sweep=True)
class LosesModelAtCancel(ResumesAfterCancel):
    def start(self, case, handler=None):
        return super().start(case | ({"model": "gpt-5.5"} if self.cancelled else {}), handler)


@mutant("exit.follow-up", on=EXEC, without={"turns"}, sweep=True)
class HoldsOnToLostThread(Harness):
    def session(self, turn):
        return super().session(turn) or turn.session or None


@mutant("exit.next-turn", sweep=True)
class TakesFollowUpForStarted(AppServerHarness):
    def start_turn(self, turn, params):
        try:
            super().start_turn(turn, params)
        except Failure:
            if not turn.session:
                raise
            self.succeed(turn)


@mutant("exit.cancel-early", sweep=True)
class LosesCancelWhileOpening(AppServerHarness):
    def open_thread(self, turn, params):
        self.cancel = lambda: None
        super().open_thread(turn, params)
        del self.cancel


@mutant("exit.next-turn", sweep=True)
class RemembersCancel(GoesOnAfterCancel):
    def succeed(self, turn):
        if any(earlier.outcome == "cancelled" for earlier in self.meters):
            self.end(turn, "cancelled")
        super().succeed(turn)


@mutant("exit.open-request", without={"timeout"})
class MissesDeathWhileAsking(AppServerHarness):
    def died(self, turn, process):
        if not self.approvals.waiting(turn):
            super().died(turn, process)


@mutant("exit.open-request", on=ACP, sweep=True)
class IsDoneAtARequest(AcpHarness):
    def on_request(self, request):
        super().on_request(request)
        if (turn := self.turn_of(request["params"])) and not turn.handler:
            self.process.send_signal(9)
            self.end(turn, "success")


@variant(passes={"exit.open-request"}, on=ACP, sweep=True, narrow=True)
class AwaitsEndOfCancelledTurn(AcpHarness):
    is_over = was_told = False

    def interrupt(self, turn):
        self.was_told = self.cancelled
        super().interrupt(turn)

    def on_reply(self, turn, reply):
        self.is_over = True
        super().on_reply(turn, reply)

    def close(self):
        self.loop.run_until(lambda: self.is_over or not self.was_told or self.process.exit_code is not None)
        super().close()

    def on_request(self, request):
        if not self.cancelled:
            return super().on_request(request)
        return self.connection.send({"id": request["id"], "result": {"outcome": {"outcome": "cancelled"}}})


@mutant("exit.open-request", on=ACP, sweep=True)
class IgnoresRequestAfterCancel(AwaitsEndOfCancelledTurn):
    def on_request(self, request):
        if not self.cancelled:
            super().on_request(request)


@sensitive("exit.startup-failure", "exits-2-at-start+prompt-fills-the-buffers")
class ReportsBrokenPipe(ExecHarness):
    def died(self, turn, process):
        if len(self.prompt(turn)) > 2**17 and process.exit_code:
            process.stderr.kept = "Connection lost"
        super().died(turn, process)


@mutant("exit.one-writer")
class ResumesBusyThread(ExecHarness):
    def await_thread(self, turn):
        pass


@mutant("exit.own-words", without={"timeout"}, sweep=True)
class LeavesWithItsCodex(AppServerHarness):
    def died(self, turn, process):
        if turn.text:
            raise SystemExit(13)
        super().died(turn, process)


@mutant("exit.cancel-subagent", sweep=True)
class LeavesSubagentToTheNextTurn(GoesOnAfterCancel):
    def interrupt_subagents(self, turn):
        pass
