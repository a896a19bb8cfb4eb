"""Which differences between two releases are the upgrade's fault."""

import pytest

from pytest_agentconformance.gate.comparing import compare, confirmed
from pytest_agentconformance.gate.findings import Change, Comparison, Hit, Upgrade
from pytest_agentconformance.gate.observation import Observation
from pytest_agentconformance.gate.page import render_html
from pytest_agentconformance.gate.reporting import markdown
from pytest_agentconformance.model.evidence import Evidence
from pytest_agentconformance.model.journal import Gap, Rejected
from pytest_agentconformance.model.verdicts import ScenarioVerdict, Verdict, worst


def verdict(rule, **statuses):
    scenarios = [
        ScenarioVerdict(name=name, status=status, message="why") for name, status in statuses.items()
    ]
    status = worst(scenario.status for scenario in scenarios)
    return Verdict(
        harness="h", rule=rule, codex="1", stand_in="real", status=status, scenarios=scenarios, fix="mend"
    )


def run(scenario, exit_code, *events):
    blank = {"supports": (), "pack_path": "", "command": (), "case": {}, "profile": "sdk"}
    return Evidence(
        scenario=scenario, exit_code=exit_code, events=events, places={"STAGE": "/stage"}, **blank
    )


def seen(*runs, obstacle=None, **statuses):
    verdicts = {"a.steady": verdict("a.steady", other="pass"), "a.rule": verdict("a.rule", **statuses)}
    return Observation(verdicts, {each.scenario: each for each in runs}, obstacle)


def upgrade(findings):
    return Upgrade(before="1", after="2", harnesses=[Comparison(harness="h", compared=1, findings=findings)])


@pytest.mark.parametrize(
    ("before", "after", "effects", "code"),
    [
        ("pass", "pass", [], 0),
        ("pass", "fail", ["breaks"], 1),
        ("not_applicable", "fail", ["breaks"], 1),
        ("pass", "warn", ["weakens"], 0),
        ("fail", "fail", ["shared"], 0),
        ("fail", "pass", ["fixes"], 0),
        ("not_exercised", "fail", ["uncompared"], 0),
        ("pass", "not_exercised", ["uncompared"], 0),
        ("pass", "not_applicable", [], 0),
        ("pass", "error", ["unknown"], 2),
        ("error", "fail", ["unknown"], 2),
        ("error", "pass", [], 0),
    ],
)
def test_each_pair_of_statuses(before, after, effects, code):
    findings = compare(seen(one=before), seen(one=after))
    assert ([finding.effect for finding in findings], upgrade(findings).exit_code) == (effects, code)


def test_a_shared_failure_does_not_hide_a_new_one_under_the_same_rule():
    findings = compare(seen(one="fail", two="pass"), seen(one="fail", two="fail"))
    assert [(it.effect, it.scenarios) for it in findings] == [("breaks", ("two",)), ("shared", ("one",))]


def test_a_run_that_codex_now_refuses_is_a_break_though_no_rule_fails():
    old, new = (Rejected(what="request", message=text) for text in ("as ever in /stage", "no such field"))
    before = seen(run("one", 0, old), one="pass")
    broke, _ = compare(before, seen(run("one", 1, old, new), one="not_exercised"))
    assert (broke.effect, broke.causes) == ("breaks", ("codex now says: no such field",))


def test_a_run_that_now_rightly_fails_is_no_break():
    findings = compare(seen(run("one", 0), one="fail"), seen(run("one", 1), one="pass"))
    assert [finding.effect for finding in findings] == ["fixes"]


def test_a_run_that_fails_on_a_gap_of_the_kit_s_is_no_break():
    findings = compare(seen(run("one", 0), one="pass"), seen(run("one", 1, Gap(message="x")), one="error"))
    assert upgrade(findings).exit_code == 2


@pytest.mark.parametrize(
    ("before", "after", "events", "code"),
    [
        (None, "no", (), 1),
        (None, "no", (Gap(message="x"),), 2),
        ("no", "no", (), 2),
        ("no", None, (), 0),
        ("no", None, (Gap(message="x"),), 2),
    ],
)
def test_an_ordinary_turn_that_fails(before, after, events, code):
    old, new = (seen(run("plain", 1, *events), obstacle=it, one="not_exercised") for it in (before, after))
    assert upgrade(compare(old, new)).exit_code == code


def test_comparing_nothing_is_no_pass():
    nothing = Observation({"a.rule": verdict("a.rule", one="not_applicable")}, {})
    assert upgrade(compare(nothing, nothing)).exit_code == 2


def test_a_change_gives_the_cause_or_the_fix_only_where_it_fits():
    changes = [
        Change(topic="behaviour", subject="by-rule", text="flipped", rules=["a.*"]),
        Change(topic="behaviour", subject="by-error", text="", errors=["retired"], fix="drop it"),
        Change(topic="behaviour", subject="unrelated", text="", rules=["b.*"], errors=["else"], fix="no"),
    ]
    after = seen(run("one", 1, Rejected(what="config", message="it is retired")), one="fail")
    (finding,) = compare(seen(one="pass"), after, changes)
    assert (finding.causes, finding.fix) == (("codex now says: it is retired", "by-rule flipped."), "drop it")


@pytest.mark.parametrize(("obstacle", "codes"), [(None, [1, 0]), ("no ordinary turn", [1, 2])])
def test_a_loss_that_does_not_repeat_is_not_the_upgrade_s(obstacle, codes):
    after = seen(one="fail", obstacle=obstacle)
    findings = compare(seen(one="pass"), after)
    assert [upgrade(confirmed(findings, again, after)).exit_code for again in (findings, [])] == codes


def test_a_harness_s_words_stay_text_in_markdown():
    (finding,) = compare(seen(one="pass"), seen(one="fail"))
    hostile = finding.model_copy(update={"causes": ("``` <img src=x> \x1b[2J\n# owned",)})
    change = Change(topic="tools", subject="<b>", text="[link](x) @someone")
    text = markdown(upgrade([hostile]).model_copy(update={"changelog": (change,)}))
    assert "````text\n" in text
    assert "\x1b" not in text and "\n# owned" not in text
    assert r"**\<b\>**: \[link\](x) \@someone" in text


def test_a_harness_s_words_stay_text_on_the_page():
    hostile = "<img src=x>"
    (finding,) = compare(seen(one="pass"), seen(one="fail"))
    finding = finding.model_copy(update={"message": hostile, "causes": (hostile,), "scenarios": (hostile,)})
    hit = Hit(name=hostile, text=hostile, file=hostile, line=1, quote=hostile)
    page = render_html(upgrade([finding]).model_copy(update={"hits": (hit,)}))
    assert "<img" not in page and page.count("&lt;img src=x&gt;") == 7
