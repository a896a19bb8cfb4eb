"""The whole catalogue beside another checkout's: `python benchmarks/catalogue.py CHECKOUT [--rounds N]`.

Both get the same harnesses, and take turns. This one may not be slower on any.
"""

import argparse
import statistics
import sys
from pathlib import Path

from checkouts import HERE, reference_for, timed

from pytest_agentconformance._base.vocabulary import CODEX_TRANSPORTS
from pytest_agentconformance.model.config import Harness

ONE_LINE = Harness(command=("sh", "-c", 'codex exec --json -- "$0"', "{prompt}"))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("checkout", type=Path)
    parser.add_argument("--rounds", type=int, default=3)
    args = parser.parse_args()
    harnesses = {"a one-line script": (ONE_LINE, 1)}
    for transport in CODEX_TRANSPORTS:
        harness = reference_for(args.checkout, transport)
        harnesses[f"{transport}, no capability"] = (harness.model_copy(update={"supports": ()}), 0)
        harnesses[f"{transport}, every capability"] = (harness, 0)
    ratios = []
    for name, (harness, code) in harnesses.items():
        rounds = [
            (*timed(HERE, harness, "run", code=code), *timed(args.checkout, harness, "run", code=code))
            for _ in range(args.rounds)
        ]
        took, spent, other_took, other_spent = map(statistics.median, zip(*rounds, strict=True))
        ratios.append(took / other_took)
        print(
            f"{name}: {took:.1f} s against {other_took:.1f} s, {ratios[-1]:.2f} of it; "
            f"{spent:.1f} against {other_spent:.1f} CPU-seconds",
            flush=True,
        )
    return 0 if max(ratios) <= 1 else 1


if __name__ == "__main__":
    sys.exit(main())
