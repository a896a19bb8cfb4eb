"""`agentconformance gate` from end to end."""

import itertools
import json
import sys
from pathlib import Path

import pytest
import tomli_w

from pytest_agentconformance._base.vocabulary import APP_SERVER, EXEC
from pytest_agentconformance.cli import main
from pytest_agentconformance.model.pack import shipped_packs
from pytest_agentconformance.reference.launching import reference_harness
from tests.support.tools import real_codex_binary

VERSIONS = [pack.version for pack in shipped_packs()]
ORDINARY_TURN = ("--rule", "protocol.*", "--rule", "exit.success")
WAITS_FOR_READY = [sys.executable, str(Path(__file__).with_name("waits_for_ready.py"))]
stand_ins = pytest.mark.parametrize("real", [False, True], ids=["fake", "real"])


def bare(*flags):
    return {"command": ["codex", "exec", "--json", *flags, "{prompt}"]}


@pytest.fixture
def gate(tmp_path, monkeypatch, capsys):
    """Gives the exit code and all that was printed."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("GITHUB_ACTIONS", raising=False)

    def gate(before, after, *flags, harness=None, real=False):
        if harness:
            Path("agentconformance.toml").write_text(tomli_w.dumps({"harness": {"bot": harness}}))
            flags = flags if real else ("--fake", *flags)
        if real:
            before, after = real_codex_binary(before), real_codex_binary(after)
        code = main(["gate", "--from", str(before), "--to", str(after), *flags])
        return code, "".join(capsys.readouterr())

    return gate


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


@pytest.mark.parametrize("real", [pytest.param(False, marks=pytest.mark.sweep), True], ids=["fake", "real"])
def test_waiting_for_a_lazy_server_breaks(gate, real):
    harness = {"command": WAITS_FOR_READY, "supports": ["mcp", "turns"]}
    code, printed = gate("0.163.0", "0.177.3", "--rule", "mcp.lazy-server", harness=harness, real=real)
    assert code == 1
    assert "BREAKS bot::mcp.lazy-server" in printed
    assert "Cause: lazy_servers was false, is now true" in printed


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
