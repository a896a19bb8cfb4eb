"""The messages of the Agent Client Protocol: its own schema, and their order."""

import json
from functools import cache
from typing import Any

from .._base.files import read_text
from .._base.vocabulary import ACP
from ..model.pack import SHIPPED
from .conversation import Message, Release, RpcConversation
from .order import NEW, Order, Transition
from .schema import Direction, RpcSchema

#: Updates are not here: an agent may send them before a session's id is known, and after its prompt ends.
SESSION = {
    "reply": Transition((NEW, "idle", "prompted"), "idle", "it at any time"),
    "session/prompt": Transition(
        ("idle",), "prompted", "it once the session is open, and no prompt is running"
    ),
    "session/set_mode": Transition(("idle", "prompted"), None, "it once the session is open"),
    "session/cancel": Transition(("idle", "prompted"), None, "it once the session is open"),
}
_OPENING = frozenset({"session/new", "session/load", "session/resume", "session/fork"})


@cache
def acp_schema() -> RpcSchema:
    return RpcSchema(json.loads(read_text(SHIPPED / "acp" / "schema.json")), extensions="_")


class AcpStream(RpcConversation):
    transport = ACP
    telling = (
        ("protocolVersion", "initialize"),
        ("stopReason", "session/prompt"),
        ("sessionId", "session/new"),
    )

    def __init__(self, release: Release) -> None:
        super().__init__(release)
        self._sessions = Order(SESSION)

    @classmethod
    def recognises(cls, message: Message) -> bool:
        body = message.get("params") or message.get("result")
        told = isinstance(body, dict) and any(field in body for field, _ in cls.telling)
        return "jsonrpc" in message and (told or str(message.get("method")).startswith("session/"))

    @property
    def schema(self) -> RpcSchema:
        return acp_schema()

    def order(self, message: Message, line: int, direction: Direction, request: Message) -> list[str]:
        method, answered = message.get("method"), request.get("method")
        if answered == "session/prompt":
            self.turn_since = None
            self._sessions.step("reply", line, _session(request.get("params")))
        elif answered in _OPENING and "result" in message:
            self._sessions.step("reply", line, _session(message["result"]) or _session(request.get("params")))
        # Sessions are opened by replies, which a log of the client's side lacks.
        if not method or "out" not in self.seen:
            return []
        if method == "session/prompt":
            self.turn_since = line
        return self._sessions.step(method, line, _session(message.get("params")))


def _session(body: Any) -> str:
    return str(body.get("sessionId", "")) if isinstance(body, dict) else ""
