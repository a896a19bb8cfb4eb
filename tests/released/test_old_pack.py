"""A pack of the first edition knows nothing of what has been recorded since."""

import tarfile
from contextlib import ExitStack
from pathlib import Path

from pytest_agentconformance.measure.recorder import Recorder
from pytest_agentconformance.model.journal import Gap, Rejected, only
from pytest_agentconformance.model.pack import find_pack
from pytest_agentconformance.stage.stand_in import StandIn
from pytest_agentconformance.stage.world import Stage

REQUESTS = {
    "thread/goal/set": {"objective": "Tidy up."},
    "thread/compact/start": {},
    "review/start": {"target": {"type": "uncommittedChanges"}},
    "command/exec": {"command": ["true"]},
    "feedback/upload": {"classification": "bug", "includeLogs": False},
    "experimentalFeature/enablement/set": {"enablement": {}},
}


def test_each_newer_feature_is_a_gap_and_never_the_harnesss_fault(tmp_path):
    with tarfile.open(Path(__file__).with_name("edition-1") / "pack.tar.xz") as archive:
        archive.extraction_filter = getattr(tarfile, "data_filter", None)
        archive.extractall(tmp_path)
    with Stage() as stage, ExitStack() as cleanup:
        recorder = Recorder(stage, StandIn(find_pack(str(tmp_path / "0.148.0"))), cleanup)
        assert recorder.run("debug", "models").exit == 1
        client = recorder.connect()
        client.start_thread()
        assert client.run_turn("any")[-1]["params"]["turn"]["status"] == "completed"
        for count, (method, params) in enumerate(REQUESTS.items(), 2):
            client.call(method, params | {"threadId": client.thread})
            assert len(only(Gap, recorder.events())) == count, method
        assert not only(Rejected, recorder.events())
