from dataclasses import replace

import pytest

from pytest_agentconformance._base.vocabulary import Status
from pytest_agentconformance.faults import Stderr
from pytest_agentconformance.model.rule import add_variations
from pytest_agentconformance.model.scenario import PLAIN
from pytest_agentconformance.model.variation import Variation
from pytest_agentconformance.model.verdicts import ScenarioVerdict
from pytest_agentconformance.rules.variations.changes import with_env, with_faults
from pytest_agentconformance.rules.variations.places import PATHS
from pytest_agentconformance.suite.variations import Bisection
from tests.support.project import CAREFUL

LETTERS = [Variation(letter, "", with_env({letter: "1"})) for letter in "abcdefgh"]


def bisect(status_of, variations=LETTERS):
    """The status of each verdict by name, and the number of runs. `status_of` gets a run's letters."""
    runs = {}

    def attempt(scenario, anew):
        key = (scenario.name, anew)
        runs[key] = runs.get(key) or status_of(set(scenario.act.env))
        return ScenarioVerdict(name=scenario.name, status=runs[key], synthetic=scenario.synthetic)

    verdicts = Bisection(PLAIN, attempt).verdicts(variations)
    return {each.name.removeprefix("plain+"): each for each in verdicts}, len(runs)


def failing(when, status=Status.FAIL):
    return lambda letters: status if when(letters) else Status.PASS


def not_passed(verdicts):
    return {name: each.status for name, each in verdicts.items() if each.status is not Status.PASS}


def test_sound_harness_runs_once_and_passes_each():
    noisy = replace(LETTERS[0], change=with_faults(Stderr("turn")))
    verdicts, runs = bisect(lambda _: Status.PASS, [noisy, *LETTERS[1:]])
    assert (list(verdicts), not_passed(verdicts), runs) == (list("abcdefgh"), {}, 1)
    assert [name for name, each in verdicts.items() if each.synthetic] == ["a"]


@pytest.mark.parametrize(("culprits", "most_runs"), [("f", 8), ("ah", 12)])
def test_each_culprit_is_named(culprits, most_runs):
    verdicts, runs = bisect(failing(lambda letters: letters & {*culprits}))
    assert not_passed(verdicts) == dict.fromkeys(culprits, Status.FAIL)
    assert (len(verdicts), runs) == (8, most_runs)


def test_variations_that_fail_only_together_are_named_together():
    verdicts, _ = bisect(failing(lambda letters: letters >= {"b", "g"}))
    assert not_passed(verdicts) == {"b+g": Status.FAIL}


def test_run_that_fails_by_chance_blames_nothing():
    statuses = iter([Status.FAIL])
    verdicts, _ = bisect(lambda _: next(statuses, Status.PASS))
    assert (len(verdicts), not_passed(verdicts)) == (8, {})


@pytest.mark.parametrize("status", [Status.FAIL, Status.NOT_APPLICABLE])
def test_what_the_control_shows_too_is_no_variation_s_doing(status):
    assert bisect(lambda _: status) == ({}, 2)


def test_variation_that_is_declined_hides_no_other():
    def status_of(letters):
        return Status.NOT_EXERCISED if "a" in letters else Status.FAIL if "b" in letters else Status.PASS

    assert not_passed(bisect(status_of)[0]) == {"a": Status.NOT_APPLICABLE, "b": Status.FAIL}


FUSSY = "import os\nassert ' ' not in os.getcwd()\n" + CAREFUL
RUN = ("run", "--rule", "exit.success")


def test_failure_under_a_variation_can_be_pinned_and_put_in_the_baseline(project):
    add_variations("exit.success", PLAIN, PATHS[:2], edition=2)
    project.harness(FUSSY, top="edition = 1")
    assert project.statuses(*RUN[1:])[1] == {"exit.success": "warn"}
    project.harness(FUSSY)
    assert "1 known failure" in project.kit("baseline", *RUN[1:]).output
    assert '"plain+path-with-space"' in (project.root / "agentconformance-baseline.toml").read_text()
    assert project.statuses(*RUN[1:])[1] == {"exit.success": "known"}
    project.harness(CAREFUL)
    assert "passes now, but is in the baseline" in project.kit(*RUN).output


def test_path_that_the_config_leaves_unquoted_is_not_varied(project):
    add_variations("exit.success", PLAIN, PATHS[:2], edition=2)
    project.harness(FUSSY, 'env = { START = "cd {workspace} && bot" }')
    assert project.statuses(*RUN[1:])[1] == {"exit.success": "pass"}
