"""Whether verdicts hold still under load: `python benchmarks/steadiness.py [--config FILE] [--runs N]`.

Without a config the harness is the reference one. Busy loops compete for every core throughout.
"""

import argparse
import subprocess
import sys
import tempfile
from collections import Counter, defaultdict
from pathlib import Path

from pytest_agentconformance._base.vocabulary import APP_SERVER
from pytest_agentconformance.model.config import Config, load_config
from pytest_agentconformance.reference.launching import reference_harness
from pytest_agentconformance.suite.checker import Options, check
from pytest_agentconformance.suite.runs import cores

#: It ends by itself once the benchmark is gone.
BUSY_LOOP = "import os\nparent = os.getppid()\nwhile os.getppid() == parent: sum(range(10**5))"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--config", type=Path)
    parser.add_argument("--runs", type=int, default=20)
    parser.add_argument("--loops", type=int, default=2 * cores(), help="default: two for each core")
    args = parser.parse_args()
    loops = [
        subprocess.Popen([sys.executable, "-c", BUSY_LOOP], start_new_session=True) for _ in range(args.loops)
    ]
    seen: defaultdict[str, Counter[object]] = defaultdict(Counter)
    try:
        with tempfile.TemporaryDirectory() as folder:
            reference = Config(harness={"reference": reference_harness(APP_SERVER)}, root=Path(folder))
            config = load_config(args.config) if args.config else reference
            for _ in range(args.runs):
                for verdict in check(config, Options(output=Path(folder))).results:
                    scenarios = tuple(
                        (each.name, each.status, each.fingerprint) for each in verdict.scenarios
                    )
                    seen[f"{verdict.harness}::{verdict.rule}"][verdict.status, scenarios] += 1
    finally:
        for loop in loops:
            loop.kill()
            loop.wait()
    unsteady = {name: counts for name, counts in seen.items() if len(counts) > 1}
    for name, counts in unsteady.items():
        print(name, dict(counts))
    print(
        f"{len(unsteady)} of {len(seen)} verdicts varied in {args.runs} runs beside {args.loops} busy loops"
    )
    return 1 if unsteady else 0


if __name__ == "__main__":
    sys.exit(main())
