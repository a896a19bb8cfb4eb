"""Mutants for what a turn shows while it works, and for usage limits."""

import os

from pytest_agentconformance.reference.app_server import AppServerHarness
from pytest_agentconformance.reference.credentials import Credentials
from pytest_agentconformance.reference.limits import Limits

from . import APP_SERVER, EXEC, mutant


@mutant("redaction.echoed-secret")
class StreamsReasoningUnmasked(AppServerHarness):
    def on_event(self, turn, method, params):
        if method == "item/reasoning/summaryTextDelta":
            print(params["delta"])
        super().on_event(turn, method, params)


@mutant("redaction.echoed-secret")
class ShowsPlanUnmasked(AppServerHarness):
    def on_event(self, turn, method, params):
        if method == "turn/plan/updated":
            print(*(entry["step"] for entry in params["plan"]))
        super().on_event(turn, method, params)


@mutant("redaction.split-secret")
class MasksEachPieceOfOutput(AppServerHarness):
    def on_event(self, turn, method, params):
        if method == "item/commandExecution/outputDelta":
            self.redactor.log(params["delta"])
        super().on_event(turn, method, params)


@mutant("exit.retry-at", on=APP_SERVER)
class WaitsForFirstWindow(Limits):
    def binding(self):
        return self.windows[:1]


@mutant("exit.retry-at", on=EXEC)
class GivesMilliseconds(Limits):
    def as_said(self, said):
        return super().as_said(said) * 1000


@mutant("redaction.echoed-secret", on=EXEC, sweep=True)
class MasksOnlyOpenaiApiKey(Credentials):
    def secrets(self):
        return (each for each in super().secrets() if each != self.key or each == os.getenv("OPENAI_API_KEY"))
