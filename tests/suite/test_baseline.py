"""Waivers, the baseline and editions."""

import pytest

from tests.support.project import ONE_TURN

RULES = """
from pytest_agentconformance import EVERY_PROFILE, PLAIN, Broken, NotExercised, Scenario, rule

@rule("own.quiet", must=EVERY_PROFILE, scenario=[PLAIN, Scenario("second", "Another turn.")])
def quiet(run):
    '''It says nothing on stderr. Fix: be quiet.'''
    if run.stderr:
        raise Broken(f"it said {run.stderr.strip()}", detail=run.places["STAGE"])

@rule("own.advice", should=EVERY_PROFILE, scenario=PLAIN)
def advice(run):
    assert not run.stderr

@rule("own.later", must=EVERY_PROFILE, scenario=PLAIN, edition=2)
def later(run):
    assert not run.stderr

@rule("own.unreached", must=EVERY_PROFILE, scenario=PLAIN, edition=2)
def unreached(run):
    raise NotExercised("never")
"""


@pytest.fixture
def says(project):
    project.write("own.py", RULES)

    def says(word, more="", top=""):
        driver = ONE_TURN + f"print(answer); sys.stderr.write({word!r})"
        project.harness(driver, more, top=f'plugins = ["own.py"]\n{top}')

    return says


def outcome(project, rule="own.quiet", *argv):
    ran, statuses = project.statuses("--rule", rule, *argv)
    return ran.code, statuses[rule]


def test_a_waiver_excuses_any_failure(project, says):
    says("boo", 'waive = { "own.quiet" = "it is a ghost" }')
    assert outcome(project) == (0, "known")
    says("", 'waive = { "own.quiet" = "it is a ghost" }')
    assert outcome(project) == (0, "pass")


def test_a_baseline_excuses_that_failure_only(project, says):
    says("boo")
    assert outcome(project) == (1, "fail")
    assert "2 known failures (2 added, 0 removed)" in project.kit("baseline", "--rule", "own.quiet").output
    assert outcome(project) == (0, "known")
    says("bah")
    assert "fails differently" in project.kit("run", "--rule", "own.quiet").output
    assert outcome(project) == (1, "fail")
    says("")
    assert "passes now" in project.kit("run", "--rule", "own.quiet").output
    assert outcome(project) == (1, "fail")
    assert "0 known failures (0 added, 2 removed)" in project.kit("baseline", "--rule", "own.quiet").output
    assert outcome(project) == (0, "pass")


def test_one_scenario_s_entry_does_not_hide_another(project, says):
    says("boo")
    project.kit("baseline", "--rule", "own.quiet")
    file = project.root / "agentconformance-baseline.toml"
    file.write_text(file.read_text().rpartition("[[known]]")[0])
    assert outcome(project) == (1, "fail")


def test_rewriting_keeps_reasons_and_the_entries_of_other_rules(project, says):
    says("boo")
    project.kit("baseline", "--rule", "own.quiet", "--reason", "first")
    project.kit("baseline", "--rule", "own.advice", "--reason", "second")
    project.kit("baseline", "--rule", "own.quiet", "--reason", "third")
    text = (project.root / "agentconformance-baseline.toml").read_text()
    assert [text.count(f'reason = "{word}"') for word in ("first", "second", "third")] == [2, 1, 0]
    assert outcome(project, "own.advice", "--strict") == (0, "known")


def test_a_run_that_judged_nothing_leaves_the_baseline(project, says):
    says("boo")
    project.kit("baseline", "--rule", "own.quiet")
    before = (project.root / "agentconformance-baseline.toml").read_bytes()
    project.write("drive.py", "")
    assert project.kit("baseline").code == 2
    assert (project.root / "agentconformance-baseline.toml").read_bytes() == before


@pytest.mark.parametrize(
    ("old", "new", "said"),
    [
        ('"own.quiet"', '"own.quite"', "entry 1: unknown rule 'own.quite'; did you mean 'own.quiet'?"),
        ('"bot"', '"but"', "entry 1: unknown harness 'but'"),
        ('"second"', '"third"', "entry 2: own.quiet has no scenario 'third'"),
        ("reason =", "why =", "unknown key 'why'"),
        ("format = 2", "format = 3", "format"),
    ],
)
def test_an_entry_that_matches_nothing_is_an_error(project, says, old, new, said):
    says("boo")
    project.kit("baseline", "--rule", "own.quiet")
    file = project.root / "agentconformance-baseline.toml"
    file.write_text(file.read_text().replace(old, new), encoding="utf-16", newline="\r\n")
    ran = project.kit("run")
    assert (ran.code, said in ran.output) == (2, True), ran.output


def test_a_should_warns_unless_strict(project, says):
    says("boo")
    assert outcome(project, "own.advice") == (0, "warn")
    assert outcome(project, "own.advice", "--strict") == (1, "fail")


def test_a_rule_newer_than_the_pinned_edition_only_warns(project, says):
    says("boo")
    assert outcome(project, "own.later") == (1, "fail")
    says("boo", top="edition = 1")
    assert outcome(project, "own.later", "--strict") == (0, "warn")
    assert outcome(project, "own.quiet") == (1, "fail")


def test_not_exercised_is_never_a_quiet_green(project, says):
    says("")
    assert outcome(project, "own.unreached") == (2, "not_exercised")
    assert outcome(project, "own.unreached", "--rule", "own.quiet") == (0, "not_exercised")
    assert outcome(project, "own.unreached", "--rule", "own.quiet", "--strict") == (1, "not_exercised")


def test_a_waiver_excuses_what_strict_has_against_a_rule_that_is_not_exercised(project, says):
    says("", 'waive = { "own.unreached" = "it cannot arise here" }')
    assert outcome(project, "own.unreached", "--rule", "own.quiet", "--strict") == (0, "known")
    assert outcome(project, "own.unreached", "--rule", "own.quiet") == (0, "not_exercised")
    assert outcome(project, "own.unreached", "--strict") == (2, "known")
