"""Saved cases."""

import json

import pytest

from pytest_agentconformance._base.errors import KitError
from pytest_agentconformance.faults import Cancel
from pytest_agentconformance.model.scenario import PLAIN, Act, Scenario, Turn
from pytest_agentconformance.rules._shared.generated.cases import edition_of, load_case, save_case

from .trials import generated

RESUMED = Scenario("resumed", "", Act(turns=(Turn(), Turn()), resumes=0), earlier=(Act(),))


@pytest.mark.parametrize("rule", ["exit.property", "trust.property", "mcp.property"])
def test_case_comes_back_from_its_file(rule, tmp_path):
    for scenario in generated(rule, examples=20):
        save_case(tmp_path / "case.jsonl", rule, scenario)
        assert load_case(tmp_path / "case.jsonl") == (rule, scenario)


@pytest.mark.parametrize(
    ("scenario", "number"),
    [(PLAIN, 1), (RESUMED, 2), (Scenario("cancelled", "", Act(faults=(Cancel("message"),))), 2)],
    ids=["turn", "session", "cancel"],
)
def test_only_what_is_new_has_the_new_format_and_edition(scenario, number, tmp_path):
    save_case(path := tmp_path / "case.jsonl", "exit.property", scenario)
    assert (json.loads(path.read_text().partition("\n")[0])["format"], edition_of(str(path))) == (
        number,
        number,
    )


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda text: "", "not a saved case"),
        (lambda text: text.replace('"format": 2', '"format": 3'), "upgrade"),
        (lambda text: text.replace('"say"', '"sing"'), ":3: step"),
        (lambda text: text[:-5], ":8: the last line is cut short"),
        (lambda text: text.partition("\n")[0], "has no steps"),
        (lambda text: text.rstrip().rpartition("\n")[0], "has no steps"),
        (lambda text: text.replace('"resumes": 0', '"resumes": 1'), ":4: `resumes` has to be"),
    ],
)
def test_bad_case_is_refused_with_the_cause(change, message, tmp_path):
    path = tmp_path / "case.jsonl"
    save_case(path, "exit.property", RESUMED)
    path.write_text(change(path.read_text()))
    with pytest.raises(KitError, match=message):
        load_case(path)
