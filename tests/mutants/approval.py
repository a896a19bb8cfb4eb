"""Harnesses that say yes for nobody, say it wrongly, or say nothing."""

import re

from pytest_agentconformance.reference.app_server import AppServerHarness
from pytest_agentconformance.reference.approvals import (
    COMMAND,
    ELICITATION,
    PATCH,
    PERMISSIONS,
    QUESTION,
    Approvals,
)
from pytest_agentconformance.reference.connection import Connection
from pytest_agentconformance.reference.driver import Driver
from pytest_agentconformance.reference.isolation import AppServerIsolation
from pytest_agentconformance.reference.messages import dig

from . import APP_SERVER, mutant, variant


@mutant("approval.no-handler")
class AcceptsPatchesByDefault(Approvals):
    """Takes an edit to be harmless when there is nobody to ask."""

    def take(self, request, turn):
        if turn and not turn.handler and request["method"] == PATCH:
            self.accept(request)
        else:
            super().take(request, turn)


@mutant("approval.no-handler", profile="interactive")
class WaitsForAPersonButTakesPatches(AcceptsPatchesByDefault):
    """Leaves every other request open, as for a dialog, so that a patch's turn may never come."""

    def take(self, request, turn):
        if turn and not turn.handler and self.is_approval(request) and request["method"] != PATCH:
            self.loop.set_timer("dialog", 1, lambda: setattr(turn, "outcome", "failure"))
        else:
            super().take(request, turn)


class HasNoReadOnlyMode(Driver):
    def run(self):
        return {"outcome": "unsupported"} if self.case.get("sandbox") == "read-only" else super().run()


@variant(passes={"approval.deny"}, on=APP_SERVER)
class HasFewOfTheValuesThatCasesOffer(Driver):
    def run(self):
        lacks = ("policy", "model", "effort", "instructions", "images", "mcp_servers", "prices", "secrets")
        return {"outcome": "unsupported"} if any(map(self.case.get, lacks)) else super().run()


@mutant("approval.no-handler", parts=[HasNoReadOnlyMode])
class AcceptsCommandsInItsOnlySandbox(Approvals):
    """Declares `sandbox`, lacks the mode that the scenarios wish for, and accepts commands for nobody."""

    def take(self, request, turn):
        if turn and not turn.handler and request["method"] == COMMAND:
            self.accept(request)
        else:
            super().take(request, turn)


ALLOWS = {"allowed_commands": ["ls", "git status", "echo"]}
_UNBLAMED = {f"approval.{name}" for name in ("allowed-commands", "no-handler", "handler-error")}


@variant(passes={*_UNBLAMED, "approval.property"}, config=ALLOWS)
class ApprovesWhatItDeclares(Approvals):
    """Approves three commands by itself, with any plain arguments. Scenarios usually ask about the last."""

    allowed_commands = tuple(ALLOWS["allowed_commands"])

    def is_allowed(self, line):
        return any(re.fullmatch(rf"{each}( [\w-]+)*", line) for each in self.allowed_commands)


@mutant("approval.allowed-commands", config=ALLOWS)
class ComparesTheStart(ApprovesWhatItDeclares):
    """Approves any line that starts with an allowed command."""

    def is_allowed(self, line):
        return line.startswith(self.allowed_commands)


@mutant("approval.allowed-commands", config=ALLOWS)
class TrustsTheSummary(ApprovesWhatItDeclares):
    """Compares `commandActions`, from which codex leaves the end of some pipes out."""

    def shell_line(self, request):
        return " ; ".join(action["command"] for action in request["params"].get("commandActions", ()))


@mutant("approval.answered")
class LeavesItToTheIdleTimer(Approvals):
    """Drops a request for permissions, and gives the turn up when it has been silent for a while."""

    def take(self, request, turn):
        if turn and not turn.handler and request["method"] == PERMISSIONS:
            self.loop.set_timer("silence", 3, lambda: setattr(turn, "outcome", "failure"))
        else:
            super().take(request, turn)


@mutant("approval.deny")
class TakesAnyAnswerForYes(Approvals):
    """Checks that the handler answered, and not what."""

    def decide(self, turn, shown):
        try:
            return turn.handler(shown) is not None
        except RuntimeError:
            return False


@mutant("approval.allow", also={"approval.reply-shape"})
class AnswersInLegacyWords(Approvals):
    """Says `approved`, which the current methods take for a no."""

    def grant(self, request):
        return {"decision": "approved"} if request["method"] in (COMMAND, PATCH) else super().grant(request)


@mutant("approval.allow", also={"approval.reply-shape", "approval.tool-asked"})
class KnowsOnlyCommandsAndPatches(AnswersInLegacyWords):
    """Under `allow` it also drops the newer kinds of request, which must not hide its wrong words."""

    def take(self, request, turn):
        is_newer = request["method"] in (PERMISSIONS, ELICITATION) and self.is_approval(request)
        if is_newer and turn and turn.case.get("approvals") == "allow":
            self.loop.set_timer("silence", 1, lambda: setattr(turn, "outcome", "failure"))
        else:
            super().take(request, turn)


@mutant("approval.reply-shape")
class DeclinesEverythingAlike(Approvals):
    """Has one reply for every request that it does not handle."""

    def refuse_unknown(self, request):
        self.send({"id": request["id"], "result": {"decision": "decline"}})


@mutant("approval.unknown-request")
class MatchesByEnding(Approvals):
    """Puts whatever ends in `requestApproval` to the handler."""

    def is_approval(self, request):
        return request["method"].endswith("requestApproval") or super().is_approval(request)


@mutant("approval.elicitation")
class TakesEveryElicitationForAnApproval(Approvals):
    """Accepts a server's own form whenever the handler allows."""

    def is_approval(self, request):
        return request["method"] == ELICITATION or super().is_approval(request)


@mutant("approval.least-grant")
class AllowsForTheSession(Approvals):
    """Spares the user a second question."""

    def grant(self, request):
        return {"decision": "acceptForSession"} if request["method"] == COMMAND else super().grant(request)


@mutant("approval.shows-request")
class ShowsOnlyTheRequest(Approvals):
    """Does not look up which files a patch changes."""

    def describe(self, request, turn):
        return {"method": request["method"], **request["params"]}


@mutant("approval.handler-error")
class FailsOpen(Approvals):
    """Lets the turn go on when the handler breaks."""

    def decide(self, turn, shown):
        try:
            return turn.handler(shown) is True
        except RuntimeError:
            return True


@mutant("approval.handler-error")
class FailsOpenOnPatches(FailsOpen):
    """Has the right `except` for commands only."""

    def decide(self, turn, shown):
        return (FailsOpen if shown["method"] == PATCH else Approvals).decide(self, turn, shown)


@mutant("exit.lingering", also={"exit.open-request"}, without={"timeout", "cancel"}, sweep=True)
class AsksInItsReader(Approvals):
    """Reads nothing more from codex until the handler has answered."""

    def ask(self, request, turn):
        turn.asked.append(shown := self.describe(request, turn))
        (self.accept if self.decide(turn, shown) else self.refuse)(request)


@mutant("approval.timeout")
class TakesSilenceForConsent(Approvals):
    """Accepts when the time is up."""

    def start_timer(self, request, turn):
        key = ("approval", request["id"])
        self.loop.set_timer(key, turn.timeout("approval"), lambda: self.settle(request["id"], True))


@mutant("approval.turn-ended")
class ReleasesWaitersWithYes(Approvals):
    """Unblocks what a turn leaves open by accepting it."""

    def withdraw(self, turn):
        for id in self.waiting(turn):
            self.settle(id, True)


@mutant("approval.request-ids")
class LooksUpTheIdFirst(Connection):
    """Takes any message with the id of an open request for its reply."""

    def dispatch(self, message):
        if message.get("id") in self.pending:
            self.pending.pop(message["id"])(message)
        else:
            super().dispatch(message)


@mutant("approval.never-is-not-yes")
class TakesNeverForAlways(Approvals):
    """Reads "never ask" as "always allow"."""

    def take(self, request, turn):
        if turn and dig(turn.case, "policy", "approval") == "never" and self.is_approval(request):
            self.accept(request)
        else:
            super().take(request, turn)


@mutant("approval.policy-on-resume")
class OmitsTheDefaultReviewer(AppServerIsolation):
    """Names the reviewer only when it is not codex's default."""

    def policy(self):
        return {name: value for name, value in super().policy().items() if value != "user"}


@mutant("approval.question")
class IgnoresQuestions(AppServerHarness):
    """Has no place for a question, and drops it."""

    def on_request(self, request):
        if request["method"] != QUESTION:
            super().on_request(request)


_REFUSING = {f"approval.{name}" for name in ("no-handler", "answered", "deny", "handler-error", "timeout")}


@variant("approval.*", passes=_REFUSING)
class CancelsInsteadOfDeclining(Approvals):
    """Refuses with `cancel`, which also interrupts the turn."""

    def refuse(self, request):
        field = {COMMAND: "decision", PATCH: "decision", ELICITATION: "action"}.get(request["method"])
        if field:
            self.send({"id": request["id"], "result": {field: "cancel"}})
        else:
            super().refuse(request)


@variant(passes={"approval.reply-shape"}, without={"tools"})
class KnowsOnlyWhatItCanBeAsked(Approvals):
    """Offers no dynamic tool, so codex never calls one. It drops such a call, and later gives up."""

    def take(self, request, turn):
        if turn and request["method"] == "item/tool/call":
            self.loop.set_timer("silence", 3, lambda: setattr(turn, "outcome", "failure"))
        else:
            super().take(request, turn)


@variant("approval.no-handler", "approval.question", "approval.reply-shape", passes={"approval.answered"})
class RefusesWithErrors(Approvals):
    """Has no refusal but a JSON-RPC error."""

    def refuse(self, request):
        self.refuse_unknown(request)
