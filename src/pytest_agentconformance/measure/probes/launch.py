"""Probing a binary from a process that can reach loopback only."""

import json
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path

from ..._base.errors import KitError
from ...stage.network import loopback_only
from .model import Json


def probe(binary: Path, progress: Callable[[str], object] = lambda _: None) -> Json:
    """The contents of grammar.json and behaviours.json, by file name."""
    command = loopback_only([sys.executable, "-P", "-m", f"{__package__}.worker", str(binary.absolute())])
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
