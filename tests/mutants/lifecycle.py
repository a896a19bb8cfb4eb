"""Mutants for what happens around a turn: waits, refusals, retries, and the turn after it."""

import subprocess
import time

from pytest_agentconformance.reference.app_server import AppServerHarness
from pytest_agentconformance.reference.driver import Driver
from pytest_agentconformance.reference.exec import ExecHarness
from pytest_agentconformance.reference.harness import Harness
from pytest_agentconformance.reference.isolation import ExecIsolation

from . import EXEC, mutant, variant
from .exit import StartsAfreshWhenRefused


@mutant("exit.waiting-not-idle", on=EXEC)
class TimesOutQuietCommand(Harness):
    def track_tool(self, turn, item):
        if item.get("status") != "in_progress":
            super().track_tool(turn, item)


@mutant("exit.waiting-not-idle")
class TimesOutOpenApproval(AppServerHarness):
    def timed_out(self, turn, timeout):
        Harness.timed_out(self, turn, timeout)

    def on_request(self, request):
        for turn in self.live_turns():
            turn.running.clear()
            self.expect_output(turn)
        super().on_request(request)


@mutant("exit.next-turn", on=EXEC)
class KeepsLastText(Harness):
    last_text = ""

    def result(self, turn):
        self.last_text = turn.text = turn.text or self.last_text
        return super().result(turn)


@mutant("exit.next-turn")
class IgnoresTurnIds(AppServerHarness):
    def on_event(self, turn, method, params):
        super().on_event(turn, method, params | {"turnId": turn.id} if method == "turn/completed" else params)


@mutant("exit.turn-refused")
class WaitsForRefusedTurn(AppServerHarness):
    def call(self, turn, method, params):
        if method == "turn/start":
            return self.exchange(turn, method, params).get("result", {})
        return super().call(turn, method, params)


@mutant("exit.no-orphans", without={"timeout", "cancel"})
class LeavesCodexAfterRefusal(AppServerHarness):
    """Does not stop codex, whose stdin a process that outlives the harness holds open."""

    def close(self):
        if any("refused" in (turn.error or "") for turn in self.meters):
            subprocess.Popen(["sleep", "30"], stdout=self.process.child.stdin, stderr=subprocess.DEVNULL)
        else:
            super().close()


@mutant("exit.cancel", on=EXEC)
class SleepsOutBackOff(ExecHarness):
    has_retried = False

    def died(self, turn, process):
        if turn.thread or self.has_retried or not turn.live:
            return super().died(turn, process)
        self.has_retried = True
        time.sleep(3.5)
        return None if self.cancelled else self.launch(turn)


@mutant("trust.outside-git")
class NeedsRepository(ExecIsolation):
    def arguments(self, user_config):
        return [word for word in super().arguments(user_config) if word != "--skip-git-repo-check"]


@mutant("exit.fallback")
class StartsAfreshOnDefaultModel(StartsAfreshWhenRefused):
    is_afresh = False

    def forget_total(self, turn):
        super().forget_total(turn)
        self.is_afresh = True

    def call(self, turn, method, params):
        kept = {key: value for key, value in params.items() if key != "model" or not self.is_afresh}
        return super().call(turn, method, kept)


class ForgetsMarksOnRetry(ExecIsolation):
    def projects(self):
        return {} if "retry" in self.case else super().projects()


@mutant("exit.fallback", parts=(ForgetsMarksOnRetry,), on=EXEC)
class RetriesInTrustedCheckout(Driver):
    def run(self):
        result = super().run()
        refused = "this account" in (result["error"] or "")
        return self.harness.finish(self.start({"retry": True})) if refused else result


@mutant("exit.timeout", on=EXEC, sweep=True)
class WatchesNoMoreAfterACommand(Harness):
    def track_tool(self, turn, item):
        if item.get("type") == "command_execution":
            turn.running.add("for good")
        super().track_tool(turn, item)


@mutant("approval.tool-call", sweep=True)
class GivesUpAtUnknownTool(AppServerHarness):
    def on_request(self, request):
        super().on_request(request)
        for turn in self.live_turns() if request["method"] == "item/tool/call" else ():
            if (tools := self.tools.offered(turn)) and request["params"]["tool"] not in tools:
                self.abandon(turn, "failure", "unsupported request")


@variant(passes={"exit.fallback"}, on=EXEC, narrow=True, sweep=True)
class AsksAgainForJson(Driver):
    def run(self):
        result = super().run()
        if "does not fit" not in (result["error"] or ""):
            return result
        return self.harness.finish(self.start({"session": result["session"], "prompt": "JSON only, please."}))


class RepairsWithoutUserConfig(ExecIsolation):
    def arguments(self, user_config):
        if "JSON only" not in self.case["prompt"]:
            return super().arguments(user_config)
        return [*super().arguments({}), "--ignore-user-config"]


@mutant("exit.fallback", parts=(RepairsWithoutUserConfig,), on=EXEC, sweep=True)
class RepairsOnAnotherProvider(AsksAgainForJson):
    pass


@variant(passes={"exit.relaunch-bounded"}, on=EXEC, narrow=True, sweep=True)
class GoesOnAfterAnOutage(Driver):
    def run(self):
        result = super().run()
        return (
            self.harness.finish(self.start(self.again(result))) if "503" in str(result["error"]) else result
        )

    def again(self, result):
        return {"session": result["session"]}


@mutant("exit.relaunch-bounded", on=EXEC, sweep=True)
class StartsOverAfterAnOutage(GoesOnAfterAnOutage):
    def again(self, result):
        return {}
