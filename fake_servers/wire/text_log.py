"""The dialect of `exec` without `--json`: a log for people on stderr, and at the end the answer on stdout.

The log's lines are read as the events that `--json` would have sent, so claims, faults and judges need no
more than that dialect's rules. A turn looks like this:

    user                the turn starts. The prompt follows
    codex               the next line is a message, or its first line
    ERROR: reason       a notice. Only when the turn fails is the same one given again
    tokens used         the next line is the usage
"""

from __future__ import annotations

from .dialects import Exec

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ..script import Json

_AFTER_HEADING: dict[str, Json] = {
    "codex": {"type": "item.completed", "item": {"type": "agent_message"}},
    "tokens used": {"type": "usage"},
}
#: Faults that change or add JSON frames, of which a log has none.
_ON_FRAMES = ("drop", "edit", "repeat", "postpone", "play", "ask", "truncate")


class TextLog(Exec):
    """It remembers the lines before, so each launch needs its own."""

    has_log = True

    def __init__(self) -> None:
        self._has_started = self._has_answered = False
        self._previous = ""
        self._errors: set[str] = set()
        #: The prompt's lines that are still to be echoed. They may look like any of the log's own.
        self._echoes: list[str] = []

    def claimed(self, prompt: str) -> None:
        self._echoes = [line for line in prompt.splitlines() if _has_meaning(line)]

    def parse(self, text: str, direction: str) -> Json:
        if direction == "out":
            is_first, self._has_answered = not self._has_answered, True
            return {"type": "turn.completed"} if is_first else {}
        line, previous, self._previous = _plain(text), self._previous, ""
        if not self._has_started:
            self._has_started = line == "user"
            return {"type": "turn.started"} if self._has_started else {}
        if line in self._echoes:
            self._echoes.remove(line)
            return {}
        if previous in _AFTER_HEADING:
            return _AFTER_HEADING[previous]
        self._previous = line
        if line in self._errors:
            return {"type": "turn.failed"}
        if line.startswith("ERROR: ") and "Reconnecting" not in line:
            self._errors.add(line)
        return {}

    def events(self, frame: Json, answers: Json) -> tuple[str, ...]:
        match frame.get("type"):
            case "usage":
                return ("usage",)
            case "turn.completed":
                return ("terminal",)
        return super().events(frame, answers)


def _has_meaning(line: str) -> bool:
    return line in _AFTER_HEADING or line.startswith("ERROR: ")


def _plain(line: str) -> str:
    """Without the colours of `--color always`."""
    first, *coloured = line.split("\x1b[")
    return first + "".join(part.partition("m")[2] for part in coloured)


def needs_json(fault: Json) -> bool:
    """Whether a fault is beyond plain text, in which only the exit says how the turn has ended."""
    match fault["kind"]:
        case "insert":
            return not all(isinstance(line, str) for line in fault["lines"])
        case "exit":
            return bool(fault["code"] == 0 and fault["on"] != "launch")
        case "linger":
            return not fault["grandchild"]
    return fault["kind"] in _ON_FRAMES
