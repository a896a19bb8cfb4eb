"""What the fake app-server works out for itself, beyond the recording scripts that it is compared on."""

import shutil

from pytest_agentconformance.measure.client import CLIENT_INFO, named, reply_in
from pytest_agentconformance.model.journal import Gap, Rejected, ServerStarted, TurnStarted, Wrote, only
from pytest_agentconformance.steps import CallTool, Patch, Say, Shell, Usage

ASKING = {"approvalPolicy": "on-request", "sandbox": "read-only"}
is_request = named("item/commandExecution/requestApproval")


def params_of(frames, method):
    return [frame["params"] for frame in frames if frame.get("method") == method]


def test_a_turn_that_waits_for_approval_holds_up_no_other_thread(recorder):
    recorder.script({"parked": [Shell("ran", escalate=True)], "quick": [Say("done")]})
    client = recorder.connect()
    client.start_thread(**ASKING)
    parked = client.thread
    client.start_turn("parked")
    request = client.until(is_request)[-1]
    client.start_thread()
    assert [end["threadId"] for end in params_of(client.run_turn("quick"), "turn/completed")] == [
        client.thread
    ]
    client.send({"id": request["id"], "result": {"decision": "accept"}})
    rest = client.until(named("turn/completed"))
    assert rest[-1]["params"]["threadId"] == parked
    assert params_of(rest, "item/completed")[0]["item"]["aggregatedOutput"] == "ran"


def test_an_approval_for_the_session_is_not_asked_for_again(recorder):
    recorder.script({"twice": [Shell("ran", escalate=True)] * 2})
    client = recorder.connect()
    client.start_thread(**ASKING)
    frames = client.run_turn("twice", {"result": {"decision": "acceptForSession"}})
    assert len(list(filter(is_request, frames))) == 1
    assert [p["item"].get("status") for p in params_of(frames, "item/completed")[1:]] == ["completed"] * 2


def test_notifications_that_the_harness_opts_out_of_are_not_sent(recorder):
    client = recorder.connect(initialize=False)
    capabilities = {"optOutNotificationMethods": ["item/agentMessage/delta"]}
    client.call("initialize", {"clientInfo": CLIENT_INFO, "capabilities": capabilities})
    client.start_thread()
    methods = {frame.get("method") for frame in client.run_turn("any")}
    assert "item/completed" in methods
    assert not methods & {"item/agentMessage/delta", "thread/readState/changed"}


def test_totals_go_on_in_a_new_process_and_are_lost_with_the_home(recorder):
    recorder.script({"one": [Usage(input=3000), Say("a")], "two": [Usage(input=4000), Say("b")]})
    first = recorder.connect()
    first.start_thread()
    first.run_turn("one")
    first.process.kill()
    first.wait()
    second = recorder.connect()
    second.call("thread/resume", {"threadId": first.thread})
    totals = params_of(second.run_turn("two"), "thread/tokenUsage/updated")
    assert [each["tokenUsage"]["total"]["inputTokens"] for each in totals] == [3000, 7000]
    second.close()
    shutil.rmtree(recorder.stage.codex_home / "sessions")
    refusal = reply_in(recorder.connect().call("thread/resume", {"threadId": first.thread}))
    assert refusal["error"]["message"] == f"no rollout found for thread id {first.thread}"


def test_a_method_that_only_real_codex_has_is_a_gap_and_an_invented_one_is_refused(recorder):
    client = recorder.connect()
    assert "error" in reply_in(client.call("fs/readFile", {"path": "/file"}))
    assert "error" in reply_in(client.call("thread/invent", {}))
    (gap,), (refusal,) = only(Gap, recorder.events()), only(Rejected, recorder.events())
    assert "fs/readFile" in gap.message
    assert "unknown variant `thread/invent`" in refusal.message


def test_lines_that_are_no_requests_get_no_reply(recorder):
    client = recorder.connect()
    for junk in ("text", [1], {"id": 5}, {"id": None, "method": "thread/start"}, {"id": 0, "result": {}}):
        client.send(junk)
    assert client.drain() == []
    assert client.close() == 0


def test_a_patch_is_written_on_the_stage_and_nowhere_else(recorder, tmp_path):
    outside = tmp_path / "outside.txt"
    recorder.script({"both": [Patch("inside.txt", "text\n"), Patch(str(outside), "text\n")]})
    client = recorder.connect()
    client.start_thread(approvalPolicy="never", sandbox="danger-full-access")
    client.run_turn("both")
    inside = recorder.stage.workspace / "inside.txt"
    assert inside.read_text() == "text\n"
    assert str(inside) in {each.path for each in only(Wrote, recorder.events())}
    assert not outside.exists()


def test_no_command_from_a_config_or_a_step_is_run(recorder):
    marker = recorder.stage.tmp / "ran"
    recorder.configure(f'[mcp_servers.s]\ncommand = "touch"\nargs = ["{marker}"]\n')
    recorder.script({"tools": [Shell(command=f"touch {marker}"), CallTool("s", "tool")]})
    client = recorder.connect()
    client.start_thread(approvalPolicy="never", sandbox="danger-full-access")
    client.run_turn("tools")
    assert [(each.label, each.args) for each in only(ServerStarted, recorder.events())] == [
        ("s", (str(marker),))
    ]
    assert not marker.exists()


def test_a_turn_is_journalled_with_the_overrides_that_it_carries(recorder):
    recorder.script({"case": [Say("a")]})
    client = recorder.connect()
    client.start_thread(**ASKING)
    client.run_turn("case", sandboxPolicy={"type": "dangerFullAccess"})
    client.run_turn("title")
    turns = only(TurnStarted, recorder.events())
    assert [(turn.index, turn.settings.sandbox) for turn in turns] == [
        (0, "danger-full-access"),
        (None, "danger-full-access"),
    ]


def least(schema, definitions):
    """The smallest value that a schema allows."""
    if not isinstance(schema, dict):
        return None
    if "$ref" in schema:
        return least(definitions[schema["$ref"].rpartition("/")[2]], definitions)
    if variants := schema.get("oneOf") or schema.get("anyOf") or schema.get("allOf"):
        return least(variants[0], definitions)
    if "enum" in schema:
        return schema["enum"][0]
    kind = schema.get("type", "null")
    members = {name: least(schema["properties"][name], definitions) for name in schema.get("required", ())}
    samples = {"object": members, "array": [], "string": "word", "boolean": False, "null": None}
    return samples.get(kind if isinstance(kind, str) else kind[0], 1)


def test_every_method_of_the_release_gets_a_reply_and_none_is_called_invalid(recorder):
    schema, client = recorder.pack.read("schema.json"), recorder.connect()
    for method, entry in schema["client_requests"].items():
        params = least(entry["params"], schema["definitions"])
        if "threadId" in (params or ()):
            client.start_thread()
            client.run_turn("any")
            params["threadId"] = client.thread
        assert "Invalid request" not in str(reply_in(client.call(method, params)).get("error")), method
    assert client.close() == 0
    assert [gap.message for gap in only(Gap, recorder.events()) if "no recording" in gap.message] == []
