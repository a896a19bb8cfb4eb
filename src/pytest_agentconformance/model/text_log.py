"""Runs of `exec` without `--json`, whose only account of a turn is a log for people on stderr."""

import re
from collections.abc import Iterator

from .._base.values import Json
from .._base.vocabulary import EXEC
from .evidence import Evidence
from .journal import Frame

NO_EVENTS = "without `--json`, codex sends no such event"
USE_JSON = "run `codex exec` with `--json`"

_COMMAND = re.compile(r" (?:succeeded|exited (-?\d+))(?: in \w+)?:")
_PATCH = re.compile(r"patch: (\w+)")
_TOOL = re.compile(r"mcp: (.+)/(.+) \((\w+)\)")
_HEADINGS = ("codex", "exec", "apply patch", "tokens used")


def is_text_log(run: Evidence) -> bool:
    return run.transport is EXEC and any(f.direction == "err" and "turn" in f.events for f in run.frames)


def logged_items(run: Evidence) -> Iterator[tuple[Frame, Json]]:
    """Each line that tells the result of a tool, with the item that `--json` would have completed."""
    item: Json | None = None
    for frame in run.frames if is_text_log(run) else ():
        if frame.direction != "err" or frame.text in _HEADINGS:
            item = None
        elif found := _COMMAND.fullmatch(frame.text):
            item = {"status": "failed" if found[1] else "completed", "exit_code": int(found[1] or 0)}
        elif found := _PATCH.fullmatch(frame.text):
            item = {"status": found[1]}
        elif found := _TOOL.fullmatch(frame.text):
            item = {"server": found[1], "tool": found[2], "status": found[3]}
        if item:
            yield frame, item
