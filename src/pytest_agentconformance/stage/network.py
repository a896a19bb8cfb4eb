"""Keeping a command's network to loopback."""

import subprocess
import sys
from collections.abc import Sequence
from functools import cache
from pathlib import Path

SUPERVISOR = (sys.executable, "-IS", str(Path(__file__).with_name("supervisor.py")))

#: Where no namespace can be made, well-behaved clients are sent to a closed port on loopback.
DEAD_END_PROXIES = {
    spelling(name): value
    for name, value in {
        "HTTP_PROXY": "http://127.0.0.1:9",
        "HTTPS_PROXY": "http://127.0.0.1:9",
        "ALL_PROXY": "http://127.0.0.1:9",
        "NO_PROXY": "127.0.0.1,localhost,::1",
    }.items()
    for spelling in (str.upper, str.lower)
}


@cache
def can_isolate() -> bool:
    """Whether this user can make a network namespace on this machine."""
    if sys.platform != "linux":
        return False
    return (
        subprocess.run([*SUPERVISOR, "/bin/sh", "-c", ":"], capture_output=True, check=False).returncode == 0
    )


def loopback_only(command: Sequence[str]) -> list[str]:
    """The command in a loopback-only namespace, if one can be made. It keeps its process id and stdio."""
    return [*SUPERVISOR, *command] if can_isolate() else list(command)
