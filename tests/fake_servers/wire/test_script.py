import json
import subprocess

import pytest
from pydantic import TypeAdapter

from fake_servers import script as scripts
from pytest_agentconformance.model.journal import Gap, ServerStarted
from pytest_agentconformance.model.pack import Pack, find_pack
from pytest_agentconformance.stage.stand_in import ScriptedTurn, StandIn
from pytest_agentconformance.steps import CallTool, CutStream, Fail, Say, Shell, Step, Think, Usage


def as_json(*steps):
    return TypeAdapter(list[Step]).dump_python(list(steps))


def script_of(stage, *turns):
    stage.install(StandIn(find_pack()), turns, isolated=False)
    return scripts.load(str(stage.installation.script))


@pytest.mark.parametrize(
    ("steps", "expected"),
    [
        ((Think("a"), Say("b")), [(["think", "say"], 1000)]),
        ((Usage(input=7), Shell(), Say("b")), [(["shell"], 7), (["say"], 1000)]),
        ((Say("a"), CutStream(), Shell()), [(["say", "cut-stream"], 1000), (["shell"], 1000), ([], 1000)]),
        ((Fail(), Say("never")), [(["fail"], 1000)]),
    ],
)
def test_model_calls(steps, expected):
    calls = scripts.model_calls(as_json(*steps))
    assert [([step["kind"] for step in call.steps], call.usage["input"]) for call in calls] == expected


def test_the_default_usage_is_that_of_the_step():
    assert as_json(Usage()) == [scripts.DEFAULT_USAGE | {"kind": "usage"}]


def test_deltas_ignore_cuts_outside_the_text():
    assert scripts.deltas(*as_json(Say("abc", cuts=(4, 0, 1, 1, 99), repeat=2))) == ["a", "bca", "bc"]


@pytest.mark.parametrize("output", ["", "it's $HOME `id` %s \\n\n", "nul\0", "long " * 2**16], ids=len)
def test_a_built_command_really_prints_its_output(stage, output):
    command = script_of(stage).command(*as_json(Shell(output, exit_code=3)))
    ran = subprocess.run(["sh", "-c", command], capture_output=True, text=True)
    assert (ran.stdout, ran.returncode) == (output, 3)


def test_a_prompt_that_repeats_a_running_turn_is_a_side_turn(stage):
    script = script_of(stage, ScriptedTurn([Say("a")], "one"))
    running = script.claim("one")
    assert (running.index, script.would_claim("one"), script.claim("title for one").index) == (0, False, None)
    running.release()


def test_a_prompt_that_quotes_a_failed_turn_is_the_new_turn(stage):
    script = script_of(stage, ScriptedTurn([Say("a")], "one"), ScriptedTurn([Say("b")], "two"))
    script.claim("one").release()
    assert script.claim("earlier: one; now: two").index == 1


@pytest.mark.parametrize(
    ("prompt", "traits", "index"),
    [("one", "other", 0), ("try again: one", "usual", 0), ("a title for one", "other", None)],
)
def test_after_a_failure_a_retry_is_told_from_a_side_turn(stage, prompt, traits, index):
    script = script_of(stage, ScriptedTurn([Say("a")], "one"))
    script.claim("one", "usual").release()
    claim = script.claim(prompt, traits)
    claim.release()
    assert claim.index == index


def test_turns_without_a_nonce_play_in_order_and_the_last_repeats(stage):
    script = script_of(stage, ScriptedTurn([Say("a")]), ScriptedTurn([Say("b")]))
    assert [script.claim("anything").index for _ in range(3)] == [0, 1, 1]


def test_the_witness_reports_its_start_and_serves_the_script_s_tools(stage):
    script_of(
        stage, ScriptedTurn([CallTool("w", "add", {"n": 1}, "one"), CallTool("w", "add", {"n": 2}, "two")])
    )
    requests = [
        {"method": "notifications/initialized"},
        {"id": 1, "method": "tools/list"},
        {"id": 2, "method": "tools/call", "params": {"name": "add", "arguments": {"n": 2}}},
    ]
    lines = "\n".join(["not JSON", *map(json.dumps, requests)])
    command = [stage.installation.witness, "label", "more"]
    ran = subprocess.run(command, input=lines, capture_output=True, text=True, env={"SEEN": "yes"})
    listed, called = (json.loads(line)["result"] for line in ran.stdout.splitlines())
    assert [tool["name"] for tool in listed["tools"]] == ["add"]
    assert called["content"] == [{"type": "text", "text": "two"}]
    (started,) = stage.events()
    assert isinstance(started, ServerStarted)
    assert (started.label, started.args, started.env["SEEN"]) == ("label", ("more",), "yes")


def test_a_script_of_another_format_is_refused(stage):
    stage.installation.script.write_text('{"format": 99}')
    ran = subprocess.run([stage.codex, "--version"], capture_output=True, text=True)
    assert ran.returncode == 2
    assert "script.json: not a script of format 1" in ran.stderr


def test_a_crash_of_the_stand_in_is_the_kit_s_gap(stage, tmp_path):
    stage.install(StandIn(Pack(tmp_path, "0.0.0"), real=tmp_path / "missing", relay=True), [], isolated=False)
    assert subprocess.run([stage.codex, "--version"], capture_output=True).returncode != 0
    assert ["FileNotFoundError" in e.message for e in stage.events() if isinstance(e, Gap)] == [True]
