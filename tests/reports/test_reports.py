"""Every report of one run whose harness prints markup, escapes and a passed secret."""

import json
import re
from xml.etree import ElementTree

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pytest_agentconformance._base.masker import Masker
from tests.support.project import ONE_TURN, TRUSTING

from .browse import in_browser, rendered

SECRET = 'p4ssed"Through-env_0123456789'
HOSTILE = "\x1b[31m<script>document.title='pwned'</script><b id=injected>[bold]\n::error::forged\n```\x00"
DRIVER = f"""
import os
secret = os.environ["PASSED"]
{ONE_TURN.replace('case["prompt"].encode()', f'(case["prompt"] + secret + {HOSTILE!r}).encode()')}
report(outcome="failure", error=secret + "." * 80 + {HOSTILE!r} + secret)
"""
RULES = ["--rule", "exit.success", "--rule", "exit.crash", "--rule", "protocol.argv", "--rule", "acp.cancel"]


@pytest.fixture
def ran(project, monkeypatch):
    monkeypatch.setenv("PASSED", SECRET)
    monkeypatch.setenv("GITHUB_ACTIONS", "true")
    monkeypatch.setenv("GITHUB_WORKSPACE", str(project.root))
    monkeypatch.setenv("GITHUB_STEP_SUMMARY", str(project.root / "summary.md"))
    project.harness(DRIVER, 'pass_env = ["PASSED"]')
    return project.kit("run", *RULES, "--json", "r.json", "--junit", "r.xml", "--html", "r.html")


def test_no_report_or_evidence_holds_a_passed_value(project, ran):
    written = [path for path in project.root.rglob("*") if path.is_file()]
    assert {"r.json", "r.xml", "r.html", "summary.md", "journal.jsonl"} <= {path.name for path in written}
    for text in (ran.output, *(path.read_text() for path in written)):
        assert "0123456789" not in text
    assert "[$PASSED]" in ran.output


def test_the_terminal_and_the_log_get_only_text(ran):
    assert not re.search("[\x00\x1b]", ran.output)
    assert "[bold]" in ran.output
    commands = [line for line in ran.output.splitlines() if line.lstrip().startswith("::")]
    assert [line.split("::")[1][:13] for line in commands[::2]] == ["stop-commands", "error file=ag"]
    assert "title=FAIL bot%3A%3Aexit.success" in commands[2]


def test_the_scorecard_shows_what_was_not_exercised(ran):
    assert re.search(r"\n  exit +\. +1 +\. +\. +\. +1 +\.", ran.output)
    assert "not exercised exit.crash: an ordinary turn does not work" in ran.output
    assert "1 pass, 1 fail, 1 not exercised, 1 not applicable" in ran.output


def test_json_has_the_documented_shape(project, ran):
    report = json.loads((project.root / "r.json").read_text())
    row = next(row for row in report["results"] if row["status"] == "fail")
    assert report["format"] == 1
    assert (row["harness"], row["rule"], row["stand_in"]) == ("bot", "exit.success", "fake")
    assert {"codex", "message"} <= set(row)
    assert {"name", "status", "evidence"} <= set(row["scenarios"][0])


def test_junit_counts_only_a_pass_as_passed(project, ran):
    suite = ElementTree.parse(project.root / "r.xml").find("testsuite")
    assert [suite.get(total) for total in ("tests", "failures", "errors", "skipped")] == ["4", "1", "0", "2"]


def test_the_summary_fences_what_the_harness_said(project, ran):
    summary = (project.root / "summary.md").read_text()
    assert "<script>" in summary
    assert "<script>" not in re.sub(r"(?ms)^(`{3,})text\n.*?^\1$", "", summary)


def test_in_a_browser_the_page_shows_markup_as_text(project, ran):
    page = in_browser(rendered, project.root / "r.html", project.temp)
    assert page.count("<script") == 1
    assert not re.search(r"<b |<title>pwned|(src|href)=\"[^#]", page)
    assert "&lt;script&gt;" in page
    assert page.count('<th class="rule">') == 4
    assert 'href="#exit.success-0"' in page


def test_the_matrix_has_a_column_for_each_release_and_marks_the_frame(project):
    project.harness(TRUSTING)
    project.kit(
        "run",
        "--rule",
        "exit.no-terminal-event",
        "--codex",
        "0.148.0",
        "--codex",
        "0.177.3",
        "--html",
        "r.html",
    )
    page = (project.root / "r.html").read_text()
    assert re.findall(r"<br><small>fake codex ([\d.]+)", page) == ["0.148.0", "0.177.3"]
    assert ' marked"' in page


@pytest.mark.parametrize(
    ("variables", "coloured"),
    [({}, False), ({"FORCE_COLOR": "1"}, True), ({"FORCE_COLOR": "1", "NO_COLOR": "1"}, False)],
)
def test_colour_only_where_it_is_wanted(project, monkeypatch, variables, coloured):
    for name, value in ({"TERM": "xterm"} | variables).items():
        monkeypatch.setenv(name, value)
    assert ("\x1b[" in project.kit("run", "--", "true").output) == coloured


@given(st.text("abcdef0123456789", min_size=8, max_size=40), st.data())
def test_a_cut_value_is_masked_too(value, data):
    start = data.draw(st.integers(0, len(value) - 8))
    end = data.draw(st.integers(start + 8, len(value)))
    assert Masker({"X": value}).text(f"<{value[start:end]}>") == "<[$X]>"


def test_an_ascii_terminal_gets_escapes_and_no_crash(project, monkeypatch):
    monkeypatch.setenv("PYTHONIOENCODING", "ascii")
    kit = project.start("pytest_agentconformance", "explain", "trust.project-config")
    assert "\\u2026" in kit.communicate()[0]
    assert kit.returncode == 0
