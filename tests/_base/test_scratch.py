from contextlib import ExitStack

from pytest_agentconformance._base import scratch


def test_only_a_marked_folder_that_nobody_holds_is_taken_for_abandoned(tmp_path, monkeypatch):
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    with ExitStack() as stack:
        held = scratch.scratch_folder(stack)
        abandoned, unmarked = tmp_path / "agentconformance-left", tmp_path / "agentconformance-notes"
        for file in (abandoned / ".scratch", unmarked / "todo.txt"):
            file.parent.mkdir()
            file.touch()
        scratch._remove_abandoned.cache_clear()
        second = scratch.scratch_folder(stack)
        assert set(tmp_path.iterdir()) == {held, unmarked, second}
    assert list(tmp_path.iterdir()) == [unmarked]
