"""How long a gate between two cached releases takes: `python benchmarks/gate.py [--against CHECKOUT] [A B]`.

The harness is the reference one with every capability, so that the whole catalogue runs. Each gate starts in
an empty folder. With `--against`, another checkout's gate gets the same harness, with the capabilities that
both know, and this one has to take at most half its time.
"""

import argparse
import os
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import tomli_w

from pytest_agentconformance._base.vocabulary import CODEX_TRANSPORTS, Transport
from pytest_agentconformance.measure.release import open_release
from pytest_agentconformance.model.config import Harness
from pytest_agentconformance.model.pack import shipped_packs
from pytest_agentconformance.reference.launching import reference_harness

HERE = Path(__file__).parents[1]
BUDGET_S = 180
CAPABILITIES = """
try:
    from pytest_agentconformance._base.vocabulary import CAPABILITIES
except ImportError:
    from pytest_agentconformance.vocabulary import CAPABILITIES
print(*CAPABILITIES)
"""


def python(checkout: Path, *arguments: str, cwd: str | None = None) -> str:
    env = os.environ | {"PYTHONPATH": str(checkout.absolute() / "src")}
    done = subprocess.run([sys.executable, *arguments], cwd=cwd, env=env, capture_output=True, text=True)
    if done.returncode:
        sys.exit(done.stdout + done.stderr)
    return done.stdout


def cpu_seconds() -> float:
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])


def timed(checkout: Path, harness: Harness, before: str, after: str) -> tuple[float, float]:
    """Seconds on the clock and on the cores, of a gate that has to pass."""
    with tempfile.TemporaryDirectory() as root:
        table = harness.model_dump(mode="json", include={"command", "supports"})
        Path(root, "agentconformance.toml").write_text(tomli_w.dumps({"harness": {"reference": table}}))
        started, spent = time.monotonic(), cpu_seconds()
        python(checkout, "-m", "pytest_agentconformance", "gate", "--from", before, "--to", after, cwd=root)
    took, spent = time.monotonic() - started, cpu_seconds() - spent
    print(f"  {checkout}: {took:.0f} s, {spent:.0f} CPU-seconds", flush=True)
    return took, spent


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("releases", nargs="*", default=[pack.version for pack in shipped_packs()[-2:]])
    parser.add_argument("--against", type=Path, metavar="CHECKOUT")
    parser.add_argument("--transport", type=Transport, choices=CODEX_TRANSPORTS)
    args = parser.parse_args()
    binaries = [str(open_release(release)[1]) for release in args.releases]
    known = set(python(args.against or HERE, "-c", CAPABILITIES).split())
    within_budget = True
    for transport in [args.transport] if args.transport else CODEX_TRANSPORTS:
        print(transport)
        harness = reference_harness(transport)
        harness = harness.model_copy(update={"supports": tuple(known.intersection(harness.supports))})
        took, spent = timed(HERE, harness, *binaries)
        budget: float = BUDGET_S
        if args.against:
            other_took, other_spent = timed(args.against, harness, *binaries)
            print(f"  {took / other_took:.2f} of the time, {spent / other_spent:.2f} of the CPU time")
            budget = other_took / 2
        within_budget &= took <= budget
    return 0 if within_budget else 1


if __name__ == "__main__":
    sys.exit(main())
