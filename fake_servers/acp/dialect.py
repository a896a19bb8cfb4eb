"""What ACP's frames mean to claims and faults. A session is the thread, and a prompt the turn."""

from __future__ import annotations

from ..tables import dig
from ..wire.dialects import Dialect

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ..script import Json


class _Acp(Dialect):
    transport = "acp"
    duplex = True
    turn_methods = ("session/prompt",)
    envelope = (("jsonrpc", "2.0"),)

    def events(self, frame: Json, answers: Json) -> tuple[str, ...]:
        if answers.get("method") in self.turn_methods:
            return ("terminal",)
        update = dig(frame, "params", "update")
        match dig(update, "sessionUpdate"):
            # ACP marks neither the start of a turn nor the end of a message.
            case "session_info_update" if dig(update, "_meta", "codex", "threadStatus", "type") == "active":
                return ("turn",)
            case "agent_message_chunk":
                return ("message",)
            case "usage_update":
                return ("usage",)
        return ()

    def status(self, terminal: Json) -> str:
        reason = dig(terminal, "result", "stopReason") or "failed"
        return "completed" if reason == "end_turn" else str(reason)

    def thread(self, frame: Json, answers: Json) -> str | None:
        body = frame.get("params") or frame.get("result")
        named = dig(body, "sessionId") or dig(answers, "params", "sessionId")
        return named if isinstance(named, str) else None


ACP: Dialect = _Acp()
