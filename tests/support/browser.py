"""Headless Chromium, on loopback only."""

import os
import subprocess

from pytest_agentconformance.stage.network import loopback_only

from .tools import need

_QUIET = """headless disable-gpu disable-quic no-first-run
    disable-background-networking disable-component-update disable-sync"""


def rendered(page, scratch):
    """The page's DOM once the browser has loaded it."""
    flags = [f"--{flag}" for flag in _QUIET.split()] + (["--no-sandbox"] if os.geteuid() == 0 else [])
    command = [need("chromium"), *flags, f"--user-data-dir={scratch}/chromium", "--dump-dom", page.as_uri()]
    env = os.environ | {"HOME": str(scratch)}
    return subprocess.run(loopback_only(command), env=env, capture_output=True, text=True, check=True).stdout
