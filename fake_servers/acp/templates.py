"""The templates of fixtures/acp, and filling in their placeholders."""

from __future__ import annotations

import os
import re

from ..quick import loads
from ..wire.dialects import dig

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from ..script import Json

_PLACEHOLDER = re.compile(r"\$\{([A-Z_]+)\}")
_PATH = os.path.join(os.path.dirname(os.path.dirname(os.path.dirname(__file__))), "fixtures", "acp")


def fill(template: Any, values: Json) -> Any:
    """A copy with the values in. A placeholder that is a whole string takes its value's type."""
    if isinstance(template, dict):
        return {key: fill(member, values) for key, member in template.items()}
    if isinstance(template, list):
        return [fill(member, values) for member in template]
    if not isinstance(template, str) or "${" not in template:
        return template
    if whole := _PLACEHOLDER.fullmatch(template):
        return values[whole[1]]
    return _PLACEHOLDER.sub(lambda found: str(values[found[1]]), template)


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
