"""The fake and real codex get the same homes, projects, flags and parameters, and must do the same."""

import json
import subprocess
import sys
from contextlib import ExitStack

import pytest

from pytest_agentconformance.stage.network import loopback_only
from tests.support.sampling import unless_sampled
from tests.support.tools import ROOT, real_codex_binary

from .fixed_trials import FIXED
from .releases import BETWEEN, NEWEST, OLDEST, RELEASES
from .trials import generate


@pytest.fixture(scope="module")
def play():
    workers = {}

    def play(version, trial):
        if version not in workers:
            command = [
                sys.executable,
                "-m",
                "tests.fake_servers.codex_config.playing",
                str(real_codex_binary(version)),
                version,
            ]
            pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
            workers[version] = stack.enter_context(
                subprocess.Popen(loopback_only(command), cwd=ROOT, **pipes)
            )
        print(json.dumps(trial), file=workers[version].stdin, flush=True)
        seen = json.loads(workers[version].stdout.readline())
        return seen["real"], seen["fake"]

    with ExitStack() as stack:
        yield play


@pytest.mark.parametrize(
    ("version", "count"),
    [
        (NEWEST, 12),
        pytest.param(NEWEST, 500, marks=pytest.mark.sweep),
        *(pytest.param(version, 100, marks=pytest.mark.sweep) for version in (OLDEST, *BETWEEN)),
    ],
)
def test_generated_trials_agree(play, version, count):
    played = [(trial, *play(version, trial)) for trial in generate(count, seeded_with=f"{version} {count}")]

    for trial, real, fake in played:
        if real != fake:
            print(json.dumps({"trial": trial, "real": real, "fake": fake}))
    assert sum(real != fake for _, real, fake in played) == 0, "add each trial printed to fixed_trials.py"
    assert sum(bool(real["turns"]) for _, real, _ in played) > count / 3, (
        "too few trials get as far as a turn"
    )


@pytest.mark.parametrize("name", [pytest.param(name, marks=unless_sampled(name, 4)) for name in FIXED])
@pytest.mark.parametrize("version", RELEASES)
def test_fixed_trial_agrees(play, version, name):
    real, fake = play(version, FIXED[name])

    assert fake == real
