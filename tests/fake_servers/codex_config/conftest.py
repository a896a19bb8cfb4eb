import pytest

from pytest_agentconformance.fake_servers.codex_config import Invocation, Release
from pytest_agentconformance.model.pack import find_pack
from pytest_agentconformance.stage.world import Stage


@pytest.fixture
def stage(tmp_path):
    return Stage(tmp_path)


@pytest.fixture
def codex(stage):
    """Makes the invocation of a command line on the stage."""

    def invoke(*argv, release="0.177.3", env=None):
        pack = Release(find_pack(release).path)
        return Invocation(pack, argv, stage.own_env | (env or {}), str(stage.workspace))

    return invoke
