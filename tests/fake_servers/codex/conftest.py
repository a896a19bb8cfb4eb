from contextlib import ExitStack

import pytest

from pytest_agentconformance.measure.recorder import Recorder
from pytest_agentconformance.model.pack import find_pack
from pytest_agentconformance.stage.stand_in import StandIn
from pytest_agentconformance.stage.world import Stage


@pytest.fixture
def recorder():
    """The newest fake on a stage, with the client that recording scripts use."""
    with Stage() as stage, ExitStack() as cleanup:
        yield Recorder(stage, StandIn(find_pack()), cleanup)
