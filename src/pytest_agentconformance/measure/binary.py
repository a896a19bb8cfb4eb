"""Finding the codex binary that a user names, and asking it simple things."""

import os
import re
import shutil
import subprocess
import tempfile
from collections.abc import Sequence
from pathlib import Path

from .._base.errors import KitError
from ..stage.network import DEAD_END_PROXIES, loopback_only
from .fetch import LATEST, VERSION, Progress, binary_in, fetch_codex, to_stderr

_TIMEOUT_S = 60


def find_binary(release: str | Path, progress: Progress = to_stderr) -> tuple[str, Path]:
    """The version and the binary for a version, `latest`, a path or a command on PATH."""
    name = str(release)
    if name == LATEST or VERSION.fullmatch(name):
        binary = fetch_codex(name, progress)
    elif found := shutil.which(os.path.expanduser(name)):
        binary = _behind_launcher(Path(found).absolute())
    elif os.path.exists(name):
        raise KitError(f"{name}: not an executable file; give the path of a codex binary")
    else:
        raise KitError(
            f"{name}: no such file, and not a version; give a path, a version such as 0.177.3, or {LATEST}"
        )
    banner = ask(binary, ["--version"])
    if not (match := re.search(rf"^codex\S* v?({VERSION.pattern})", banner, re.MULTILINE)):
        raise KitError(
            f"{name}: not a codex binary: `--version` printed {banner.strip()[:80]!r}; "
            "give the path of the codex CLI, or a version"
        )
    return match[1], binary


def _behind_launcher(path: Path) -> Path:
    """What npm puts on PATH is a script that needs node, and whose child the proxy could not end."""
    script = path.resolve()
    if script.name != "codex.js":
        return path
    package = script.parents[1]
    siblings = (binary_in(folder) for folder in (package, *package.parent.glob("codex-*")))
    return next(filter(None, siblings), path)


def ask(binary: Path, arguments: Sequence[str]) -> str:
    """What a binary prints, with a scratch home and no network."""
    with tempfile.TemporaryDirectory(prefix="agentconformance-") as home:
        env = {
            "HOME": home,
            "CODEX_HOME": home,
            "PATH": os.environ.get("PATH", os.defpath),
        } | DEAD_END_PROXIES
        command = loopback_only([str(binary), *arguments])
        try:
            done = subprocess.run(
                command, env=env, cwd=home, stdin=subprocess.DEVNULL, capture_output=True, timeout=_TIMEOUT_S
            )
        except (OSError, subprocess.TimeoutExpired) as error:
            raise KitError(f"{binary}: not a codex binary that runs here: {error}") from None
    return (done.stdout or done.stderr).decode(errors="replace")
