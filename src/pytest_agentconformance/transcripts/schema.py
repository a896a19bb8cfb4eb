"""Holding one JSON-RPC message to a protocol's schema, with the variant chosen by its method."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from difflib import get_close_matches
from functools import cache, reduce
from operator import getitem
from typing import Any, Literal

from ..model.pack import Pack
from .shapes import MISSING, JsonPath, Mismatch, Shape, Shapes, show, spell

Direction = Literal["in", "out"]

_SENDER = {"in": "client", "out": "server"}
_ID = {"type": ["string", "integer"]}
_ERROR = {
    "type": "object",
    "required": ["code", "message"],
    "properties": {"code": {"type": "integer"}, "message": {"type": "string"}},
}


@dataclass(frozen=True)
class IgnoredField:
    path: JsonPath
    #: The known field that it is a misspelling of, if any.
    meant: str | None

    def __str__(self) -> str:
        return spell(self.path) + (f" (did you mean {self.meant}?)" if self.meant else "")


def closest(word: str, known: Iterable[str]) -> str | None:
    """The known word that `word` resembles, whatever its case and underscores."""
    bare = {name.lower().replace("_", ""): name for name in known}
    close = get_close_matches(word[:200].lower().replace("_", ""), bare, n=1, cutoff=0.8)
    return bare[close[0]] if close else None


def _is_renamed(message: Any, mismatch: Mismatch) -> bool:
    """Codex's generated schema has a few fields of results in snake case that it sends in camel case."""
    *parents, name = mismatch.path
    camel = re.sub(r"_(\w)", lambda found: found[1].upper(), str(name))
    return mismatch.got == MISSING and camel in reduce(getitem, parents, message)


class RpcSchema:
    """A document in the form of a pack's `schema.json`. The direction `in` is from the client."""

    def __init__(self, document: dict[str, Any], extensions: str = "") -> None:
        """A method that starts with `extensions` is outside the schema, and may hold anything."""
        self._extensions = extensions
        self._document = document
        self._shapes = Shapes(document)

    def methods(self, direction: Direction, *, request: bool) -> dict[str, dict[str, Shape]]:
        """The requests or notifications that go one way, each with its `params` and `result`."""
        table = f"{_SENDER[direction]}_{'requests' if request else 'notifications'}"
        methods: dict[str, dict[str, Shape]] = self._document.get(table, {})
        return methods

    def mismatches(
        self, message: dict[str, Any], direction: Direction, answers: str | None = None
    ) -> list[Mismatch]:
        """Where a message departs from the schema. For a reply, `answers` is the request's method."""
        if "method" not in message:
            return self._of_reply(message, direction, answers)
        method, request = message["method"], "id" in message
        known = self.methods(direction, request=request)
        if self._extensions and str(method).startswith(self._extensions):
            return []
        if not isinstance(method, str) or method not in known:
            return [self._unknown_method(message, direction)]
        found = self._shapes.mismatches(message["id"], _ID, ("id",)) if request else []
        shape = known[method].get("params", True)
        takes_none = not self._shapes.mismatches(None, shape)
        if "params" not in message:
            optional = takes_none or known[method].get("params_optional")
            return (
                found if optional else [*found, Mismatch(("params",), self._shapes.describe(shape), MISSING)]
            )
        # Codex takes an empty object for a method that has no params.
        if takes_none and message["params"] == {}:
            return found
        return found + self._shapes.mismatches(message["params"], shape, ("params",))

    def ignored_fields(
        self, message: dict[str, Any], direction: Direction = "in", answers: str | None = None
    ) -> list[IgnoredField]:
        """The fields of a message's params or result that the schema lacks, and codex drops in silence."""
        if "method" in message:
            part = "params"
            variant = self.methods(direction, request="id" in message).get(str(message["method"]), {})
        else:
            part, variant = "result", self._answered(direction, answers)
        unknown = self._shapes.unknown_fields(message.get(part), variant.get(part, True), (part,))
        return [IgnoredField(path, closest(str(path[-1]), known)) for path, known in unknown]

    def _answered(self, direction: Direction, method: str | None) -> dict[str, Shape]:
        return self.methods("out" if direction == "in" else "in", request=True).get(method or "", {})

    def _of_reply(self, message: dict[str, Any], direction: Direction, answers: str | None) -> list[Mismatch]:
        if "id" not in message:
            absent = "id" if "result" in message or "error" in message else "method"
            return [
                Mismatch((absent,), self._shapes.describe(_ID) if absent == "id" else "a string", MISSING)
            ]
        if "result" in message and message.get("error") is None:
            shape = self._answered(direction, answers).get("result", True)
            found = self._shapes.mismatches(message["id"], _ID, ("id",))
            found += self._shapes.mismatches(message["result"], shape, ("result",))
            return [each for each in found if direction == "in" or not _is_renamed(message, each)]
        if "error" in message:
            return self._shapes.mismatches(message["error"], _ERROR, ("error",))
        if "params" in message:
            return [Mismatch(("method",), "a string", MISSING)]
        return [Mismatch(("result",), "a result or an error", MISSING)]

    def _unknown_method(self, message: dict[str, Any], direction: Direction) -> Mismatch:
        method, request = message["method"], "id" in message
        if not isinstance(method, str):
            return Mismatch(("method",), "a string", show(method))
        if method in self.methods(direction, request=not request):
            if request:
                return Mismatch(("id",), f"none, as {method} is a notification", show(message["id"]))
            return Mismatch(("id",), f"a string or an integer, as {method} is a request", MISSING)
        expected = f"a {_SENDER[direction]} {'request' if request else 'notification'} of this release"
        if close := closest(method, self.methods(direction, request=request)):
            expected += f", such as {show(close)}"
        return Mismatch(("method",), expected, show(method))


@cache
def app_server_schema(pack: Pack) -> RpcSchema:
    return RpcSchema(pack.read("schema.json"))
