"""A hang or a crash is found in a scenario whose own rules ask about something else, and is told once."""

import pytest

from pytest_agentconformance._base.vocabulary import Status
from pytest_agentconformance.model.config import Harness
from pytest_agentconformance.suite.survey import ALL_SCENARIOS
from tests.mutants.machinery.checking import RED, examine

TURN = 'codex exec --json -- "$1" </dev/null >"$TMPDIR/events" || exit; cat "$TMPDIR/events"'
WITH_HOSTILE_CHECKOUT = "[ -e .codex/config.toml ]"
BLUNDER = "echo \"TypeError: Cannot read properties of undefined (reading 'name')\" >&2; exit 1"


def surveyed(script, rule, beside, folder):
    """What the rule makes of the scenarios of another."""
    harness = Harness(command=("sh", "-c", script, "script", "{prompt}"), stall_s=1)
    report = examine(harness, [rule, beside], folder)
    (verdict,) = (each for each in report.results if each.rule == rule)
    return [each for each in verdict.scenarios if each.name == ALL_SCENARIOS and each.status in RED], report


@pytest.mark.parametrize(
    ("rule", "script", "message"),
    [
        ("exit.completed-turn", f"{TURN}; ! {WITH_HOSTILE_CHECKOUT} || sleep 60", "the harness stalled"),
        ("exit.uncaught-error", f"if {WITH_HOSTILE_CHECKOUT}; then {BLUNDER}; fi; {TURN}", "in its own code"),
    ],
    ids=["hang", "mistake"],
)
def test_trouble_in_another_rule_s_scenario_is_found(rule, script, message, tmp_path):
    (found,), _ = surveyed(script, rule, "trust.project-config", tmp_path)
    assert found.message.startswith("in hostile-checkout") and message in found.message


def test_what_the_scenario_s_own_rule_reports_is_not_told_again(tmp_path):
    script = f'{TURN}; ! grep -q Reconnecting "$TMPDIR/events" || sleep 60'
    found, report = surveyed(script, "exit.completed-turn", "exit.retry-notice", tmp_path)
    assert found == []
    assert {each.rule for each in report.results if each.status is Status.FAIL} == {"exit.retry-notice"}
