"""Sending more text into a running turn, which may end before the text arrives."""

from collections.abc import Callable

from .connection import Connection
from .messages import Json
from .turn import Turn


class Steering:
    """One turn's `steer`."""

    def __init__(self, connection: Connection, turn: Turn, text: str | None) -> None:
        self.connection = connection
        self.turn = turn
        #: The input that codex has not taken.
        self.owed: list[Json] = [{"type": "text", "text": text}] if text else []
        self.was_sent = False
        self.is_pending = False
        self.on_settled: Callable[[list[Json]], None] | None = None

    def send(self) -> None:
        if self.owed and not self.was_sent:
            self.was_sent = self.is_pending = True
            params = {"threadId": self.turn.thread, "expectedTurnId": self.turn.id, "input": self.owed}
            self.connection.request("turn/steer", params, self.on_reply)

    def on_reply(self, reply: Json) -> None:
        self.is_pending = False
        if self.was_taken(reply):
            self.owed = []
        if self.on_settled:
            self.settle(self.on_settled)

    def was_taken(self, reply: Json) -> bool:
        return "result" in reply

    def settle(self, then: Callable[[list[Json]], None]) -> None:
        """The turn has completed. Hand on what is still owed, once the reply has said whether anything is."""
        self.on_settled = then if self.is_pending else None
        if not self.is_pending:
            owed, self.owed = self.owed, []
            then(owed)
