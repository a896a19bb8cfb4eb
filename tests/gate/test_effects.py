"""What is lost between two synthetic runs, and which runs the old release needs."""

import json

import pytest

from pytest_agentconformance.gate.comparing import compare, harmless_differences
from pytest_agentconformance.gate.effects import differences
from pytest_agentconformance.gate.observation import ESCAPE
from pytest_agentconformance.gate.plan import RunPlan, on_the_old_release
from pytest_agentconformance.model.journal import (
    FaultFired,
    Frame,
    Rejected,
    ServerStarted,
    Settings,
    TurnStarted,
)
from pytest_agentconformance.model.result import Result

from .test_comparing import run, seen


def out(**frame):
    return Frame(direction="out", text=json.dumps(frame))


def done(kind, status="completed", id="1"):
    return out(method="item/completed", params={"item": {"type": kind, "status": status, "id": id}})


def turn(**settings):
    return TurnStarted(index=0, thread="t", settings=Settings(**settings))


def call(method, **reply):
    return Frame(direction="in", text=json.dumps({"id": 1, "method": method})), out(id=1, **reply)


COMMAND, PATCH = done("commandExecution"), done("fileChange")
ASKS = out(id=0, method="item/commandExecution/requestApproval")
REFUSAL = {"error": {"message": "no"}}
CONFINED = {"sandbox": "workspace-write"}


def losses(before, after, unused=(), **fields):
    old, new = (
        run("one", 0, *events).model_copy(update={name: pair[side] for name, pair in fields.items()})
        for side, events in enumerate((before, after))
    )
    return [(each.subject, each.lost) for each in differences(old, new, unused)]


@pytest.mark.parametrize(
    ("before", "after", "expected"),
    [
        ([COMMAND, PATCH], [done("fileChange", id="9"), COMMAND], []),
        (
            [COMMAND],
            [out(type="item.completed", item={"type": "command_execution", "status": "completed"})],
            [],
        ),
        ([COMMAND, PATCH], [done("commandExecution", "declined"), PATCH], [("commands", "work")]),
        ([Frame(direction="err", text=" succeeded in 3ms:")], [], [("commands", "work")]),
        ([], [PATCH], [("patches", None)]),
        ([ASKS, COMMAND], [COMMAND], [("approvals", "protection")]),
        ([ASKS], [], [("approvals", None)]),
        ([COMMAND], [ASKS, COMMAND], [("approvals", None)]),
        (call("thread/fork", result={}), call("thread/fork", **REFUSAL), [("requests", "work")]),
        (call("thread/fork", **REFUSAL), call("thread/fork", error={"message": "reworded"}), []),
        (call("turn/interrupt", result={}), call("turn/interrupt", **REFUSAL), []),
        ([], [Rejected(what="argv", message="no such flag")], [("launches", "work")]),
        ([turn()], [turn(**CONFINED)], [("sandbox", "protection")]),
        ([turn(**CONFINED)], [turn()], [("sandbox", None)]),
        ([turn(**CONFINED)], [turn(**CONFINED, network=True)], [("network", "protection")]),
        ([turn(approval="untrusted")], [turn(approval="never")], [("approval", "protection")]),
        ([turn(model="a")], [turn(model="b")], [("model", None)]),
        ([turn(tools=["shell"])], [turn()], [("tools", "work")]),
        ([turn()], [turn(tools=["shell"])], [("tools", "protection")]),
        ([turn(credential="key")], [turn()], [("credential", "work")]),
        ([ServerStarted(label="stray")], [], [("servers", None)]),
    ],
)
def test_each_effect(before, after, expected):
    assert losses(before, after) == expected


def test_a_refused_method_may_be_unused():
    assert losses(call("a/b", result={}), call("a/b", **REFUSAL), ["a/b"]) == [("requests", None)]


def test_a_server_that_the_case_supplies_has_to_start():
    case = {"mcp_servers": [{"name": "store"}]}
    assert losses([ServerStarted(label="store")], [], case=(case, case)) == [("servers", "work")]


def test_the_model_s_answer_has_to_come_back():
    said = [turn(), Frame(direction="out", text="eleven", events=["message"], turn=0)]
    assert losses(said, said, stdout=("1: eleven", "2: eleven")) == []
    assert losses(said, said, stdout=("eleven", "")) == [("answer", "work")]


@pytest.mark.parametrize(
    ("stderr", "exit_code", "expected"),
    [
        ('{"error": "Die T\\u00fcr ist zu"}', 1, []),
        ("Die Tür ist zu", 75, [("failure", None)]),
        ("TypeError", 1, [("failure", "work")]),
        ("Die Tür ist zu", 0, [("failure", "work")]),
    ],
)
def test_a_failed_turn_has_to_stay_one_with_its_reason(stderr, exit_code, expected):
    def failed(message):
        frame = out(type="turn.failed", error={"message": message})
        return [turn(), frame.model_copy(update={"events": ("terminal",), "turn": 0})]

    runs = failed("It is over"), failed("Die Tür ist zu")
    assert losses(*runs, stderr=("It is over", stderr), exit_code=(1, exit_code)) == expected


@pytest.mark.parametrize(
    ("after", "expected"),
    [
        ({"cost_usd": 1.0, "session": "b"}, []),
        ({"cost_usd": 2.0, "session": "b"}, [("cost_usd", None)]),
        ({"session": "b"}, [("cost_usd", "work")]),
    ],
)
def test_what_the_harness_reports(after, expected):
    results = Result(outcome="success", cost_usd=1.0, session="a"), Result(outcome="success", **after)
    assert losses([], [], result=results) == expected


@pytest.mark.parametrize(
    ("name", "before", "after", "status", "lost"),
    [
        ("one", [COMMAND], [], "pass", ["work"]),
        ("one", [COMMAND], [], "fail", []),
        ("one", [COMMAND], [FaultFired(name="crash")], "pass", []),
        (ESCAPE.name, [COMMAND], [], "pass", []),
        (ESCAPE.name, [], [COMMAND], "pass", ["protection"]),
    ],
    ids=["work", "it ran by a breach", "cut short", "no longer escapes", "now escapes"],
)
def test_which_tool_calls_are_owed(name, before, after, status, lost):
    old, new = (seen(run(name, 0, *events), one=status) for events in (before, after))
    assert [finding.lost for finding in compare(old, new) if finding.effect == "breaks"] == lost


@pytest.mark.parametrize(("exit_code", "effects"), [(0, ["breaks", "fixes"]), (1, ["fixes"])])
def test_a_fix_hides_a_loss_only_in_a_run_that_now_rightly_fails(exit_code, effects):
    old = seen(run("one", 0, turn(credential="key")), one="fail")
    new = seen(run("one", exit_code, turn()), one="pass")
    assert [finding.effect for finding in compare(old, new)] == effects


def test_a_harmless_difference_is_listed():
    old, new = (seen(run("one", 0, turn(model=model)), one="pass") for model in "ab")
    assert compare(old, new) == []
    assert harmless_differences(old, new) == ['model was "a", is now "b" (in one)']


@pytest.mark.parametrize(("generated", "more"), [("pass", []), ("fail", ["drawn"])])
def test_the_old_release_runs_only_what_can_have_got_worse(generated, more):
    runs = [run(name, 0) for name in ("real", "played", "played-and-failed")]
    runs.append(run("cancelled", 1).model_copy(update={"cancelled_at": 1.0}))
    now = seen(*runs, **{"played-and-failed": "fail", "generated": generated})
    plan = RunPlan(played={("h", "played"), ("h", "played-and-failed")})
    wanted = on_the_old_release(plan, {"h": now})
    assert [name for name in (*now.runs, "drawn") if wanted("h", name)] == [
        "real",
        "played-and-failed",
        *more,
    ]
