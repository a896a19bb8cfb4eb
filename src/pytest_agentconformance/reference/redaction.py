"""Keeping secrets out of all that the harness logs or returns."""

import base64
import codecs
import json
import sys
from collections.abc import Iterable, Iterator
from typing import Any

from .messages import Json, dig

MASK = "[masked]"
#: A shorter value is masked where it was typed, but would match innocent text anywhere else.
SHORTEST_TYPED = 3
SHORTEST_SECRET = 8
LOG_WIDTH = 4000

#: The argument in which each browser tool takes what it types.
TYPED_ARGUMENT = {
    "browser_type": "text",
    "browser_press_sequentially": "text",
    "browser_handle_dialog": "promptText",
    "browser_fill_form": "fields",
}


def replace_all(value: Any, needles: Iterable[str]) -> Any:
    """A JSON value with the needles masked, the longest first, since one may contain another."""
    ordered = sorted(needles, key=len, reverse=True)
    if isinstance(value, dict):
        return {key: replace_all(each, ordered) for key, each in value.items()}
    if isinstance(value, list):
        return [replace_all(each, ordered) for each in value]
    if isinstance(value, str):
        for needle in ordered:
            value = value.replace(needle, MASK)
    return value


class Redactor:
    """Masks the values that it was told of, and guesses at nothing: hashes and ids stay readable."""

    def __init__(self) -> None:
        self.secrets: set[str] = set()

    def hold(self, secrets: Iterable[str]) -> None:
        for secret in secrets:
            if len(secret) >= SHORTEST_SECRET:
                self.secrets.update(self.spellings(secret))

    def spellings(self, secret: str) -> Iterator[str]:
        yield secret
        yield json.dumps(secret)[1:-1]
        yield base64.b64encode(secret.encode()).decode().rstrip("=")

    def mask(self, value: Any) -> Any:
        return replace_all(value, self.secrets)

    def log(self, line: str) -> None:
        # Masking comes first: a cut could leave half of a secret, which no longer matches.
        print(self.mask(line)[:LOG_WIDTH], file=sys.stderr, flush=True)

    def log_item(self, item: Json) -> None:
        self.log(json.dumps(self.mask(self.loggable(item))))

    def loggable(self, item: Json) -> Json:
        """An item without what is private by its kind."""
        kind = item.get("type")
        if kind in ("userMessage", "imageGeneration", "imageView"):
            return {"type": kind, "id": item.get("id"), "status": item.get("status")}
        if kind in ("mcpToolCall", "mcp_tool_call") and item.get("tool") in TYPED_ARGUMENT:
            return self.without_typed_input(item)
        return item

    def without_typed_input(self, call: Json) -> Json:
        arguments, name = call.get("arguments"), TYPED_ARGUMENT[call["tool"]]
        if not isinstance(arguments, dict):
            return self.unreadable_call(call)
        typed = arguments.get(name)
        if isinstance(typed, list):
            values = [dig(field, "value") for field in typed]
            hidden: Any = [field | {"value": MASK} if isinstance(field, dict) else MASK for field in typed]
        else:
            values, hidden = [typed], MASK
        needles = [
            spelling
            for value in values
            if isinstance(value, str) and len(value) >= SHORTEST_TYPED
            for spelling in self.spellings(value)
        ]
        echoes = {key: replace_all(call.get(key), needles) for key in ("result", "error")}
        return call | echoes | {"arguments": arguments | {name: hidden}}

    def unreadable_call(self, call: Json) -> Json:
        """Nobody can tell what was typed, so nothing of the call's content is kept."""
        return call | {"arguments": MASK, "result": MASK, "error": MASK}


class Tail:
    """The end of codex's stderr."""

    LENGTH = 2000

    def __init__(self, redactor: Redactor) -> None:
        self.redactor = redactor
        self.kept = ""
        self._decoder = codecs.getincrementaldecoder("utf-8")(errors="replace")

    def feed(self, data: bytes) -> None:
        # Masking spans writes and comes before the cut, since a secret can straddle either.
        self.kept = self.redactor.mask(self.kept + self._decoder.decode(data))[-self.LENGTH :]

    def text(self) -> str:
        return self.kept.strip()
