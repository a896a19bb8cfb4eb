"""The HTML report as a place to debug in."""

import json

from pytest_agentconformance.gate.findings import Comparison, Finding, Hit, Upgrade
from pytest_agentconformance.gate.page import render_html
from pytest_agentconformance.model.verdicts import Moment
from pytest_agentconformance.reports.html import stretches
from tests.support.project import TRUSTING

from .browse import in_browser, use

KEY_IN_ARGV = TRUSTING.replace('"-"]', '"-c", "instructions=" + os.environ["CODEX_API_KEY"], "-"]')
DEFECT, ROBUSTNESS, HARDENING = "redaction.key-in-argv", "exit.no-terminal-event", "mcp.apps-and-plugins"


def gate_page():
    """A break with both releases' runs, a fix, and a hit in the source."""
    runs = [[Moment(line=1, direction="out", text=it * 60, marked=it == "new")] for it in ("old", "new")]
    findings = [
        Finding(effect="fixes", rule="exit.success", message="it works now"),
        Finding(effect="breaks", rule="mcp.lazy-server", message="it stalls", timelines=runs),
    ]
    hit = Hit(name="thread/rollback", text="is gone", file="undo.py", line=9, quote="rollback" * 20)
    harness = Comparison(harness="bot", compared=2, findings=findings)
    return render_html(Upgrade(before="1", after="2", harnesses=[harness], hits=[hit]))


def test_in_a_browser_a_finding_is_filtered_followed_and_opened(project):
    project.harness(KEY_IN_ARGV)
    project.kit("run", *(f"--rule={rule}" for rule in (HARDENING, ROBUSTNESS, DEFECT)), "--html", "r.html")
    project.write("gate.html", gate_page())
    seen = in_browser(use, project.root / "r.html", project.temp)
    defect, robustness, hardening = (f"{rule}-0" for rule in (DEFECT, ROBUSTNESS, HARDENING))
    assert seen["all"] == seen["without scripts"] == [defect, robustness, hardening]
    assert [seen[by] for by in ("kind", "status", "family", "text")] == [
        [robustness],
        [hardening],
        [defect],
        [defect],
    ]
    assert "instructions=sk-" in seen["offending launch"]
    assert "agent_message" in seen["offending step"]
    assert json.loads(seen["frame"])["type"]
    assert not any(seen[what] for what in ("overflows", "frame before the click", "filter without scripts"))
    assert seen["gate"] == {
        "all": ["bot-mcp.lazy-server-1", "bot-exit.success-1", "source-1"],
        "overflows": False,
        "side by side": True,
        "offending step": "new" * 60,
        "status": ["bot-exit.success-1"],
        "family": ["source-1"],
    }


def test_deltas_are_one_row_and_steps_far_from_the_offence_are_folded():
    events = [*["item/started"] * 10, *["item/agentMessage/delta"] * 30, "turn/completed"]
    steps = [
        Moment(line=1, direction="out", text="", event=it, marked=it == "turn/completed") for it in events
    ]
    folded, in_view = stretches(steps)
    assert (folded.in_view, len(folded.rows)) == (False, 7)
    assert (in_view.in_view, [len(row) for row in in_view.rows]) == (True, [1, 1, 1, 30, 1])


def test_with_no_offending_step_the_launch_and_the_end_are_in_view():
    steps = [Moment(line=line, direction="out", text="") for line in range(30)]
    assert [(each.in_view, len(each.rows)) for each in stretches(steps)] == [
        (True, 5),
        (False, 17),
        (True, 8),
    ]
