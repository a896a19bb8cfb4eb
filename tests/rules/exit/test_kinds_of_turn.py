"""Reviews, structured output, sockets, plain-text exec and the TUI, as small scripts use them."""

import shlex
import sys
from pathlib import Path

import pytest

from pytest_agentconformance._base.vocabulary import Status
from pytest_agentconformance.model.config import Harness
from pytest_agentconformance.model.pack import find_pack
from tests.mutants.machinery.checking import disagreements, examine
from tests.support.tools import real_codex_binary

ENDINGS = ["exit.success", "exit.failed-turn"]
SCHEMA = (
    '{"type":"object","properties":{"a":{"type":"string"}},"required":["a"],"additionalProperties":false}'
)
PYTHON = shlex.quote(sys.executable)
ON_WEBSOCKET = f"{PYTHON} {shlex.quote(str(Path(__file__).with_name('on_websocket.py')))}"
SCRIPTS = {
    "review-of-changes-on-websocket": ON_WEBSOCKET,
    "turn-on-websocket": f'{ON_WEBSOCKET} "$0"',
    "review": 'codex review "$0"',
    "review-of-branch": "codex exec review --base main",
    "schema": f"""echo '{SCHEMA}' >s.json; codex exec --output-schema s.json "$0" | grep '^{{"a":"'""",
}


def harness(script):
    return Harness(command=("sh", "-c", script, "{prompt}"))


def statuses(script, rules, folder):
    return {verdict.rule: verdict.status for verdict in examine(harness(script), rules, folder).results}


@pytest.mark.parametrize("name", SCRIPTS)
def test_the_turn_is_judged_like_any_other(name, tmp_path):
    assert statuses(SCRIPTS[name], ENDINGS, tmp_path) == dict.fromkeys(ENDINGS, Status.PASS)


@pytest.mark.sweep
@pytest.mark.parametrize("name", SCRIPTS)
def test_real_codex_gives_the_same_verdicts(name, tmp_path):
    assert disagreements(harness(SCRIPTS[name]), ENDINGS, tmp_path) == {}


def test_plain_text_is_judged_on_all_that_it_can_show(tmp_path):
    shown = dict.fromkeys(
        ("exit.crash", "exit.lingering", "trust.work-gets-done", "redaction.no-overmasking"), Status.PASS
    )
    beyond = ("exit.no-terminal-event", "stream.unknown-events", "cost.missing-usage")
    expected = shown | dict.fromkeys(beyond, Status.NOT_APPLICABLE) | {"redaction.key-in-shell": Status.WARN}
    script = 'codex exec -s workspace-write -c approval_policy=never "$0"'
    assert statuses(script, expected, tmp_path) == expected


def test_a_schema_that_the_kit_cannot_fit_is_not_the_harness_s_fault(tmp_path):
    script = SCRIPTS["schema"].replace('"string"', '"string","not":{"minLength":5}') + "; exit 1"
    (verdict,) = examine(harness(script), ["exit.success"], tmp_path).results
    assert verdict.status is Status.ERROR
    assert "does not fit the harness's output schema" in verdict.message


@pytest.mark.parametrize("real", [False, pytest.param(True, marks=pytest.mark.sweep)], ids=["fake", "real"])
def test_the_tui_is_an_error_that_says_so(real, tmp_path):
    script = f"""{PYTHON} -c 'import pty, sys; pty.spawn(["codex", sys.argv[1]])' "$0" """
    binary = real_codex_binary(find_pack().version) if real else None
    (verdict,) = examine(harness(script), ["exit.success"], tmp_path, real_codex=binary).results
    assert verdict.status is Status.ERROR
    assert "(the TUI), which the kit does not support" in verdict.message
