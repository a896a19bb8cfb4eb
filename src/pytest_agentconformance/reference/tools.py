"""Dynamic tools: codex calls them, the harness runs them, and each call gets one reply."""

import threading
from collections.abc import Callable

from .loop import Loop
from .messages import Json, dig
from .turn import Turn

CALL = "item/tool/call"


def _raise() -> str:
    raise RuntimeError("the tool broke")


#: What a tool does, by the `behaviour` that the case gives it.
BEHAVIOURS: dict[str, Callable[[], object]] = {
    "answer": lambda: "done",
    "raise": _raise,
    "ignore": lambda: threading.Event().wait(),
}


class Tools:
    def __init__(self, loop: Loop, send: Callable[[Json], None]) -> None:
        self.loop = loop
        self.send = send
        #: The turn of each call that is running, by its request's id.
        self.open: dict[int | str, Turn] = {}

    def thread_params(self, turn: Turn) -> Json:
        offers = [
            {
                "type": "function",
                "name": name,
                "description": it["description"],
                "inputSchema": it["input_schema"],
            }
            for name, it in self.offered(turn).items()
        ]
        return {"dynamicTools": offers} if offers else {}

    def offered(self, turn: Turn) -> dict[str, Json]:
        return {tool["name"]: tool for tool in turn.case.get("tools", ())}

    def take(self, request: Json, turn: Turn) -> bool:
        """Start the tool that a request calls. False if it is no call to one of the turn's."""
        tool = self.offered(turn).get(dig(request, "params", "tool")) if request["method"] == CALL else None
        if tool is None:
            return False
        id = request["id"]
        self.open[id] = turn
        self.start_timer(id, turn)

        def work() -> None:
            outcome = self.run(BEHAVIOURS[tool["behaviour"]])
            self.loop.post(lambda: self.settle(id, *outcome))

        threading.Thread(target=work, daemon=True).start()
        return True

    def start_timer(self, id: int | str, turn: Turn) -> None:
        self.loop.set_timer((CALL, id), turn.timeout("approval"), lambda: self.settle(id, False, "timed out"))

    def run(self, tool: Callable[[], object]) -> tuple[bool, str]:
        try:
            return True, str(tool())
        except Exception as error:  # the model is told, and decides what to do about it
            return False, str(error)

    def settle(self, id: int | str, success: bool, text: str) -> None:
        """Reply, unless the call has had its reply."""
        if self.open.pop(id, None):
            self.loop.clear_timer((CALL, id))
            content = [{"type": "inputText", "text": text}]
            self.send({"id": id, "result": {"success": success, "contentItems": content}})

    def waiting(self, turn: Turn) -> list[int | str]:
        return [id for id, caller in self.open.items() if caller is turn]

    def withdraw(self, turn: Turn) -> None:
        for id in self.waiting(turn):
            self.settle(id, False, "the turn is over")
