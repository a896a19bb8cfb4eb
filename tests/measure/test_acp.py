import json

import pytest

from pytest_agentconformance.cli import main
from pytest_agentconformance.measure.acp.templates import turn_templates
from pytest_agentconformance.model.pack import SHIPPED, find_pack
from pytest_agentconformance.transcripts.recording import read_recording
from tests.support.tools import ROOT, node_project, real_codex_binary

FOLDER = SHIPPED / "acp"


def templates_in(folder):
    return json.loads((folder / "clips.json").read_text())


def test_templates_are_cut_from_the_shipped_recordings():
    assert (
        turn_templates(read_recording(FOLDER / "recordings" / "turns.jsonl")) == templates_in(FOLDER)["turn"]
    )


def test_no_mark_is_left_in_a_template():
    templates = templates_in(FOLDER)
    assert "mark" not in json.dumps([templates["turn"], templates["history"], templates["refusals"]])


def test_shipped_recordings_fit_the_schema_and_the_order():
    recordings = sorted(map(str, FOLDER.glob("recordings/*.jsonl")))
    assert recordings and main(["check", *recordings]) == 0


def test_project_without_the_bridge_is_refused(tmp_path, capsys):
    assert main(["pack-acp", str(tmp_path), "--output", str(tmp_path / "new")]) == 2
    assert "npm install @agentclientprotocol/codex-acp" in capsys.readouterr().err
    assert list(tmp_path.iterdir()) == []


def test_existing_folder_is_not_replaced(tmp_path, capsys):
    assert main(["pack-acp", str(tmp_path), "--output", str(tmp_path)]) == 2
    assert "exists already" in capsys.readouterr().err


@pytest.mark.sweep
def test_recording_again_gives_the_shipped_files(tmp_path):
    project, codex = node_project(ROOT / "examples" / "codex-acp"), real_codex_binary(find_pack().version)
    assert (
        main(["pack-acp", str(project), "--real-codex", str(codex), "--output", str(tmp_path / "new")]) == 0
    )
    assert (tmp_path / "new" / "schema.json").read_text() == (FOLDER / "schema.json").read_text()
    new, shipped = templates_in(tmp_path / "new"), templates_in(FOLDER)
    # Some frames of a turn race, so the fidelity test is what compares those.
    assert new | {"turn": list(new["turn"])} == shipped | {"turn": list(shipped["turn"])}
