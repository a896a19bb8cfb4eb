"""Cutting a two-way recording into exchanges: a request of the harness's, and all that it brought about.

The harness may then ask in another order, with other ids, and leave requests out.
"""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ..script import Json
    from ..wire import Dialect
    from .tape import Take

#: What a harness sends to act on a turn that is under way.
INTERVENTIONS = ("turn/interrupt", "turn/steer", "session/cancel")


class Exchange:
    def __init__(self, name: str, take: Take, request: Json, thread: str | None) -> None:
        self.name = name
        self.take = take
        self.request = request
        self.thread = thread
        #: The frames that codex sent, and among them those of the harness that it went on after.
        self.frames: list[Json] = []
        #: Set if codex ended by itself after the last frame.
        self.exit_code: int | None = None

    def differences(self, request: Json) -> int:
        """In how many params a request departs from the recorded one."""
        old, new = params_of(self.request), params_of(request)
        return sum(old.get(name) != new.get(name) for name in {*old, *new})


def params_of(message: Json) -> Json:
    params = message.get("params")
    return params if isinstance(params, dict) else {}


class _Cutter:
    def __init__(self, take: Take, dialect: Dialect) -> None:
        self.exchanges: list[Exchange] = []
        self.latest: Exchange | None = None
        self._take = take
        self._dialect = dialect
        self._greeting: list[Json] = []
        self._unanswered: dict[tuple[object, str], Exchange] = {}
        self._heard_on: dict[str, object] = {}
        self._asking: dict[str, Exchange] = {}
        #: By thread: the turn that is under way, and the latest request about it.
        self._running: dict[str | None, Exchange] = {}
        self._about: dict[str | None, Exchange] = {}

    def incoming(self, frame: Json) -> None:
        data = frame["data"]
        thread = self._dialect.thread(data, {})
        if "method" not in data:
            if asker := self._asking.pop(repr(data.get("id")), None):
                asker.frames.append(frame)
            return
        if data["method"] in INTERVENTIONS and thread in self._running:
            self._running[thread].frames.append(frame)
        if "id" not in data:
            return
        exchange = Exchange(f"{self._take.number}-{len(self.exchanges)}", self._take, data, thread)
        exchange.frames, self._greeting = self._greeting, []
        self.exchanges.append(exchange)
        self._unanswered[frame.get("connection"), repr(data["id"])] = self._about[thread] = exchange
        if data["method"] in self._dialect.turn_methods:
            self._running.setdefault(thread, exchange)

    def outgoing(self, frame: Json) -> None:
        data = frame["data"]
        is_reply = "id" in data and "method" not in data
        answered = (
            self._unanswered.pop((frame.get("connection"), repr(data["id"])), None) if is_reply else None
        )
        request = answered.request if answered else {}
        thread = self._dialect.thread(data, request)
        if frame["direction"] == "out" and not answered and self._is_copy(frame):
            return
        self.latest = owner = answered or self._owner(thread)
        (owner.frames if owner else self._greeting).append(frame)
        if answered:
            self._about.setdefault(thread, answered)
        elif owner and "id" in data:
            self._asking[repr(data["id"])] = owner
        refused = "error" in data and answered is self._running.get(thread)
        if refused or "terminal" in self._dialect.events(data, request):
            self._running.pop(thread, None)

    def _is_copy(self, frame: Json) -> bool:
        """Whether another connection got this very frame. A replay sends it once, to the one that asked."""
        return bool(
            self._heard_on.setdefault(frame["text"], frame.get("connection")) != frame.get("connection")
        )

    def _owner(self, thread: str | None) -> Exchange | None:
        if thread and (owner := self._running.get(thread) or self._about.get(thread)):
            return owner
        # A child thread's frames, and those of no thread, go with the turn that is under way.
        return next(iter(self._running.values()), self.exchanges[-1] if self.exchanges else None)


def cut(take: Take, dialect: Dialect) -> list[Exchange]:
    cutter = _Cutter(take, dialect)
    on_socket = any(frame.get("connection") for frame in take.frames)
    for frame in take.frames:
        if frame["direction"] == "in":
            cutter.incoming(frame)
        # A replay announces its own address, which need not be the recorded one.
        elif cutter.exchanges or frame["direction"] == "out" or not on_socket:
            cutter.outgoing(frame)
    if cutter.exchanges and not take.saw_eof and not take.saw_signal:
        last = cutter.latest if take.frames[-1]["direction"] != "in" else None
        (last or cutter.exchanges[-1]).exit_code = take.exit_code
    return cutter.exchanges
