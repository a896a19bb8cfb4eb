"""Checking a transcript as a stream: one of our recordings, or a raw capture of any transport."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import Any

from ..errors import KitError
from ..journal import Ended, Frame, Header, Launch
from ..packs.pack import Pack
from ..vocabulary import ACP, APP_SERVER, EXEC, Transport
from .acp_stream import AcpStream
from .app_server_stream import AppServerStream
from .conversation import Conversation, Message, Release
from .exec_stream import ExecStream
from .lines import Line, cut_short, parse_json, read_lines
from .recording import as_record, is_header
from .schema import Direction

#: Any JSON-RPC message passes for app-server's, so that comes last.
_KINDS: dict[Transport, type[Conversation]] = {EXEC: ExecStream, ACP: AcpStream, APP_SERVER: AppServerStream}
#: A time stamp, an arrow or a tag that a logger put ahead of a frame.
_PREFIX = re.compile(r'[^{]{0,120}(?=\{\s*")')
#: How many objects may come before the first that tells the transport.
_MOST_UNRECOGNISED = 16


@dataclass(frozen=True)
class Violation:
    line: int
    message: str


class Transcript:
    """One pass over a file. The counts are final once `violations` is exhausted."""

    def __init__(self, path: Path, pack: Pack | None = None) -> None:
        self.path = path
        self.release = Release(pack)
        self.transports: set[str] = set()
        self.frames = 0
        #: Lines that are no frames, such as stderr in a capture.
        self.skipped = 0

    def violations(self) -> Iterator[Violation]:
        """Raises KitError where the file cannot be read on."""
        lines = read_lines(self.path)
        first = next(lines, None)
        if first is None:
            raise KitError(f"{self.path}: is empty; if codex failed to start, its stderr says why")
        read = self._recording if is_header(first, self.path) else self._capture
        yield from read(chain([first], lines))
        if not self.frames:
            raise KitError(
                f"{self.path}: holds no frames; expected a recording, the output of `codex exec --json` or "
                "an app-server log, with one JSON object a line"
            )

    def _recording(self, lines: Iterator[Line]) -> Iterator[Violation]:
        running: dict[int, Conversation] = {}
        for line in lines:
            match as_record(line, self.path):
                case Header(codex=version):
                    self.release.named(version)
                case Launch(launch=launch, transport=transport) if transport:
                    running[launch] = _KINDS[transport](self.release)
                case Frame(direction="in" | "out" as direction, launch=launch, text=text) if (
                    launch in running
                ):
                    if direction == "out" or running[launch].duplex:
                        yield from self._frame(running[launch], text, line.number, direction)
                case Ended(kind="exit", launch=launch, code=code) if launch in running:
                    conversation = running.pop(launch)
                    # A signal or a closed stdin may end a turn early. Exit 0 under exec may not.
                    if code == 0 and not conversation.duplex:
                        yield from _ending(conversation, line.number)

    def _frame(self, conversation: Conversation, text: str, line: int, way: Direction) -> Iterator[Violation]:
        if not text.lstrip().startswith("{"):
            self.skipped += 1
            return
        try:
            message = parse_json(text, self.path, line)
        except ValueError as error:
            conversation.lose_frame()
            yield Violation(line, f"$: expected JSON, got a broken frame ({error})")
        else:
            yield from self._take(conversation, message, line, way)

    def _capture(self, lines: Iterator[Line]) -> Iterator[Violation]:
        conversation = None
        early: list[tuple[int, Message | ValueError]] = []
        number = 0
        for line in lines:
            found = self._message_on(line)
            if found is None:
                self.skipped += 1
                continue
            number = line.number
            early = [*early[-_MOST_UNRECOGNISED:], (number, found)]
            if conversation is None and (kind := _kind_of(found)):
                conversation = kind(self.release)
            while conversation and early:
                place, message = early.pop(0)
                if isinstance(message, ValueError):
                    conversation.lose_frame()
                    yield Violation(place, f"$: expected JSON, got a broken frame ({message})")
                else:
                    yield from self._take(conversation, message, place, None)
        if conversation:
            yield from _ending(conversation, number)

    def _message_on(self, line: Line) -> Message | ValueError | None:
        """The frame on a line of a capture, the error of a broken one, or None if the line is no frame."""
        prefix = _PREFIX.match(line.text)
        bare = line.text.startswith("{")
        try:
            message: Message = parse_json(line.text[prefix.end() if prefix else 0 :], self.path, line.number)
        except ValueError as error:
            if bare and line.last:
                raise cut_short(self.path, line) from None
            return error if bare and prefix else None
        if not isinstance(message, dict):
            return None
        if _kind_of(message):
            return message
        if "payload" in message and "timestamp" in message and "type" in message:
            raise KitError(
                f"{self.path}: this is a rollout file, codex's own log of a session, and not a stream "
                "that a harness reads; capture `codex exec --json`, or use `agentconformance record`"
            )
        wrapped = [value for value in message.values() if _kind_of(value)]
        if len(wrapped) == 1:
            return dict(wrapped[0])
        return message if bare and "level" not in message else None

    def _take(
        self, conversation: Conversation, message: Message, line: int, way: Direction | None
    ) -> Iterator[Violation]:
        self.frames += 1
        self.transports.add(conversation.transport)
        return (Violation(line, problem) for problem in conversation.take(message, line, way))


def _kind_of(message: Any) -> type[Conversation] | None:
    kinds = _KINDS.values() if isinstance(message, dict) else ()
    return next((kind for kind in kinds if kind.recognises(message)), None)


def _ending(conversation: Conversation, line: int) -> Iterator[Violation]:
    return (Violation(line, missing) for missing in conversation.unexplained(conversation.unfinished()))
