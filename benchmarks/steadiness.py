"""Whether verdicts hold still under load: `python benchmarks/steadiness.py [HARNESS] [--runs N]`.

The harness is the reference one on a transport, `service` for the same behind curl, or a config's path.
Several runs of the whole catalogue go at once, and so keep every core overloaded for each other.
"""

import argparse
import os
import statistics
import sys
import tempfile
from collections import Counter, defaultdict
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from pytest_agentconformance._base.vocabulary import APP_SERVER, CODEX_TRANSPORTS, Transport
from pytest_agentconformance.model.config import Config, load_config
from pytest_agentconformance.reference.launching import reference_harness, reference_service
from pytest_agentconformance.suite.checker import Options, check
from pytest_agentconformance.suite.cores import cores

CURL = ("curl", "-fsS", "--data-raw", "{prompt}", "http://127.0.0.1:{port}/ask")


def config_of(name: str, root: Path) -> Config:
    if name == "service":
        service = reference_service(APP_SERVER).model_copy(update={"command": CURL, "supports": ()})
        return Config(harness={name: service}, root=root)
    if name in CODEX_TRANSPORTS:
        return Config(harness={name: reference_harness(Transport(name))}, root=root)
    return load_config(Path(name))


def verdicts(name: str) -> dict[str, object]:
    """The status and fingerprint of each scenario, by rule."""
    with tempfile.TemporaryDirectory() as folder:
        report = check(config_of(name, Path(folder)), Options(output=Path(folder)))
    return {
        f"{row.harness}::{row.rule}": (
            row.status,
            *((each.name, each.status, each.fingerprint) for each in row.scenarios),
        )
        for row in report.results
    }


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("harness", nargs="?", default=APP_SERVER.value)
    parser.add_argument("--runs", type=int, default=50)
    parser.add_argument("--at-once", type=int, default=cores() + 1)
    args = parser.parse_args()
    seen: defaultdict[str, Counter[object]] = defaultdict(Counter)
    loads = []
    with ProcessPoolExecutor(args.at_once) as pool:
        for run, found in enumerate(pool.map(verdicts, [args.harness] * args.runs), 1):
            loads.append(os.getloadavg()[0])
            for name, verdict in found.items():
                if seen[name] and verdict not in seen[name]:
                    print(f"{name} was {next(iter(seen[name]))}, and is {verdict}")
                seen[name][verdict] += 1
            varied = sum(len(counts) > 1 for counts in seen.values())
            print(
                f"{varied} of {len(seen)} verdicts varied in {run} runs, "
                f"at a load average of {statistics.mean(loads):.0f}",
                flush=True,
            )
    return 1 if varied else 0


if __name__ == "__main__":
    sys.exit(main())
