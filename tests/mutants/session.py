"""Mutants and variants for steering, compaction, dynamic tools and subagents."""

from pytest_agentconformance.reference.app_server import AppServerHarness
from pytest_agentconformance.reference.messages import dig
from pytest_agentconformance.reference.steering import Steering
from pytest_agentconformance.reference.tools import Tools
from pytest_agentconformance.reference.usage import Meter

from . import APP_SERVER, mutant, variant


@mutant("exit.steer")
class IgnoresRefusedSteer(Steering):
    def was_taken(self, reply):
        return True


@mutant("exit.steer")
class SteersAndQueues(Steering):
    def was_taken(self, reply):
        return False


@variant(passes={"exit.steer"})
class ReportsRefusedSteer(AppServerHarness):
    """Leaves it to the caller to send the text again."""

    def carry_on(self, turn, owed):
        if owed:
            self.end(turn, "success", "the turn was over before it could be steered")
        self.succeed(turn)


@variant("cost.*", passes={"exit.success", "exit.final-answer"}, without={"steer"}, narrow=True)
class SteersUnasked(AppServerHarness):
    """Adds a reminder of its own to every turn."""

    def start(self, case, handler=None):
        return super().start(case | {"steer": "Be brief."}, handler)


@mutant("exit.compaction")
class TakesTheReplyForTheEnd(AppServerHarness):
    def await_compaction(self, turn):
        pass


@mutant("exit.compaction")
class EndsAtCompaction(AppServerHarness):
    """Takes the item of any compaction for the end of one that it asked for."""

    def on_item(self, turn, item):
        if item.get("type") == "contextCompaction":
            self.end(turn, "success")
        super().on_item(turn, item)


@mutant("exit.compaction", without={"timeout"}, sweep=True)
class WaitsForCompactionToSucceed(AppServerHarness):
    def await_compaction(self, turn):
        self.loop.run_until(lambda: any(dig(each, "turn", "status") == "completed" for _, each in self.early))


@mutant("cost.compaction", on=APP_SERVER)
class ResetsAtCompaction(Meter):
    def take_update(self, params):
        if dig(params, "tokenUsage", "last", "inputTokens") == 0:
            self.spent = None
        super().take_update(params)


@mutant("cost.context-meter", on=APP_SERVER)
class MetersTheTotal(Meter):
    def context(self, usage):
        return dig(usage, "total", "totalTokens")


@mutant("cost.context-meter", sweep=True)
class MetersAnyThread(AppServerHarness):
    def on_notification(self, method, params):
        super().on_notification(method, params)
        for turn in self.live_turns() if method == "thread/tokenUsage/updated" else ():
            turn.extras["context_tokens"] = dig(params, "tokenUsage", "last", "totalTokens")


@mutant("approval.tool-call")
class HidesToolErrors(Tools):
    def run(self, tool):
        return True, super().run(tool)[1]


@mutant("approval.tool-call")
class LeavesTheToolTimerRunning(Tools):
    """Whatever ends a call, its time limit is reported too."""

    def settle(self, id, success, text):
        if id in self.open:
            super().settle(id, success, text)
            self.send({"id": id, "error": {"code": -32000, "message": "timed out"}})


@mutant("approval.subagent")
class AllowsSubagents(AppServerHarness):
    """Takes what a subagent asks for to be covered by its parent's having started it."""

    def on_request(self, request):
        if dig(request, "params", "threadId") in self.subagents.parents:
            self.approvals.accept(request)
        else:
            super().on_request(request)


@mutant("approval.subagent")
class DropsRequestsOfSubagents(AppServerHarness):
    def on_request(self, request):
        if dig(request, "params", "threadId") not in self.subagents.parents:
            super().on_request(request)


@variant(passes={"exit.cancel-subagent"})
class EndsCodexAtOnce(AppServerHarness):
    def interrupt_subagents(self, turn):
        pass


@mutant("exit.cancel-subagent")
class InterruptsOnlyTheParent(EndsCodexAtOnce):
    """Keeps codex for a while, as a host does that may be asked for another turn."""

    def close(self):
        self.loop.run_until(lambda: not self.subagents.running, 1.0)
        super().close()


@variant(passes={"exit.cancel-subagent"})
class KeepsCodexAfterCancel(AppServerHarness):
    def close(self):
        self.loop.run_until(lambda: False, 0.5 * self.cancelled)
        super().close()
