"""Every rule can fail, and fails for its own defect only."""

import re
from pathlib import Path
from typing import get_args

import pytest

from pytest_agentconformance._base.vocabulary import Status
from pytest_agentconformance.model.config import Harness
from pytest_agentconformance.model.declared import Promise

from ..support.sampling import unless_sampled
from .machinery.checking import (
    assert_as_declared,
    built_in_rules,
    examine,
    having,
    mutants,
)

MUTANTS = mutants()
#: Each on one of its transports. The sweep has the other.
SAMPLE = list({mutant.declared: mutant for mutant in MUTANTS if not mutant.declared.sweep}.values())
#: Each rule has one that always runs.
FIRST = {mutant.declared.target: mutant for mutant in reversed(SAMPLE)}.values()


@pytest.mark.parametrize("rule", [rule.id for rule in built_in_rules()])
def test_rule_has_a_mutant(rule):
    assert rule in {mutant.declared.target for mutant in MUTANTS}, "declare one in tests/mutants/FAMILY.py"


@pytest.mark.parametrize(
    "mutant",
    [pytest.param(each, marks=() if each in FIRST else unless_sampled(str(each), 2)) for each in SAMPLE],
    ids=str,
)
def test_mutant_breaks_exactly_its_rules(mutant, tmp_path):
    assert_as_declared(mutant, mutant.near_rules(), tmp_path)


@pytest.mark.sweep
@pytest.mark.parametrize("mutant", MUTANTS, ids=str)
def test_mutant_breaks_no_other_rule_in_the_catalogue(mutant, tmp_path):
    assert_as_declared(mutant, mutant.all_rules(), tmp_path)


@pytest.mark.parametrize(
    ("ending", "rule"),
    [("exit 1", "exit.success"), ("exit 0", "exit.failed-turn")],
    ids=["fails", "succeeds"],
)
def test_harness_that_always_says_the_same_is_caught(ending, rule, tmp_path):
    harness = Harness(command=("sh", "-c", f'codex exec --json -- "$0" </dev/null; {ending}', "{prompt}"))
    report = examine(harness, ["exit.success", "exit.failed-turn"], tmp_path)
    assert having(report, Status.FAIL) == {rule}
    assert report.exit_code == 1


def test_the_promises_of_the_config_and_of_the_manual_are_those_of_the_rules():
    names = {rule.name for rule in built_in_rules() if rule.when_promised}
    manual = (Path(__file__).parents[2] / "docs" / "drivers.md").read_text()
    table = manual.partition("## Promises")[2].partition("\n## ")[0]
    assert set(get_args(Promise)) == names == set(re.findall(r"^\| `(.*?)` \|", table, re.MULTILINE))
