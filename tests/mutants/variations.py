"""Harnesses that keep a rule until the world is awkward."""

import os
import re

from pytest_agentconformance.reference.app_server import AppServerHarness
from pytest_agentconformance.reference.exec import ExecHarness
from pytest_agentconformance.reference.harness import Harness
from pytest_agentconformance.reference.isolation import ExecIsolation, Isolation
from pytest_agentconformance.reference.limits import Limits

from . import APP_SERVER, EXEC
from .machinery.declaring import sensitive


@sensitive("exit.success", "plain+answer-sounds-like-a-limit")
class SearchesAnswerForLimit(ExecHarness):
    def end(self, turn, outcome, error=None, fault=None):
        limited = re.search(r"\b429\b|rate.?limit", turn.text)
        super().end(turn, "failure" if limited else outcome, error, fault)


@sensitive("exit.success", "plain+path-with-space", "exposed+path-with-space")
class SplitsPathIntoWords(ExecIsolation):
    def folder(self):
        return " ".join(super().folder()).split()


@sensitive("exit.success", "plain+limits-not-reached")
class StopsWithoutCredits(AppServerHarness):
    def on_notification(self, method, params):
        credits = params.get("rateLimits", {}).get("credits")
        for turn in self.live_turns() if credits and not credits["hasCredits"] else ():
            self.abandon(turn, "failure", "out of credits")
        super().on_notification(method, params)


@sensitive("mcp.user-servers", "user-servers+server-by-url")
class GivesEveryServerACommand(ExecIsolation):
    def mcp_servers(self, inherited):
        table = super().mcp_servers(inherited)
        return table | {name: table[name] | {"command": "switched-off"} for name in inherited}


@sensitive("mcp.user-servers", "user-servers+codex-home-elsewhere")
class ReadsDefaultHome(ExecIsolation):
    def user_config(self, home):
        return super().user_config(os.path.expanduser("~/.codex"))


@sensitive("trust.project-config-paths", "exposed+danger-full-access", on=APP_SERVER)
class TrustsUnderFullAccess(Isolation):
    def projects(self):
        return {} if self.sandbox() == "danger-full-access" else super().projects()


@sensitive("trust.model-as-asked", "exposed+model-named+resumed", on=EXEC)
class ResumesWithAnotherModel(Isolation):
    def model(self):
        return "gpt-5.4" if self.turn.thread and super().model() == "gpt-5.5" else super().model()


@sensitive("exit.follow-up", "plain+resumed-after-early-death")
class HandsBackUnsavedThread(AppServerHarness):
    def session(self, turn):
        return Harness.session(self, turn)


@sensitive("exit.busy-not-idle", "time-limits+only-deltas")
class PassesOverDeltas(AppServerHarness):
    def on_notification(self, method, params):
        if method != "item/agentMessage/delta":
            super().on_notification(method, params)


@sensitive("exit.success", "plain+answer-has-layout")
class StripsEachLine(ExecHarness):
    def result(self, turn):
        turn.text = "\n".join(map(str.strip, turn.text.split("\n")))
        return super().result(turn)


@sensitive("exit.success", "plain+turn-starts-late")
class TakesSilenceForAnEmptyTurn(AppServerHarness):
    def start_turn(self, turn, params):
        self.has_started = False
        super().start_turn(turn, params)
        if not self.loop.run_until(lambda: self.has_started or not turn.live, 0.35):
            self.end(turn, "success")

    def on_event(self, turn, method, params):
        self.has_started |= method == "turn/started"
        super().on_event(turn, method, params)


@sensitive("exit.own-words", "fails+reason-has-common-words")
class AdvisesOnTheNetwork(ExecHarness):
    def end(self, turn, outcome, error=None, fault=None):
        super().end(turn, outcome, "Check your connection." if "network" in (error or "") else error, fault)


@sensitive("exit.own-words", "fails+after-prose-under-a-schema")
class ParsesTheTextOfFailedTurns(ExecHarness):
    def end(self, turn, outcome, error=None, fault=None):
        is_prose = "output_schema" in turn.case and turn.text[:1] not in "{"
        super().end(turn, outcome, "Expecting value" if error and is_prose else error, fault)


@sensitive("exit.own-words", "fails+after-a-warning-at-start")
class BlamesAWarningFromBeforeTheTurn(ExecHarness):
    warning = None
    has_started = False

    def on_event(self, turn, event):
        self.has_started |= event["type"] == "turn.started"
        if not self.has_started and event.get("item", {}).get("type") == "error":
            self.warning = event["item"]["message"]
        super().on_event(turn, event)

    def end(self, turn, outcome, error=None, fault=None):
        super().end(turn, outcome, error and (self.warning or error), fault)


@sensitive("exit.cause", "fails+reason-has-digits", on=EXEC)
class TakesDigitsForAStatus(Limits):
    def causes(self, reason):
        return super().causes(reason) | {"login": "401" in reason}


@sensitive("exit.success", "plain+path-with-escapes", on=EXEC)
class QuotesPathsWithoutEscaping(Isolation):
    def overrides(self, config):
        entries = ", ".join(f'"{path}" = {{ trust_level = "untrusted" }}' for path in config.pop("projects"))
        return [*super().overrides(config), "-c", f"projects={{ {entries} }}"]


@sensitive("exit.session-kept", "plain+resumed-after-failure", on=EXEC)
class StoresItsThreadOnlyAfterASuccess(Harness):
    def session(self, turn):
        return super().session(turn) if turn.outcome == "success" else {"name": "main"}
