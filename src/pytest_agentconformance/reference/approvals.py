"""Answering app-server's requests: each gets one reply, and only the handler's yes is a yes."""

import shlex
import threading
from collections.abc import Callable

from .loop import Loop
from .messages import Json, dig
from .turn import Turn

COMMAND = "item/commandExecution/requestApproval"
PATCH = "item/fileChange/requestApproval"
PERMISSIONS = "item/permissions/requestApproval"
ELICITATION = "mcpServer/elicitation/request"
QUESTION = "item/tool/requestUserInput"

#: Each kind of request has its own way to say no.
REFUSALS: dict[str, Json] = {
    COMMAND: {"decision": "decline"},
    PATCH: {"decision": "decline"},
    PERMISSIONS: {"permissions": {}},
    ELICITATION: {"action": "decline"},
    QUESTION: {"answers": {}},
}


class Approvals:
    #: The commands that need nobody's yes.
    allowed_commands: tuple[str, ...] = ()

    def __init__(self, loop: Loop, send: Callable[[Json], None]) -> None:
        self.loop = loop
        self.send = send
        #: The requests that a handler is thinking about, by id.
        self.open: dict[int | str, tuple[Json, Turn]] = {}

    def take(self, request: Json, turn: Turn | None) -> None:
        """Answer a request, now or once the handler of its turn has decided."""
        if turn and self.is_allowed(self.shell_line(request)):
            self.accept(request)
        elif turn and turn.handler and self.is_approval(request):
            self.ask(request, turn)
        else:
            self.refuse(request)

    def shell_line(self, request: Json) -> str:
        """All that a request would run. Codex's own summaries of it leave parts out."""
        wrapped = dig(request, "params", "command") if request["method"] == COMMAND else None
        try:
            words = shlex.split(wrapped or "")
        except ValueError:
            return ""
        return words[2] if len(words) == 3 and words[1] in ("-c", "-lc") else ""

    def is_allowed(self, line: str) -> bool:
        return line in self.allowed_commands

    def is_approval(self, request: Json) -> bool:
        """Whether a yes or a no answers it. Any other elicitation wants data, which is never made up."""
        if request["method"] == ELICITATION:
            return bool(dig(request, "params", "_meta", "codex_approval_kind") == "mcp_tool_call")
        return request["method"] in (COMMAND, PATCH, PERMISSIONS)

    def ask(self, request: Json, turn: Turn) -> None:
        shown = self.describe(request, turn)
        turn.asked.append(shown)
        self.open[request["id"]] = (request, turn)
        self.start_timer(request, turn)

        def consult() -> None:
            allowed = self.decide(turn, shown)
            self.loop.post(lambda: self.settle(request["id"], allowed))

        threading.Thread(target=consult, daemon=True).start()

    def start_timer(self, request: Json, turn: Turn) -> None:
        key = ("approval", request["id"])
        self.loop.set_timer(key, turn.timeout("approval"), lambda: self.settle(request["id"], False))

    def describe(self, request: Json, turn: Turn) -> Json:
        """All that is being asked for. A patch's paths are in its item, not in the request."""
        params = request.get("params") or {}
        changes = dig(turn.items, params.get("itemId", ""), "changes")
        return {"method": request["method"], **params} | ({"changes": changes} if changes else {})

    def decide(self, turn: Turn, shown: Json) -> bool:
        try:
            return turn.handler is not None and turn.handler(shown) is True
        except Exception:  # whatever a handler's trouble is, it is no consent
            return False

    def settle(self, id: int | str, allowed: bool) -> None:
        """Reply, unless the request has had its reply."""
        if id in self.open:
            request, _ = self.open.pop(id)
            self.loop.clear_timer(("approval", id))
            (self.accept if allowed else self.refuse)(request)

    def waiting(self, turn: Turn) -> list[int | str]:
        return [id for id, (_, asker) in self.open.items() if asker is turn]

    def withdraw(self, turn: Turn) -> None:
        """Refuse what a turn leaves open, so that a late yes finds nothing to allow."""
        for id in self.waiting(turn):
            self.settle(id, False)

    def accept(self, request: Json) -> None:
        self.send({"id": request["id"], "result": self.grant(request)})

    def grant(self, request: Json) -> Json:
        """The least that allows a request: this once, and only what was asked for."""
        if request["method"] == PERMISSIONS:
            return {"permissions": dig(request, "params", "permissions") or {}, "scope": "turn"}
        if request["method"] == ELICITATION:
            return {"action": "accept", "content": {}}
        return {"decision": "accept"}

    def refuse(self, request: Json) -> None:
        if request["method"] in REFUSALS:
            self.send({"id": request["id"], "result": REFUSALS[request["method"]]})
        else:
            self.refuse_unknown(request)

    def refuse_unknown(self, request: Json) -> None:
        self.send({"id": request["id"], "error": {"code": -32601, "message": "method not supported"}})
