"""`agentconformance gate` from end to end."""

import itertools
import json
import re
import sys
from pathlib import Path

import pytest

from pytest_agentconformance._base.vocabulary import APP_SERVER, EXEC
from pytest_agentconformance.model.pack import shipped_packs
from pytest_agentconformance.reference.launching import reference_harness

from .conftest import CLIENT, ONE_RULE, bare

VERSIONS = [pack.version for pack in shipped_packs()]
ORDINARY_TURN = ("--rule", "protocol.*", "--rule", "exit.success")
WAITS_FOR_READY = [sys.executable, str(Path(__file__).with_name("waits_for_ready.py"))]
stand_ins = pytest.mark.parametrize(
    "real", [False, pytest.param(True, marks=pytest.mark.sweep)], ids=["fake", "real"]
)
#: It marks its checkout untrusted, and names no approval policy.
DISTRUSTS = """codex exec --json -s workspace-write -c "projects={'$PWD'={trust_level='untrusted'}}" "$0" """


@stand_ins
@pytest.mark.parametrize(
    ("before", "after", "override", "cause", "fix"),
    [
        ("0.148.0", "0.153.4", "approval_policy=untrusted", "is no longer supported", "remove the setting"),
        (
            "0.163.0",
            "0.177.3",
            "features.nope=false",
            "unknown configuration field `features.nope`",
            "only keys",
        ),
    ],
    ids=["retired policy", "unknown feature"],
)
def test_a_refused_setting_breaks(gate, real, before, after, override, cause, fix):
    files = ("--json", "gate.json", "--markdown", "gate.md")
    code, printed = gate(before, after, *ORDINARY_TURN, *files, harness=bare("-c", override), real=real)
    written = json.loads(Path("gate.json").read_text())
    (finding,) = written["harnesses"][0]["findings"]
    assert (code, written["exit_code"], finding["rule"]) == (1, 1, "protocol.config")
    assert cause in finding["causes"][0] and fix in finding["fix"]
    for text in (printed, Path("gate.md").read_text()):
        assert cause in text and fix in text and f"codex {before} → {after} breaks bot" in text


@stand_ins
def test_waiting_for_a_lazy_server_breaks(gate, real):
    harness = {"command": WAITS_FOR_READY, "supports": ["mcp", "turns"], "stall_s": 2}
    code, printed = gate("0.163.0", "0.177.3", "--rule", "mcp.lazy-server", harness=harness, real=real)
    assert code == 1
    assert "BREAKS bot::mcp.lazy-server" in printed
    assert "Cause: lazy_servers was false, is now true" in printed


def test_commands_that_no_longer_run_break_though_no_chosen_rule_does(gate):
    harness = {"command": ["sh", "-c", DISTRUSTS, "{prompt}"]}
    files = ("--json", "gate.json", "--html", "gate.html")
    code, printed = gate("0.163.0", "0.177.3", *ONE_RULE, *files, harness=harness, real=True)
    assert code == 1
    assert "BREAKS bot::ordinary-work   (work is lost)\n  commands no longer run" in printed
    assert "Cause: exec_implies_never was true, is now false" in printed
    finding = json.loads(Path("gate.json").read_text())["harnesses"][0]["findings"][0]
    assert [Path(folder, "journal.jsonl").exists() for folder in finding["evidence"]] == [True, True]
    article = Path("gate.html").read_text().split("</article>")[0]
    _, old, new = re.split(r"<h4>codex (?:0.163.0|0.177.3)</h4>", article)
    assert ("command_execution" in old, "only on this release" in old) == (True, False)
    assert "only on this release" in new


def test_a_harmless_upgrade_passes_and_says_what_was_not_seen(gate):
    harness = {"command": [*CLIENT, "{prompt}"]}
    rules = (*ONE_RULE, "--rule", "exit.no-terminal-event")
    code, printed = gate("0.163.0", "0.177.3", *rules, "--markdown", "gate.md", harness=harness, real=True)
    assert code == 0, printed
    for text in (printed, Path("gate.md").read_text()):
        assert re.search(r"[1-9] scenarios on real codex and [1-9] on the fake", text)
        assert "seen to use only app-server, initialize, thread/start, turn/start" in text
        assert re.search(r"compared in [1-9] runs", text) and text.count("not used:") == 3


def test_a_failure_that_both_releases_share_is_not_the_upgrade_s_even_if_waived(gate):
    harness = bare() | {"waive": {"mcp.user-servers": "known"}}
    code, printed = gate("0.163.0", "0.177.3", "--rule", "mcp.user-servers", harness=harness)
    assert code == 0
    assert "Fails on both releases\n    mcp.user-servers" in printed


@pytest.mark.parametrize(
    ("before", "harness", "code", "words"),
    [
        ("0.177.3", bare("-c", "features.nope=false"), 0, "breaks nothing"),
        ("0.163.0", bare("--full-auto"), 2, "works on neither release"),
        ("0.177.3", {"command": ["true"]}, 2, "codex was never launched"),
    ],
    ids=["same release", "broken on both", "never launched"],
)
def test_a_harness_that_was_broken_before(gate, before, harness, code, words):
    exit_code, printed = gate(before, "0.177.3", *ORDINARY_TURN, harness=harness)
    assert exit_code == code
    assert words in printed


def test_no_report_holds_a_passed_value(gate, monkeypatch):
    monkeypatch.setenv("PRIVATE", "swordfish_of_the_deep")
    command = ["sh", "-c", 'codex exec --json -c "features.$PRIVATE=false" "$0"', "{prompt}"]
    harness = {"command": command, "pass_env": ["PRIVATE"]}
    code, printed = gate("0.163.0", "0.177.3", *ORDINARY_TURN, "--json", "gate.json", harness=harness)
    assert code == 1
    assert "swordfish" not in printed + Path("gate.json").read_text()


def test_without_a_harness_it_prints_the_changelog(gate):
    code, printed = gate("0.163.0", "0.177.3")
    assert code == 0
    assert "lazy_servers: was false, is now true" in printed
    assert "no harness to check" in printed


@pytest.mark.parametrize(
    ("release", "words"),
    [(sys.executable, "not a codex binary"), ("./missing", "no such file"), (__file__, "not an executable")],
    ids=["another program", "missing", "not executable"],
)
@pytest.mark.parametrize("flags", [(), ("--", "codex", "exec", "{prompt}")], ids=["changelog", "harness"])
def test_a_release_that_is_no_codex(gate, tmp_path, release, words, flags):
    code, printed = gate(release, "0.177.3", *flags)
    assert code == 2
    assert words in printed
    assert list(tmp_path.iterdir()) == []


@pytest.mark.sweep
@pytest.mark.parametrize("transport", [APP_SERVER, EXEC])
@pytest.mark.parametrize(("before", "after"), list(itertools.pairwise(VERSIONS)))
def test_the_reference_harness_survives_every_upgrade(gate, transport, before, after):
    harness = reference_harness(transport).model_dump(mode="json", exclude_defaults=True)
    code, printed = gate(before, after, harness=harness, real=True)
    assert code == 0, printed
