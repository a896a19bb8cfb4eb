"""How long a gate between two cached releases takes: `python benchmarks/gate.py [--against CHECKOUT] [A B]`.

The harness is the reference one with every capability, so that the whole catalogue runs. Each gate starts in
an empty folder. With `--against`, another checkout's gate gets the same harness, with the capabilities that
both know, and this one has to take at most half its time.
"""

import argparse
import sys
from pathlib import Path

from checkouts import HERE, reference_for, timed

from pytest_agentconformance._base.vocabulary import CODEX_TRANSPORTS, Transport
from pytest_agentconformance.measure.release import open_release
from pytest_agentconformance.model.pack import shipped_packs

BUDGET_S = 180


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("releases", nargs="*", default=[pack.version for pack in shipped_packs()[-2:]])
    parser.add_argument("--against", type=Path, metavar="CHECKOUT")
    parser.add_argument("--transport", type=Transport, choices=CODEX_TRANSPORTS)
    args = parser.parse_args()
    before, after = (str(open_release(release)[1]) for release in args.releases)
    gate = ("gate", "--from", before, "--to", after)
    within_budget = True
    for transport in [args.transport] if args.transport else CODEX_TRANSPORTS:
        harness = reference_for(args.against or HERE, transport)
        took, spent = timed(HERE, harness, *gate)
        print(f"{transport}: {took:.0f} s, {spent:.0f} CPU-seconds", flush=True)
        budget: float = BUDGET_S
        if args.against:
            other_took, other_spent = timed(args.against, harness, *gate)
            print(f"  {took / other_took:.2f} of the time, {spent / other_spent:.2f} of the CPU time")
            budget = other_took / 2
        within_budget &= took <= budget
    return 0 if within_budget else 1


if __name__ == "__main__":
    sys.exit(main())
