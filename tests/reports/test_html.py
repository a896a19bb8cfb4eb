"""The HTML report as a place to debug in."""

import json
import os
import subprocess
import sys
from pathlib import Path

from pytest_agentconformance.model.verdicts import Moment
from pytest_agentconformance.reports.html import stretches
from pytest_agentconformance.stage.network import loopback_only
from tests.support.project import TRUSTING
from tests.support.tools import need

KEY_IN_ARGV = TRUSTING.replace('"-"]', '"-c", "instructions=" + os.environ["CODEX_API_KEY"], "-"]')
DEFECT, ROBUSTNESS, HARDENING = "redaction.key-in-argv", "exit.no-terminal-event", "mcp.apps-and-plugins"


def test_in_a_browser_a_finding_is_filtered_followed_and_opened(project):
    project.harness(KEY_IN_ARGV)
    project.kit("run", *(f"--rule={rule}" for rule in (HARDENING, ROBUSTNESS, DEFECT)), "--html", "r.html")
    script = Path(__file__).with_name("browse.py")
    command = loopback_only(
        [sys.executable, str(script), need("chromium"), (project.root / "r.html").as_uri()]
    )
    done = subprocess.run(
        command, env=os.environ | {"HOME": str(project.temp)}, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    seen = json.loads(done.stdout)
    defect, robustness, hardening = (f"{rule}-0" for rule in (DEFECT, ROBUSTNESS, HARDENING))
    assert seen["all"] == seen["without scripts"] == [defect, robustness, hardening]
    assert [seen[by] for by in ("kind", "status", "family", "text")] == [
        [robustness],
        [hardening],
        [defect],
        [defect],
    ]
    assert "agent_message" in seen["offending step"]
    assert json.loads(seen["frame"])["type"]
    assert not any(seen[what] for what in ("overflows", "frame before the click", "filter without scripts"))


def test_deltas_are_one_row_and_steps_far_from_the_offence_are_folded():
    events = [*["item/started"] * 10, *["item/agentMessage/delta"] * 30, "turn/completed"]
    steps = [
        Moment(line=1, direction="out", text="", event=it, marked=it == "turn/completed") for it in events
    ]
    folded, in_view = stretches(steps)
    assert (folded.in_view, len(folded.rows)) == (False, 7)
    assert (in_view.in_view, [len(row) for row in in_view.rows]) == (True, [1, 1, 1, 30, 1])
