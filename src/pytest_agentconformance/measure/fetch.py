"""Fetching a codex release from OpenAI's own packages, with the user's own npm or pip and their settings."""

import json
import os
import platform
import re
import shutil
import signal
import subprocess
import sys
import tempfile
from collections.abc import Callable
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path

from .._base.errors import KitError
from ..model.pack import cache_folder
from .drafts import alone, drafting

Progress = Callable[[str], object]

NPM_PACKAGE = "@openai/codex"
PYPI_PACKAGE = "openai-codex-cli-bin"
VERSION = re.compile(r"\d+\.\d+\.\d+(?:-[0-9A-Za-z.]+)?")
LATEST = "latest"
_REPORT_EVERY_S = 3
_NO_SUCH_VERSION = re.compile(r"ETARGET|E404|from versions: \d")
_NO_NETWORK = re.compile(r"ENOTFOUND|EAI_AGAIN|ECONN\w+|ENETUNREACH|ETIMEDOUT|ENOTCACHED|ConnectionError")


def to_stderr(message: str) -> None:
    print(message, file=sys.stderr, flush=True)


def fetch_codex(version: str, progress: Progress = to_stderr) -> Path:
    """The binary of a release, or of `latest`. It is downloaded into the user's cache once."""
    if version == LATEST:
        version = _latest()
    if not VERSION.fullmatch(version):
        raise KitError(f"{version!r} is not a codex version; give one such as 0.177.3, or {LATEST!r}")
    folder = cache_folder() / "codex" / version
    if binary := binary_in(folder):
        return binary
    with alone(folder.parent):
        return binary_in(folder) or _download(version, folder, progress)


def _download(version: str, folder: Path, progress: Progress) -> Path:
    failures = []
    for source, command in _installers(version).items():
        progress(f"Fetching codex {version} from {source} (about 300 MB)")
        with suppress(_Unavailable), drafting(folder) as draft:
            code, output = _run([*command, str(draft)], draft, progress)
            if code == 0 and (binary := binary_in(draft)):
                return folder / binary.relative_to(draft)
            failures.append(f"{source}: {_cause(code, output)}")
            raise _Unavailable
    causes = "; ".join(failures) or "neither npm nor pip is installed"
    raise KitError(f"cannot fetch codex {version} ({causes}); or give the path of a codex binary instead")


class _Unavailable(Exception):
    """One source could not supply the release."""


def _installers(version: str) -> dict[str, list[str]]:
    """For each source that can be used here, a command that installs into the folder appended to it."""
    commands = {}
    if npm := shutil.which("npm"):
        quiet = ["--ignore-scripts", "--no-audit", "--no-fund", "--no-package-lock", "--fetch-retries=1"]
        commands["npm"] = [npm, "install", f"{NPM_PACKAGE}@{version}", *quiet, "--prefix"]
    if find_spec("pip"):
        pip = [sys.executable, "-m", "pip", "install", "--disable-pip-version-check", "--no-input"]
        wheel = [f"{PYPI_PACKAGE}=={version}", "--only-binary=:all:", "--no-deps", "--retries=1"]
        commands["PyPI"] = [*pip, *wheel, "--target"]
    return commands


def _run(command: list[str], folder: Path, progress: Progress) -> tuple[int, str]:
    with (
        tempfile.TemporaryFile() as log,
        subprocess.Popen(
            command, stdin=subprocess.DEVNULL, stdout=log, stderr=log, start_new_session=True
        ) as process,
    ):
        try:
            while process.poll() is None:
                with suppress(subprocess.TimeoutExpired):
                    process.wait(_REPORT_EVERY_S)
                progress(f"  {_megabytes(folder)} MB unpacked")
        finally:
            if process.poll() is None:
                os.killpg(process.pid, signal.SIGKILL)
        log.seek(0)
        return process.returncode, log.read().decode(errors="replace")


def _megabytes(folder: Path) -> int:
    total = 0
    for parent, _, names in os.walk(folder):
        for name in names:
            with suppress(OSError):  # The installer moves files as we count them.
                total += os.lstat(os.path.join(parent, name)).st_size
    return total // 10**6


def _cause(code: int, output: str) -> str:
    if code == 0:
        return f"no binary for {sys.platform} on {platform.machine()} arrived"
    if code < 0:
        return "the download was interrupted"
    if _NO_NETWORK.search(output):
        return "the registry cannot be reached, so check the network and the registry settings"
    if _NO_SUCH_VERSION.search(output):
        return "there is no such version"
    lines = [line for line in output.splitlines() if line.strip() and "complete log" not in line]
    return lines[-1].strip() if lines else f"exit code {code}"


def binary_in(folder: Path) -> Path | None:
    """Some npm releases carry the binaries of all platforms, each under its Rust target's name."""
    machine = {"arm64": "aarch64"}.get(platform.machine(), platform.machine())
    patterns = (
        f"**/vendor/{machine}-*{sys.platform}*/*/codex",
        "codex_cli_bin/**/codex",
    )
    return next((path for pattern in patterns for path in folder.glob(pattern) if path.is_file()), None)


def _latest() -> str:
    npm = shutil.which("npm")
    if npm is None:
        raise KitError(f"finding the {LATEST} release needs npm; give a version such as 0.177.3 instead")
    command = [npm, "view", NPM_PACKAGE, "version", "--json", "--fetch-retries=1"]
    done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, text=True)
    if done.returncode or not done.stdout.startswith('"'):
        raise KitError(f"cannot find the {LATEST} release: {_cause(done.returncode or 1, done.stderr)}")
    return str(json.loads(done.stdout))
