"""One input of each kind that real codex refuses, and what becomes of a harness that sends one."""

import pytest

from tests.support.tools import real_codex_binary

from .test_near_misses import NEWEST, compare


def request(method, **params):
    return {"method": method, "params": params}


def tool(name):
    return {"type": "function", "name": name, "description": "?", "inputSchema": {"type": "object"}}


def turn(part=None, **params):
    return request(
        "turn/start", threadId="${unused thread}", input=[part or {"type": "text", "text": "?"}], **params
    )


REFUSED = [
    {"flags": ["--output-schema=notes.md"]},
    {"config": {"model_instructions_file": "${CWD}/gone"}, "in_file": False},
    {"config": {"model_reasoning_effort": ""}, "in_file": True},
    request("thread/start", dynamicTools=[tool("twice"), tool("twice")]),
    request("thread/start", dynamicTools=[tool("mcp__x__y")]),
    request("thread/start", dynamicTools=[tool("github.comment")]),
    turn(sandboxPolicy={"type": "workspaceWrite", "writableRoots": ["relative"]}),
    turn(sandboxPolicy={"type": "readOnly", "access": {"type": "restricted"}}),
    turn({"type": "image", "url": "${URL}/a.png"}),
    turn({"type": "text", "text": "a" * 1_048_577}),
    request("thread/resume", threadId="${unloaded thread}", permissions=":read-only", sandbox="read-only"),
    request("thread/list", cursor="made-up"),
    request("command/exec", command=["true"], streamStdoutStderr=True),
    request("command/exec", command=["true"], permissionProfile="undefined"),
    request("thread/list", parentThreadId="${used thread}", attachedToThreadId="${used thread}"),
    request("review/start", threadId="${used thread}", target={"type": "custom", "instructions": ""}),
    request("review/start", threadId="${used thread}", target={"type": "baseBranch", "branch": ""}),
    request("review/start", threadId="${used thread}", target={"type": "commit", "sha": " "}),
    {"config": {"model_instructions_file": "notes.md"}, "in_file": True},
    {"config": {"model_provider": ""}, "in_file": True},
    {"config": {"profiles": {"own": 1}}, "in_file": True},
    {"config": {"sandbox_workspace_write": {"writable_roots": [["docs"]]}}, "in_file": False},
]
ACCEPTED = [
    {"flags": ["--output-schema=schema.json"]},
    {"config": {"model_instructions_file": "notes.md"}, "in_file": False},
    request("thread/archive", threadId="${unused thread}"),
    request("command/exec", command=["echo", "ok"], tty=True, processId="terminal"),
    request("thread/start", dynamicTools=[tool("one"), tool("other-tool")]),
    request("command/exec", command=["true"], streamStdoutStderr=True, processId="own"),
    request("thread/goal/set", threadId="${used thread}", objective="Tidy a/b up.", status="paused"),
    request("thread/compact/start", threadId="${used thread}"),
    request(
        "turn/steer", threadId="${running thread}", expectedTurnId="${turn}", input=turn()["params"]["input"]
    ),
]


def test_both_give_the_same_code_and_none_is_a_gap():
    results = compare(NEWEST, REFUSED + ACCEPTED)

    real, fake = (
        [each[side]["error"] and each[side]["error"]["code"] for each in results] for side in (1, 2)
    )
    assert [code is not None for code in real] == [True] * len(REFUSED) + [False] * len(ACCEPTED)
    assert fake == real
    assert [gap for *_, outcome in results for gap in outcome["gaps"]] == []


RETIRED_WIRE_API = """
import json, os, subprocess, sys
provider = 'model_providers.own={name="own",base_url="http://127.0.0.1:9/v1",wire_api="chat"}'
prompt = json.load(open(os.environ["AGENTCONFORMANCE_CASE"]))["prompt"]
command = ["codex", "exec", "--json", "-c", provider, "-c", "model_provider=own", "--", prompt]
sys.exit(subprocess.call(command, stdin=subprocess.DEVNULL))
"""
DOTTED_TOOL = f"""
import json, subprocess, sys
codex = subprocess.Popen(["codex", "app-server"], stdin=-1, stdout=-1, text=True)
hello = {{"clientInfo": {{"name": "bot", "version": "1"}}, "capabilities": {{"experimentalApi": True}}}}
for method, params in ("initialize", hello), ("thread/start", {{"dynamicTools": [{tool("a.b")}]}}):
    print(json.dumps({{"id": method, "method": method, "params": params}}), file=codex.stdin, flush=True)
    reply = next(frame for frame in map(json.loads, codex.stdout) if frame.get("id") == method)
codex.communicate()
sys.exit("error" in reply)
"""


@pytest.mark.parametrize(
    ("driver", "rule", "cause"),
    [(RETIRED_WIRE_API, "protocol.config", "wire_api"), (DOTTED_TOOL, "protocol.schema", "tool name")],
    ids=["config", "request"],
)
@pytest.mark.parametrize("real", [False, pytest.param(True, marks=pytest.mark.sweep)], ids=["fake", "real"])
def test_a_harness_that_sends_one_fails_and_is_told_codexs_reason(project, driver, rule, cause, real):
    project.harness(driver)
    stand_in = ["--real-codex", real_codex_binary(NEWEST.version)] if real else []
    ran, statuses = project.statuses("--rule", rule, *stand_in)
    assert (ran.code, statuses[rule]) == (1, "fail")
    assert cause in ran.output
