"""One request of the harness's to app-server, and the ways of answering it."""

from __future__ import annotations

import time

from ..refusals import is_id
from ..templates import fill_frames
from .host import BASE_URL
from .rollouts import new_id

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ..script import Json
    from ..templates import Templates
    from .connection import Connection
    from .thread import LoadedThread


class Refused(Exception):
    """The request gets the error reply among `frames`."""

    def __init__(self, frames: list[Json]) -> None:
        self.frames = frames


class Request:
    def __init__(self, connection: Connection, message: Json) -> None:
        self.connection = connection
        self.process = connection.process
        self.id = message["id"]
        self.method: str = message["method"]
        self.params: Json = message["params"] if isinstance(message.get("params"), dict) else {}

    def play(self, name: str, templates: Templates | None = None, /, **slots: object) -> list[Json]:
        """A template's frames. The one that is a reply answers this request."""
        now, thread = time.time(), self.connection.threads.get(str(self.params.get("threadId")))
        usual = {
            "REQUEST": self.id,
            "METHOD": self.method,
            "THREAD": self.params.get("threadId"),
            "CLIENT": self.connection.client.get("name"),
            "CLIENT_VERSION": self.connection.client.get("version"),
            "CODEX_HOME": self.process.call.codex_home,
            "CWD": self.params.get("cwd") or self.process.call.cwd,
            "TURN": (thread.rollout.turns[-1]["id"] if thread and thread.rollout.turns else new_id()),
            "UUID": new_id(),
            "NOW": int(now),
            "NOW_MS": int(now * 1000),
            "ELAPSED_MS": 0,
            "BASE_URL": BASE_URL,
        }
        return fill_frames((templates or self.connection.templates).recorded(name), usual | slots)

    def refusal(self, name: str, /, **slots: object) -> Refused:
        return Refused(self.play(f"error.{name}", **slots))

    def thread_id(self) -> str:
        if not is_id(thread := self.params["threadId"]):
            raise self.refusal("thread-id")
        return str(thread)

    def loaded_thread(self) -> LoadedThread:
        if thread := self.connection.threads.get(self.thread_id()):
            return thread
        raise self.refusal("no-thread")


def result_of(frames: list[Json]) -> Json:
    """The result among a template's frames, to be changed in place. Raises Refused if codex gave an error."""
    reply = next(frame for frame in frames if "method" not in frame)
    if "result" not in reply:
        raise Refused(frames)
    return reply["result"]  # type: ignore[no-any-return]


def page(result: Json, data: list[Json], params: Json) -> None:
    """Put the part of `data` that a listing request asks for into its result."""
    cursor = params.get("cursor") or ""
    start = int(cursor) if cursor.isdecimal() else 0
    end = start + max(params.get("limit") or len(data), 1)
    result["data"] = data[start:end]
    if "nextCursor" in result:
        result["nextCursor"] = str(end) if end < len(data) else None
