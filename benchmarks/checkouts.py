"""Running one command of the kit from this checkout or another, on the same harness."""

import os
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import tomli_w

from pytest_agentconformance._base.vocabulary import Transport
from pytest_agentconformance.model.config import Harness
from pytest_agentconformance.reference.launching import reference_harness

HERE = Path(__file__).parents[1]
CAPABILITIES = """
try:
    from pytest_agentconformance._base.vocabulary import CAPABILITIES
except ImportError:
    from pytest_agentconformance.vocabulary import CAPABILITIES
print(*CAPABILITIES)
"""


def _python(checkout: Path, *arguments: str, cwd: str | None = None, code: int = 0) -> str:
    env = os.environ | {"PYTHONPATH": str(checkout.absolute() / "src")}
    done = subprocess.run([sys.executable, *arguments], cwd=cwd, env=env, capture_output=True, text=True)
    if done.returncode != code:
        sys.exit(done.stdout + done.stderr)
    return done.stdout


def _cpu_seconds() -> float:
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])


def reference_for(checkout: Path, transport: Transport) -> Harness:
    """The reference harness, with every capability that the checkout knows."""
    harness, known = reference_harness(transport), set(_python(checkout, "-c", CAPABILITIES).split())
    return harness.model_copy(update={"supports": tuple(known.intersection(harness.supports))})


def timed(checkout: Path, harness: Harness, *command: str, code: int = 0) -> tuple[float, float]:
    """Seconds on the clock and on the cores, of a command that starts in an empty folder and exits so."""
    with tempfile.TemporaryDirectory() as root:
        table = harness.model_dump(mode="json", include={"command", "supports"})
        Path(root, "agentconformance.toml").write_text(tomli_w.dumps({"harness": {"subject": table}}))
        started, spent = time.monotonic(), _cpu_seconds()
        _python(checkout, "-m", "pytest_agentconformance", *command, cwd=root, code=code)
    return time.monotonic() - started, _cpu_seconds() - spent
