"""The model of a session, and the judges on harnesses that go wrong in one."""

from dataclasses import replace
from pathlib import Path

import pytest

from pytest_agentconformance._base.vocabulary import APP_SERVER, EXEC, Outcome, Status
from pytest_agentconformance.faults import Cancel, Exit
from pytest_agentconformance.model.config import Config
from pytest_agentconformance.model.result import ReportedUsage
from pytest_agentconformance.model.rule import RULES
from pytest_agentconformance.model.scenario import Layout
from pytest_agentconformance.reference.launching import reference_harness
from pytest_agentconformance.rules._shared.generated.cases import save_case
from pytest_agentconformance.rules.properties._session import Link, Move, session
from pytest_agentconformance.stage.runner import run_scenario
from pytest_agentconformance.stage.subject import Subject
from pytest_agentconformance.steps import CutStream, Fail, Hang, Say, Shell, Usage
from pytest_agentconformance.suite.assessment import assess
from pytest_agentconformance.suite.checker import Options, check, choose_stand_in
from tests.mutants.machinery.checking import mutants

from .trials import faults_of, generated, ordinary, steps_of

ANSWERS, FAILS = Move((Say("Eleven."),), ends=True), Move((Fail(),), ends=True)
CANCELLED = Move((Say("So far"), Hang()), (Cancel("message"),), ends=True)
NEXT, NEW, RESUME = (Move(link=link) for link in (Link.NEXT_TURN, Link.NEW_THREAD, Link.RESUME))


def test_default_sessions_cover_every_ending_in_no_more_runs_than_single_turns_took():
    sessions = generated(examples=3)
    assert sum(len(each.acts) for each in sessions) <= 9
    assert {type(step) for each in sessions for step in steps_of(each)} >= {Fail, Hang, Shell, CutStream}
    assert {type(fault) for each in sessions for fault in faults_of(each)} >= {Cancel, Exit}
    assert {need for each in sessions for need in each.needs} == {
        "turns",
        "resume",
        "cancel",
        "approvals",
        "sandbox",
        "steer",
        "compact",
    }


def test_sessions_have_variations():
    sessions = generated()
    assert any(each.layout != Layout() for each in sessions)
    assert any(fault.kind == "insert" for each in sessions for fault in faults_of(each))


@pytest.mark.parametrize(
    "supports", [set(), {"turns"}, {"resume"}, {"turns", "cancel"}], ids=lambda names: "+".join(sorted(names))
)
def test_session_asks_only_for_what_the_harness_supports(supports):
    sessions = generated(harness=ordinary(EXEC, supports))
    assert {need for each in sessions for need in each.needs} == supports


def test_bare_codex_gets_no_synthetic_faults():
    assert not any(each.synthetic for each in generated(harness=ordinary(EXEC, (), "codex")))


def test_cancel_ends_its_run_and_comes_at_the_last_message():
    first, second = session([Move((Say("Early."),)), CANCELLED, NEXT, ANSWERS], can_resume=True).acts
    assert ([*map(type, first.steps)], second.resumes) == ([Say, Hang], 0)


def test_no_run_is_resumed_twice():
    for each in generated(examples=30, harness=ordinary(EXEC, {"resume"})):
        resumed = [act.resumes for act in each.acts if act.resumes is not None]
        assert len(resumed) == len(set(resumed))


@pytest.fixture(scope="module")
def sound():
    """The reference's two runs: it answers, fails and answers, then on a new thread; and it is cancelled."""
    spends = Move((Usage(), Shell()))
    moves = [ANSWERS, NEXT, spends, FAILS, NEXT, ANSWERS, NEW, ANSWERS, RESUME, CANCELLED]
    subject = Subject("bot", reference_harness(APP_SERVER), Path(), choose_stand_in(None))
    plain = run_scenario(subject, session([], can_resume=True))
    run = run_scenario(subject, session(moves, can_resume=True))
    return run.model_copy(update={"calibration": plain})


def with_first_run(run, **changes):
    return run.model_copy(update={"earlier": (run.earlier[0].model_copy(update=changes),)})


def reporting(index, **changes):
    """Changes what the harness reported of a turn of the first run."""

    def change(run):
        result = run.earlier[0].result
        turns = [
            each.model_copy(update=changes) if n == index else each for n, each in enumerate(result.turns)
        ]
        return with_first_run(run, result=result.model_copy(update={"turns": turns}))

    return change


def on_thread_of(index, other):
    def change(run):
        first = run.earlier[0]
        moved = first.turns[index].model_copy(update={"thread": first.turns[other].thread})
        return with_first_run(run, events=[moved if e is first.turns[index] else e for e in first.events])

    return change


def never_starting(index):
    def change(run):
        events = [event for event in run.earlier[0].events if event is not run.earlier[0].turns[index]]
        return reporting(index, outcome=Outcome.FAILURE)(with_first_run(run, events=events))

    return change


def stopping_at_failure(run):
    first = run.earlier[0]
    events = [event for event in first.events if event.at < first.turns[2].at]
    stopped = with_first_run(
        run, events=events, result=first.result.model_copy(update={"turns": first.result.turns[:2]})
    )
    return stopped.earlier[0].model_copy(update={"calibration": run.calibration})


def failing_at_cancel(run):
    return run.model_copy(update={"result": run.result.model_copy(update={"outcome": Outcome.FAILURE})})


def spent(calls):
    return ReportedUsage(input=1000 * calls, output=50 * calls)


@pytest.mark.parametrize(
    ("rule", "change", "message"),
    [
        ("exit.property", reporting(1, outcome=Outcome.SUCCESS), "did not complete is reported as a success"),
        ("exit.property", reporting(2, outcome=Outcome.FAILURE), "expected success, got failure: turn 3"),
        ("exit.property", failing_at_cancel, "expected cancelled, got failure: turn 5"),
        ("exit.property", never_starting(2), "was never started: turn 3"),
        ("exit.property", on_thread_of(3, 0), "the thread of another conversation: turn 4"),
        ("stream.property", reporting(2, text="Entry3x Eleven."), "the answer is lost or cut short: turn 3"),
        (
            "stream.property",
            reporting(3, text="Entry1x Entry4x Signed4x"),
            "a message of another turn: turn 4",
        ),
        ("cost.property", reporting(2, usage=spent(3)), "turn 3: input is 3000, not between 0 and 2000"),
        ("cost.property", reporting(1, usage=spent(2)), "turn 2: input is 2000, not between 0 and 1000"),
        ("cost.property", reporting(3, usage=spent(2)), "turn 4: input is 2000, not 1000"),
    ],
    ids=lambda value: value[-24:] if isinstance(value, str) else "",
)
def test_judge_finds_the_wrong_turn(rule, change, message, sound):
    verdict = assess(change(sound), RULES[rule].judge)
    assert (verdict.status, message in verdict.message) == (Status.FAIL, True), verdict.message


@pytest.mark.parametrize(
    "change",
    [lambda run: run, stopping_at_failure, reporting(2, usage=spent(2)), reporting(1, usage=None)],
    ids=["as-it-is", "stops-at-a-failure", "books-a-failed-turn-to-the-next", "no-usage-for-a-failure"],
)
@pytest.mark.parametrize("rule", ["exit.property", "stream.property", "cost.property"])
def test_judge_allows_what_is_the_harness_s_choice(rule, change, sound):
    verdict = assess(change(sound), RULES[rule].judge)
    assert verdict.status is Status.PASS, verdict.message


@pytest.mark.parametrize(("edition", "status"), [(None, Status.FAIL), (1, Status.WARN)])
def test_session_cannot_turn_a_pinned_edition_red(edition, status, tmp_path, monkeypatch):
    monkeypatch.setitem(RULES, "cost.property", replace(RULES["cost.property"], builds_on=()))
    mutant = next(each for each in mutants() if each.declared.cls.__name__ == "SubtractsPreviousTurn")
    three_turns = session([ANSWERS, NEXT, ANSWERS, NEXT, ANSWERS], can_resume=True)
    save_case(case := tmp_path / "case.jsonl", "cost.property", three_turns)
    report = check(
        Config(harness={"bot": mutant.harness}, root=tmp_path, edition=edition), Options(case=case)
    )
    assert [verdict.status for verdict in report.results] == [status]
