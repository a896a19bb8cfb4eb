"""Answering an ACP agent's permission requests: an option is known by its kind, never its place or its id."""

from .approvals import Approvals
from .messages import Json, dig
from .turn import Turn

PERMISSION = "session/request_permission"


class Permissions(Approvals):
    def is_approval(self, request: Json) -> bool:
        return bool(request["method"] == PERMISSION)

    def shell_line(self, request: Json) -> str:
        line = dig(request, "params", "toolCall", "rawInput", "command")
        return line if self.is_approval(request) and isinstance(line, str) else ""

    def describe(self, request: Json, turn: Turn) -> Json:
        """A request holds only what has changed about its tool call."""
        call = dig(request, "params", "toolCall") or {}
        return dict(turn.items.get(call.get("toolCallId", ""), {}) | call)

    def choose(self, request: Json, kind: str) -> Json:
        """Without an option of that kind, `cancelled` is the reply that grants nothing."""
        for option in dig(request, "params", "options") or ():
            if dig(option, "kind") == kind:
                return {"outcome": {"outcome": "selected", "optionId": option["optionId"]}}
        return {"outcome": {"outcome": "cancelled"}}

    def grant(self, request: Json) -> Json:
        return self.choose(request, "allow_once")

    def refuse(self, request: Json) -> None:
        if self.is_approval(request):
            self.send({"id": request["id"], "result": self.choose(request, "reject_once")})
        else:
            self.refuse_unknown(request)

    def withdraw(self, turn: Turn) -> None:
        for id in self.waiting(turn):
            del self.open[id]
            self.send({"id": id, "result": {"outcome": {"outcome": "cancelled"}}})
