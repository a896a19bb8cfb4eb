"""The mock model makes real codex do what each step says."""

import pytest

from pytest_agentconformance.model.journal import ServerStarted, TurnStarted
from pytest_agentconformance.steps import (
    AskPermissions,
    AskUser,
    CallTool,
    CutStream,
    Fail,
    Hang,
    Patch,
    Pause,
    Say,
    Shell,
    ShowEnv,
    Think,
    Usage,
)

from .conftest import Client, releases

WITNESS = '[mcp_servers.my-server]\ncommand = "${WITNESS}"\nargs = ["label"]\nrequired = true\n'
ACCEPT = {"decision": "accept", "action": "accept", "content": {}}


@releases
@pytest.mark.parametrize("model", ['model = "gpt-5.5"\n', ""], ids=["plain tools", "default model"])
def test_tool_steps(proxied, model):
    proxied.configure(model + WITNESS)
    proxied.play(
        Shell("it's out\n", exit_code=3, escalate=True),
        Patch("new.txt", "one\ntwo\n"),
        CallTool("my-server", "add", {"n": 1}, "sum"),
    )
    client = Client(proxied)
    turn = client.turn(client.thread(approvalPolicy="on-request", sandbox="read-only"), answer=ACCEPT)
    items = client.items()
    assert turn["status"] == "completed"
    assert len(client.params("item/commandExecution/requestApproval")) == 1
    assert (items["commandExecution"]["aggregatedOutput"], items["commandExecution"]["exitCode"]) == (
        "it's out\n",
        3,
    )
    assert (proxied.stage.workspace / "new.txt").read_text() == "one\ntwo\n"
    assert items["mcpToolCall"]["result"]["content"] == [{"type": "text", "text": "sum"}]
    assert [server.label for server in proxied.all(ServerStarted)] == ["label"]
    assert "shell" in proxied.all(TurnStarted)[0].settings.tools


@releases
def test_a_model_that_codex_does_not_know_patches_through_its_shell(proxied):
    proxied.configure('model = "unheard-of"\n')
    proxied.play(Patch("new.txt", "EOF\n$HOME\n"))
    client = Client(proxied)
    client.turn(client.thread(approvalPolicy="on-request", sandbox="read-only"), answer=ACCEPT)
    assert len(client.params("item/fileChange/requestApproval")) == 1
    assert (proxied.stage.workspace / "new.txt").read_text() == "EOF\n$HOME\n"


@releases
def test_the_journal_says_whether_each_turn_s_model_has_deferred_subagent_tools(proxied):
    proxied.configure('model = "gpt-5.5"\n')
    proxied.exec()
    proxied.exec("-c", "agents.enabled=false", "resume", "--last")
    assert ["subagents" in turn.settings.tools for turn in proxied.all(TurnStarted)] == [True, False]


@releases
def test_questions_and_permissions_need_no_feature_from_the_harness(proxied):
    proxied.play(AskUser("Which?"), AskPermissions("because"))
    client = Client(proxied)
    client.turn(client.thread(approvalPolicy="on-request"), answer={"answers": {}, "permissions": {}})
    assert client.params("item/tool/requestUserInput")[0]["questions"][0]["question"] == "Which?"
    assert client.params("item/permissions/requestApproval")[0]["reason"] == "because"


@releases
def test_messages_usage_and_a_cut_stream(proxied):
    proxied.play(
        Say("lost"),
        CutStream(),
        Think("hm"),
        Pause(0.01),
        Say("abc", "final_answer", cuts=(1, 4), repeat=2),
        Usage(70, 30, 20, 9, 4),
    )
    client = Client(proxied)
    assert client.turn(client.thread())["status"] == "completed"
    assert [params["delta"] for params in client.params("item/agentMessage/delta")] == [
        "lost",
        "a",
        "bca",
        "bc",
    ]
    assert [params["willRetry"] for params in client.params("error")] == [True]
    assert client.items()["reasoning"]["summary"] == ["hm"]
    assert client.items()["agentMessage"]["phase"] == "final_answer"
    assert sorted(client.params("thread/tokenUsage/updated")[-1]["tokenUsage"]["last"].values()) == [
        4,
        9,
        20,
        30,
        70,
        79,
    ]


@releases
@pytest.mark.parametrize(
    ("cause", "words"),
    [
        ("request", "my words"),
        ("unauthorized", "my words"),
        ("usage-limit", "usage limit"),
        ("context-overflow", "context window"),
    ],
)
def test_failures_after_partial_text(proxied, cause, words):
    proxied.play(Say("partial"), Fail("my words", cause))
    frames = proxied.exec()
    assert [frame["item"]["text"] for frame in frames if "text" in frame.get("item", {})] == ["partial"]
    assert frames[-1]["type"] == "turn.failed"
    assert words in frames[-1]["error"]["message"]


def test_a_hanging_turn_can_be_interrupted(proxied):
    proxied.play(Say("wait"), Hang())
    client = Client(proxied)
    thread = client.thread()
    turn = client.begin(thread)["turn"]["id"]
    client.until(lambda frame: frame.get("method") == "item/agentMessage/delta")
    client.send(id=1, method="turn/interrupt", params={"threadId": thread, "turnId": turn})
    assert client.end()["status"] == "interrupted"


def test_show_env_runs_env(proxied):
    proxied.play(ShowEnv())
    frames = proxied.exec("--dangerously-bypass-approvals-and-sandbox", env={"SEEN": "yes"})
    assert "SEEN=yes" in frames[-2]["item"]["aggregated_output"]


def test_codex_s_own_reviewer_allows_and_takes_no_step_of_the_turn(proxied):
    proxied.play(Shell("ran", escalate=True), Say("after"))
    client = Client(proxied)
    client.turn(client.thread(approvalPolicy="on-request", approvalsReviewer="auto_review"))
    assert client.items()["commandExecution"]["aggregatedOutput"] == "ran"
    assert client.items()["agentMessage"]["text"] == "after"
