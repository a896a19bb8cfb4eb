"""A plain turn on real codex, through the proxy and on the fake: `python benchmarks/stand_ins.py [RELEASE]`.

Real codex has the same mock model, overrides and warm home with and without the proxy. The three take turns.
"""

import json
import os
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from pathlib import Path

from pytest_agentconformance.fake_servers import script as scripts
from pytest_agentconformance.fake_servers.codex_config import Release
from pytest_agentconformance.fake_servers.journal import Journal
from pytest_agentconformance.fake_servers.proxy.mock import MockModel, answer_aside
from pytest_agentconformance.fake_servers.proxy.redirect import Redirect
from pytest_agentconformance.measure.release import open_release
from pytest_agentconformance.model.pack import find_pack
from pytest_agentconformance.model.scenario import PLAIN
from pytest_agentconformance.stage.network import loopback_only
from pytest_agentconformance.stage.stand_in import ScriptedTurn, StandIn
from pytest_agentconformance.stage.world import Stage

ROUNDS = 30
LEAST_SPEED_UP, LEAST_MEMORY_RATIO, MOST_PROXY_RATIO = 5.0, 8.0, 1.2
INSIDE = "--inside-namespace"
#: A child's peak memory starts from its parent's, so a small process starts the one that is weighed.
SCALES = """import os, sys
usage = os.wait4(os.posix_spawn(sys.argv[2], sys.argv[2:], os.environ), 0)[2]
open(sys.argv[1], "w").write(str(usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)))"""

Turn = Callable[[Sequence[str], Stage, dict[str, str]], None]
#: How to launch one side: its command, stage and environment.
Side = tuple[Sequence[str], Stage, dict[str, str]]


def exec_turn(command: Sequence[str], stage: Stage, env: dict[str, str]) -> None:
    argv = [*command, "exec", "--json", "hello"]
    subprocess.run(argv, env=env, cwd=stage.workspace, input=b"", capture_output=True, check=True)


def app_server_turn(command: Sequence[str], stage: Stage, env: dict[str, str]) -> None:
    pipe, quiet = subprocess.PIPE, subprocess.DEVNULL
    with subprocess.Popen(
        [*command, "app-server"],
        env=env,
        cwd=stage.workspace,
        stdin=pipe,
        stdout=pipe,
        stderr=quiet,
        text=True,
    ) as codex:
        assert codex.stdin and codex.stdout
        frames = map(json.loads, codex.stdout)

        def call(method: str, **params: object) -> dict[str, dict[str, str]]:
            print(
                json.dumps({"id": method, "method": method, "params": params}), file=codex.stdin, flush=True
            )
            return dict(next(frame for frame in frames if frame.get("id") == method)["result"])

        call("initialize", clientInfo={"name": "benchmark", "version": "1"})
        call(
            "turn/start",
            threadId=call("thread/start")["thread"]["id"],
            input=[{"type": "text", "text": "hello"}],
        )
        next(frame for frame in frames if frame.get("method") == "turn/completed")
        codex.communicate()


def timed(turn: Turn, side: Side) -> float:
    started = time.perf_counter()
    turn(*side)
    return (time.perf_counter() - started) * 1000


def weighed(turn: Turn, side: Side) -> float:
    """The peak resident memory of the largest process, in MiB."""
    command, stage, env = side
    reading = stage.tmp / "peak"
    turn([sys.executable, "-ISc", SCALES, str(reading), *command], stage, env)
    return float(reading.read_text())


def untapped(stage: Stage, binary: Path) -> Side:
    """Real codex by itself, with this process as its model."""
    script = scripts.load(str(stage.installation.script))
    journal = Journal(script)
    server = MockModel(answer_aside, journal.crash)
    journal.start_thread(server.serve_forever)
    redirect = Redirect(script, server.url, Release(script.pack))
    return [str(binary), *redirect.argv([], 0, ())], stage, redirect.env(stage.env)


def compare(name: str, turn: Turn, real: Side, proxied: Side, fake: Side) -> bool:
    rounds = [[timed(turn, side) for side in (real, proxied, fake)] for _ in range(ROUNDS + 1)][1:]
    real_ms, proxied_ms, fake_ms = map(statistics.median, zip(*rounds, strict=True))
    real_mib, fake_mib = (statistics.median(weighed(turn, side) for _ in range(5)) for side in (real, fake))
    speed_up, memory, proxy = real_ms / fake_ms, real_mib / fake_mib, proxied_ms / real_ms
    print(f"{name}: real codex {real_ms:.0f} ms and {real_mib:.0f} MiB")
    print(f"  fake   {fake_ms:.0f} ms, {speed_up:.1f} times faster; {fake_mib:.1f} MiB, 1/{memory:.1f} of it")
    print(f"  proxied {proxied_ms:.0f} ms: {proxy - 1:+.0%}")
    return speed_up >= LEAST_SPEED_UP and memory >= LEAST_MEMORY_RATIO and proxy <= MOST_PROXY_RATIO


def measure(release: str) -> bool:
    pack, binary = open_release(release)
    with Stage() as real, Stage() as fake:
        real.install(StandIn(pack, real=binary), [ScriptedTurn(PLAIN.act.steps)])
        fake.install(StandIn(pack), [ScriptedTurn(PLAIN.act.steps)])
        sides = [untapped(real, binary), *(([str(stage.codex)], stage, stage.env) for stage in (real, fake))]
        turns = {"exec": exec_turn, "app-server": app_server_turn}
        within_budget = [compare(name, turn, *sides) for name, turn in turns.items()]
    return all(within_budget)


if __name__ == "__main__":
    if sys.argv[1:2] == [INSIDE]:
        sys.exit(0 if measure(sys.argv[2]) else 1)
    # The mock must share codex's network, so the whole benchmark moves into the namespace.
    _, fetched = open_release(sys.argv[1] if sys.argv[1:] else find_pack().version)
    again = loopback_only([sys.executable, __file__, INSIDE, str(fetched)])
    os.execv(again[0], again)
