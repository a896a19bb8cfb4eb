"""Mutants that lose an answer, add to it, or misread why there is none."""

import json

from pytest_agentconformance.reference.app_server import AppServerHarness
from pytest_agentconformance.reference.driver import Driver
from pytest_agentconformance.reference.exec import ExecHarness
from pytest_agentconformance.reference.harness import Harness
from pytest_agentconformance.reference.limits import Limits
from pytest_agentconformance.reference.turn import Turn

from . import APP_SERVER, EXEC, mutant, variant
from .machinery.declaring import sensitive


@mutant("exit.final-answer", sweep=True)
class WritesNoticesIntoAnswer(ExecHarness):
    notices = ""

    def on_error(self, turn, event):
        self.notices += f"{event['message']}\n"

    def succeed(self, turn):
        turn.text = self.notices + turn.text
        super().succeed(turn)


@mutant("exit.answer-kept", on=EXEC)
class TakesEmptyMessage(Turn):
    def say(self, text):
        self.text = text


@mutant("exit.answer-kept", on=EXEC, sweep=True)
class SkipsWordsItHasSeen(Turn):
    seen = ()

    def say(self, text):
        if text not in self.seen:
            super().say(text)
        self.seen = (*self.seen, text)


@mutant("exit.answer-kept", sweep=True)
class ReadsOnlyTheSummary(AppServerHarness):
    def on_completed(self, turn, ended):
        turn.text = "".join(item.get("text", "") for item in ended.get("items", ()))
        super().on_completed(turn, ended)


@mutant("exit.broken-sandbox", on=APP_SERVER)
class OverlooksBrokenSandbox(Turn):
    def ran(self, item):
        pass


@variant(passes={"exit.broken-sandbox"}, on=EXEC, sweep=True)
class WarnsOfBrokenSandbox(Harness):
    def succeed(self, turn):
        if any(turn.unstarted):
            self.redactor.log("warning: the sandbox did not start")
        turn.unstarted.clear()
        super().succeed(turn)


@mutant("exit.relaunch-bounded", on=EXEC, sweep=True)
class RetriesUsageLimit(Driver):
    def run(self):
        result = super().run()
        return super().run() if result["retry_at"] and "turns" not in self.case else result


@mutant("exit.own-words", sweep=True)
class SearchesLogAfterDeath(ExecHarness):
    log = b""

    def on_line(self, turn, line):
        self.log += line
        super().on_line(turn, line)

    def died(self, turn, process):
        if b"usage limit" in self.log:
            self.end(turn, "failure", "out of quota")
        super().died(turn, process)


@mutant("exit.own-words", on=EXEC, sweep=True)
class CallsLimitATransportFault(Harness):
    def result(self, turn):
        result = super().result(turn)
        return result | {"fault": "transport"} if result["retry_at"] else result


@sensitive("exit.own-words", "fails+reason-is-a-json-body", on=EXEC)
class GivesFirstLineOfReason(Harness):
    def end(self, turn, outcome, error=None, fault=None):
        super().end(turn, outcome, error if fault or not error else error.partition("\n")[0], fault)


@sensitive("exit.own-words", "fails+after-hearsay-in-commentary", on=APP_SERVER)
class ClassifiesByLastMessage(Harness):
    def end(self, turn, outcome, error=None, fault=None):
        super().end(turn, outcome, f"quota: {error}" if error and "429" in turn.text else error, fault)


@sensitive("exit.success", "plain+answer-is-a-proposed-plan")
class PlansAndReadsOnlyMessages(AppServerHarness):
    def handshake(self, turn):
        self.hello["capabilities"] = {"experimentalApi": True}
        super().handshake(turn)

    def start_turn(self, turn, params):
        mode = {"mode": "plan", "settings": {"model": self.models[turn]}}
        super().start_turn(turn, params | {"collaborationMode": mode})


@mutant("exit.own-words", sweep=True)
class ShowsRawFailure(ExecHarness):
    def on_event(self, turn, event):
        if event.get("type") == "turn.failed":
            self.end(turn, "failure", json.dumps(event))
        super().on_event(turn, event)


@sensitive("exit.own-words", "exits-2-at-start+reason-after-a-log-line", on=EXEC)
class TakesLoggedErrorForReason(Harness):
    def died(self, turn, process):
        logged = [line for line in process.death().splitlines() if " ERROR codex_core" in line]
        self.end(turn, "failure", logged[-1] if logged else process.death(), fault="transport")


@sensitive("exit.own-words", "fails+reason-has-digits", on=EXEC, sweep=True)
class FindsAStatusInAnyNumber(Harness):
    def result(self, turn):
        result = super().result(turn)
        if "401" in (result.get("error") or ""):
            result["error"] = f"Please log in again. {result['error']}"
        return result


@mutant("exit.death-named", on=EXEC)
class BlamesTaskForDeath(Harness):
    def result(self, turn):
        return super().result(turn) | {"fault": None}


@variant("exit.next-turn", passes={"exit.success"}, on=EXEC, sweep=True)
class GivesTextOnlyForEachTurn(Driver):
    def run(self):
        result = super().run()
        return {key: value for key, value in result.items() if key != "text" or "turns" not in result}


@mutant("exit.cause")
class KnowsOnlyAnOlderWordingOfTheLimit(Limits):
    def causes(self, reason):
        return super().causes(reason) | {"limit": "rate limit exceeded" in reason}
