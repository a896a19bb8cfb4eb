"""One turn: what was asked, and what has come of it so far."""

from collections.abc import Callable

from .messages import Json

#: Is shown an approval request, and says whether to allow it. It runs on a thread of its own.
Handler = Callable[[Json], bool]

#: In seconds, for a case that names no others.
TIMEOUTS = {"idle": 900.0, "handshake": 60.0, "approval": 300.0, "server_start": 30.0, "tool": 3600.0}


class Failure(Exception):
    """The turn cannot go on. The message is the reason that its result gives."""


class Turn:
    def __init__(self, case: Json, handler: Handler | None) -> None:
        self.case = case
        self.handler = handler
        #: What the turn continues: the `session` of an earlier result.
        self.session: Json = case.get("session") or {}
        self.thread: str | None = self.session.get("thread")
        self.id: str | None = None
        self.text = ""
        #: The result's fields that only some turns have.
        self.extras: Json = {}
        self.outcome: str | None = None
        self.error: str | None = None
        self.fault: str | None = None
        #: The items that have started, by id. An approval request names one.
        self.items: dict[str, Json] = {}
        #: The ids of the tools' items that are in progress.
        self.running: set[str] = set()
        #: For each command, whether the sandbox failed to start it.
        self.unstarted: list[bool] = []
        #: What the handler was shown.
        self.asked: list[Json] = []

    @property
    def live(self) -> bool:
        return self.outcome is None

    def timeout(self, name: str) -> float:
        return float((TIMEOUTS | self.case.get("timeouts", {}))[name])

    def say(self, text: str) -> None:
        """Take a whole agent message. The last one is the answer; those before it are commentary."""
        if text.strip():
            self.text = text

    def ran(self, item: Json) -> None:
        """Take a command that has ended."""
        output = item.get("aggregatedOutput") or item.get("aggregated_output") or ""
        self.unstarted.append(item.get("status") == "failed" and output.startswith("bwrap: "))
