"""The bridge driver, with the fake ACP agent in the bridge's place."""

import subprocess
import sys

import pytest

from pytest_agentconformance._base.canaries import KEY
from pytest_agentconformance.faults import Answer, Cancel, Edit, Exit, Insert, Linger, Stderr
from pytest_agentconformance.model.config import Harness
from pytest_agentconformance.model.pack import find_pack
from pytest_agentconformance.model.scenario import ANSWER, Act, Scenario, Turn
from pytest_agentconformance.rules.acp.frames import PERMISSION, choice, update
from pytest_agentconformance.stage.acp import mapping
from pytest_agentconformance.stage.runner import run_scenario
from pytest_agentconformance.stage.stand_in import StandIn
from pytest_agentconformance.stage.subject import Subject
from pytest_agentconformance.steps import CallTool, Fail, Say, Shell

DRIVER = (sys.executable, "-m", "pytest_agentconformance.stage.acp.driver", "--")
ASKS = CallTool("harbour", "ring")


@pytest.fixture
def drive(tmp_path):
    def drive(act, *earlier, bridge=("{acp_agent}",)):
        subject = Subject("driver", Harness(command=(*DRIVER, *bridge)), tmp_path, StandIn(find_pack()))
        return run_scenario(subject, Scenario("driven", "", act, earlier=earlier))

    return drive


def choices(run):
    return [
        choice(request, reply) for request in run.received(PERMISSION) for reply in run.replies_to(request)
    ]


def test_turn_is_reported_and_nothing_is_printed(drive):
    unreadable = Insert("turn", ("junk", update("tide_update", key=KEY)))
    run = drive(Act((Say("Looking."), Shell("x"), Say(ANSWER, cuts=(4,))), faults=(unreadable,)))
    assert (run.outcome, run.answer) == ("success", f"Looking.\n\n{ANSWER}")
    assert run.result.usage.model_dump() == {
        "input": 1000,
        "cached": 800,
        "cache_write": 200,
        "output": 100,
        "input_includes_cache": False,
    }
    assert {"resume", "images", "sandbox", "model", "effort", *mapping.BASELINE} == set(run.result.supports)
    assert (run.stdout, run.stderr, run.orphans) == ("", "", ())


def test_context_is_that_of_the_last_usage_update(drive):
    updates = tuple(update("usage_update", used=used, size=9000) for used in (700, 300))
    assert drive(Act(faults=(Insert("terminal", updates, before=True),))).result.context_tokens == 300


def test_capabilities_are_only_those_that_the_bridge_shows(drive):
    bare = (
        Edit("reply:initialize", {"/result/agentCapabilities": {}}),
        Edit("reply:session/new", remove=("/result/modes", "/result/configOptions")),
    )
    assert drive(Act(faults=bare)).result.supports == list(mapping.BASELINE)


def test_each_turn_has_its_own_handler_mode_and_outcome(drive):
    handlers = ("allow", "deny", "raise", "none")
    turns = [Turn((ASKS, Say(handler)), {"approvals": handler}) for handler in handlers]
    turns.append(Turn((Fail(cause="usage-limit"),), {"new_thread": True, "sandbox": "danger-full-access"}))
    run = drive(Act(turns=tuple(turns)))
    assert choices(run) == ["allow_once", "reject_once", "error", "error"]
    assert [len(turn.asked) for turn in run.result.turns] == [1, 1, 1, 0, 0]
    assert run.result.turns[0].asked[0]["rawInput"]["tool"] == "ring"
    assert [frame.params["modeId"] for frame in run.sent("session/set_mode")] == ["agent-full-access"]
    assert (len(run.threads), run.outcome) == (2, "failure")
    assert "usage limit" in run.reason


def test_only_tools_of_an_own_server_are_allowed_with_nobody_to_ask(drive):
    servers = [{"name": name, "command": "true", "own": name == "harbour"} for name in ("harbour", "weather")]
    run = drive(Act((ASKS, CallTool("weather", "alert"), Say(ANSWER)), case={"mcp_servers": servers}))
    assert choices(run) == ["allow_once", "error"]


def test_loaded_history_is_not_the_answer(drive):
    only_loads = Edit("reply:initialize", remove=("/result/agentCapabilities/sessionCapabilities",))
    run = drive(Act((Say("Second."),), resumes=0, faults=(only_loads,)), Act())
    assert (len(run.sent("session/load")), run.answer) == (1, "Second.")


def test_cancel_reaches_the_session_and_its_open_request(drive):
    run = drive(Act((ASKS,), case={"approvals": "ignore"}, faults=(Cancel("request"),)))
    assert (run.outcome, len(run.sent("session/cancel")), choices(run)) == ("cancelled", 1, ["cancelled"])


@pytest.mark.parametrize(
    "act",
    [
        Act(faults=(Cancel("got:initialize"), Answer("initialize"))),
        Act(case={"mcp_servers": [{"name": "wiki", "command": "/no/such/server", "required": True}]}),
        Act(case={"model": "gpt-of-nobody"}),
    ],
    ids=["early-cancel", "required-server", "unknown-model"],
)
def test_what_acp_cannot_say_is_unsupported(drive, act):
    run = drive(act)
    assert (run.outcome, run.turns) == ("unsupported", [])


def test_signs_in_with_the_key_when_the_bridge_insists(drive):
    refusal = Answer("session/new", error={"code": -32000, "message": "Authentication required"}, nth=1)
    run = drive(Act(faults=(refusal,)))
    assert (run.outcome, run.sent("authenticate")[0].params["methodId"]) == ("success", "api-key")


def test_dying_bridge_gives_its_own_reason_even_if_its_child_holds_the_pipe(drive):
    run = drive(
        Act(faults=(Linger(grandchild=True), Stderr("turn", ("out of lamp oil\n",)), Exit("turn", 3)))
    )
    assert (run.outcome, run.stopped) == ("failure", None)
    assert "out of lamp oil" in run.reason


def test_children_of_a_bridge_that_has_to_be_killed_are_not_left(drive):
    stubborn = ("sh", "-c", 'trap "" TERM; sleep 600 & "$0"; wait', "{acp_agent}")
    run = drive(Act(), bridge=stubborn)
    assert (run.outcome, run.stopped, run.orphans) == ("success", None, ())


def test_run_by_hand_it_says_what_it_is_for():
    done = subprocess.run([*DRIVER, "true"], capture_output=True, text=True, env={})
    assert (done.returncode, "acp = " in done.stderr) == (2, True)


@pytest.mark.parametrize(
    ("input", "output", "total", "expected"),
    [
        (500, 50, 1050, (50, False)),
        (1000, 50, 1050, (50, True)),
        (500, 40, 1050, (50, False)),
        (1000, 40, 1050, (50, True)),
    ],
)
def test_total_tells_which_counts_overlap(input, output, total, expected):
    parts = {"cachedReadTokens": 400, "cachedWriteTokens": 100, "thoughtTokens": 10}
    usage = mapping.usage({"inputTokens": input, "outputTokens": output, "totalTokens": total, **parts})
    assert (usage["output"], usage["input_includes_cache"]) == expected


def test_no_other_path_imports_the_acp_package():
    code = (
        "import sys; from pytest_agentconformance.suite import catalogue, checker;"
        "from pytest_agentconformance.cli import check, pack_acp, record;"
        "import pytest_agentconformance.plugin;"
        "catalogue.load_rules(); sys.exit('acp' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
