"""The environment of a harness."""

import os
import shutil

from pytest_agentconformance.stage.environment import without_other_codex


def test_only_the_stage_s_codex_stays_on_the_path(tmp_path):
    own, tools = tmp_path / "kit" / "bin", tmp_path / "tools"
    for program in (own / "codex", tools / "codex", tools / "node"):
        program.parent.mkdir(parents=True, exist_ok=True)
        program.touch(0o755)
    first, rest = without_other_codex(f"{own}{os.pathsep}{tools}", own.parent).split(os.pathsep)
    assert first == str(own)
    assert shutil.which("codex", path=rest) is None
    assert os.path.samefile(shutil.which("node", path=rest), tools / "node")
