"""Harnesses that keep the rules get no red, however they keep them."""

import pytest

from pytest_agentconformance._base.vocabulary import ACP, CODEX_TRANSPORTS, EXEC, Profile, Status
from pytest_agentconformance.reference.launching import FLAWS, flawed_harness, reference_harness

from .machinery.checking import (
    RED,
    assert_as_declared,
    built_in_rules,
    examine,
    explained,
    having,
    variants,
)

VARIANTS = variants()
SAMPLE = list({each.declared: each for each in VARIANTS if not each.declared.sweep}.values())


def test_reference_is_strictly_conforming_and_every_rule_can_pass(tmp_path):
    rules = {rule.id for rule in built_in_rules()}
    searches = {rule.id for rule in built_in_rules() if rule.search}
    passed = {rule for variant in VARIANTS for rule in variant.declared.passes}
    for transport in CODEX_TRANSPORTS:
        runs = tmp_path / transport
        runs.mkdir()
        for profile in (Profile.UNATTENDED, Profile.SDK if transport is EXEC else Profile.INTERACTIVE):
            # The profile changes how runs are judged and not the runs, so the profiles share them.
            chosen = rules if profile is Profile.UNATTENDED else rules - searches
            options = {"profile": profile, "strict": True, "shared": runs}
            report = examine(reference_harness(transport), chosen, tmp_path, **options)
            problems = having(report, *RED, Status.ERROR, Status.NOT_EXERCISED)
            assert report.exit_code == 0, f"{transport}, {profile}:\n{explained(report, problems)}"
            passed |= having(report, Status.PASS)
    assert rules - passed == set(), "name each in the `passes` of a variant"


@pytest.mark.parametrize("variant", SAMPLE, ids=str)
def test_variant_gets_no_red(variant, tmp_path):
    assert_as_declared(variant, variant.declared.passes or variant.own_rules, tmp_path)


@pytest.mark.sweep
def test_reference_acp_client_gets_no_red(tmp_path):
    report = examine(reference_harness(ACP), {rule.id for rule in built_in_rules()}, tmp_path)
    assert report.exit_code == 0, explained(report, having(report, *RED, Status.ERROR))


@pytest.mark.sweep
@pytest.mark.parametrize("variant", VARIANTS, ids=str)
def test_variant_gets_no_red_in_the_whole_catalogue(variant, tmp_path):
    assert_as_declared(variant, variant.all_rules(), tmp_path)


@pytest.mark.sweep
def test_flawed_harness_breaks_the_rules_that_the_demo_expects(tmp_path):
    report = examine(flawed_harness(), {rule.id for rule in built_in_rules()}, tmp_path, variations=True)
    assert having(report, *RED) == FLAWS
