"""The frame templates of the real bridge, in fixtures/acp."""

from __future__ import annotations

import os

from ..quick import loads
from ..tables import dig

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ..script import Json

_PATH = os.path.join(os.path.dirname(os.path.dirname(os.path.dirname(__file__))), "fixtures", "acp")


class Templates:
    def __init__(self) -> None:
        with open(os.path.join(_PATH, "clips.json"), "rb") as file:
            data = loads(file.read())
        #: The methods that the real bridge has, each with the params that it must be given.
        self.required: dict[str, list[str]] = data["required"]
        #: By method, the reply and the notifications around it.
        self.replies: dict[str, list[Json]] = data["replies"]
        self.refusals: dict[str, Json] = data["refusals"]
        self.history: dict[str, list[Json]] = data["history"]
        self.turn: dict[str, list[Json]] = data["turn"]
        #: By mode, the kinds of step about which the client is asked.
        self.asks: dict[str, list[str]] = data["asks"]

    def result(self, method: str) -> Json:
        return next(dict(frame["result"]) for frame in self.replies[method] if "result" in frame)

    @property
    def banner(self) -> str:
        about = dig(self.result("initialize"), "agentInfo")
        return f"{about['name']} {about['version']}"
