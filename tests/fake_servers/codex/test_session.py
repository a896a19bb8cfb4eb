"""Steering, compaction, dynamic tools and subagents, where no recording or scenario shows them."""

import shutil
from contextlib import ExitStack

import pytest

from pytest_agentconformance.measure.client import item_event, named, reply_in, text_input
from pytest_agentconformance.measure.recorder import Recorder
from pytest_agentconformance.model.journal import Gap, only
from pytest_agentconformance.model.pack import Pack, find_pack
from pytest_agentconformance.stage.stand_in import StandIn
from pytest_agentconformance.stage.world import Stage
from pytest_agentconformance.steps import CallDynamicTool, FillContext, Hang, Pause, Say, Subagent, Usage
from tests.support.tools import real_codex_binary

TOOL = {
    "type": "function",
    "name": "tide",
    "description": "Reads the tide.",
    "inputSchema": {"type": "object"},
}
is_message = item_event("item/completed", "agentMessage")


@pytest.fixture(params=["fake", pytest.param("real", marks=pytest.mark.sweep)])
def codex(request):
    pack = find_pack()
    stand_in = StandIn(pack, real_codex_binary(pack.version) if request.param == "real" else None)
    with Stage() as stage, ExitStack() as cleanup:
        yield Recorder(stage, stand_in, cleanup)


def items(frames):
    return [frame["params"]["item"] for frame in filter(named("item/completed"), frames)]


def kinds(frames):
    return [item["type"] for item in items(frames)]


def steer(client):
    params = {"threadId": client.thread, "expectedTurnId": client.turn, "input": text_input("more")}
    return client.call("turn/steer", params)


def test_a_steer_loses_none_of_the_model_s_steps(codex):
    codex.script({"slow": [Say("First."), Pause(0.5), Say("Last.")]})
    client = codex.connect()
    client.start_thread()
    client.start_turn("slow")
    client.until(is_message)
    frames = steer(client) + client.until(named("turn/completed"))
    assert [item.get("text", item["type"]) for item in items(frames)] == ["userMessage", "Last."]


def test_only_the_text_of_a_refused_steer_gets_the_turn_s_answer_again(codex):
    codex.script({"quick": [Say("Eleven.")]})
    client = codex.connect()
    client.start_thread()
    client.run_turn("quick")
    for prompt, answer in {"more": "Eleven.", "other": "Noted."}.items():
        assert "error" in reply_in(steer(client))
        assert items(client.run_turn(prompt))[-1]["text"] == answer


@pytest.mark.parametrize(
    ("config", "tokens", "compacts"),
    [({}, 200_000, False), ({}, 250_000, True), ({"model_auto_compact_token_limit": 50_000}, 60_000, True)],
)
def test_a_full_thread_is_compacted_before_its_next_turn(codex, config, tokens, compacts):
    codex.script({"long": [Usage(input=tokens), Say("Done.")]})
    client = codex.connect()
    client.start_thread(config=config)
    assert "contextCompaction" not in kinds(client.run_turn("long"))
    assert kinds(client.run_turn("next")) == ["contextCompaction"] * compacts + [
        "userMessage",
        "agentMessage",
    ]


def test_a_thread_keeps_its_dynamic_tools_and_has_no_others(codex):
    codex.script({"call": [CallDynamicTool("other"), CallDynamicTool("tide")]})
    first = codex.connect()
    first.start_thread(dynamicTools=[TOOL])
    first.run_turn("first")
    first.close()
    client = codex.connect()
    client.result("thread/resume", threadId=first.thread)
    client.start_turn("call")
    assert client.until(named("item/tool/call"))[-1]["params"]["tool"] == "tide"


def test_a_parent_goes_on_waiting_for_an_interrupted_subagent(codex):
    codex.script({"spawn": [Subagent((Say("Busy."), Hang())), Say("Done.")]})
    client = codex.connect()
    client.start_thread()
    client.start_turn("spawn")
    child = client.until(is_message)[-1]["params"]
    client.call("turn/interrupt", {name: child[name] for name in ("threadId", "turnId")}, "turn/completed")
    client.drain()
    assert [thread["id"] for thread in client.result("thread/list")["data"]] == [client.thread]
    assert client.interrupt()[-1]["params"]["turn"]["status"] == "interrupted"


def test_a_model_without_subagents_starts_none(codex):
    codex.script({"spawn": [Subagent((Say("Busy."),)), Say("Done.")]})
    client = codex.connect()
    client.start_thread(config={"agents.enabled": False})
    assert kinds(client.run_turn("spawn")) == ["userMessage", "agentMessage"]


def test_a_pack_without_these_features_gives_gaps(tmp_path):
    newest = find_pack()
    left_out = shutil.ignore_patterns("recordings", "*.compaction.json", "*.tools.json", "*.subagents.json")
    older = Pack(shutil.copytree(newest.path, tmp_path / "pack", ignore=left_out), newest.version)
    with Stage() as stage, ExitStack() as cleanup:
        codex = Recorder(stage, StandIn(older), cleanup)
        codex.script({"all": [FillContext(), CallDynamicTool("tide"), Subagent(()), Say("Done.")]})
        client = codex.connect()
        client.start_thread(dynamicTools=[TOOL])
        client.run_turn("all")
        client.call("thread/compact/start", {"threadId": client.thread})
        lacking = [gap.message.split("'")[1] for gap in only(Gap, codex.events())]
    assert lacking == ["compaction", "dynamic.ask", "subagent.multi_agent.spawn", "thread/compact/start"]
