from contextlib import ExitStack

import pytest

from pytest_agentconformance.pack import find_pack
from pytest_agentconformance.packs.takes.studio import Studio
from pytest_agentconformance.running.stage import Stage
from pytest_agentconformance.running.stand_in import StandIn


@pytest.fixture
def studio():
    """The newest fake on a stage, with the client that takes use."""
    with Stage() as stage, ExitStack() as cleanup:
        yield Studio(stage, StandIn(find_pack()), cleanup)
