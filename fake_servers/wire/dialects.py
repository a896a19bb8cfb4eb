"""What the frames of each protocol mean. Claims, faults and judges all go by this one reading."""

from __future__ import annotations

import sys

from ..tables import dig as dig
from .stdio import parse

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ..script import Json


class Dialect:
    """In each method, `answers` is the harness's request if the frame is the reply to one, or else empty."""

    transport = ""
    #: Whether the harness sends frames, and by closing stdin asks the stand-in to go.
    duplex = False
    #: The requests that start a turn.
    turn_methods: tuple[str, ...] = ()
    #: The members that every frame of a fault's own making starts with.
    envelope: tuple[tuple[str, str], ...] = ()
    #: Whether the lines on stderr are frames too.
    has_log = False

    def parse(self, text: str, direction: str) -> Json:
        """The object that stands for a line of codex's. It sees each line once, in order."""
        return parse(text)

    def claimed(self, prompt: str) -> None:
        """A turn with this prompt is about to start."""

    def events(self, frame: Json, answers: Json) -> tuple[str, ...]:
        """Which of `turn`, `message`, `usage` and `terminal` an outgoing frame is."""
        return ()

    def status(self, terminal: Json) -> str:
        """How the turn ended, by its terminal frame: `completed`, `failed`, or the protocol's own word."""
        return "completed"

    def thread(self, frame: Json, answers: Json) -> str | None:
        """The thread that a frame of either side names."""
        return None

    def turn(self, frame: Json) -> str | None:
        """The turn that an outgoing frame names."""
        return None

    def traits(self, opening: Json, request: Json) -> str:
        """What sets a side turn apart from a retry, by its request and the reply that opened its thread."""
        return ""


class _AppServer(Dialect):
    transport = "app-server"
    duplex = True
    turn_methods = ("turn/start", "review/start")

    def events(self, frame: Json, answers: Json) -> tuple[str, ...]:
        match frame.get("method"):
            case "turn/started":
                return ("turn",)
            case "item/completed" if dig(frame, "params", "item", "type") == "agentMessage":
                return ("message",)
            case "thread/tokenUsage/updated":
                return ("usage",)
            case "turn/completed":
                return ("terminal",)
        return ()

    def status(self, terminal: Json) -> str:
        return str(dig(terminal, "params", "turn", "status"))

    def thread(self, frame: Json, answers: Json) -> str | None:
        body = frame.get("params") or frame.get("result")
        named = dig(body, "threadId") or dig(body, "thread", "id") or dig(answers, "params", "threadId")
        return named if isinstance(named, str) else None

    def turn(self, frame: Json) -> str | None:
        body = frame.get("params") or frame.get("result")
        named = dig(body, "turnId") or dig(body, "turn", "id")
        return named if isinstance(named, str) else None

    def traits(self, opening: Json, request: Json) -> str:
        traits = dig(opening, "result", "thread", "ephemeral"), dig(request, "params", "outputSchema")
        return repr([bool(trait) for trait in traits])


class Exec(Dialect):
    transport = "exec"

    def events(self, frame: Json, answers: Json) -> tuple[str, ...]:
        match frame.get("type"):
            case "turn.started":
                return ("turn",)
            case "item.completed" if dig(frame, "item", "type") == "agent_message":
                return ("message",)
            case "turn.completed":
                return ("usage", "terminal")
            case "turn.failed":
                return ("terminal",)
        return ()

    def status(self, terminal: Json) -> str:
        return str(terminal.get("type")).removeprefix("turn.")

    def thread(self, frame: Json, answers: Json) -> str | None:
        return frame.get("thread_id")

    def traits(self, opening: Json, request: Json) -> str:
        flags = {word.partition("=")[0] for word in sys.argv}
        return repr([flag in flags for flag in ("--ephemeral", "--output-schema")])


APP_SERVER: Dialect = _AppServer()
EXEC: Dialect = Exec()
