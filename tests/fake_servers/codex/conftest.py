from contextlib import ExitStack

import pytest

from pytest_agentconformance.measure.takes.studio import Studio
from pytest_agentconformance.model.pack import find_pack
from pytest_agentconformance.stage.stand_in import StandIn
from pytest_agentconformance.stage.world import Stage


@pytest.fixture
def studio():
    """The newest fake on a stage, with the client that takes use."""
    with Stage() as stage, ExitStack() as cleanup:
        yield Studio(stage, StandIn(find_pack()), cleanup)
