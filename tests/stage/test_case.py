"""What a harness with only part of a feature is sent."""

import json
import sys

import pytest

from pytest_agentconformance import Act, Scenario
from pytest_agentconformance.model.config import Harness
from pytest_agentconformance.model.pack import find_pack
from pytest_agentconformance.stage.case import compose_case
from pytest_agentconformance.stage.runner import run_scenario
from pytest_agentconformance.stage.stand_in import StandIn
from pytest_agentconformance.stage.subject import Subject
from pytest_agentconformance.steps import Say

TAKES_ONLY = """
import json, os, sys
case = json.load(open(os.environ["AGENTCONFORMANCE_CASE"]))
outcome = "success" if case.get("sandbox", "none") in sys.argv else "unsupported"
json.dump({"outcome": outcome}, open(case["result_path"], "w"))
"""


def subject(folder, *modes, **keys):
    harness = Harness(command=(sys.executable, "-IS", "-c", TAKES_ONLY, *modes), **keys)
    return Subject("bot", harness, folder, StandIn(find_pack()))


@pytest.mark.parametrize(
    ("supports", "takes", "sent"),
    [
        ("sandbox", ["read-only", "workspace-write"], "read-only"),
        ("sandbox:workspace-write", ["read-only", "workspace-write"], "workspace-write"),
        ("sandbox", ["danger-full-access"], "danger-full-access"),
        ("sandbox:read-only", ["none"], None),
    ],
)
def test_an_offered_sandbox_gives_way_to_one_that_the_harness_has(tmp_path, supports, takes, sent):
    wish = Scenario("wish", "Any sandbox will do.", Act(offer={"sandbox": "read-only"}))
    run = run_scenario(subject(tmp_path, *takes, supports=[supports]), wish)
    assert (run.outcome, run.case.get("sandbox")) == ("success", sent)


def test_only_declared_limits_are_offered(tmp_path):
    act = Act(case={"timeouts": {"handshake": 2}}, offer={"timeouts": {"idle": 6, "approval": 6}})
    case, _ = compose_case(subject(tmp_path, supports=["timeout:handshake", "timeout:idle"]), act, [])
    assert case["timeouts"] == {"handshake": 2, "idle": 6}
    assert act.needed_parts == {"timeout:handshake"}


def answered(folder, form):
    act = Act((Say("Looking.", "commentary"), Say('Eleven "ships".', cuts=(6,))))
    return compose_case(subject(folder, answer=form), act, [])[1][0].steps


def test_the_case_s_schema_beats_the_declared_form(tmp_path):
    harness = subject(tmp_path, answer="VERDICT: {answer}", supports=["output-schema"])
    (answer,) = compose_case(harness, Act((Say("Eleven."),), offer={"output_schema": {}}), [])[1][0].steps
    assert (answer.text, answer.structured) == ("Eleven.", "fit")


def test_the_last_message_takes_the_declared_form(tmp_path):
    commentary, answer = answered(tmp_path, "VERDICT: approve\n{answer}")
    assert (commentary.text, answer.text) == ("Looking.", 'VERDICT: approve\nEleven "ships".')
    assert answer.text[: answer.cuts[0]].endswith("Eleven")


def test_a_form_that_is_json_stays_json(tmp_path):
    assert json.loads(answered(tmp_path, '{"summary": "{answer}"}')[1].text) == {"summary": 'Eleven "ships".'}
