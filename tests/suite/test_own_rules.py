import pytest

from tests.support.project import CAREFUL

OWN = """
from pytest_agentconformance import EVERY_PROFILE, PLAIN, Act, Scenario, add_scenario, rule
from pytest_agentconformance.steps import Fail, Shell

@rule("own.model", must=EVERY_PROFILE, scenario=PLAIN)
def model(run):
    '''The house model runs.

    Fix: pass `-m house`.
    '''
    assert run.require_turn().settings.model == "house", "another model ran"

add_scenario("exit.failed-turn", Scenario("fails-late", "A late failure.", Act([Shell("ok"), Fail()])))
"""


def test_a_conftest_s_rules_and_scenarios_serve_both_fronts(project):
    project.harness(CAREFUL)
    project.write("conftest.py", OWN)
    ran, statuses = project.statuses("--rule", "own", "--rule", "exit.failed-turn")
    assert statuses == {"exit.failed-turn": "pass", "own.model": "fail"}
    assert "Fix: pass `-m house`." in ran.output
    assert '"fails-late"' in (project.root / "verdicts.json").read_text()
    assert "The house model runs." in project.kit("explain", "bot::own.model").output
    assert "FAILED bot::own.model" in project.pytest("--agentconformance", "-k", "own.model").output


def test_an_installed_plugin_adds_rules(project, monkeypatch):
    project.write("site/house_rules.py", OWN)
    project.write("site/house-1.dist-info/METADATA", "Name: house\nVersion: 1\n")
    project.write(
        "site/house-1.dist-info/entry_points.txt", "[agentconformance.rules]\nhouse = house_rules\n"
    )
    monkeypatch.syspath_prepend(project.root / "site")
    assert "own.model" in project.kit("rules").output


def test_a_conftest_without_rules_is_not_imported(project):
    project.harness(CAREFUL)
    project.write("conftest.py", "import something_that_is_not_installed")
    assert project.kit("run", "--rule", "exit.success").code == 0


@pytest.mark.parametrize(
    ("old", "new", "said"),
    [
        ('"own.model"', '"exit.success"', "has a rule with this id already"),
        ('"own.model"', '"Model"', "an id reads family.name"),
        ("must=EVERY_PROFILE, ", "", "applies to no profile"),
        (", scenario=PLAIN", "", "it would check nothing"),
        ('"exit.failed-turn"', '"exit.failed"', "did you mean 'exit.failed-turn'?"),
        ('"fails-late"', '"plain"', "another scenario is named 'plain'"),
        ("Fail()", "Fial()", "own.py:13: cannot load these rules: NameError"),
        ("run.require_turn()", "run.turn", "the rule's judge crashed at"),
    ],
)
def test_a_faulty_rule_is_an_error_and_no_red(project, old, new, said):
    project.harness(CAREFUL, top='plugins = ["own.py"]')
    project.write("own.py", OWN.replace(old, new))
    ran = project.kit("run", "--rule", "own")
    assert (ran.code, said in ran.output) == (2, True), ran.output
