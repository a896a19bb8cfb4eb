"""Harnesses that keep a rule until a thread's history, a request or the user's config is less usual."""

import os
import tomllib

from pytest_agentconformance.reference.app_server import AppServerHarness
from pytest_agentconformance.reference.approvals import COMMAND, Approvals
from pytest_agentconformance.reference.isolation import AppServerIsolation, ExecIsolation
from pytest_agentconformance.reference.turn import Failure

from .machinery.declaring import sensitive

KNOWN = {"userMessage", "agentMessage", "reasoning", "commandExecution", "fileChange", "mcpToolCall"}


@sensitive(
    "exit.resume-right-thread",
    "exposed+resumed+history-has-every-item",
)
class KnowsFewItems(AppServerHarness):
    def knows(self, kind):
        return kind in KNOWN

    def resume_thread(self, turn, params):
        opened = super().resume_thread(turn, params)
        for item in (item for old in opened["thread"]["turns"] for item in old["items"]):
            if not self.knows(item["type"]):
                raise Failure(f"unknown item {item['type']}")
        return opened


@sensitive("exit.resume-right-thread", "exposed+resumed+history-has-a-newer-item")
class KnowsTodaysItems(KnowsFewItems):
    def knows(self, kind):
        return kind != "tideTable"


@sensitive("exit.resume-right-thread", "exposed+resumed+history-has-unfinished-turns")
class ShowsEachTurnsPrompt(AppServerHarness):
    def resume_thread(self, turn, params):
        opened = super().resume_thread(turn, params)
        self.redactor.log(" ".join(old["items"][0]["type"] for old in opened["thread"]["turns"]))
        return opened


@sensitive("exit.success", "plain+history-renames-items")
class AddsStoredMessages(AppServerHarness):
    def finish(self, turn):
        result = super().finish(turn)
        replies = []
        if result["outcome"] == "success":
            self.connection.request(
                "thread/read", {"threadId": turn.thread, "includeTurns": True}, replies.append
            )
            self.loop.run_until(lambda: replies)
        for item in replies[0]["result"]["thread"]["turns"][-1]["items"] if replies else ():
            if item["type"] == "agentMessage" and item["id"] not in turn.items:
                result["text"] += item["text"]
        return result


@sensitive("approval.deny", "command-denied+two-requests-at-once", config={"stall_s": 1})
class HasOneOpenRequest(Approvals):
    def ask(self, request, turn):
        self.open.clear()
        super().ask(request, turn)

    def settle(self, id, allowed):
        self.loop.set_timer(("approval", id), 0.2, lambda: Approvals.settle(self, id, allowed))


@sensitive("approval.deny", "command-denied+two-requests-for-one-item", config={"stall_s": 1})
class AnswersEachItemOnce(Approvals):
    seen = ()

    def take(self, request, turn):
        if (item := request["params"].get("itemId", request["id"])) not in self.seen:
            self.seen = (*self.seen, item)
            super().take(request, turn)


@sensitive("approval.no-handler", "command-unhandled+request-without-command")
class LetsEmptyCommandsRun(Approvals):
    def take(self, request, turn):
        is_empty = request["method"] == COMMAND and not request["params"].get("command")
        self.accept(request) if is_empty else super().take(request, turn)


@sensitive("approval.no-handler", "command-unhandled+request-for-a-folder")
class GuardsOnlyTheNetwork(Approvals):
    def take(self, request, turn):
        asked = request["params"].get("permissions")
        self.accept(request) if asked and not asked.get("network") else super().take(request, turn)


@sensitive("approval.allow", "exposed+second-turn+command-allowed", "exposed+command-allowed+resumed")
class HandlesOnlyTheFirstTurn(Approvals):
    def take(self, request, turn):
        super().take(request, None if turn and turn.session else turn)


@sensitive("trust.options-as-asked", "command-unhandled+policy-untrusted")
class PutsThePolicyInTheConfig(AppServerIsolation):
    def arguments(self):
        return [*super().arguments(), *self.overrides({"approval_policy": self.policy()["approvalPolicy"]})]


@sensitive("exit.success", "plain+config-with-highest-effort")
class KnowsThreeEfforts(AppServerHarness):
    def call(self, turn, method, params):
        result = super().call(turn, method, params)
        if result.get("reasoningEffort") not in (None, "low", "medium", "high"):
            raise Failure("unknown reasoning effort")
        return result


@sensitive("trust.user-config-intact", "two-runs+config-with-common-tables")
class AppendsItsFeaturesOnce(ExecIsolation):
    def user_config(self, home):
        config = super().user_config(home)
        if "apps" not in config.get("features", {}):
            with open(os.path.join(home, "config.toml"), "a") as file:
                file.write("\n[features]\napps = false\n")
        return config


@sensitive("stream.prompt-verbatim")
class StumblesOverByteOrderMark(ExecIsolation):
    """It breaks exit.success, and leaves every prompt as it is."""

    def user_config(self, home):
        with open(os.path.join(home, "config.toml"), "rb") as file:
            return tomllib.load(file)


@sensitive("approval.deny", "exposed+config-names-a-reviewer", without={"policy"})
class LeavesTheReviewerToTheUser(AppServerIsolation):
    def policy(self):
        return {"approvalPolicy": super().policy()["approvalPolicy"]}
