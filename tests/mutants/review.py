"""Harnesses that ask for a review, which is a turn like any other to the rules."""

from pytest_agentconformance.reference.app_server import AppServerHarness
from pytest_agentconformance.reference.exec import ExecHarness

from . import mutant, variant

ENDINGS = {"exit.success", "exit.failed-turn", "exit.crash", "exit.cancel"}
#: A review takes neither.
WITHOUT = {"images", "output-schema"}


@variant(passes=ENDINGS, without=WITHOUT | {"resume", "turns"})
class ReviewsUnderExec(ExecHarness):
    def turn_arguments(self, turn):
        return ["review", "-"]


@mutant("protocol.argv", without=WITHOUT)
class GivesBaseAndPrompt(ExecHarness):
    def turn_arguments(self, turn):
        return ["review", "--base", "main", "-"]


@variant(passes=ENDINGS | {"exit.event-order", "protocol.handshake"}, without=WITHOUT | {"turns"})
class StartsReview(AppServerHarness):
    """Interrupts by the id in `turn/started`, which in a review is not the one in the reply."""

    active = None

    def call(self, turn, method, params):
        if method == "turn/start":
            target = {"type": "custom", "instructions": self.prompt(turn)}
            method, params = "review/start", {"threadId": turn.thread, "target": target}
        return super().call(turn, method, params)

    def on_notification(self, method, params):
        if method == "turn/started":
            self.active = params["turn"]["id"]
        super().on_notification(method, params)

    def interrupt(self, turn):
        self.connection.request("turn/interrupt", {"threadId": turn.thread, "turnId": self.active or ""})
