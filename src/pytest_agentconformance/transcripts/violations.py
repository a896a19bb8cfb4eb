"""Checking a transcript as a stream: one of our recordings, or a raw capture of any transport."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import Any

from .._base.errors import KitError
from .._base.vocabulary import ACP, APP_SERVER, EXEC, Transport
from ..model.journal import Ended, Frame, Header, Launch
from ..model.pack import Pack
from .acp_stream import AcpStream
from .app_server_stream import AppServerStream
from .conversation import Conversation, Message, Release
from .exec_stream import ExecStream
from .lines import Line, parse_json, read_lines, refuse_if_cut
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
        #: Frames of a recording that are labelled as synthetic faults.
        self.synthetic = 0

    def violations(self) -> Iterator[Violation]:
        """Raises KitError where the file cannot be read on."""
        lines = read_lines(self.path)
        first = next(lines, None)
        if first is None:
            raise KitError(f"{self.path}: is empty; if codex failed to start, its stderr says why")
        read = self._recording if is_header(first, self.path) else self._capture
        yield from read(chain([first], lines))

    def _recording(self, lines: Iterator[Line]) -> Iterator[Violation]:
        running: dict[int, Conversation] = {}
        launched = False
        for line in lines:
            match record := as_record(line, self.path):
                case Header():
                    self.release.named(record.codex)
                case Launch():
                    launched = True
                    if record.transport:
                        running[record.launch] = _KINDS[record.transport](self.release)
                case Frame():
                    found = self._frame(running.get(record.launch), record, line.number)
                    self.synthetic += record.fault is not None
                    # A frame that is labelled as wrong on purpose still takes its part in the conversation.
                    yield from (violation for violation in found if record.fault is None)
                case Ended(kind="exit") if record.launch in running:
                    conversation = running.pop(record.launch)
                    # A signal or a closed stdin may end a turn early. Exit 0 under exec may not.
                    if record.code == 0 and not conversation.duplex:
                        yield from _ending(conversation, line.number)
        if not launched:
            raise KitError(f"{self.path}: the recording holds no launch; record it again")

    def _frame(self, conversation: Conversation | None, frame: Frame, line: int) -> Iterable[Violation]:
        way = frame.direction
        is_json = frame.text.lstrip().startswith("{")
        if not conversation or not is_json or way == "err" or (way == "in" and not conversation.duplex):
            self.skipped += 1
            return ()
        try:
            return self._take(conversation, parse_json(frame.text, self.path, line), line, way)
        except ValueError as error:
            return self._take(conversation, error, line, way)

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
                yield from self._take(conversation, message, place, None)
        if conversation is None:
            raise KitError(
                f"{self.path}: holds no frames; expected a recording, the output of `codex exec --json` or "
                "an app-server log, with one JSON object a line"
            )
        yield from _ending(conversation, number)

    def _message_on(self, line: Line) -> Message | ValueError | None:
        """The frame on a line of a capture, the error of a broken one, or None if the line is no frame."""
        prefix = _PREFIX.match(line.text)
        bare = line.text.startswith("{")
        try:
            message: Message = parse_json(line.text[prefix.end() if prefix else 0 :], self.path, line.number)
        except ValueError as error:
            if bare or prefix:
                refuse_if_cut(self.path, line, error)
            return error if bare and prefix else None
        if not isinstance(message, dict):
            return None
        if _kind_of(message):
            return message
        if message.get("kind") == "header":
            raise KitError(f"{self.path}:{line.number}: a recording starts here; delete the lines above it")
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
        self, conversation: Conversation, message: Message | ValueError, line: int, way: Direction | None
    ) -> list[Violation]:
        self.frames += 1
        self.transports.add(conversation.transport)
        if isinstance(message, ValueError):
            conversation.lose_frame()
            return [Violation(line, f"$: expected JSON, got a broken frame ({message})")]
        return [Violation(line, problem) for problem in conversation.take(message, line, way)]


def _kind_of(message: Any) -> type[Conversation] | None:
    kinds = _KINDS.values() if isinstance(message, dict) else ()
    return next((kind for kind in kinds if kind.recognises(message)), None)


def _ending(conversation: Conversation, line: int) -> Iterator[Violation]:
    return (Violation(line, missing) for missing in conversation.unexplained(conversation.unfinished()))
