"""Searching, shrinking and saved cases. Where no harness is needed, a function stands for its verdict."""

import shlex
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest
import tomli_w

from pytest_agentconformance._base.errors import KitError
from pytest_agentconformance._base.vocabulary import APP_SERVER, CODEX_TRANSPORTS, EXEC, Status
from pytest_agentconformance.cli import main
from pytest_agentconformance.model.rule import RULES, Trial
from pytest_agentconformance.model.scenario import PLAIN, Scenario
from pytest_agentconformance.model.verdicts import ScenarioVerdict
from pytest_agentconformance.reference.launching import reference_harness
from pytest_agentconformance.rules._shared.generated.cases import load_case, save_case
from pytest_agentconformance.rules._shared.generated.drawing import draw
from pytest_agentconformance.rules._shared.generated.search import SHRINK_RUNS
from pytest_agentconformance.rules.properties import _acts
from pytest_agentconformance.steps import CutStream, Say, Usage
from tests.mutants.machinery.checking import built_in_rules, examine, explained, having, mutants

PROPERTIES = [rule.id for rule in built_in_rules() if rule.search]
MUTANTS = {each.declared.target: each for each in mutants() if each.declared.target in PROPERTIES}
ORDINARY = SimpleNamespace(transport=APP_SERVER, command=("bot",))


def search(status_of, folder, *, seed=0, examples=10, ordinary=ORDINARY):
    """The verdicts of exit.property, and every scenario that it tried."""
    tried = []

    def attempt(scenario, judge):
        tried.append(scenario)
        status = status_of(scenario.act)
        return ScenarioVerdict(name=scenario.name, status=status, fingerprint=status)

    trial = Trial(attempt, ordinary, None, seed, examples, folder, "agentconformance run -- bot")
    return RULES["exit.property"].search(trial, None), tried


def test_seed_decides_the_cases(tmp_path):
    first, again, other = (search(lambda act: Status.PASS, tmp_path, seed=seed) for seed in (1, 1, 2))
    assert first == again != other
    assert [(each.status, each.message) for each in first[0]] == [(Status.PASS, "held in 10 cases")]


def test_three_cases_are_varied(tmp_path):
    _, tried = search(lambda act: Status.PASS, tmp_path, examples=3)
    assert [scenario.name.split("-")[1] for scenario in tried] == ["completes", "fails", "completes"]
    assert min(len(scenario.act.steps) for scenario in tried) >= 6


#: Prints the cases that several searches try at once, as they find and shrink a failure.
SEARCHES = """
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from types import SimpleNamespace

from pytest_agentconformance.model.rule import RULES, Trial
from pytest_agentconformance.model.verdicts import ScenarioVerdict
from pytest_agentconformance.suite.catalogue import load_built_in

load_built_in()
assert "hypothesis" not in sys.modules
exec(sys.argv[2])

def search(rule):
    tried = []
    def attempt(scenario, judge):
        tried.append(scenario.name)
        status = "fail" if len(repr(scenario.act)) > 500 else "pass"
        return ScenarioVerdict(name=scenario.name, status=status, fingerprint=status)
    ordinary = SimpleNamespace(transport=None, command=("bot",))
    RULES[rule].search(Trial(attempt, ordinary, None, 0, 3, Path("kept"), "again"), None)
    return tried

print(*ThreadPoolExecutor(int(sys.argv[1])).map(search, ["redaction.property", "approval.property"]))
"""


def test_threads_and_imports_change_no_case_and_nothing_is_left_behind(tmp_path):
    (tmp_path / "literals.py").write_text(f"NUMBERS = {list(range(100, 2000))}")
    alone, crowded = (
        subprocess.check_output([sys.executable, "-Bc", SEARCHES, *words], cwd=tmp_path, text=True)
        for words in (["1", ""], ["2", "import literals"])
    )
    assert alone == crowded
    assert alone.count("redaction-case") > 3, "the failure was shrunk"
    assert sorted(path.name for path in tmp_path.iterdir()) == ["kept", "literals.py"]


@pytest.mark.parametrize("seed", range(1, 3))
def test_failure_shrinks_to_the_steps_that_matter(seed, tmp_path):
    def retry_fails(act):
        return Status.FAIL if CutStream() in act.steps else Status.PASS

    (verdict,), tried = search(retry_fails, tmp_path, seed=seed)
    assert len(tried) <= 10 + SHRINK_RUNS
    rule, scenario = load_case(Path(verdict.case))
    assert (rule, scenario.name, scenario.act.faults) == ("exit.property", verdict.name, ())
    # The shrinker may give up one step short of the smallest case.
    *spare, cut, usage, answer = map(type, scenario.act.steps)
    assert (cut, usage, answer) == (CutStream, Usage, Say)
    assert len(spare) <= 1 < len(tried[0].act.steps) - 3
    assert shlex.split(verdict.again) == ["agentconformance", "run", "--case", verdict.case, "--", "bot"]


def test_search_that_shows_nothing_gives_up_and_does_not_pass(tmp_path):
    (verdict,), tried = search(lambda act: Status.NOT_EXERCISED, tmp_path, examples=100)
    assert (verdict.status, len(tried)) == (Status.NOT_EXERCISED, 3)


def test_bare_codex_gets_no_synthetic_faults(tmp_path):
    bare = SimpleNamespace(transport=EXEC, command=("codex", "exec"))
    _, tried = search(lambda act: Status.PASS, tmp_path, ordinary=bare)
    assert not any(scenario.synthetic for scenario in tried)


@pytest.mark.parametrize("rule", PROPERTIES)
def test_case_comes_back_from_its_file(rule, tmp_path):
    strategy = getattr(_acts, RULES[rule].search.strategy)
    for nth in range(10):
        scenario = Scenario("name", "about", draw(strategy(ORDINARY, nth), f"any {nth}")[1])
        save_case(tmp_path / "case.jsonl", rule, scenario)
        assert load_case(tmp_path / "case.jsonl") == (rule, scenario)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda text: "", "not a saved case"),
        (lambda text: text.replace('"format": 1', '"format": 2'), "upgrade"),
        (lambda text: text.replace('"say"', '"sing"'), ":2: step"),
        (lambda text: text[:-5], ":2: the last line is cut short"),
        (lambda text: text.partition("\n")[0], "has no steps"),
    ],
)
def test_bad_case_is_refused_with_the_cause(change, message, tmp_path):
    path = tmp_path / "case.jsonl"
    save_case(path, "exit.property", PLAIN)
    path.write_text(change(path.read_text()))
    with pytest.raises(KitError, match=message):
        load_case(path)


def test_saved_case_replays_and_keeps_a_baseline_free_of_the_seed(tmp_path, monkeypatch, capsys):
    def run(harness, *words):
        table = harness.model_dump(mode="json", exclude_defaults=True)
        Path("agentconformance.toml").write_text(tomli_w.dumps({"harness": {"bot": table}}))
        return main(words), capsys.readouterr().out

    monkeypatch.chdir(tmp_path)
    flawed, fixed, rule = MUTANTS["mcp.property"].harness, reference_harness(EXEC), ("--rule", "mcp.property")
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
@pytest.mark.parametrize("rule", PROPERTIES)
def test_mutant_is_caught_on_nine_seeds_of_ten_and_shrunk(rule, tmp_path):
    reports = [examine(MUTANTS[rule].harness, [rule], tmp_path, seed=seed) for seed in range(10)]
    failures = [each for report in reports for each in report.results[0].scenarios if each.case]
    acts = [load_case(Path(each.case))[1].act for each in failures if each.status is Status.FAIL]
    sizes = [len(act.steps) + len(act.faults) for act in acts]
    print(f"{rule}: caught on {len(acts)} of 10 seeds, in cases of {sizes} steps and faults")
    assert len(acts) >= 9
    assert max(sizes) <= 6, "three model calls, each with its usage"


@pytest.mark.sweep
@pytest.mark.parametrize("transport", CODEX_TRANSPORTS)
def test_reference_holds_in_a_thousand_cases(transport, tmp_path):
    """The two transports have eleven rules between them."""
    report = examine(reference_harness(transport), PROPERTIES, tmp_path, seed=1, examples=100)
    applying = {rule for rule in PROPERTIES if transport in RULES[rule].transports}
    assert having(report, Status.PASS) == applying, explained(report, applying)
    assert {each.message for each in report.results if each.rule in applying} == {"held in 100 cases"}
