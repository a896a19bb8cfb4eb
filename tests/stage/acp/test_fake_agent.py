import subprocess

import pytest

from pytest_agentconformance._base.vocabulary import ACP
from pytest_agentconformance.cli import main
from pytest_agentconformance.model.journal import Frame, Gap
from pytest_agentconformance.reference.launching import reference_harness
from pytest_agentconformance.steps import AskUser, Say
from pytest_agentconformance.transcripts.recording import read_recording

from .conftest import Played

HELLO = Played("hello", (Say("Eleven ${ships}."),))


def updates(client):
    frames = (event for event in client.events if isinstance(event, Frame))
    return [frame.params["update"] for frame in frames if frame.event == "session/update"]


def gaps(agents):
    return [event.message for event in agents.stage.events() if isinstance(event, Gap)]


@pytest.mark.parametrize(
    ("method", "params", "code"),
    [
        ("session/new", {"cwd": "/"}, -32602),
        ("session/set_mode", {"sessionId": "OPEN", "modeId": "reckless"}, -32602),
        ("session/set_config_option", {"sessionId": "OPEN", "configId": ["mode"], "value": {}}, -32602),
        ("session/prompt", {"sessionId": "OPEN", "prompt": "not a list"}, -32602),
        ("session/prompt", {"sessionId": "other", "prompt": []}, -32002),
        ("session/load", {"sessionId": "../other", "cwd": "/", "mcpServers": []}, -32002),
        ("session/levitate", {}, -32601),
    ],
)
def test_wrong_request_is_refused_and_is_no_gap(agents, method, params, code):
    agents.play(HELLO)
    client = agents.open(agents.start())
    params = {name: client.session if value == "OPEN" else value for name, value in params.items()}
    assert client.ask(method, params)["error"]["code"] == code
    assert gaps(agents) == []


def test_what_only_the_real_bridge_can_do_is_a_gap(agents):
    agents.play(question := Played("question", (AskUser(), Say("Main."))))
    client = agents.open(agents.start())
    client.turn(question)
    client.ask("session/fork", {"sessionId": client.session, "cwd": "/"})
    assert [gap.rpartition(" ")[2] for gap in gaps(agents)] == ["ask-user", "session/fork"]


@pytest.mark.parametrize(
    ("method", "replayed"), [("session/load", [HELLO.nonce, HELLO.step.text]), ("session/resume", [])]
)
def test_another_process_continues_a_session(agents, method, replayed):
    agents.play(HELLO)
    first = agents.open(agents.start())
    first.turn(HELLO)
    second = agents.start()
    assert "result" in second.ask(method, {"sessionId": first.session, "cwd": "/", "mcpServers": []})
    assert [update["content"]["text"] for update in updates(second) if "content" in update] == replayed


def test_choices_show_in_later_replies(agents):
    agents.play(HELLO)
    client = agents.open(agents.start())
    session = {"sessionId": client.session}
    client.ask("session/set_mode", session | {"modeId": "read-only"})
    reply = client.ask("session/set_config_option", session | {"configId": "model", "value": "gpt-5.5"})
    chosen = {option["id"]: option["currentValue"] for option in reply["result"]["configOptions"]}
    assert (chosen["mode"], chosen["model"]) == ("read-only", "gpt-5.5")
    client.turn(HELLO)
    assert [each["sessionId"] for each in client.ask("session/list", {})["result"]["sessions"]] == [
        client.session
    ]


def test_fake_writes_an_agent_that_record_can_stand_in_front_of(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert main(["fake", "--dir", "bin"]) == 0
    agent = str(tmp_path / "bin" / "codex-acp")
    assert subprocess.check_output([agent, "--version"]).startswith(b"@agentclientprotocol/codex-acp 2.")
    command = reference_harness(ACP).command
    assert main(["record", "--acp", agent, "--prompt", "Count.", "-o", "run.jsonl", "--", *command]) == 0
    assert read_recording(tmp_path / "run.jsonl").frames[-1].data["result"]["stopReason"] == "end_turn"
    assert main(["check", "run.jsonl"]) == 0
