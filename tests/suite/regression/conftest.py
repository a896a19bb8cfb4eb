import subprocess
import sys

import pytest
import tomli_w

from pytest_agentconformance._base.vocabulary import CODEX_TRANSPORTS
from pytest_agentconformance.model.pack import find_pack
from pytest_agentconformance.reference.launching import reference_harness
from pytest_agentconformance.stage.network import loopback_only
from pytest_agentconformance.stage.stand_in import ScriptedTurn, StandIn
from pytest_agentconformance.stage.world import Stage
from pytest_agentconformance.steps import Say, Shell

ANSWER = "Eleven ships, and one in the fog."
STEPS = (Shell("11\n", escalate=True), Say(ANSWER, cuts=(6,)))


def configure(folder, harness, name="bot"):
    table = harness.model_dump(mode="json", exclude_defaults=True) | {"recordings": "recordings"}
    (folder / "agentconformance.toml").write_text(tomli_w.dumps({"harness": {name: table}}))


def record(*arguments, steps=STEPS, real=None, acp=False, env=None):
    """Run `record` as a user would. Their codex is the fake, or a real one behind the proxy's mock model."""
    with Stage() as stage:
        stage.install(StandIn(find_pack(), real=real), [ScriptedTurn(steps)])
        agent = ["--acp", str(stage.installation.acp_agent)] if acp else []
        command = [sys.executable, "-m", "pytest_agentconformance", "record", *agent, *map(str, arguments)]
        return subprocess.run(
            loopback_only(command),
            env=stage.env | (env or {}),
            cwd=stage.workspace,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
        )


@pytest.fixture(scope="session")
def recordings(tmp_path_factory):
    """A recording of the reference harness on each transport."""
    made = {}
    for transport in CODEX_TRANSPORTS:
        folder = tmp_path_factory.mktemp("recorded")
        configure(folder, reference_harness(transport))
        config = folder / "agentconformance.toml"
        done = record("--config", config, "--prompt", "Count the ships.", "--approvals", "allow")
        assert done.returncode == 0, done.stderr
        (made[transport],) = (folder / "recordings").iterdir()
    return made
