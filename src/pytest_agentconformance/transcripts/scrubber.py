"""Taking keys, tokens, home paths and host names out of a run's events.

A frame that holds none of them stays as it is, byte for byte.
"""

import json
import os
import re
import socket
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from .._base.masker import Masker, Span
from .._base.secrets import (
    KEY_ARMOUR,
    KEY_LINE,
    MASK,
    SHAPES,
    TOKEN,
    field_name,
    looks_random,
    named_secrets,
    names_secret,
    overridden_secrets,
)
from .._base.text import UUID
from ..model.journal import AnyEvent, Frame, Launch, only
from .lines import too_deep

HOME = "/home/user"
HOST = "localhost"
EMAIL = "user@example.com"

_PATH_START = r"(?<![\w}.~-])"
_ANY_HOME = re.compile(rf"{_PATH_START}(?:/home/|/Users/|[A-Z]:\\+Users\\+)\w(?:[\w.-]*\w)?")
#: Fields that hold the protocol's own words, whatever this machine and its users are called.
_PROTOCOL_FIELDS = frozenset({"method", "type", "kind", "status", "direction", "sessionUpdate", "agentPath"})
_HOST_FIELDS = frozenset({"serverName", "hostname", "host"})


class Scrubber(Masker):
    """Knows the secrets of one run, and of the machine on which it was made.

    `foreign` is text from elsewhere. If this machine's name or home is in it by chance, that stays.
    """

    def __init__(
        self,
        events: Sequence[AnyEvent],
        replace: Mapping[str, str],
        secrets: Iterable[str],
        foreign: str = "",
    ) -> None:
        launches = only(Launch, events)
        environments = [dict(os.environ), *(launch.env for launch in launches)]
        found = {*secrets, *named_secrets(environments)}
        found.update(value for each in launches for word in each.argv for value in overridden_secrets(word))
        for event in events:
            found.update(named_secrets(_content(event)))
        super().__init__({}, looks_random)
        for secret in filter(None, found):
            self.add(secret)
        self._replace = {known: word for known, word in replace.items() if known}
        homes = {os.path.expanduser("~"), *(env.get("HOME", "") for env in environments)}
        homes = {form.rstrip("/") for home in homes if home for form in (home, os.path.realpath(home))}
        self._hosts = {socket.gethostname(), socket.gethostname().partition(".")[0]} - {""}
        of_this_machine = [
            *((re.compile(rf"{_PATH_START}{re.escape(home)}(?![\w-])"), HOME) for home in homes if home),
            *((re.compile(rf"(?<![\w.-]){re.escape(host)}(?![\w-])"), HOST) for host in self._hosts),
        ]
        self._patterns = [
            *((re.compile(re.escape(known)), word) for known, word in self._replace.items()),
            *((shape, MASK) for shape in SHAPES),
            *((pattern, word) for pattern, word in of_this_machine if not pattern.search(foreign)),
            (_ANY_HOME, HOME),
        ]
        if any(KEY_ARMOUR.search(frame.text) for frame in only(Frame, events)):
            self._patterns.append((KEY_LINE, MASK))

    def scrub(self, events: Sequence[AnyEvent]) -> list[AnyEvent]:
        contents = [_content(event) for event in events]
        self._scrub_deltas(events, contents)
        return [
            _with_content(event, self.clean(content)) for event, content in zip(events, contents, strict=True)
        ]

    def finds_secret(self, line: str) -> bool:
        """A scan of what is about to be written, which does not depend on how the line is built."""
        return any(secret in line for secret in self._forms) or TOKEN.search(line) is not None

    def _spans(self, text: str) -> Iterator[Span]:
        for pattern, label in self._patterns:
            yield from (Span(*match.span(match.lastindex or 0), label) for match in pattern.finditer(text))
        ids = [match.span() for match in UUID.finditer(text)]
        for span in super()._spans(text):
            # Codex's ids start with the time, so one that is a secret shares a piece with its neighbours.
            in_an_id = any(start <= span.start and span.end < end for start, end in ids)
            if not in_an_id or text[span.start : span.end] in self._forms:
                yield span

    def clean(self, value: Any, name: str = "", table: str = "") -> Any:
        """A scrubbed copy of a JSON value, which stands under `name` in the object called `table`."""
        if isinstance(value, dict):
            return {
                self.clean(key): self.clean(item, field_name(value, key), name if key != "name" else "")
                for key, item in value.items()
            }
        if isinstance(value, list | tuple):
            return type(value)(self.clean(item, name, table) for item in value)
        if not isinstance(value, str) or not value or name in _PROTOCOL_FIELDS:
            return value
        if names_secret(name, table):
            return self._replace.get(value, MASK)
        if name == "email":
            return EMAIL
        # A host that is called `user` or `default` must not take the protocol's word with it.
        if value in self._hosts and value.isalpha() and name not in _HOST_FIELDS:
            return value
        return self.text(value)

    def _scrub_deltas(self, events: Sequence[AnyEvent], contents: Sequence[Any]) -> None:
        streams: defaultdict[str, list[tuple[dict[str, Any], str]]] = defaultdict(list)
        for event, content in zip(events, contents, strict=True):
            if isinstance(event, Frame) and isinstance(content, dict):
                for stream, holder, key in _deltas(content):
                    streams[repr((event.launch, event.event, stream))].append((holder, key))
        for deltas in streams.values():
            clean = self.parts([holder[key] for holder, key in deltas])
            for (holder, key), piece in zip(deltas, clean, strict=True):
                holder[key] = piece


def _deltas(message: dict[str, Any]) -> Iterator[tuple[object, dict[str, Any], str]]:
    """Each piece of streamed text in a message: its stream, and the object and key that hold it."""
    params: Any = message.get("params")
    match params:
        case {"delta": str()}:
            yield [params.get(key) for key in ("threadId", "itemId", "summaryIndex")], params, "delta"
        case {"update": {"content": {"text": str()} as content} as update}:
            yield (params.get("sessionId"), update.get("sessionUpdate")), content, "text"
        case {"update": {"_meta": dict(extensions)} as update}:
            for name, extension in extensions.items():
                if isinstance(extension, dict) and isinstance(extension.get("data"), str):
                    yield (update.get("toolCallId"), name), extension, "data"


def _content(event: AnyEvent) -> Any:
    """A copy of what there is to scrub in an event: a frame's JSON or text, or any other record's fields."""
    if isinstance(event, Frame):
        return json.loads(event.text) if event.data and not too_deep(event.data) else event.text
    return event.model_dump(exclude={"env", "pid"} if isinstance(event, Launch) else None)


def _with_content(event: AnyEvent, content: Any) -> AnyEvent:
    if not isinstance(event, Frame):
        return type(event).model_validate(content)
    if content in (event.text, event.data):
        return event
    if not isinstance(content, str):
        content = json.dumps(content, ensure_ascii=False, separators=(",", ":"))
    return Frame(**event.model_dump() | {"text": content})
