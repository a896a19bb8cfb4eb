"""Turning recorded frames into a template, by putting slots in place of all that differs between runs."""

import re
import socket
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from .._base.text import UUID
from .._base.values import Json
from ..fake_servers.templates import CLOSE, OPEN
from ..transcripts.scrubber import HOST

MOCK_URL = re.compile(r"http://127\.0\.0\.1:\d+(?:/v1)?")
#: The exit code of the sample command that fails.
EXIT_CODE = 47

#: A slot, or else a quotation mark that would be taken for the start of one.
_QUOTES = re.compile(rf"({OPEN}[A-Z_]+{CLOSE})|[{OPEN}{CLOSE}]")
_COUNTS = {
    "totaltokens": "ALL",
    "inputtokens": "INPUT",
    "cachedinputtokens": "CACHED",
    "cachewriteinputtokens": "CACHE_WRITE",
    "outputtokens": "OUTPUT",
    "reasoningoutputtokens": "REASONING",
}
#: The objects that hold such counts.
_SUMS = dict.fromkeys(("usage", "total", "total_token_usage"), "TOTAL")
_SUMS |= dict.fromkeys(("last", "last_token_usage"), "LAST")
_BY_KEY = {
    ("item", "id"): "ITEM",
    ("", "itemId"): "ITEM",
    ("", "targetItemId"): "ITEM",
    ("params", "requestId"): "ASKED",
    ("params", "diff"): "DIFF",
    ("", "processId"): "PROCESS",
    ("", "durationMs"): "ELAPSED_MS",
    ("", "proposedExecpolicyAmendment"): "COMMAND_PREFIX",
    ("", "execpolicy_amendment"): "COMMAND_PREFIX",
    ("", "tool_params_display"): "ARGUMENTS_SHOWN",
    ("firstUnread", "turnId"): "TURN",
}
_IN_TEXT = (
    (UUID, "UUID"),
    (MOCK_URL, "BASE_URL"),
    (re.compile(r"(?<=sh )-lc(?= )"), "SHELL_FLAG"),
    (re.compile(r"(?<= in )\d+(?=ms)"), "ELAPSED_MS"),
    (re.compile(r"(?<=tokens used\n)[\d,.]+"), "TOKENS_USED"),
    (re.compile(rf"(?<= exited ){EXIT_CODE}"), "EXIT_CODE"),
)


def slot(name: str) -> str:
    return f"{OPEN}{name}{CLOSE}"


@dataclass(frozen=True)
class Cutter:
    """Finds what differs between runs in three ways: by its value, by its key, and by a pattern in text."""

    #: Slots by the key of a value's holder and its own key; an empty holder is any.
    by_key: Mapping[tuple[str, str], str]
    #: The first pattern to match wins.
    in_text: Sequence[tuple[re.Pattern[str] | str, str]]

    def cut(self, value: Any, values: Mapping[str, Any], holder: str = "") -> Any:
        """A copy with slots. `values` are those that this run used, by the slot that stands for each."""
        for name, known in values.items():
            if known and value == known:
                return slot(name)
        if isinstance(value, list):
            return [self.cut(item, values, holder) for item in value]
        if isinstance(value, dict):
            members = {self._text(key, values): self.cut(it, values, key) for key, it in value.items()}
            return members | self._by_place(value, holder)
        return self._text(value, values) if isinstance(value, str) else value

    def _by_place(self, parent: Json, holder: str) -> Json:
        """The members that are replaced whatever they hold."""
        names = {key: self.by_key.get((holder, key)) or self.by_key.get(("", key)) for key in parent}
        return {key: slot(name) for key, name in names.items() if name and parent[key] is not None}

    def _text(self, text: str, values: Mapping[str, Any]) -> str:
        text = _QUOTES.sub(lambda found: found[1] or '"', text)
        texts = {known: name for name, known in values.items() if known and isinstance(known, str)}
        for known in sorted(texts, key=len, reverse=True):
            text = text.replace(known, slot(texts[known]))
        for pattern, name in self.in_text:
            text = re.sub(pattern, slot(name), text)
        return text


class _CodexCutter(Cutter):
    def _by_place(self, parent: Json, holder: str) -> Json:
        ruled = {key: _by_rule(parent, key, holder) for key in parent if parent[key] is not None}
        found = {key: replacement for key, replacement in ruled.items() if replacement}
        return found | super()._by_place(parent, holder) | _kept_elsewhere(parent, holder)


CODEX = _CodexCutter(_BY_KEY, _IN_TEXT)


def _by_rule(parent: Json, key: str, holder: str) -> str | None:
    value = parent[key]
    if key == "id" and not holder:
        return slot("ASKED" if "method" in parent else "REQUEST")
    if (count := _COUNTS.get(key.lower().replace("_", ""))) and holder in _SUMS:
        return slot(f"{_SUMS[holder]}_{count}")
    if key.endswith(("At", "AtMs")) and isinstance(value, int):
        return slot("NOW_MS" if key.endswith("Ms") else "NOW")
    if key in ("exitCode", "exit_code") and value == EXIT_CODE:
        return slot("EXIT_CODE")
    if key.endswith("Cursor"):
        return "0"  # The fake's cursors are offsets.
    return HOST if key == "serverName" and value == socket.gethostname() else None


def _kept_elsewhere(value: Json, holder: str) -> Json:
    """What replaces the members that the fake takes from its own history."""
    if holder == "item" and value.get("type") == "userMessage":
        slots: Json = {"content": slot("INPUT"), "clientId": slot("CLIENT_MESSAGE")}
    elif holder == "turn" and value.get("items"):
        slots = {"items": [slot("ANSWER")]}
    elif "preview" in value:
        slots = {"turns": [], "path": None, "name": None}
    else:
        return {}
    return {key: replacement for key, replacement in slots.items() if key in value}
