"""Names may be added here, and never taken away."""

import pytest_agentconformance
from pytest_agentconformance.suite.catalogue import load_rules
from tests.support.tools import ROOT

PUBLIC = """Act Broken EVERY_PROFILE Evidence KEY Kind KitError NotApplicable NotExercised Outcome PLAIN Plant
    Profile Scenario ScriptedCodex Transport Turn add_scenario canary expect_no_stall expect_none
    expect_outcome rule"""


def test_the_package_exports_just_these():
    assert sorted(pytest_agentconformance.__all__) == PUBLIC.split()
    assert all(getattr(pytest_agentconformance, name) for name in PUBLIC.split())


def test_every_rule_of_the_first_edition_is_still_there():
    released = (ROOT / "tests/released/edition-1.txt").read_text().split()
    assert [rule.id for rule in load_rules() if rule.edition == 1] == released
