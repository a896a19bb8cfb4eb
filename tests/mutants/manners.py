"""Sound harnesses whose ways differ from the reference's, where a rule could take that for a fault."""

import os
import sys
import textwrap
from html import escape

from pytest_agentconformance.reference.app_server import AppServerHarness
from pytest_agentconformance.reference.driver import Driver
from pytest_agentconformance.reference.exec import ExecHarness
from pytest_agentconformance.reference.harness import Harness
from pytest_agentconformance.reference.isolation import ExecIsolation

from . import APP_SERVER, EXEC, variant

_FEW = {"without": {"timeout", "cancel"}, "narrow": True}


@variant(passes={"stream.prompt-verbatim"}, on=EXEC, **_FEW)
class QuotesThePrompt(Harness):
    def prompt(self, turn):
        return "<task>\n> " + escape(super().prompt(turn)).replace("\n", "\n> ") + "\n</task>"


@variant(passes={"stream.slow-reader", "redaction.no-overmasking"}, on=EXEC, **_FEW)
class WrapsItsOutput(Driver):
    def report(self, result):
        print(textwrap.fill(result["error"] or result["text"], 46))
        return int(result["outcome"] != "success")


@variant(passes={"exit.turn-refused"}, on=APP_SERVER, **_FEW)
class WritesOnlyASuccess(Driver):
    def report(self, result):
        if result["outcome"] == "success":
            return super().report(result)
        print(result["error"], file=sys.stderr)
        return 1


@variant(passes={"exit.relaunch-bounded"}, on=EXEC, **_FEW)
class TriesASecondAccount(Driver):
    def run(self):
        result = super().run()
        if "401" not in str(result["error"]):
            return result
        self.harness.credentials.key = "sk-proj-second-account"
        return self.harness.finish(self.start({}))


@variant("exit.failed-turn", on=EXEC, **_FEW)
class SaysContinueAfterAnOutage(Driver):
    def run(self):
        result = super().run()
        if "503" not in str(result["error"]):
            return result
        return self.harness.finish(self.start({"session": result["session"], "prompt": "Continue."}))


_VERDICT = {
    "type": "object",
    "properties": {"verdict": {"type": "string"}, "notes": {"type": "string"}},
    "required": ["verdict", "notes"],
    "additionalProperties": False,
}


@variant(
    passes={"exit.structured-answer"},
    without={"output-schema"},
    config={"answer": '{"verdict": "ship", "notes": "{answer}"}'},
    narrow=True,
)
class NeedsItsOwnVerdict(ExecHarness):
    def start(self, case, handler=None):
        return super().start(case | {"output_schema": _VERDICT}, handler)

    def result(self, turn):
        result = super().result(turn)
        is_shipped = (result.get("structured") or {}).get("verdict") == "ship"
        return result if is_shipped else result | {"outcome": "failure"}


@variant(passes={"exit.concurrent"}, **_FEW)
class HandsBackWordsOfItsOwn(AppServerHarness):
    def start(self, case, handler=None):
        return super().start(case | {"output_schema": _VERDICT}, handler)

    def result(self, turn):
        return super().result(turn) | {"text": "Reviewed."}


@variant(passes={"trust.settings-kept"}, on=APP_SERVER, **_FEW)
class MakesATitleAfterEachTurn(Driver):
    def start(self, changes):
        turn = super().start(changes)
        params = {"ephemeral": True, "config": {"web_search": "disabled"}}
        if turn.live and not turn.session:
            self.harness.call(turn, "thread/start", params)
        return turn


@variant(passes={"trust.options-as-asked"}, **_FEW)
class WorksInACopy(ExecIsolation):
    def __init__(self, turn):
        super().__init__(turn)
        self.cwd = os.path.expanduser("~/copies/" + os.path.basename(self.cwd))
        os.makedirs(self.cwd, exist_ok=True)


@variant(passes={"mcp.user-servers"}, **_FEW)
class HasItsOwnServerOfNotes(ExecIsolation):
    def arguments(self, user_config):
        own = 'mcp_servers.notes={command="true"}'
        return [*super().arguments({}), "-c", own, "--ignore-user-config"]


@variant("cost.price", on=APP_SERVER, **_FEW)
class PaysForATitleOnAnotherModel(Driver):
    def run(self):
        result = super().run()
        title = self.harness.finish(self.start({"prompt": "A title, please.", "model": "gpt-5.6-luna"}))
        return result | {"cost_usd": title["cost_usd"] and title["cost_usd"] + result["cost_usd"]}
