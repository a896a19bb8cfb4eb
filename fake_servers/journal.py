"""Writing one launch's journal. The kit's `journal` module defines the records."""

from __future__ import annotations

import _thread
import os
import time

from .quick import dumps

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import NoReturn

    from .script import Script

FORMAT = 1
CRASHED = 70
#: What codex reads in its home besides the config: the user's instructions, and their command rules.
HOME_FILES = ("AGENTS.md", "rules/default.rules")


class Journal:
    """Each record is one appending write, so threads may share a journal and a kill loses nothing."""

    def __init__(self, script: Script) -> None:
        path = os.path.join(script.journal, f"{time.monotonic_ns()}-{os.getpid()}.jsonl")
        self._file = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_APPEND, 0o600)
        # The kit takes the file's name away first, so that a real run's secrets cannot be left on disk.
        while script.data.get("unnamed_journals") and os.fstat(self._file).st_nlink:
            time.sleep(0.005)
        self._append(
            {
                "kind": "header",
                "format": FORMAT,
                "codex": script.codex,
                "stand_in": "real" if script.player in ("proxy", "relay") else "fake",
                "scenario": script.scenario,
                "synthetic": any(fault["kind"] != "cancel" for fault in script.faults),
            }
        )

    def write(self, kind: str, /, **fields: object) -> None:
        self._append({"kind": kind, "at": time.monotonic(), **fields})

    def launch(self, argv: list[str], command: str, transport: str | None = None) -> None:
        self.write(
            "launch",
            pid=os.getpid(),
            argv=argv,
            env=dict(os.environ),
            cwd=os.getcwd(),
            command=command,
            transport=transport,
            codex_home=codex_home(),
            auth_mode=_mode(os.path.join(codex_home(), "auth.json")),
            home_files=[name for name in HOME_FILES if os.path.isfile(os.path.join(codex_home(), name))],
        )

    def frame(self, direction: str, text: str, fault: str | None = None, **meaning: object) -> None:
        self.write("frame", direction=direction, text=text, fault=fault, **meaning)

    def crash(self, error: BaseException) -> NoReturn:
        """Exit on a fault of the kit's own, which must not be taken for the harness's."""
        import traceback

        self.write(
            "gap", message="the stand-in crashed:\n" + "".join(traceback.format_exception(error, limit=-4))
        )
        os._exit(CRASHED)

    def start_thread(self, work: Callable[..., object], *arguments: object) -> None:
        def guarded() -> None:
            try:
                work(*arguments)
            except Exception as error:
                self.crash(error)

        _thread.start_new_thread(guarded, ())

    def _append(self, record: dict[str, object]) -> None:
        os.write(self._file, dumps(record, separators=(",", ":")).encode() + b"\n")


def codex_home() -> str:
    """The home that this launch was given."""
    return os.path.abspath(os.environ.get("CODEX_HOME") or os.path.expanduser("~/.codex"))


def _mode(path: str) -> int | None:
    try:
        return os.stat(path).st_mode & 0o777
    except OSError:
        return None
