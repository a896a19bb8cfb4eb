"""Kinds, policies and facts, on rules that read the harness's stderr."""

import json
import tomllib

import pytest

from tests.support.project import ONE_TURN

RULES = """
from pytest_agentconformance import *
from pytest_agentconformance.faults import Exit

SYNTHETIC = Scenario("dies", "Codex dies.", Act(faults=(Exit("launch", 1),)))

def said(run):
    '''Fix: hush.'''
    if run.stderr:
        raise Broken("it said something", facts=run.stderr.split())

def each(run):
    '''Fix: whisper.'''
    expect_none(run, [Broken(w, policy="output" if w == "relayed" else None) for w in run.stderr.split()])

rule("own.observed", must=EVERY_PROFILE, scenario=PLAIN, corrected=True)(said)
rule("own.synthetic", must=EVERY_PROFILE, scenario=SYNTHETIC)(said)
rule("own.nicety", must=EVERY_PROFILE, scenario=PLAIN, kind=Kind.HARDENING)(said)
rule("own.intent", should=["unattended"], scenario=SYNTHETIC, policy=["checkout"])(said)
rule("own.opposite", must=EVERY_PROFILE, scenario=PLAIN, when_lax="checkout")(said)
rule("own.in-part", should=EVERY_PROFILE, scenario=PLAIN, policy_in_part=["output"])(each)
rule("own.alike", must=EVERY_PROFILE, scenario=PLAIN, same_fix_as="own.observed")(each)
"""


@pytest.fixture
def says(project):
    project.write("own.py", RULES)

    def says(words, more=""):
        project.harness(
            ONE_TURN + f"print(answer); sys.stderr.write({words!r})", more, 'plugins = ["own.py"]'
        )

    return says


def rows(project, *argv):
    project.kit("run", "--json", "v.json", *(argv or ("--rule", "own")))
    results = json.loads((project.root / "v.json").read_text())["results"]
    return {row["rule"].removeprefix("own."): (row["status"], row["kind"]) for row in results}


def test_a_kind_follows_from_what_was_staged_and_defects_come_first(project, says):
    says("boo")
    assert list(rows(project).items()) == [
        ("alike", ("fail", "defect")),
        ("observed", ("fail", "defect")),
        ("in-part", ("warn", "defect")),
        ("synthetic", ("fail", "robustness")),
        ("nicety", ("fail", "hardening")),
        ("intent", ("warn", "hardening")),
        ("opposite", ("not_applicable", None)),
    ]


def test_the_strict_value_makes_a_must_and_a_defect_in_every_profile(project, says):
    says("relayed", 'profile = "sdk"\npolicy = { checkout = "untrusted", output = "mask" }')
    found = rows(project)
    assert found["intent"] == found["in-part"] == ("fail", "defect")


def test_the_lax_value_excuses_its_own_breaches_and_checks_the_opposite(project, says):
    lax = 'policy = { checkout = "trusted", output = "relay" }'
    says("relayed", lax)
    found = rows(project)
    assert [found[rule][0] for rule in ("intent", "in-part", "opposite")] == [
        "not_applicable",
        "pass",
        "fail",
    ]
    says("relayed boo", lax)
    assert rows(project)["in-part"] == ("warn", "defect")


def test_the_last_screen_answers_three_questions(project, says):
    says("boo", 'policy = { output = "mask" }')
    output = project.kit("run", "--rule", "own", "--rule", "exit.cancel").output
    assert (
        output.index("bot::own.alike") < output.index("bot::own.synthetic") < output.index("bot::own.nicety")
    )
    assert "Fix for these 2: hush." in output
    assert 'policy: output = "mask"' in output
    last = output[output.index("What is broken") :]
    assert "What is broken: 3 defects\n  own.observed and 1 more: it said something" in last
    assert "What would make it safer: 1 robustness, 2 hardening" in last
    assert '[harness.bot.policy]: checkout = "trusted"' in last
    assert "What would check the most: take cancel in the driver" in last


def test_a_long_run_names_each_defect_as_it_is_found(project, says, monkeypatch):
    monkeypatch.setattr("pytest_agentconformance.reports.terminal._LOG_EVERY_S", 0)
    says("boo")
    early = project.kit("run", "--rule", "own").output.partition("FAIL ")[0]
    assert early.count("Found a defect in bot, own.observed: it said something") == 1
    assert "own.synthetic" not in early


def test_a_known_failure_that_gets_worse_is_red_again(project, says):
    says("one two")
    project.kit("baseline", "--rule", "own.observed")
    says("one")
    milder = project.kit("run", "--rule", "own.observed")
    assert (milder.code, "is milder than its baseline entry" in milder.output) == (0, True)
    says("one three")
    worse = project.kit("run", "--rule", "own.observed")
    assert (worse.code, "(new: three)" in worse.output) == (1, True)


@pytest.fixture
def first_format(project, says):
    says("one")
    project.kit("baseline", "--rule", "own.observed", "--rule", "own.nicety", "--reason", "ours")
    path = project.root / "agentconformance-baseline.toml"
    entries = tomllib.loads(path.read_text())["known"]
    keys = ("harness", "rule", "scenario", "fingerprint", "reason")
    tables = ("[[known]]\n" + "".join(f'{key} = "{entry[key]}"\n' for key in keys) for entry in entries)
    path.write_text("format = 1\n" + "".join(tables))
    return path


def test_a_first_format_entry_goes_by_the_message_until_it_is_upgraded(project, says, first_format):
    says("two")
    assert rows(project)["observed"][0] == "known"
    assert "(0 added, 0 removed)" in project.kit("baseline", "--rule", "own.observed").output
    upgraded = tomllib.loads(first_format.read_text())
    assert upgraded["format"] == 2
    assert [(it["reason"], it.get("facts")) for it in upgraded["known"]] == [
        ("ours", None),
        ("ours", ["two"]),
    ]


def test_a_first_format_entry_of_a_corrected_rule_is_only_noted(project, says, first_format):
    says("")
    corrected = project.kit("run", "--rule", "own.observed")
    assert (corrected.code, "the corrected rule passes" in corrected.output) == (0, True)
    assert project.kit("run", "--rule", "own.nicety").code == 1
