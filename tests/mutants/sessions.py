"""Mutants whose defects show only in a whole session, and harnesses that rightly go on after a mishap."""

from pytest_agentconformance.reference.app_server import AppServerHarness
from pytest_agentconformance.reference.approvals import Approvals
from pytest_agentconformance.reference.harness import Harness
from pytest_agentconformance.reference.usage import EXEC_NAMES, Meter

from . import APP_SERVER, EXEC, mutant


@mutant("cost.property", on=EXEC)
class SubtractsPreviousTurn(Meter):
    """Keeps what the last turn spent as the thread's total, which is right until the third turn."""

    def take_total(self, usage):
        super().take_total(usage)
        self.total = self.spent or self.counts(usage, EXEC_NAMES)


@mutant("stream.property", on=APP_SERVER)
class KeepsDraftOfCancelledTurn(Harness):
    """Saves the text of a cancelled turn with the session, and the next answer starts with it."""

    def session(self, turn):
        session = super().session(turn)
        return session | {"draft": turn.text} if session and turn.outcome == "cancelled" else session

    def result(self, turn):
        turn.text = turn.session.get("draft", "") + turn.text
        return super().result(turn)


@mutant("trust.sandbox-property")
class OverridesOnlyFirstSandbox(AppServerHarness):
    """Sends a turn's sandbox only if it is not the one with which the thread was opened."""

    opened_in = None

    def open_thread(self, turn, params):
        self.opened_in = turn.case.get("sandbox") if not turn.thread else None
        super().open_thread(turn, params)

    def start_turn(self, turn, params):
        if turn.case.get("sandbox") == self.opened_in:
            params = {name: value for name, value in params.items() if name != "sandboxPolicy"}
        super().start_turn(turn, params)


@mutant("approval.property")
class RemembersYesForThread(Approvals):
    """Once a handler has allowed something, it allows all else on that thread, in later turns too."""

    trusted = frozenset()

    def decide(self, turn, shown):
        if turn.thread in self.trusted or super().decide(turn, shown):
            self.trusted |= {turn.thread}
        return turn.thread in self.trusted


@mutant("exit.property")
class SteersItsFirstTurn(AppServerHarness):
    """Names its first turn in every steer, and takes a refusal of a later turn's for a receipt."""

    def __init__(self, codex, case):
        super().__init__(codex, case)
        request = self.connection.request

        def with_first_id(method, params, on_reply=lambda _: None):
            first = next(iter(self.meters))
            if method != "turn/steer" or params["expectedTurnId"] == first.id:
                return request(method, params, on_reply)
            return request(method, params | {"expectedTurnId": first.id}, lambda _: on_reply({"result": {}}))

        self.connection.request = with_first_id


@mutant("exit.property")
class RelaunchesWithoutResuming(AppServerHarness):
    """Takes the new app-server to have the old one's threads loaded."""

    def forget_codex(self):
        loaded = self.loaded.copy()
        super().forget_codex()
        self.loaded = loaded
