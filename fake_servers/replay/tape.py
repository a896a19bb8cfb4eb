"""A recording as the replayer sees it: launches, and which of them is next."""

from __future__ import annotations

import json
import os
import re

from ..wire.stdio import parse

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ..script import Json, Script

FORMAT = 1


class Take:
    """One recorded launch."""

    def __init__(self, launch: Json) -> None:
        self.number: int = launch.get("launch", 0)
        self.argv: list[str] = launch["argv"]
        self.command: str = launch.get("command", "")
        self.transport: str | None = launch.get("transport")
        self.cwd: str = launch.get("cwd", "")
        #: Each frame's record, with its parsed text under `data`.
        self.frames: list[Json] = []
        self.saw_eof = False
        self.saw_signal = False
        #: None if it was killed, or outlived the recording.
        self.exit_code: int | None = None

    def add(self, record: Json) -> None:
        match record["kind"]:
            case "frame":
                data = parse(record["text"]) if record["direction"] != "err" else {}
                self.frames.append(record | {"data": data})
            case "eof":
                self.saw_eof = True
            case "signal":
                self.saw_signal = True
            case "exit":
                self.exit_code = record.get("code", 0)


def read_takes(path: str) -> list[Take]:
    takes: dict[int, Take] = {}
    with open(path, "rb") as file:
        data = file.read()
    for line in data.decode(json.detect_encoding(data), "surrogateescape").split("\n"):
        record = parse(line)
        if record.get("kind") == "header" and record.get("format", FORMAT) != FORMAT:
            raise ValueError(f"not a recording of format {FORMAT}")
        if record.get("kind") == "launch":
            takes[record.get("launch", 0)] = Take(record)
        elif "kind" in record and record.get("launch", 0) in takes:
            takes[record.get("launch", 0)].add(record)
    return list(takes.values())


class Plays:
    """How often any process of the act has played each part. Of equal parts the least played is next."""

    def __init__(self, script: Script) -> None:
        self._prefix = os.path.join(script.state, f"played-{script.data['act'].replace(os.sep, '-')}-")

    def count(self, part: str) -> int:
        try:
            return os.path.getsize(self._prefix + part)
        except FileNotFoundError:
            return 0

    def add(self, part: str) -> None:
        with open(self._prefix + part, "ab") as file:
            file.write(b".")


def moved(text: str, folders: dict[str, str]) -> str:
    """A frame's text with each recorded folder changed to the one that is in use now."""
    spelled = {
        json.dumps(old, ensure_ascii=False)[1:-1]: json.dumps(new, ensure_ascii=False)[1:-1]
        for old, new in folders.items()
        if len(old) > 1
    }
    found = sorted((old for old in spelled if old in text), key=len, reverse=True)
    if not found:
        return text
    return re.sub(f"({'|'.join(map(re.escape, found))})(?![\\w-])", lambda match: spelled[match[1]], text)
