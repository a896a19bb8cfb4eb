"""How long a gate between two cached releases takes: `python benchmarks/gate.py [A B]`.

The harness is the reference one with every capability, so that the whole catalogue runs on both releases.
"""

import resource
import sys
import tempfile
import time
from pathlib import Path

from pytest_agentconformance._base.vocabulary import CODEX_TRANSPORTS
from pytest_agentconformance.gate.reporting import conclusion
from pytest_agentconformance.gate.running import gate
from pytest_agentconformance.measure.release import open_release
from pytest_agentconformance.model.config import Config
from pytest_agentconformance.model.pack import shipped_packs
from pytest_agentconformance.reference.launching import reference_harness
from pytest_agentconformance.suite.checker import Options
from pytest_agentconformance.suite.runs import cores

BUDGET_S = 180


def cpu_seconds() -> float:
    uses = map(resource.getrusage, (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))
    return sum(use.ru_utime + use.ru_stime for use in uses)


def main(releases: list[str]) -> int:
    releases = releases or [pack.version for pack in shipped_packs()[-2:]]
    before, after = (Options(real_codex=open_release(release)[1]) for release in releases)
    within_budget = True
    for transport in CODEX_TRANSPORTS:
        with tempfile.TemporaryDirectory() as root:
            config = Config(harness={transport.value: reference_harness(transport)}, root=Path(root))
            started, spent = time.monotonic(), cpu_seconds()
            upgrade = gate(config, before, after)
            took, spent = time.monotonic() - started, cpu_seconds() - spent
        print(conclusion(upgrade))
        rules = upgrade.harnesses[0].compared
        print(f"  {rules} rules in {took:.0f} s and {spent:.0f} CPU-seconds on {cores()} cores")
        within_budget &= took < BUDGET_S and upgrade.exit_code == 0
    return 0 if within_budget else 1


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
