"""Searching and shrinking."""

import shlex
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pytest
import tomli_w

from pytest_agentconformance._base.vocabulary import CODEX_TRANSPORTS, EXEC, Status
from pytest_agentconformance.cli import main
from pytest_agentconformance.faults import Cancel
from pytest_agentconformance.model.config import Harness
from pytest_agentconformance.model.rule import RULES
from pytest_agentconformance.reference.launching import reference_harness
from pytest_agentconformance.rules._shared.generated.cases import load_case
from pytest_agentconformance.rules._shared.generated.search import SHRINK_TRIES
from pytest_agentconformance.steps import CutStream, Fail, Say, Think
from tests.mutants.machinery.checking import (
    RED,
    built_in_rules,
    examine,
    explained,
    having,
    mutants,
    variants,
)

from .trials import fails_if, faults_of, generated, search, steps_of

PROPERTIES = [rule.id for rule in built_in_rules() if rule.search]
MUTANTS = {each.declared.cls.__name__: each for each in mutants() if each.declared.target in PROPERTIES}


def test_seed_decides_the_cases(tmp_path):
    first, again, other = (
        search(lambda _: Status.PASS, tmp_path, seed=seed, examples=4) for seed in (1, 1, 2)
    )
    assert first == again != other
    assert [(each.status, each.message) for each in first[0]] == [(Status.PASS, "held in 4 cases")]


#: Prints the cases that several searches try at once, as they find and shrink a failure.
SEARCHES = """
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from tests.rules.properties.trials import fails_if, search, steps_of

assert "hypothesis" not in sys.modules
exec(sys.argv[2])

def names(rule):
    is_long = fails_if(lambda scenario: any(len(repr(step)) > 500 for step in steps_of(scenario)))
    return [scenario.name for scenario in search(is_long, Path("kept"), rule)[1]]

print(*ThreadPoolExecutor(int(sys.argv[1])).map(names, ["redaction.property", "approval.property"]))
"""


def test_threads_and_imports_change_no_case_and_nothing_is_left_behind(tmp_path, monkeypatch, pytestconfig):
    monkeypatch.setenv("PYTHONPATH", str(pytestconfig.rootpath))
    (tmp_path / "literals.py").write_text(f"NUMBERS = {list(range(100, 2000))}")
    alone, crowded = (
        subprocess.check_output([sys.executable, "-Bc", SEARCHES, *words], cwd=tmp_path, text=True)
        for words in (["1", ""], ["2", "import literals"])
    )
    assert alone == crowded
    assert alone.count("redaction-session") > 3, "the failure was shrunk"
    assert sorted(path.name for path in tmp_path.iterdir()) == ["kept", "literals.py"]


@pytest.mark.parametrize("seed", range(1, 4))
def test_failure_shrinks_to_the_steps_that_matter(seed, tmp_path):
    (verdict,), tried = search(fails_if(lambda each: CutStream() in steps_of(each)), tmp_path, seed=seed)
    assert len(tried) <= 10 + SHRINK_TRIES
    rule, scenario = load_case(Path(verdict.case))
    assert (rule, scenario.name, faults_of(scenario)) == ("exit.property", verdict.name, [])
    assert [*map(type, steps_of(scenario))] == [CutStream, Say]
    assert shlex.split(verdict.again) == ["agentconformance", "run", "--case", verdict.case, "--", "bot"]


@pytest.mark.parametrize("seed", range(3))
def test_failure_in_a_later_run_shrinks_to_the_turns_that_matter(seed, tmp_path):
    def resumes_after_failure(scenario):
        resumed = (scenario.acts[act.resumes] for act in scenario.acts if act.resumes is not None)
        return any(isinstance(act.every_turn[-1].steps[-1], Fail) for act in resumed)

    (verdict,), _ = search(fails_if(resumes_after_failure), tmp_path, seed=seed)
    scenario = load_case(Path(verdict.case))[1]
    assert [[*map(type, act.steps)] for act in scenario.acts] == [[Fail], [Say]]
    assert not any(act.turns or act.faults or act.plants or act.offer or act.env for act in scenario.acts)


def test_text_that_does_not_matter_is_shrunk_away(tmp_path):
    def thoughts(scenario):
        return [step.text for step in steps_of(scenario) if isinstance(step, Think)]

    (verdict,), tried = search(fails_if(thoughts), tmp_path)
    assert "Counted today" not in next(filter(None, map(thoughts, tried)))
    assert thoughts(load_case(Path(verdict.case))[1]) == ["Counted today"]


def cancels(scenario):
    return any(isinstance(fault, Cancel) for fault in faults_of(scenario))


def test_finding_of_a_fixed_rule_is_not_repeated(tmp_path):
    (verdict,), tried = search(fails_if(cancels), tmp_path, stumbles={"exit.cancel"})
    assert (verdict.status, verdict.message) == (Status.PASS, "held in 10 cases")
    assert sum(map(cancels, tried)) == 1
    (verdict,), _ = search(fails_if(cancels), tmp_path, stumbles={"approval.answered"})
    assert verdict.status is Status.FAIL


def test_driver_that_cannot_express_a_session_is_given_plainer_ones(tmp_path):
    def status_of(scenario):
        return (
            "not_applicable the driver answered `unsupported`" if "turns" in scenario.needs else Status.PASS
        )

    (verdict,), _ = search(status_of, tmp_path, examples=3)
    assert verdict.message == "held in 3 cases"


def test_driver_that_reports_no_turns_is_judged_on_runs_of_one_turn(tmp_path, monkeypatch):
    monkeypatch.setitem(RULES, "exit.property", replace(RULES["exit.property"], builds_on=()))
    mute = next(each for each in variants() if each.declared.cls.__name__ == "PrintsAnswer")
    (verdict,) = examine(mute.harness, ["exit.property"], tmp_path, examples=1).results
    assert (verdict.status, verdict.message) == (Status.PASS, "held in 1 case")


def test_search_that_shows_nothing_gives_up_and_does_not_pass(tmp_path):
    (verdict,), tried = search(lambda _: Status.NOT_EXERCISED, tmp_path, examples=100)
    assert (verdict.status, len(tried)) == (Status.NOT_EXERCISED, 3)


def test_rules_with_one_model_try_the_same_cases():
    assert generated("exit.property") == generated("stream.property") != generated("mcp.property")


def test_harness_that_reports_no_usage_is_put_through_no_session_for_it(tmp_path):
    harness = Harness(command=("sh", "-c", 'codex exec --json -- "$0" </dev/null', "{prompt}"))
    (verdict,) = examine(harness, ["cost.property"], tmp_path).results
    assert (verdict.status, [each.name for each in verdict.scenarios]) == (Status.NOT_APPLICABLE, ["plain"])


def test_saved_case_replays_and_keeps_a_baseline_free_of_the_seed(tmp_path, monkeypatch, capsys):
    def run(harness, *words):
        table = harness.model_dump(mode="json", exclude_defaults=True)
        Path("agentconformance.toml").write_text(tomli_w.dumps({"harness": {"bot": table}}))
        return main(words), capsys.readouterr().out

    monkeypatch.chdir(tmp_path)
    monkeypatch.setitem(RULES, "mcp.property", replace(RULES["mcp.property"], builds_on=()))
    monkeypatch.setattr("pytest_agentconformance.rules._shared.generated.search.SHRINK_TRIES", 1)
    flawed, fixed, rule = (
        MUTANTS["SkipsUnusualNames"].harness,
        reference_harness(EXEC),
        ("--rule", "mcp.property", "--examples", "1"),
    )
    code, output = run(flawed, "run", *rule)
    assert code == 1
    again = shlex.split(output.partition("Again: agentconformance")[2].partition("\n")[0])
    assert "--case" in again
    assert [run(harness, *again)[0] for harness in (flawed, fixed)] == [1, 0]

    assert run(flawed, "baseline", *rule)[0] == 0
    assert run(flawed, "run", *rule, "--seed", "7")[0] == 0
    code, output = run(fixed, "run", *rule, "--seed", "7")
    assert (code, "passes now" in output) == (1, True)


@pytest.mark.sweep
@pytest.mark.parametrize("name", MUTANTS)
def test_mutant_is_caught_on_four_seeds_of_five_and_shrunk(name, tmp_path):
    mutant = MUTANTS[name]
    reports = [examine(mutant.harness, mutant.breaks, tmp_path, seed=seed) for seed in range(5)]
    failures = [each for report in reports for each in report.results[0].scenarios if each.case]
    cases = [load_case(Path(each.case))[1] for each in failures if each.status is Status.FAIL]
    assert len(cases) >= 4
    assert max(len(steps_of(case)) + len(faults_of(case)) for case in cases) <= 6


@pytest.mark.sweep
@pytest.mark.parametrize("name", ["KeepsDraftOfCancelledTurn", "RemembersYesForThread", "SteersItsFirstTurn"])
def test_only_a_session_finds_it_and_few_steps_remain(name, tmp_path):
    mutant = MUTANTS[name]
    report = examine(mutant.harness, mutant.all_rules(), tmp_path, variations=True)
    assert having(report, *RED) == mutant.breaks, explained(report, having(report, *RED))
    (saved,) = (each.case for row in report.results for each in row.scenarios if each.case)
    case = load_case(Path(saved))[1]
    assert len(steps_of(case)) + len(faults_of(case)) <= 6


@pytest.mark.sweep
@pytest.mark.parametrize("transport", CODEX_TRANSPORTS)
def test_reference_holds_in_a_hundred_cases_of_each_rule(transport, tmp_path):
    report = examine(reference_harness(transport), PROPERTIES, tmp_path, seed=1, examples=100)
    applying = {rule for rule in PROPERTIES if transport in RULES[rule].transports}
    assert having(report, Status.PASS) == applying, explained(report, applying)
