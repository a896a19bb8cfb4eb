"""Replays as pytest items, whose snapshots syrupy compares, writes and counts."""

from typing import Any

import pytest
from syrupy.assertion import SnapshotAssertion
from syrupy.data import SnapshotCollections
from syrupy.extensions.single_file import SingleFileSnapshotExtension, WriteMode

from .._base.errors import KitError
from .._base.files import read_text
from .._base.text import printable
from ..model.findings import Broken
from ..suite.regression.replays import FIX, Replay


def replay_item(parent: pytest.Collector, replay: Replay) -> pytest.Item:
    """An item named by the replay's id."""

    def replays_as_in_snapshot(snapshot: SnapshotAssertion) -> None:
        try:
            observed = replay.observe()
            if snapshot.use_extension(_extension(replay)) == observed:
                return
            problem = f"{replay.difference(observed)}\nFix: {FIX}"
        except KitError as error:
            problem = str(error)
        except Broken as broken:
            problem = f"{broken.message} {broken.detail}"
        pytest.fail(printable(problem), pytrace=False)

    item = _Item.from_parent(parent, name=replay.id, callobj=replays_as_in_snapshot)
    # Syrupy relates a snapshot to its test by the name of the test's file.
    item.path = replay.recording
    return item


class _Item(pytest.Function):
    def reportinfo(self) -> tuple[str, None, str]:
        return str(self.path), None, self.nodeid


def _extension(replay: Replay) -> type[SingleFileSnapshotExtension]:
    class ReplaySnapshot(SingleFileSnapshotExtension):
        _write_mode = WriteMode.TEXT

        @classmethod
        def get_location(cls, **_: Any) -> str:
            return str(replay.snapshot)

        def read_snapshot_data_from_location(self, **_: Any) -> str | None:
            return read_text(replay.snapshot) if replay.snapshot.exists() else None

        def matches(self, *, serialized_data: Any, **_: Any) -> bool:
            return replay.difference(serialized_data) is None

        def discover_snapshots(self, **_: Any) -> SnapshotCollections:
            """None, or syrupy would delete the snapshots of replays that a run leaves out."""
            return SnapshotCollections()

    return ReplaySnapshot
