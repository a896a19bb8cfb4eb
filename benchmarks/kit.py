"""The kit's own costs, each beside what it is compared with: `python benchmarks/kit.py [PART…]`.

The parts are `overhead`, `catalogue` and `plugin`.
"""

import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from pytest_agentconformance._base.vocabulary import CODEX_TRANSPORTS
from pytest_agentconformance.measure.release import open_release
from pytest_agentconformance.model.config import Config, Harness
from pytest_agentconformance.model.pack import find_pack
from pytest_agentconformance.model.rule import RULES
from pytest_agentconformance.model.scenario import PLAIN
from pytest_agentconformance.reference.launching import reference_harness
from pytest_agentconformance.stage.runner import run_scenario
from pytest_agentconformance.stage.stand_in import ScriptedTurn, StandIn
from pytest_agentconformance.stage.subject import Subject
from pytest_agentconformance.stage.world import Stage
from pytest_agentconformance.suite.assessment import assess
from pytest_agentconformance.suite.catalogue import load_rules
from pytest_agentconformance.suite.checker import Options, check, may_wait

ROUNDS = 40


def side_by_side(*jobs: Callable[[], object], rounds: int = ROUNDS) -> list[float]:
    """The median seconds of each job. They take turns, so that all meet the same machine."""

    def timed(job: Callable[[], object]) -> float:
        started = time.perf_counter()
        job()
        return time.perf_counter() - started

    times = [[timed(job) for job in jobs] for _ in range(rounds)]
    return [statistics.median(column) for column in zip(*times, strict=True)]


def overhead(root: Path) -> None:
    """One plain turn on the fake, launched by hand and through stage, watch and judge."""
    load_rules()
    stand_in, command = StandIn(find_pack()), ("codex", "exec", "--json", "-")
    subject = Subject("bare", Harness(command=(*command[:-1], "{prompt}")), root, stand_in)
    with Stage() as stage:
        stage.install(stand_in, [ScriptedTurn(PLAIN.act.steps)])
        place = {"env": stage.env, "cwd": stage.workspace}
        alone, checked = side_by_side(
            lambda: subprocess.run(command, input=b"hello", capture_output=True, check=True, **place),
            lambda: assess(run_scenario(subject, PLAIN), RULES["exit.success"].judge),
        )
    own = checked - alone
    print(
        f"the kit's cost of a run: {own * 1000:.0f} ms, {own / alone:.2f} of the fake's {alone * 1000:.0f} ms"
    )


def catalogue(root: Path) -> None:
    """The reference harness with every capability, on the fake and on real codex."""
    binary = open_release(find_pack().version)[1]
    untimed = [rule.id for rule in load_rules() if not any(may_wait(each.scenario) for each in rule.checks)]
    for transport in CODEX_TRANSPORTS:
        config = Config(harness={"reference": reference_harness(transport)}, root=root)

        def checking(config: Config = config, **options: object) -> Callable[[], None]:
            def job() -> None:
                assert check(config, Options(**options)).exit_code == 0

            return job

        whole, fake, real = side_by_side(
            checking(), checking(rules=untimed), checking(rules=untimed, real_codex=binary), rounds=1
        )
        print(f"{transport}: the whole catalogue takes {whole:.1f} s")
        print(f"  {len(untimed)} rules with no timer: {fake:.1f} s, {fake / real:.2f} of real's {real:.1f} s")


def plugin(root: Path) -> None:
    """pytest on one empty test, with the plugin and without."""
    (root / "test_nothing.py").write_text("def test_nothing(): pass\n")
    command = [sys.executable, "-m", "pytest", "-q"]
    loaded, blocked = side_by_side(
        lambda: subprocess.run(command, cwd=root, capture_output=True, check=True),
        lambda: subprocess.run(
            [*command, "-p", "no:agentconformance"], cwd=root, capture_output=True, check=True
        ),
    )
    print(
        f"pytest's start-up: {blocked * 1000:.0f} ms without the plugin, {loaded / blocked - 1:+.1%} with it"
    )


if __name__ == "__main__":
    parts = {part.__name__: part for part in (overhead, catalogue, plugin)}
    for name in sys.argv[1:] or parts:
        with tempfile.TemporaryDirectory() as folder:
            parts[name](Path(folder))
