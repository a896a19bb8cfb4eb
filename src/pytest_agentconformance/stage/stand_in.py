"""Putting a stand-in where a harness can launch it."""

import json
import os
import shlex
import shutil
import sys
import threading
import uuid
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cache
from importlib.util import find_spec
from itertools import islice
from pathlib import Path
from typing import Any, BinaryIO, Literal

from pydantic import TypeAdapter, ValidationError

from .._base.errors import KitError
from .._base.validation import describe
from ..faults import Fault
from ..model.journal import RECORD, AnyEvent, Header
from ..model.pack import Pack
from ..model.script import Script
from ..steps import Step
from .nursery import SPAWNING

SCRIPT_FORMAT = 1
_LAUNCH = (Path(__file__).parent.parent / "fake_servers" / "launch.py").resolve()
#: Far more than any scenario makes. The rest of a flood would only fill the memory.
_MOST_RECORDS = 100_000
_TAKE_S = 0.01
_ROLES = {"codex": "codex", "codex-acp": "acp-agent", "mcp-witness": "witness"}
_STEPS: TypeAdapter[list[Step]] = TypeAdapter(list[Step])
_FAULTS: TypeAdapter[list[Fault]] = TypeAdapter(list[Fault])


@dataclass(frozen=True)
class StandIn:
    """The fake; with `real` the proxy, and with `relay` too without the mock; or a `recording`."""

    pack: Pack
    real: Path | None = None
    relay: bool = False
    recording: Path | None = None

    @property
    def kind(self) -> Literal["fake", "real"]:
        return "real" if self.real else "fake"

    @property
    def player(self) -> str:
        if self.real:
            return "relay" if self.relay else "proxy"
        return "replay" if self.recording else "fake"


@dataclass(frozen=True)
class ScriptedTurn:
    steps: Sequence[Step]
    #: What the turn's prompt holds. Turns without one are played in order.
    nonce: str | None = None
    #: A prompt with one of these phrases is a side turn's, even if it holds the nonce.
    unless: tuple[str, ...] = ()


def scripted_turns(script: Script) -> list[ScriptedTurn]:
    return [ScriptedTurn(turn.steps, turn.when) for turn in script.every_turn]


@cache
def _libraries() -> Path:
    """Where `websockets` is. A stand-in starts without site-packages, and needs it to listen on a socket."""
    spec = find_spec("websockets")
    assert spec and spec.origin
    return Path(spec.origin).parent.parent


def foreign_files(bin: Path) -> list[Path]:
    """Files that an installation would overwrite, and that no installation wrote."""

    def is_stub(path: Path) -> bool:
        with suppress(OSError), path.open("rb") as file:
            return os.fsencode(f"fake_servers/{_LAUNCH.name}") in file.read(2**14)
        return False

    return [bin / name for name in _ROLES if os.path.lexists(bin / name) and not is_stub(bin / name)]


class Installation:
    """The executables in `bin`, and in `folder` the files through which they and the kit meet."""

    def __init__(self, bin: Path, folder: Path, stage: Path) -> None:
        self.stage = stage
        self._act = uuid.uuid4().hex
        self.codex, self.acp_agent, self.witness = (bin / name for name in _ROLES)
        self.script = folder / "script.json"
        self.journal = folder / "journal"
        self.state = folder / "state"
        #: The journals that exist only as these descriptors, by the name that each had.
        self._unnamed: dict[str, int] | None = None
        for each in (bin, self.journal, self.state):
            each.mkdir(parents=True, exist_ok=True)
        with SPAWNING:
            for name, role in _ROLES.items():
                command = shlex.join([sys.executable, "-IS", "-Xutf8", str(_LAUNCH), str(self.script), role])
                (bin / name).write_text(f'#!/bin/sh\nexec {command} "$@"\n', "utf-8", "surrogateescape")
                (bin / name).chmod(0o755)

    def load(
        self,
        stand_in: StandIn,
        turns: Sequence[ScriptedTurn],
        faults: Sequence[Fault] = (),
        *,
        scenario: str = "",
        isolated: bool = False,
        lasting: bool = False,
        watched: Sequence[Sequence[str]] = (),
    ) -> None:
        """Write the script that later launches play. Unless it is `lasting`, they end with this process.

        Each turn's settings are journalled with the values of the config's `watched` keys.
        """
        script: dict[str, Any] = {
            "format": SCRIPT_FORMAT,
            "scenario": scenario,
            "act": self._act,
            "codex": stand_in.pack.version,
            "pack": stand_in.pack.path,
            "player": stand_in.player,
            "real": stand_in.real,
            "recording": stand_in.recording,
            "isolated": isolated,
            "unnamed_journals": self._unnamed is not None,
            "owner": None if lasting else os.getpid(),
            "stage": self.stage,
            "journal": self.journal,
            "state": self.state,
            "witness": self.witness,
            "watched": watched,
            "libraries": _libraries(),
            "turns": [
                {"nonce": turn.nonce, "unless": turn.unless, "steps": _STEPS.dump_python(list(turn.steps))}
                for turn in turns
            ],
            "faults": _FAULTS.dump_python(list(faults)),
        }
        self.script.write_text(json.dumps(script, default=str))

    def break_codex(self) -> None:
        """It is still found, so that the harness looks for no other, but launching it gives ENOENT."""
        with SPAWNING:
            self.codex.write_text("#!/no/such/interpreter\n")

    def start_act(self) -> None:
        """Forget the journal, and which turns have been played."""
        self._act = uuid.uuid4().hex
        shutil.rmtree(self.journal, ignore_errors=True)
        self.journal.mkdir(parents=True, exist_ok=True)

    @contextmanager
    def unnamed_journals(self) -> Iterator[None]:
        """For journals that hold a user's real secrets. The script is loaded inside the block.

        A stand-in writes nothing until this process has opened its journal and taken the name away. So
        however the two end, no file is left.
        """
        unnamed = self._unnamed = {}
        done = threading.Event()

        def take() -> None:
            while not done.wait(_TAKE_S):
                for file in self.journal.glob("*.jsonl"):
                    unnamed[file.name] = os.open(file, os.O_RDONLY)
                    file.unlink()

        taker = threading.Thread(target=take, daemon=True)
        taker.start()
        try:
            yield
        finally:
            done.set()
            taker.join()
            for descriptor in unnamed.values():
                os.close(descriptor)

    def activity(self) -> int:
        """The bytes journalled so far."""
        try:
            return sum(file.stat().st_size for file in self.journal.iterdir())
        except OSError:
            return 0

    def events(self) -> tuple[AnyEvent, ...]:
        """All that has been journalled, in order of time, with the launches numbered."""
        return _events(_open_journals(self.journal, self._unnamed))


def read_journals(folder: Path) -> tuple[AnyEvent, ...]:
    """The events of an installation that another process made."""
    return _events(_open_journals(folder, None))


def _open_journals(folder: Path, unnamed: dict[str, int] | None) -> Iterator[BinaryIO]:
    named = {file.name: file for file in folder.glob("*.jsonl")}
    for name in sorted(unnamed or named, key=lambda name: int(name.partition("-")[0])):
        with open(os.dup(unnamed[name]) if unnamed else named[name], "rb") as file:
            file.seek(0)
            yield file


def _events(journals: Iterator[BinaryIO]) -> tuple[AnyEvent, ...]:
    events: list[AnyEvent] = []
    launches = 0
    for lines in journals:
        # What follows the last newline is a record cut short by a kill.
        records = [json.loads(line) for line in islice(lines, _MOST_RECORDS) if line.endswith(b"\n")]
        launches += any(record["kind"] == "launch" for record in records)
        try:
            parsed = [RECORD.validate_python(record | {"launch": max(launches - 1, 0)}) for record in records]
        except ValidationError as error:
            raise KitError(f"the stand-in wrote a bad journal: {describe(error)}") from None
        events += [record for record in parsed if not isinstance(record, Header)]
    return tuple(sorted(events, key=lambda event: event.at))
