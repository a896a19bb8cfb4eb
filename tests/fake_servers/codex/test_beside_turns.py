"""Goals, the harness's own commands, feedback, feature switches, the models, and rollout files."""

import json

import pytest

from pytest_agentconformance.measure.client import item_event, named, reply_in
from pytest_agentconformance.model.journal import Gap, only
from pytest_agentconformance.steps import CutStream, Hang, Say, Shell


def gaps(recorder):
    return [gap.message for gap in only(Gap, recorder.events())]


def test_an_active_goal_runs_turns_until_its_budget_is_spent(recorder):
    client = recorder.connect()
    here = {"threadId": client.new_thread()}
    client.result("thread/goal/set", **here, objective=" Tidy up. ", tokenBudget=1500)
    client.until(lambda frame: frame.get("params", {}).get("goal", {}).get("status") == "budgetLimited")
    client.until(named("turn/completed"))
    client.drain()
    goal = client.result("thread/goal/get", **here)["goal"]
    assert (goal["objective"], goal["tokensUsed"]) == ("Tidy up.", 1950)
    assert len(list(filter(named("turn/started"), client.frames))) == 3


def test_command_exec_answers_a_check_of_the_sandbox_and_runs_nothing(recorder):
    client, workspace = recorder.connect(), recorder.stage.workspace
    assert client.result("command/exec", command=["sh", "-c", "echo ok"])["stdout"] == "ok\n"
    assert client.result("command/exec", command=["false"])["exitCode"] == 1
    assert gaps(recorder) == []
    client.result("command/exec", command=["touch", "made"])
    assert not (workspace / "made").exists()
    assert ["`touch made`" in gap for gap in gaps(recorder)] == [True]


def test_feedback_is_taken_unless_it_is_disabled(recorder):
    params = {"classification": "bug", "includeLogs": False}
    client = recorder.connect()
    thread = client.new_thread()
    assert client.result("feedback/upload", **params, threadId=thread) == {"threadId": thread}
    refusal = reply_in(recorder.connect("-c", "feedback.enabled=false").call("feedback/upload", params))
    assert "disabled" in refusal["error"]["message"]


def test_only_the_features_that_codex_lets_a_client_switch_are_switched(recorder):
    client = recorder.connect()
    asked = {"memories": True, "shell_tool": False}
    switched = client.result("experimentalFeature/enablement/set", enablement=asked)["enablement"]
    listed = {it["name"]: it["enabled"] for it in client.result("experimentalFeature/list")["data"]}
    assert (switched, listed["memories"], listed["shell_tool"]) == ({"memories": True}, True, True)


def test_a_thread_has_the_context_window_of_its_model_in_the_catalogue_or_of_its_config(recorder):
    models = json.loads(recorder.run("debug", "models").stdout[0])["models"]
    widest = max(models, key=lambda model: model["context_window"])
    client, windows = recorder.connect(), []
    for params in ({"model": widest["slug"]}, {"config": {"model_context_window": 10_000}}):
        client.start_thread(**params)
        (usage,) = filter(named("thread/tokenUsage/updated"), client.run_turn("any"))
        windows.append(usage["params"]["tokenUsage"]["modelContextWindow"])
    assert windows == [widest["context_window"] * 95 // 100, 9500]


def test_a_rollout_file_can_be_tailed_for_the_messages_of_a_running_turn(recorder):
    recorder.script({"first": [Say("one")], "second": [Say("two"), Hang()]})
    client = recorder.connect()
    client.start_thread()
    client.run_turn("first")
    (path,) = recorder.stage.codex_home.rglob("rollout-*.jsonl")
    with path.open() as file:
        file.read()
        client.start_turn("second")
        client.until(item_event("item/completed", "agentMessage"))
        client.interrupt()
        payloads = [json.loads(line).get("payload", {}) for line in file]
    said = [(it["role"], it["content"][0]["text"]) for it in payloads if it.get("type") == "message"]
    assert said == [("user", "Sample prompt [second]"), ("assistant", "two")]
    assert [it["type"] for it in payloads if "type" in it][-1] == "turn_aborted"


def test_a_thread_outlives_a_line_that_a_killed_process_left_half_written(recorder):
    recorder.run("exec", "--json", "first")
    (path,) = recorder.stage.codex_home.rglob("rollout-*.jsonl")
    path.write_text(path.read_text() + '{"timestamp":')
    usage = json.loads(recorder.run("exec", "--json", "resume", "--last", "second").stdout[-1])["usage"]
    assert usage["input_tokens"] == 2000
    assert all(map(json.loads, path.read_text().splitlines()))


def test_a_rollout_file_has_each_command_and_its_output(recorder):
    recorder.script({"case": [Shell("no logbook", 3, command='echo "a"')]})
    recorder.run("exec", "--json", "-c", "approval_policy=never", "[case]")
    (path,) = recorder.stage.codex_home.rglob("rollout-*.jsonl")
    payloads = (json.loads(line).get("payload", {}) for line in path.read_text().splitlines())
    call, result = (it for it in payloads if "call_id" in it)
    assert json.loads(call["arguments"]) == {"cmd": 'echo "a"'}
    assert "code 3\n" in result["output"] and result["output"].endswith("no logbook")


def test_a_thread_of_exec_is_listed_only_on_request_and_its_turns_are_a_gap(recorder):
    thread = json.loads(recorder.run("exec", "--json", "first").stdout[0])["thread_id"]
    client = recorder.connect()
    assert client.result("thread/list")["data"] == []
    assert [it["id"] for it in client.result("thread/list", sourceKinds=["exec"])["data"]] == [thread]
    assert client.result("thread/read", threadId=thread)["thread"]["source"] == "exec"
    assert gaps(recorder) == []
    client.call("thread/read", {"threadId": thread, "includeTurns": True})
    for method in ("thread/turns/list", "thread/items/list"):
        client.call(method, {"threadId": thread})
    assert ["`codex exec`" in gap for gap in gaps(recorder)] == [True] * 3


def test_deleting_a_thread_is_a_gap_for_as_long_as_it_has_a_fork(recorder):
    client = recorder.connect()
    client.start_thread()
    client.run_turn("any")
    source = client.thread
    fork = client.result("thread/fork", threadId=source)["thread"]["id"]
    for thread in (source, fork, source):
        client.call("thread/delete", {"threadId": thread})
    assert ["has a fork" in gap for gap in gaps(recorder)] == [True]


def test_exec_passes_on_the_refusal_of_a_review_of_no_branch(recorder):
    refused = recorder.run("exec", "review", "--base", "")
    assert (refused.exit, "review/start failed: branch must not be empty" in refused.stderr[-1]) == (1, True)


PROVIDER = 'model_providers.own={name="own",base_url="http://127.0.0.1:9/v1",stream_max_retries=0}'


@pytest.mark.parametrize(
    ("options", "step", "what"),
    [
        (["--oss"], Say("a"), "`--oss`"),
        (["-c", 'mcp_servers.web={url="http://127.0.0.1:9",required=true}'], Say("a"), "MCP server `web`"),
        (["-c", PROVIDER, "-c", "model_provider=own"], CutStream(), "`stream_max_retries`"),
        ([], Shell("ran"), "`.rules` files"),
    ],
)
def test_what_the_fake_does_not_model_is_a_gap_when_a_turn_depends_on_it(recorder, options, step, what):
    recorder.script({"case": [step, Say("done")]})
    (recorder.stage.codex_home / "rules").mkdir()
    (recorder.stage.codex_home / "rules" / "default.rules").touch()
    recorder.run("exec", "--json", *options, "[case]")
    assert [what in gap for gap in gaps(recorder)] == [True]
