"""Taking keys, tokens, home paths and host names out of a run's events.

A frame that holds none of them stays as it is, byte for byte.
"""

import json
import os
import re
import socket
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import accumulate
from typing import Any, NamedTuple

from ..model.journal import AnyEvent, Frame, Launch, only
from .lines import too_deep
from .secrets import (
    MASK,
    SHAPES,
    TOKEN,
    field_name,
    named_secrets,
    names_secret,
    overridden_secrets,
    spellings,
)

HOME = "/home/user"
HOST = "localhost"
EMAIL = "user@example.com"

_PATH_START = r"(?<![\w}.~-])"
_ANY_HOME = re.compile(rf"{_PATH_START}(?:/home/|/Users/|[A-Z]:\\+Users\\+)\w(?:[\w.-]*\w)?")
#: Fields that hold the protocol's own words, whatever this machine and its users are called.
_PROTOCOL_FIELDS = frozenset({"method", "type", "kind", "status", "direction", "sessionUpdate", "agentPath"})
_HOST_FIELDS = frozenset({"serverName", "hostname", "host"})


class _Span(NamedTuple):
    start: int
    end: int
    stand_in: str


class Scrubber:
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
        self._secrets = {form for secret in found if secret for form in spellings(secret)}
        self._literals = dict.fromkeys(self._secrets, MASK) | {k: v for k, v in replace.items() if k}
        homes = {os.path.expanduser("~"), *(env.get("HOME", "") for env in environments)}
        homes = {form.rstrip("/") for home in homes if home for form in (home, os.path.realpath(home))}
        self._hosts = {socket.gethostname(), socket.gethostname().partition(".")[0]} - {""}
        of_this_machine = [
            *((re.compile(rf"{_PATH_START}{re.escape(home)}(?![\w-])"), HOME) for home in homes if home),
            *((re.compile(rf"(?<![\w.-]){re.escape(host)}(?![\w-])"), HOST) for host in self._hosts),
        ]
        self._patterns = [
            *((shape, MASK) for shape in SHAPES),
            *((pattern, word) for pattern, word in of_this_machine if not pattern.search(foreign)),
            (_ANY_HOME, HOME),
        ]

    def scrub(self, events: Sequence[AnyEvent]) -> list[AnyEvent]:
        contents = [_content(event) for event in events]
        self._scrub_deltas(events, contents)
        return [
            _with_content(event, self.value(content)) for event, content in zip(events, contents, strict=True)
        ]

    def finds_secret(self, line: str) -> bool:
        """A scan of what is about to be written, which does not depend on how the line is built."""
        return any(secret in line for secret in self._secrets) or TOKEN.search(line) is not None

    def _spans(self, text: str) -> list[_Span]:
        """What to replace, in order. Of two that overlap the earlier wins, then the longer."""
        found = [
            _Span(*match.span(), stand_in)
            for literal, stand_in in self._literals.items()
            if literal in text
            for match in re.finditer(re.escape(literal), text)
        ]
        for pattern, stand_in in self._patterns:
            found += (_Span(*match.span(match.lastindex or 0), stand_in) for match in pattern.finditer(text))
        spans: list[_Span] = []
        for span in sorted(found, key=lambda span: (span.start, -span.end)):
            if not spans or span.start >= spans[-1].end:
                spans.append(span)
            elif span.end > spans[-1].end and span.stand_in == MASK:
                spans.append(span._replace(start=spans[-1].end))
        return spans

    def _pieces(self, pieces: Sequence[str]) -> list[str]:
        """Scrub a text that came in pieces. A stand-in goes into the piece in which its span began."""
        text = "".join(pieces)
        spans = self._spans(text)[::-1]
        clean, position = [], 0
        for end in accumulate(map(len, pieces)):
            parts = []
            while spans and spans[-1].start < end:
                span = spans.pop()
                parts += [text[position : span.start], span.stand_in]
                position = span.end
            clean.append("".join(parts) + text[position:end])
            position = max(position, end)
        return clean

    def value(self, value: Any, name: str = "", table: str = "") -> Any:
        """A scrubbed copy of a JSON value, which stands under `name` in the object called `table`."""
        if isinstance(value, dict):
            return {
                self.value(key): self.value(item, field_name(value, key), name if key != "name" else "")
                for key, item in value.items()
            }
        if isinstance(value, list | tuple):
            return type(value)(self.value(item, name, table) for item in value)
        if not isinstance(value, str) or not value or name in _PROTOCOL_FIELDS:
            return value
        if names_secret(name, table):
            return self._literals.get(value, MASK)
        if name == "email":
            return EMAIL
        # A host that is called `user` or `default` must not take the protocol's word with it.
        if value in self._hosts and value.isalpha() and name not in _HOST_FIELDS:
            return value
        return self._pieces([value])[0]

    def _scrub_deltas(self, events: Sequence[AnyEvent], contents: Sequence[Any]) -> None:
        streams: defaultdict[str, list[tuple[dict[str, Any], str]]] = defaultdict(list)
        for event, content in zip(events, contents, strict=True):
            if isinstance(event, Frame) and isinstance(content, dict):
                for stream, holder, key in _deltas(content):
                    streams[repr((event.launch, event.event, stream))].append((holder, key))
        for deltas in streams.values():
            clean = self._pieces([holder[key] for holder, key in deltas])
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
