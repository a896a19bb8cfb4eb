"""The messages of `codex app-server`: codex's own schema, and their order."""

import re

from .._base.vocabulary import APP_SERVER
from .conversation import Message, Release, RpcConversation
from .order import NEW, OVER, Order, Transition
from .schema import Direction, RpcSchema, app_server_schema

_IN_TURN = "it between turn/started and turn/completed of its turn"

TURN = {
    "turn/started": Transition((NEW, "review"), "running", "it once, before the turn's other events"),
    # A review's first item comes ahead of its turn/started.
    "review/start": Transition((NEW, "running"), "review", "it once for a turn"),
    "item event": Transition(("running", "review"), None, _IN_TURN),
    # An interrupt does not stop a command, which may outlive its turn.
    "command event": Transition(("running", "review", OVER), None, _IN_TURN),
    "turn/completed": Transition(("running", "review"), OVER, "it once, after turn/started of the same turn"),
}
ITEM = {
    "item/started": Transition((NEW, OVER), "open", "it once, before the item's other events"),
    "delta": Transition(("open",), None, "it between item/started and item/completed of its item"),
    "item/completed": Transition(("open",), OVER, "it once, after item/started of the same item"),
}
#: Items that always have a start and an end. Some others come completed only.
_PAIRED = frozenset(
    {"userMessage", "agentMessage", "reasoning", "commandExecution", "fileChange", "mcpToolCall"}
)
_DELTAS = frozenset(
    {"item/agentMessage/delta", "item/reasoning/summaryTextDelta", "item/reasoning/textDelta"}
)


class AppServerStream(RpcConversation):
    transport = APP_SERVER
    telling = (("userAgent", "initialize"), ("turn", "turn/start"), ("approvalPolicy", "thread/start"))

    def __init__(self, release: Release) -> None:
        super().__init__(release)
        self._turns = Order(TURN)
        self._items = Order(ITEM)

    @classmethod
    def recognises(cls, message: Message) -> bool:
        if "method" in message:
            return "id" in message or "params" in message or "/" in str(message["method"])
        return "id" in message and ("result" in message or "error" in message)

    @property
    def schema(self) -> RpcSchema:
        return app_server_schema(self.release.pack)

    def take(self, message: Message, line: int, direction: Direction | None) -> list[str]:
        match message:
            case {"result": {"userAgent": str(agent)}} if found := re.search(
                r"/(\d+\.\d+\.\d[\w.-]*) ", agent
            ):
                self.release.named(found[1])
            case {"method": "thread/started", "params": {"thread": {"cliVersion": str(version)}}}:
                self.release.named(version)
        return super().take(message, line, direction)

    def order(self, message: Message, line: int, direction: Direction, request: Message) -> list[str]:
        method, params = message.get("method", ""), message.get("params")
        if request.get("method") == "review/start" and "result" in message:
            self._turns.step("review/start", line, message["result"]["turn"]["id"])
        if method in ("turn/started", "turn/completed"):
            self.turn_since = line if method == "turn/started" else None
            return self._turns.step(method, line, message["params"]["turn"]["id"])
        if method.startswith("item/") and isinstance(params, dict) and params.get("turnId"):
            return self._item_event(method, line, params)
        return []

    def _item_event(self, method: str, line: int, params: Message) -> list[str]:
        item = params["item"] if method in ITEM else {"id": params.get("itemId"), "type": None}
        if method == "item/started" and item["type"] == "enteredReviewMode":
            # A log of codex's side alone has no request to tell that the turn is a review.
            self._turns.step("review/start", line, params["turnId"])
        of_command = item["type"] == "commandExecution" or method.startswith("item/commandExecution/")
        row = "command event" if of_command and method != "item/started" else "item event"
        in_turn = self._turns.step(method, line, params["turnId"], row=row)
        if item["type"] not in _PAIRED and method not in _DELTAS:
            return in_turn
        subject = params["turnId"], item["id"]
        row = "delta" if method in _DELTAS else method
        in_item = self._items.step(method, line, subject, row=row)
        return in_turn or in_item
