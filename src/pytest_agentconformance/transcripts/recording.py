"""Recordings on disk: the records of `journal`, one a line, with a header first."""

import json
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path

from pydantic import ValidationError

from .._base.errors import KitError
from .._base.files import write_atomically
from .._base.validation import describe
from ..model.journal import FORMAT, RECORD, AnyEvent, Frame, Header, Launch, Record, only
from .lines import Line, parse_json, read_lines, read_object
from .scrubber import Scrubber


@dataclass(frozen=True)
class Recording:
    header: Header
    events: tuple[AnyEvent, ...]

    @property
    def launches(self) -> list[Launch]:
        return only(Launch, self.events)

    @property
    def frames(self) -> list[Frame]:
        return only(Frame, self.events)


def write_recording(
    path: Path,
    records: Iterable[Record],
    *,
    replace: Mapping[str, str] | None = None,
    secrets: Iterable[str] = (),
) -> Recording:
    """Write a header and its events as a recording, scrubbed. Every recording is written here.

    `replace` maps texts of this run, such as the stage's path, to what stands for them. `secrets` adds to
    those that are found by their shape or their name. If a secret survives, nothing is written.
    """
    header, *rest = records
    assert isinstance(header, Header), "a recording starts with a header"
    events = [record for record in rest if not isinstance(record, Header)]
    scrubber = Scrubber(events, replace or {}, secrets)
    start = min((event.at for event in events), default=0.0)
    clean = tuple(
        event.model_copy(update={"at": round(event.at - start, 3)}) for event in scrubber.scrub(events)
    )
    lines = [_as_line(record) for record in (header, *clean)]
    for number, line in enumerate(lines, 1):
        if scrubber.finds_secret(line):
            raise KitError(
                f"{path}: not written, because a secret in record {number} could not be scrubbed; "
                "record a run that does not show it"
            )
    write_atomically(path, "".join(lines))
    return Recording(header, clean)


def _as_line(record: Record) -> str:
    fields = {"kind": record.kind} | record.model_dump(exclude_defaults=not isinstance(record, Header))
    return json.dumps(fields, ensure_ascii=False, separators=(",", ":")) + "\n"


def is_header(line: Line, path: Path) -> bool:
    try:
        data = parse_json(line.text, path, line.number)
    except ValueError:
        return False
    return isinstance(data, dict) and data.get("kind") == "header"


def as_record(line: Line, path: Path) -> Record:
    where = f"{path}:{line.number}"
    data = read_object(path, line)
    if isinstance(data, dict) and data.get("kind") == "header" and data.get("format", FORMAT) != FORMAT:
        raise KitError(
            f"{where}: a recording of format {data['format']!r:.20}, and this kit reads format {FORMAT}; "
            "upgrade pytest-agentconformance"
        )
    try:
        return RECORD.validate_python(data)
    except ValidationError as error:
        raise KitError(f"{where}: not a record of a recording ({describe(error)}); record it again") from None


def read_recording(path: Path) -> Recording:
    lines = read_lines(path)
    first = next(lines, None)
    header = as_record(first, path) if first and is_header(first, path) else None
    if not isinstance(header, Header):
        raise KitError(
            f"{path}: not a recording, as it does not start with a header; "
            "make one with `agentconformance record`"
        )
    records = (as_record(line, path) for line in lines)
    return Recording(header, tuple(record for record in records if not isinstance(record, Header)))
