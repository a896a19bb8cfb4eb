"""What the tap adds to a plain turn on real codex: `python benchmarks/tap.py [RELEASE]`.

Both sides have the same binary, mock model, overrides and warm home, and they take turns.
"""

import json
import os
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Sequence

from pytest_agentconformance.fake_servers import script as scripts
from pytest_agentconformance.fake_servers.journal import Journal
from pytest_agentconformance.fake_servers.settings import Release
from pytest_agentconformance.fake_servers.tap import mock
from pytest_agentconformance.fake_servers.tap.http import Exchange, Server
from pytest_agentconformance.fake_servers.tap.redirect import Redirect
from pytest_agentconformance.packs.pack import find_pack
from pytest_agentconformance.packs.release import open_release
from pytest_agentconformance.running.network import loopback_only
from pytest_agentconformance.running.stage import Stage
from pytest_agentconformance.running.stand_in import StandIn

ROUNDS = 30
BUDGET = 1.2
INSIDE = "--inside-namespace"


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


def timed(turn: Callable[..., None], *arguments: object) -> float:
    started = time.perf_counter()
    turn(*arguments)
    return time.perf_counter() - started


def measure(release: str) -> bool:
    pack, binary = open_release(release)
    with Stage() as stage:
        stage.install(StandIn(pack, real=binary), [])
        script = scripts.load(str(stage.installation.script))
        server, journal = Server(), Journal(script)

        def serve(exchange: Exchange) -> None:
            if not mock.turn_away(exchange):
                mock.answer_aside(script, exchange)

        journal.start_thread(server.serve, journal, serve)
        redirect = Redirect(script, server.url, Release(pack.path))
        direct, env = [str(binary), *redirect.argv([], 0, ())], redirect.env(stage.env)
        ratios = []
        for name, turn in (("exec", exec_turn), ("app-server", app_server_turn)):
            pairs = [
                (timed(turn, direct, stage, env), timed(turn, [str(stage.codex)], stage, env))
                for _ in range(ROUNDS + 1)
            ][1:]
            alone, tapped = (statistics.median(side) for side in zip(*pairs, strict=True))
            ratios.append(tapped / alone)
            print(
                f"{name}: {alone * 1000:.0f} ms alone, {tapped * 1000:.0f} ms tapped, {ratios[-1] - 1:+.0%}"
            )
    return max(ratios) <= BUDGET


if __name__ == "__main__":
    if sys.argv[1:2] == [INSIDE]:
        sys.exit(0 if measure(sys.argv[2]) else 1)
    # The mock must share codex's network, so the whole benchmark moves into the namespace.
    _, fetched = open_release(sys.argv[1] if sys.argv[1:] else find_pack().version)
    again = loopback_only([sys.executable, __file__, INSIDE, str(fetched)])
    os.execv(again[0], again)
