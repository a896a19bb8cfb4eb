"""Running every probe: `python -m ….worker BINARY`, inside a loopback-only network namespace.

It prints a line of JSON for each probe, and then one with both files.
"""

import json
import signal
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path

from ...fake_servers.codex_config.release import UNKNOWN
from .client import Inconclusive
from .commands import learn_commands
from .keys import learn_config
from .model import Json
from .registry import PROBES
from .stage import ProbeStage

FORMAT = 1
#: A release that has changed beyond a probe's idea of it shows as any of these.
CANNOT_TELL = (Inconclusive, subprocess.TimeoutExpired, LookupError, OSError, TypeError, ValueError)


def answer(stage: ProbeStage, name: str, report: Callable[[str], object]) -> object:
    stage.reset()
    try:
        return PROBES[name].measure(stage)
    except CANNOT_TELL as error:
        report(f"{name} is unknown: {error!r}")
        return UNKNOWN


def measure(stage: ProbeStage, report: Callable[[str], object]) -> Json:
    commands = learn_commands(stage)
    behaviours: Json = {"format": FORMAT}
    for count, name in enumerate(sorted(PROBES), start=1):
        report(f"probe {count} of {len(PROBES)}: {name}")
        behaviours[name] = answer(stage, name, report)
    named = [behaviours[name] for name in ("features", "feature_aliases")]
    config = learn_config(stage, None if UNKNOWN in named else [name for names in named for name in names])
    return {
        "grammar.json": {"format": FORMAT, "commands": commands, "config": config},
        "behaviours.json": behaviours,
    }


def _say(**message: object) -> None:
    print(json.dumps(message), flush=True)


if __name__ == "__main__":
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(1))
    with ProbeStage(Path(sys.argv[1])) as stage:
        try:
            _say(files=measure(stage, lambda text: _say(progress=text)))
        except CANNOT_TELL as error:
            _say(error=str(error))
