"""Real programs that tests install for themselves, once, into `.tools` in the checkout."""

import fcntl
import hashlib
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent.parent
TOOLS = ROOT / ".tools"
# Tests change the environment, and installers need the user's own.
_ENV = dict(os.environ)


def need(program):
    """The path of a program. Without it a test is skipped, and in CI it fails."""
    found = shutil.which(program, path=_ENV["PATH"])
    if not found:
        (pytest.fail if _ENV.get("CI") else pytest.skip)(f"needs {program}, which is not on PATH")
    return found


def installed(name, install):
    """The folder `name`, filled by `install(folder)` unless that has been done before."""
    folder = TOOLS / name
    TOOLS.mkdir(exist_ok=True)
    with open(TOOLS / f"{name}.lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (folder / ".complete").exists():
            shutil.rmtree(folder, ignore_errors=True)
            folder.mkdir()
            install(folder)
            (folder / ".complete").touch()
    return folder


def run(*command, cwd=None):
    done = subprocess.run(command, cwd=cwd, env=_ENV, capture_output=True, text=True)
    assert done.returncode == 0, f"{command} failed:\n{done.stdout}\n{done.stderr}"


def _digest(*parts):
    return hashlib.sha256("\0".join(parts).encode()).hexdigest()[:12]


def _npm(folder, *arguments):
    run(need("npm"), *arguments, "--no-audit", "--no-fund", "--prefix", str(folder), cwd=folder)


def real_codex_binary(version):
    folder = installed(f"codex-{version}", lambda folder: _npm(folder, "install", f"@openai/codex@{version}"))
    return next(folder.glob("node_modules/@openai/codex-*/vendor/*/bin/codex"))


def node_project(source):
    """A folder with the node_modules of the package.json in `source`, by its lock file if it has one."""
    names = ("package.json", "package-lock.json", ".npmrc")
    files = [Path(source) / name for name in names if (Path(source) / name).exists()]

    def install(folder):
        for file in files:
            shutil.copy(file, folder)
        _npm(folder, "ci" if (folder / "package-lock.json").exists() else "install")

    return installed(f"node-project-{_digest(*(file.read_text() for file in files))}", install)


def node(major=20):
    """A node of at least this major version: the machine's own, or else conda-forge's."""
    own = need("node")
    version = subprocess.run([own, "--version"], capture_output=True, text=True, env=_ENV).stdout
    if int(version.lstrip("v").split(".")[0]) >= major:
        return Path(own)
    return conda_program("node", f"nodejs={major}")


def conda_program(program, package):
    def install(folder):
        run(need("micromamba"), "create", "-y", "-p", str(folder / "env"), "-c", "conda-forge", package)

    return installed(f"conda-{package.replace('=', '-')}", install) / "env" / "bin" / program


def python_env(*requirements):
    """The python of a virtual environment that holds the requirements."""

    def install(folder):
        run(sys.executable, "-m", "venv", str(folder))
        run(str(folder / "bin" / "python"), "-m", "pip", "install", "--quiet", *requirements)

    return installed(f"python-{_digest(*requirements)}", install) / "bin" / "python"
