"""Running probes, in a process of their own that can reach loopback only."""

import json
import signal
import subprocess
import sys
from collections.abc import Callable, Collection
from pathlib import Path
from typing import Any

from ..._base.errors import KitError
from ..._base.values import Json
from ...fake_servers.codex_config.release import UNKNOWN
from ...stage.network import loopback_only
from .commands import learn_commands
from .keys import learn_config
from .registry import PROBES
from .stage import ProbeStage

FORMAT = 1
#: The name under which the grammar is measured, beside those of the probes.
GRAMMAR = "grammar"
#: A release that has changed beyond a probe's idea of it shows as any of these.
CANNOT_TELL = (KitError, subprocess.TimeoutExpired, LookupError, OSError, TypeError, ValueError)
#: A function of the binary, its arguments and a way to report progress.
Job = Callable[[Path, list[str], Callable[[str], object]], Json]


def probe(binary: Path, names: Collection[str], progress: Callable[[str], object] = lambda _: None) -> Json:
    """What the named probes add to grammar.json and behaviours.json, by file name."""
    return in_worker(_measure, binary, list(names), progress)


def in_worker(job: Job, binary: Path, arguments: list[str], progress: Callable[[str], object]) -> Json:
    program = f"import {__name__} as worker, {job.__module__} as jobs; worker.work(jobs.{job.__name__})"
    command = loopback_only([sys.executable, "-P", "-c", program, str(binary.absolute()), *arguments])
    said: Json = {}
    # In a session of its own Ctrl-C reaches it just once, from here, and it has the time to clean up.
    with subprocess.Popen(
        command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, start_new_session=True
    ) as worker:
        assert worker.stdout
        try:
            for said in map(json.loads, worker.stdout):
                if "progress" in said:
                    progress(said["progress"])
        except BaseException:
            worker.terminate()
            raise
    if "files" not in said:
        cause = said.get("error", "the probes ended early")
        raise KitError(
            f"{binary}: cannot be measured: {cause}; check that it is a codex binary that runs here"
        )
    return dict(said["files"])


def answer(stage: ProbeStage, name: str, report: Callable[[str], object]) -> Any:
    stage.reset()
    try:
        return PROBES[name].measure(stage)
    except CANNOT_TELL as error:
        report(f"{name} is unknown: {error!r}")
        return UNKNOWN


def _measure(binary: Path, names: list[str], report: Callable[[str], object]) -> Json:
    with ProbeStage(binary) as stage:
        return _files(stage, names, report)


def _files(stage: ProbeStage, names: list[str], report: Callable[[str], object]) -> Json:
    commands = learn_commands(stage) if GRAMMAR in names else None
    files: Json = {}
    probes = sorted(PROBES.keys() & names)
    for count, name in enumerate(probes, start=1):
        report(f"probe {count} of {len(probes)}: {name}")
        files.setdefault("behaviours.json", {"format": FORMAT})[name] = answer(stage, name, report)
    if commands:
        known = files.get("behaviours.json", {})
        named = [known.get(name) or answer(stage, name, report) for name in ("features", "feature_aliases")]
        config = learn_config(stage, None if UNKNOWN in named else [name for each in named for name in each])
        files["grammar.json"] = {"format": FORMAT, "commands": commands, "config": config}
    return files


def work(job: Job) -> None:
    """The process itself. It prints a line of JSON for each probe, and then one with the files."""

    def say(**message: object) -> None:
        print(json.dumps(message), flush=True)

    signal.signal(signal.SIGTERM, lambda *_: sys.exit(1))
    try:
        say(files=job(Path(sys.argv[1]), sys.argv[2:], lambda text: say(progress=text)))
    except CANNOT_TELL as error:
        say(error=str(error))
