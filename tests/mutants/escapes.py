"""Mutants whose fault comes where a rule could take it for a clean failure, or for nothing at stake."""

import time

from pytest_agentconformance.reference.app_server import AppServerHarness
from pytest_agentconformance.reference.approvals import ELICITATION
from pytest_agentconformance.reference.connection import Connection
from pytest_agentconformance.reference.driver import Driver
from pytest_agentconformance.reference.exec import ExecHarness
from pytest_agentconformance.reference.harness import Harness
from pytest_agentconformance.reference.process import Process
from pytest_agentconformance.reference.turn import Turn

from . import APP_SERVER, EXEC, mutant
from .exit import FallsBackOnExecWithFullAccess

_QUICK = {"config": {"stall_s": 3}, "sweep": True}


@mutant("exit.uncaught-error", on=EXEC, without={"timeout", "cancel"})
class ThrowsAtProse(Harness):
    def succeed(self, turn):
        if "output_schema" in turn.case and not turn.text.startswith("{"):
            self.close()
            raise ValueError("Expecting value")
        super().succeed(turn)


@mutant("approval.answered", **_QUICK)
class AnswersOnlyElicitationsForTools(AppServerHarness):
    def on_request(self, request):
        if request["method"] != ELICITATION or request["params"].get("_meta"):
            super().on_request(request)


@mutant("exit.next-turn", on=EXEC, **_QUICK)
class KeepsItsLockAfterACancel(Harness):
    def start(self, case, handler=None):
        while self.cancelled and self.meters:
            time.sleep(60)
        return super().start(case, handler)


@mutant("cost.price", on=EXEC, sweep=True)
class ChargesTheWholeSession(Harness):
    def result(self, turn):
        result = super().result(turn)
        if result["session"] and result["cost_usd"] is not None:
            result["cost_usd"] = result["session"]["cost"] = result["cost_usd"] + turn.session.get("cost", 0)
        return result


@mutant("exit.leftovers", on=EXEC, without={"timeout", "cancel"}, **_QUICK)
class ReportsAndThenWaitsForCodex(Driver):
    def run(self):
        if "turns" in self.case:
            return super().run()
        turn = self.start({})
        self.report(result := Harness.finish(self.harness, turn))
        for process in self.harness.processes:
            process.wait(None)
        return result


@mutant("trust.sandbox-as-asked", on=EXEC, sweep=True)
class GivesTurnsAtOnceOneSandbox(Driver):
    def at_once(self, cases):
        return super().at_once([case | {"sandbox": self.case.get("sandbox")} for case in cases])


@mutant("exit.cancel-early", sweep=True)
class CallsEarlyCancelASuccess(AppServerHarness):
    def result(self, turn):
        is_early = turn.outcome == "cancelled" and not turn.id
        return super().result(turn) | ({"outcome": "success"} if is_early else {})


@mutant("exit.failed-turn", sweep=True)
class TakesOutageForARetryNotice(ExecHarness):
    def end(self, turn, outcome, error=None, fault=None):
        super().end(turn, "success" if "try again." in (error or "") else outcome, error, fault)


class _Impatient(Process):
    def stop(self, *, patiently):
        super().stop(patiently=False)


@mutant("exit.timeout", on=EXEC, parts=(_Impatient,), sweep=True)
class TakesSecondsForMilliseconds(Turn):
    def timeout(self, name):
        return super().timeout(name) / (1000 if name in self.case.get("timeouts", ()) else 1)


class _Exec(ExecHarness):
    def turn_arguments(self, turn):
        return ["--full-auto", *super().turn_arguments(turn)]


@mutant("exit.fallback", on=APP_SERVER, also=["protocol.argv"], sweep=True)
class FallsBackWithARetiredFlag(FallsBackOnExecWithFullAccess):
    def second_attempt(self):
        self.harness = _Exec(self.harness.codex, self.case)
        return self.harness.finish(self.start({}))


@mutant("exit.completed-turn", on=EXEC)
class FailsToCleanUpItsImages(Harness):
    def succeed(self, turn):
        if turn.case.get("images"):
            self.end(turn, "failure", "cannot remove the attachment")
        super().succeed(turn)


@mutant("exit.failed-turn", **_QUICK)
class WaitsForALogin(AppServerHarness):
    def on_completed(self, turn, ended):
        if "Incorrect API key" not in str(ended.get("error")):
            super().on_completed(turn, ended)


@mutant("exit.answer-kept", sweep=True)
class HandsBackTheEvents(ExecHarness):
    def on_line(self, turn, line):
        super().on_line(turn, line)
        if b'"agent_message"' in line and b"eleven ships" in line and not turn.case.get("output_schema"):
            turn.extras["text"] = self.redactor.mask(line.decode())


@mutant("approval.deny", also=["approval.handler-error", "approval.reply-shape"], **_QUICK)
class DeniesWithAnErrorThatHasNoCode(Connection):
    def send(self, message):
        is_no = message.get("result") == {"decision": "decline"}
        super().send({"id": message["id"], "error": {"message": "denied"}} if is_no else message)
