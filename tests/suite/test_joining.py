"""Scenarios share a run only to be passed, and no member of a group hides another's fault."""

from itertools import chain, combinations, zip_longest

import pytest

from pytest_agentconformance._base.vocabulary import CODEX_TRANSPORTS, Status
from pytest_agentconformance.model.rule import RULES
from pytest_agentconformance.model.scenario import Act
from pytest_agentconformance.reference.launching import reference_harness
from pytest_agentconformance.rules.joint import GROUPS
from pytest_agentconformance.steps import Fail, Hang
from pytest_agentconformance.suite import runs
from pytest_agentconformance.suite.catalogue import load_built_in
from pytest_agentconformance.suite.joining import groups
from tests.mutants.machinery.checking import examine, mutants
from tests.support.project import CAREFUL, ONE_TURN

MEMBERS = list(chain(*GROUPS))
load_built_in()


@pytest.mark.parametrize("group", groups(), ids=lambda group: group[0].name)
@pytest.mark.parametrize("transport", CODEX_TRANSPORTS)
def test_each_member_brings_something_else(group, transport):
    checks = [check for rule in RULES.values() for check in rule.checks if transport in check.transports]
    group = [member for member in group if any(check.scenario.name == member.name for check in checks)]
    assert not any(member.fit for member in group)
    assert all(MEMBERS.count(member.name) == 1 for member in group)
    for side_by_side in zip_longest(*(member.acts for member in group)):
        if len(acts := list(filter(None, side_by_side))) > 1:
            assert_apart(acts)


def assert_apart(acts):
    assert not any(act.turns for act in acts)
    assert len({act.resumes for act in acts}) == 1
    endings = [act.steps[-1] for act in acts if act.steps[-1] != Act().steps[-1]]
    assert all(each == endings[0] for each in endings)
    assert len(endings) == len(acts) or not any(isinstance(each, Fail | Hang) for each in endings)
    for parts, key in (
        ([act.faults for act in acts], lambda fault: fault.name or fault.kind),
        ([act.plants for act in acts], lambda plant: plant.path),
        ([tuple((act.offer | act.case).items()) for act in acts], lambda field: field[0]),
        ([tuple(act.env.items()) for act in acts], lambda variable: variable[0]),
    ):
        for one, other in combinations(parts, 2):
            shared = {*map(key, one)} & {*map(key, other)}
            assert [it for it in one if key(it) in shared] == [it for it in other if key(it) in shared]


@pytest.fixture
def started(monkeypatch):
    names, run_scenario = [], runs.run_scenario

    def noting(subject, scenario, **keywords):
        names.append(scenario.name)
        return run_scenario(subject, scenario, **keywords)

    monkeypatch.setattr(runs, "run_scenario", noting)
    return names


def test_a_sound_harness_is_started_once_for_a_group(project, started):
    project.harness(CAREFUL)
    _, statuses = project.statuses("--rule", "stream.line-separators", "--rule", "stream.prompt-verbatim")
    assert set(statuses.values()) == {"pass"}
    assert "every-option,line-separators,prompt-like-a-flag" in started
    assert not set(started) & set(MEMBERS)


def test_a_finding_comes_from_its_own_scenario_and_spares_the_others(project, started):
    project.harness(CAREFUL.replace('"-"], input=case["prompt"].encode()', 'case["prompt"]], input=b""'))
    ran, statuses = project.statuses("--rule", "stream.line-separators", "--rule", "stream.prompt-verbatim")
    assert statuses == {"stream.line-separators": "pass", "stream.prompt-verbatim": "fail"}
    assert "[prompt-like-a-flag]" in ran.output
    assert {"line-separators", "prompt-like-a-flag"} <= set(started)


def test_a_member_that_costs_the_answer_hides_no_fault_in_it(project):
    mistakes = "'' if 'secrets' in case else answer.replace('9fceb02d', '*')"
    project.harness(ONE_TURN + f"report(outcome='success', text={mistakes})", 'supports = ["secrets"]')
    assert project.statuses("--rule", "redaction.no-overmasking")[1] == {"redaction.no-overmasking": "fail"}


def test_evidence_of_a_pass_is_that_of_the_scenario_alone(project, started):
    project.harness(CAREFUL)
    project.statuses("--rule", "stream.line-separators", "--keep")
    assert started == ["plain", "line-separators"]


def breaks_a_rule_with_a_member(mutant):
    return any(check.scenario.name in MEMBERS for id in mutant.breaks for check in RULES[id].checks)


@pytest.mark.sweep
@pytest.mark.parametrize("mutant", list(filter(breaks_a_rule_with_a_member, mutants())), ids=str)
def test_a_mutant_fails_the_same_scenarios_as_without_joint_runs(mutant, tmp_path):
    def failed(joint):
        results = examine(mutant.harness, mutant.breaks, tmp_path, joint=joint).results
        found = ((row.rule, each) for row in results for each in row.scenarios)
        return {(rule, each.name) for rule, each in found if each.status in (Status.FAIL, Status.WARN)}

    assert failed(joint=True) == failed(joint=False) != set()


@pytest.mark.sweep
@pytest.mark.parametrize("transport", CODEX_TRANSPORTS)
def test_joint_runs_pass_all_that_the_scenarios_pass_alone(transport, tmp_path):
    """A member that makes another one's judge find nothing at stake would hide that one's faults."""

    def statuses(joint):
        results = examine(reference_harness(transport), [], tmp_path, joint=joint).results
        return {(row.rule, each.name): each.status for row in results for each in row.scenarios}

    assert statuses(joint=True) == statuses(joint=False)
