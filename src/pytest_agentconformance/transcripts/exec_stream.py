"""The events of `codex exec --json`: their schema and their order."""

from .._base.vocabulary import EXEC
from .conversation import Conversation, Message, Release, hide_meaning
from .exec_schema import EVENT, EVENTS
from .order import NEW, OVER, Order, Transition
from .schema import Direction
from .shapes import Shapes

_IN_TURN = "it between turn.started and turn.completed or turn.failed"

RUN = {
    # A file may hold one run after another.
    "thread.started": Transition(
        (NEW, OVER), "open", "it first in a run, or after the last run's terminal event"
    ),
    "turn.started": Transition(("open",), "running", "it once, after thread.started"),
    "item.started": Transition(("running",), None, _IN_TURN),
    "item.updated": Transition(("running",), None, _IN_TURN),
    "item.completed": Transition(("running",), None, _IN_TURN),
    "warning": Transition(("open", "running"), None, "it after thread.started and before the terminal event"),
    "turn.completed": Transition(("running",), OVER, "one terminal event, after turn.started"),
    "turn.failed": Transition(("running",), OVER, "one terminal event, after turn.started"),
}
ITEM = {
    "item.started": Transition((NEW,), "open", "it once, before the item's other events"),
    "item.updated": Transition(("open",), None, "it between item.started and item.completed of the same id"),
    "item.completed": Transition(("open",), OVER, "it once, after item.started of the same id"),
    "whole item": Transition((NEW, "open"), OVER, "it once for an id"),
}
#: Items that can come completed, with no start.
_WHOLE = frozenset({"agent_message", "reasoning", "error", "file_change"})


class ExecStream(Conversation):
    transport = EXEC

    def __init__(self, release: Release) -> None:
        super().__init__(release)
        self._shapes = Shapes({})
        self._run = Order(RUN)
        self._items = Order(ITEM)

    @classmethod
    def recognises(cls, message: Message) -> bool:
        # An API's error body, which stderr may quote, has the type `error` too.
        return str(message.get("type")) in EVENTS and (message["type"] != "error" or "message" in message)

    def take(self, message: Message, line: int, direction: Direction | None) -> list[str]:
        mismatches = self._shapes.mismatches(message, EVENT)
        if hide_meaning(mismatches):
            self.lose_frame()
            return [*map(str, mismatches)]
        event = message["type"]
        if event == "thread.started":
            self._items = Order(ITEM)
        of_item = event.startswith("item.")
        misplaced = self._item(event, line, message["item"]) if of_item else self._run.step(event, line)
        return [*map(str, mismatches), *self.unexplained(misplaced)]

    def _item(self, event: str, line: int, item: Message) -> list[str]:
        whole = event == "item.completed" and item["type"] in _WHOLE
        in_run = self._run.step(event, line, row="warning" if item["type"] == "error" else "")
        in_item = self._items.step(event, line, item["id"], row="whole item" if whole else "")
        return in_run or in_item

    def unfinished(self) -> list[str]:
        if self._run.state() in ("open", "running"):
            return ["the stream ends with no terminal event: expected turn.completed or turn.failed"]
        return []
