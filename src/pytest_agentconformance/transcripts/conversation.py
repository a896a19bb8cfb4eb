"""What `check` needs to know of a transport, and the part that all JSON-RPC transports share."""

from abc import ABC, abstractmethod
from typing import Any, ClassVar

from .._base.errors import KitError
from .._base.vocabulary import Transport
from ..model.pack import Pack, find_pack, release_order, shipped_packs
from .order import NEW, Order, Transition, remember
from .schema import Direction, RpcSchema
from .shapes import Mismatch, show

Message = dict[str, Any]

CONNECTION = {
    # A log may hold one launch after another.
    "initialize": Transition((NEW, "in use"), "greeted", "it once, first in a connection"),
    "initialized": Transition(("greeted", "in use"), "in use", "it after initialize"),
    "client message": Transition(("greeted", "in use"), "in use", "initialize first"),
}

_OPPOSITE: dict[Direction, Direction] = {"in": "out", "out": "in"}
_TELLING_FIELDS = (
    "method",
    "params",
    "result",
    "type",
    "id",
    "item",
    "turn",
    "turnId",
    "itemId",
    "sessionId",
)


def hide_meaning(mismatches: list[Mismatch]) -> bool:
    """Whether mismatches leave it open which event a frame is, or what it is about."""
    return any(len(each.path) <= 3 and each.path[-1] in _TELLING_FIELDS for each in mismatches)


class Release:
    """The codex release that a file is held to: the one asked for, or else the one that the file names."""

    def __init__(self, asked: Pack | None = None) -> None:
        self.pack = asked or find_pack()
        self._settled = asked is not None
        #: The release that the file names, if there is no pack for it.
        self.unknown: str | None = None

    def named(self, version: str) -> None:
        if self._settled or version == self.pack.version:
            return
        try:
            self.pack, self.unknown = find_pack(version), None
        except KitError:
            packs = shipped_packs()
            older = [pack for pack in packs if release_order(pack.version) <= release_order(version)]
            self.pack, self.unknown = (older or packs[:1])[-1], version


class Conversation(ABC):
    """Follows the messages of one launch, or of a raw log."""

    transport: ClassVar[Transport]
    #: Whether the harness sends messages too, and may end a turn by closing stdin.
    duplex: ClassVar[bool] = False

    def __init__(self, release: Release) -> None:
        self.release = release
        self._lost = 0

    def lose_frame(self) -> None:
        """A frame is too broken to tell what it was."""
        self._lost += 1

    def unexplained(self, misplaced: list[str]) -> list[str]:
        """Faults of order, unless a lost frame may be the one that they miss."""
        if misplaced and self._lost:
            self._lost -= 1
            return []
        return misplaced

    @classmethod
    @abstractmethod
    def recognises(cls, message: Message) -> bool:
        """Whether a raw log whose first message is this one is of this transport."""

    @abstractmethod
    def take(self, message: Message, line: int, direction: Direction | None) -> list[str]:
        """What is wrong with the next message. A raw log does not say which way it went."""

    @abstractmethod
    def unfinished(self) -> list[str]:
        """What is missing if the stream ends here."""


class RpcConversation(Conversation):
    """Works out each message's direction, pairs replies with requests, and applies the schema."""

    duplex = True
    #: Fields that tell which method a result answers, in a log that lacks the client's side.
    telling: ClassVar[tuple[tuple[str, str], ...]]

    def __init__(self, release: Release) -> None:
        super().__init__(release)
        self._pending: dict[Direction, dict[str, Message]] = {"in": {}, "out": {}}
        #: The directions that the log is known to hold.
        self.seen: set[Direction] = set()
        #: Where the latest turn began, until any turn ends: a client may leave a side turn running.
        self.turn_since: int | None = None
        self._connection = Order(CONNECTION)

    @property
    @abstractmethod
    def schema(self) -> RpcSchema: ...

    @abstractmethod
    def order(self, message: Message, line: int, direction: Direction, request: Message) -> list[str]:
        """What is wrong with a message's place. For a reply, `request` is what it answers."""

    def unfinished(self) -> list[str]:
        if self.turn_since is None:
            return []
        return [f"the log ends inside the turn that starts on line {self.turn_since}: expected its end"]

    def take(self, message: Message, line: int, direction: Direction | None) -> list[str]:
        request: Message = {}
        stray = False
        if "method" in message:
            direction = self._note(message, direction)
        else:
            certain = direction is not None or len(self.seen) == 2
            direction, request = self._pair(message, direction)
            stray = certain and not request and message.get("id") is not None
            if not request and not certain and isinstance(result := message.get("result"), dict):
                request = next(({"method": method} for field, method in self.telling if field in result), {})
        mismatches = self.schema.mismatches(message, direction, request.get("method"))
        if hide_meaning(mismatches):
            self.lose_frame()
            return [*map(str, mismatches)]
        if stray:
            misplaced = [f"$.id: expected the id of a request that is still open, got {show(message['id'])}"]
        else:
            misplaced = self.order(message, line, direction, request)
        if direction == "in" and (method := message.get("method")):
            row = method if method in CONNECTION else "client message"
            misplaced += self._connection.step(method, line, row=row)
        return [*map(str, mismatches), *self.unexplained(misplaced)]

    def _note(self, message: Message, direction: Direction | None) -> Direction:
        """The direction of a request or notification."""
        method = message["method"]
        if not isinstance(method, str):
            return direction or "out"
        direction = direction or self._sender_of(method)
        if direction is None:
            return "in" if "id" in message and "out" not in self.seen else "out"
        self.seen.add(direction)
        if "id" in message:
            # Only what names a request is kept, since its params can be large.
            params = message.get("params")
            fields = params.items() if isinstance(params, dict) else ()
            names = {key: value for key, value in fields if key.endswith("Id")}
            remember(self._pending[direction], repr(message["id"]), {"method": method, "params": names})
        return direction

    def _sender_of(self, method: str) -> Direction | None:
        for direction in _OPPOSITE:
            if any(method in self.schema.methods(direction, request=each) for each in (False, True)):
                return direction
        return None

    def _pair(self, reply: Message, direction: Direction | None) -> tuple[Direction, Message]:
        """A reply's direction and its request. Each side numbers its own requests, so ids can clash."""
        key = repr(reply.get("id"))
        ways = [direction] if direction else [way for way in _OPPOSITE if self._may_answer(reply, way)]
        if len(ways) > 1:
            ways.sort(key=lambda way: not self._fits(reply, way))
        if not ways:
            return "out", {}
        self.seen.add(ways[0])
        return ways[0], self._pending[_OPPOSITE[ways[0]]].pop(key, {})

    def _may_answer(self, reply: Message, way: Direction) -> bool:
        open_requests = self._pending[_OPPOSITE[way]]
        request = open_requests.get(repr(reply.get("id")))
        if request is None or way in self.seen:
            return request is not None
        # In a log of one direction an id can match by chance. The handshake shows whether there are two.
        opening = request["method"] == "initialize"
        return opening and (len(open_requests) == 1 or ("result" in reply and self._fits(reply, way)))

    def _fits(self, reply: Message, way: Direction) -> bool:
        method = self._pending[_OPPOSITE[way]][repr(reply.get("id"))]["method"]
        return not self.schema.mismatches(reply, way, method)
