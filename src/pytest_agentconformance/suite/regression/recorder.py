"""Recording a user's own run: their harness, folder, login and real codex, with the stand-in in between."""

import os
import re
import subprocess
from collections.abc import Mapping
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import psutil

from ..._base.errors import KitError
from ..._base.scratch import scratch_folder
from ..._base.secrets import is_distinctive
from ...model.journal import AnyEvent, Header, Launch, only
from ...stage import case as case_file
from ...stage.stand_in import Installation
from ...stage.subject import Subject
from ...transcripts.recording import Recording, write_recording

#: How long a harness gets to end after Ctrl-C, and codex after its harness.
_GRACE_S = 3.0
_VERSION_S = 60.0


@dataclass(frozen=True)
class RecordedRun:
    recording: Recording
    exit_code: int


def record(subject: Subject, case: Mapping[str, Any], path: Path, *, acp: bool = False) -> RecordedRun:
    """Run the harness here and write what crossed the wire. With `acp` the real program is an ACP agent."""
    version = "unknown" if acp else _version(subject.stand_in.real)
    with ExitStack() as stack:
        folder = scratch_folder(stack)
        installation = Installation(folder / "bin", folder, folder)
        (installation.codex if acp else installation.acp_agent).unlink()
        with installation.unnamed_journals():
            installation.load(subject.stand_in, [])
            # A recording that goes to stdout has it to itself.
            exit_code = _run(subject, case, installation, stdout=2 if str(path) == "-" else None)
            _wait_for(installation.events())
            events = installation.events()
    if not any(launch.transport for launch in only(Launch, events)):
        program, placeholder = ("codex-acp", "{acp_agent}") if acp else ("codex", "{codex}")
        raise KitError(
            f"nothing was recorded: the harness exited with {exit_code} and ran no turn through the "
            f"stand-in. Have it run `{program}` from PATH, or hand it {placeholder}; "
            "the official SDKs run a bundled codex unless they are given one"
        )
    header = Header(codex=version, stand_in="real", scenario=path.stem)
    secrets = [value for value in subject.passed_env.values() if is_distinctive(value)]
    return RecordedRun(write_recording(path, [header, *events], secrets=secrets), exit_code)


def _version(binary: Path | None) -> str:
    try:
        asked = subprocess.run(
            [str(binary), "--version"], stdin=subprocess.DEVNULL, capture_output=True, timeout=_VERSION_S
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        raise KitError(f"{binary} cannot be run ({error}); name a working one with --real-codex") from None
    found = re.search(rb"codex\S* v?(\d+\.\d+\.\d+\S*)", asked.stdout)
    if not found:
        raise KitError(f"{binary} does not answer --version as codex does; name codex with --real-codex")
    return found[1].decode(errors="replace")


def _run(subject: Subject, case: Mapping[str, Any], installation: Installation, stdout: int | None) -> int:
    paths = {"workspace": os.getcwd(), "result_path": str(installation.stage / "result.json")}
    case = {"format": case_file.FORMAT, **case, **paths}
    command, cwd, env = subject.invocation(installation, case, dict(os.environ), {})
    try:
        process = subprocess.Popen(command, env=env, cwd=cwd, stdout=stdout)
    except OSError as error:
        raise KitError(f"{command[0]} cannot be run in {cwd}: {error.strerror}") from None
    try:
        return process.wait()
    except KeyboardInterrupt:
        # Ctrl-C is how an interactive harness ends, so what was recorded until then is kept.
        # Another one only cuts the harness's time short.
        for insist in (process.terminate, process.kill):
            with suppress(subprocess.TimeoutExpired, KeyboardInterrupt):
                return process.wait(_GRACE_S)
            insist()
        return process.wait()


def _wait_for(events: tuple[AnyEvent, ...]) -> None:
    """A stand-in journals codex's exit after the harness has gone."""
    stand_ins = []
    for launch in only(Launch, events):
        with suppress(psutil.Error):
            process = psutil.Process(launch.pid)
            stand_ins += [process] if process.status() != psutil.STATUS_ZOMBIE else []
    psutil.wait_procs(stand_ins, _GRACE_S)
