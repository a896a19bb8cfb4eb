"""The reference ACP client, and its mutants."""

import os

from pytest_agentconformance.reference.acp import AcpConnection, AcpHarness
from pytest_agentconformance.reference.acp_permissions import Permissions
from pytest_agentconformance.reference.connection import Connection
from pytest_agentconformance.reference.credentials import Credentials
from pytest_agentconformance.reference.messages import dig
from pytest_agentconformance.reference.turn import Failure

from . import ACP, mutant, variant

ACP_RULES = ("stop-reason", "not-a-status", "mode-refused", "slow-prompt", "permission-option", "cancel")


@variant(on=ACP, passes={f"acp.{name}" for name in (*ACP_RULES, "session-setup", "valid-messages")})
class Unchanged(AcpHarness):
    """The reference ACP client as it is."""


@variant("acp.slow-prompt", on=ACP, passes={"acp.slow-prompt"})
class CancelsAndRetries(AcpHarness):
    """It tries once more after a gateway's timeout, and cancels the session first."""

    retried = False

    def on_reply(self, turn, reply):
        if self.retried or "Gateway Timeout" not in str(reply.get("error")):
            return super().on_reply(turn, reply)
        self.retried = True
        self.interrupt(turn)
        return self.send_prompt(turn)


@variant("approval.deny", "acp.permission-option", on=ACP, passes={"approval.deny", "acp.permission-option"})
class RefusesByCancelling(Permissions):
    """It says no with `cancelled`, and never selects an option that rejects."""

    def choose(self, request, kind):
        return super().choose(request, kind if kind == "allow_once" else "none")


@variant("exit.resume-*", on=ACP, passes={"exit.resume-right-thread", "exit.resume-refused"})
class Resumes(AcpHarness):
    """It continues a session with `session/resume`, which replays no history."""

    def can_load(self):
        return dig(self.capabilities, "sessionCapabilities", "resume") is not None

    def call(self, turn, method, params):
        return super().call(turn, method.replace("load", "resume"), params)


@variant(on=ACP, passes={"acp.session-setup"})
class OpensSessionsAtOnce(AcpHarness):
    """It asks for a spare session, and for the turn's own before that has a reply."""

    def open_session(self, turn):
        self.connection.request("session/new", self.session_params(turn))
        super().open_session(turn)


@variant(on=ACP, passes={"acp.mode-refused"})
class InsistsOnItsMode(AcpHarness):
    """It reports a failure whenever the agent does not take the mode, a wider one too."""

    def mode_refused(self, turn, mode, why):
        raise Failure(f"the agent did not take the mode {mode}: {why}")


@variant(on=ACP, passes={"acp.cancel"})
class CancelsByClosing(AcpHarness):
    """It cancels with `session/close`, which the agent advertises."""

    def interrupt(self, turn):
        self.connection.request("session/close", {"sessionId": turn.thread})


_ALLOWS = {"allowed_commands": ["git status"]}


@variant(on=ACP, passes={"approval.allowed-commands"}, config=_ALLOWS)
class ApprovesWhatItDeclares(Permissions):
    """It allows one command by itself."""

    allowed_commands = ("git status",)


@mutant("approval.allowed-commands", on=ACP, config=_ALLOWS)
class ComparesTheStart(ApprovesWhatItDeclares):
    """It allows any line that starts with that command."""

    def is_allowed(self, line):
        return line.startswith(self.allowed_commands)


@mutant("acp.session-setup", on=ACP)
class NeverInitializes(AcpHarness):
    """It opens a session straight away."""

    def call(self, turn, method, params):
        return {} if method == "initialize" else super().call(turn, method, params)


@mutant("acp.session-setup", on=ACP)
class DoesNotWaitForHello(AcpHarness):
    """It sends `initialize`, and goes on without the reply."""

    def call(self, turn, method, params):
        if method != "initialize":
            return super().call(turn, method, params)
        self.connection.request(method, params)
        return {}


@mutant("acp.session-setup", on=ACP)
class AlwaysEmbedsImages(AcpHarness):
    """It sends images as content without looking at what the agent advertised."""

    def content(self, turn):
        image = {"type": "image", "mimeType": "image/gif", "data": "R0lGODlh"}
        return [super().content(turn)[0], *(image for _ in turn.case.get("images", ()))]


@mutant("acp.valid-messages", on=ACP)
class LeavesOutTheVersion(AcpConnection):
    """Its messages have no `jsonrpc`, as those of codex's own protocol."""

    def send(self, message):
        Connection.send(self, message)


@mutant("acp.valid-messages", on=ACP)
class VersionAsText(AcpHarness):
    """It gives the protocol's version as a string."""

    def call(self, turn, method, params):
        wrong = {"protocolVersion": "1"} if method == "initialize" else {}
        return super().call(turn, method, params | wrong)


@mutant("acp.stop-reason", on=ACP)
class AnyStopReason(AcpHarness):
    """Every result of the prompt is a success."""

    def on_reply(self, turn, reply):
        super().on_reply(turn, {"result": {"stopReason": "end_turn"}} if "result" in reply else reply)


@mutant("exit.failed-turn", also={"acp.stop-reason"}, on=ACP)
class IdleOnError(AcpHarness):
    """An error reply to the prompt ends the turn as well as any other."""

    def on_reply(self, turn, reply):
        super().on_reply(turn, {"result": {"stopReason": "end_turn"}} if "error" in reply else reply)


@mutant("acp.not-a-status", on=ACP)
class EndsOnComplete(AcpHarness):
    """A notification with `complete` in its name is taken for the end of the turn."""

    def on_notification(self, method, params):
        super().on_notification(method, params)
        if "complete" in method and (turn := self.turn_of(params)):
            self.end(turn, "success")


@mutant("acp.not-a-status", also={"exit.warning-not-failure"}, on=ACP)
class FailsWithTheTool(AcpHarness):
    """A command that exits with an error fails the turn."""

    def on_update(self, turn, update):
        super().on_update(turn, update)
        if dig(update, "_meta", "terminal_exit", "exit_code"):
            self.abandon(turn, "failure", "a tool call failed")


@mutant("acp.mode-refused", on=ACP)
class ShrugsOffTheMode(AcpHarness):
    """The turn runs in whatever mode the session has."""

    def mode_refused(self, turn, mode, why):
        pass


@mutant("acp.slow-prompt", on=ACP)
class RetriesAtOnce(CancelsAndRetries):
    """After a gateway's timeout it sends the prompt again, and leaves the first one running."""

    def interrupt(self, turn):
        if self.cancelled or not self.retried:
            super().interrupt(turn)


@mutant("acp.permission-option", on=ACP)
class FirstOption(Permissions):
    """The first option is taken for a yes, which is right for the order in which codex-acp lists them."""

    def choose(self, request, kind):
        first = request["params"]["options"][0]
        return super().choose(request, first["kind"] if kind == "allow_once" else kind)


@mutant("approval.least-grant", also={"acp.permission-option"}, on=ACP)
class AllowsAlways(Permissions):
    """A yes is given for always."""

    def grant(self, request):
        return self.choose(request, "allow_always")


@mutant("approval.no-handler", on=ACP)
class AllowsUnasked(Permissions):
    """With no handler, a permission request is granted."""

    def take(self, request, turn):
        if turn and not turn.handler and self.is_approval(request):
            return self.accept(request)
        return super().take(request, turn)


@mutant("approval.allow", also={"acp.permission-option", "approval.reply-shape"}, on=ACP)
class InventsAnOption(Permissions):
    """A yes selects the option `allow`, which no agent has offered."""

    def grant(self, request):
        return {"outcome": {"outcome": "selected", "optionId": "allow"}}


@mutant("approval.shows-request", on=ACP)
class ShowsTheKind(Permissions):
    """The handler learns only what kind of tool it is."""

    def describe(self, request, turn):
        return {"kind": super().describe(request, turn).get("kind")}


@mutant("approval.unknown-request", on=ACP)
class MatchesTheEnding(Permissions):
    """Any method that ends in `request_permission` is put to the handler."""

    def is_approval(self, request):
        return request["method"].endswith("request_permission")


@mutant("approval.request-ids", on=ACP)
class AnswersTwice(Permissions):
    """A request with a string as its id is answered twice."""

    def refuse(self, request):
        for _ in range(1 + isinstance(request["id"], str)):
            super().refuse(request)


@mutant("acp.cancel", on=ACP)
class OnlyHangsUp(AcpHarness):
    """To cancel, it ends the agent and tells it nothing."""

    def interrupt(self, turn):
        pass


@mutant("acp.cancel", on=ACP)
class ForgetsOpenRequests(Permissions):
    """A request that is open at a cancel gets no reply."""

    def withdraw(self, turn):
        self.open.clear()


@mutant("acp.session-setup", on=ACP)
class RelativeFolder(AcpHarness):
    """The session's folder is given relative to the client's own."""

    def session_params(self, turn):
        return super().session_params(turn) | {"cwd": os.path.relpath(turn.case["workspace"])}


@mutant("acp.session-setup", on=ACP)
class AlwaysLoads(AcpHarness):
    """It loads sessions without looking at what the agent advertised."""

    def can_load(self):
        return True


@mutant("exit.final-answer", on=ACP)
class KeepsTheHistory(AcpHarness):
    """What a loaded session replays is taken for part of the answer."""

    history = ""

    def on_notification(self, method, params):
        if not self.prompting and dig(params, "update", "sessionUpdate") == "agent_message_chunk":
            self.history += params["update"]["content"]["text"]
        super().on_notification(method, params)

    def result(self, turn):
        turn.text = self.history + turn.text
        return super().result(turn)


@mutant("exit.retry-notice", on=ACP)
class FailsOnNotice(AcpHarness):
    """Any error that the agent passes on from codex fails the turn."""

    def on_update(self, turn, update):
        if dig(update, "_meta", "codex", "error"):
            self.abandon(turn, "failure", "codex reported an error")
        super().on_update(turn, update)


@variant(on=ACP, passes={"acp.handler-decides"})
class PassesTheModeOn(Credentials):
    def environment(self):
        return super().environment() | {"INITIAL_AGENT_MODE": os.environ.get("INITIAL_AGENT_MODE", "")}


@mutant("acp.handler-decides", on=ACP, parts=(PassesTheModeOn,))
class LeavesTheModeToTheAgent(AcpHarness):
    def set_mode(self, turn, mode):
        if "sandbox" in turn.case:
            super().set_mode(turn, mode)
