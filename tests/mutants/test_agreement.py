"""The fake and real codex lead to the same verdicts."""

import pytest

from pytest_agentconformance._base.vocabulary import CODEX_TRANSPORTS
from pytest_agentconformance.reference.launching import reference_harness

from .machinery.checking import built_in_rules, disagreements, mutants

#: The rules of every test run. The sweep has the rest.
SAMPLE = (
    "redaction.host-env",
    "mcp.user-servers",
    "exit.retry-notice",
    "cost.multi-call",
    "approval.deny",
)
EVERY_RULE = [rule.id for rule in built_in_rules()]
MUTANTS = [mutant for mutant in mutants() if mutant.transport in CODEX_TRANSPORTS]
FIRST = {each.declared.target: each for each in reversed(MUTANTS) if each.declared.target in SAMPLE}


@pytest.mark.parametrize("transport", CODEX_TRANSPORTS)
@pytest.mark.parametrize(
    "rules", [pytest.param(SAMPLE, id="sample"), pytest.param(EVERY_RULE, id="all", marks=pytest.mark.sweep)]
)
def test_reference(transport, rules, tmp_path):
    assert disagreements(reference_harness(transport), rules, tmp_path) == {}


@pytest.mark.parametrize(
    "mutant",
    [pytest.param(m, marks=() if m is FIRST.get(m.declared.target) else pytest.mark.sweep) for m in MUTANTS],
    ids=str,
)
def test_mutant(mutant, tmp_path):
    assert disagreements(mutant.harness, mutant.own_rules, tmp_path) == {}
