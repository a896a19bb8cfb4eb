"""Recordings as the gate's evidence, and made anew on another release."""

import shutil
from pathlib import Path

import pytest

from pytest_agentconformance.gate.recordings import refresh
from pytest_agentconformance.gate.recordings.resend import ROOT, resend_of
from pytest_agentconformance.model.journal import Frame, Header, Launch
from pytest_agentconformance.scripted import ScriptedCodex
from pytest_agentconformance.steps import Fail, Patch, Say, Shell, Think, Usage
from pytest_agentconformance.transcripts.recording import Recording, read_recording
from tests.support.tools import ROOT as CHECKOUT
from tests.support.tools import real_codex_binary

from .conftest import CLIENT, ONE_RULE, configure

STEPS = (
    Think("Counting."),
    Shell("11\n", escalate=True),
    Patch("ships.txt", "eleven\n"),
    Usage(7000, 1000, 0, 30, 5),
    Say("Eleven ships, and one in the fog.", cuts=(6,)),
)
EXEC = ["codex", "exec", "--json", "-s", "workspace-write"]
REFRESH = ("record", "--refresh", "--real-codex")


@pytest.fixture(scope="module")
def recorded(tmp_path_factory):
    """Gives a copy of a recording that `record` made of real 0.148.0, in the current folder."""
    folder = tmp_path_factory.mktemp("recorded")

    def recorded(command, prompt, steps=STEPS):
        path = folder / f"{'exec' if command is EXEC else 'server'}-{prompt}.jsonl"
        if not path.exists():
            with ScriptedCodex(real=real_codex_binary("0.148.0")) as codex:
                kit = (CLIENT[0], "-m", "pytest_agentconformance", "record", "-o", path)
                done = codex.turn(*steps).run(*kit, "--", *command, prompt)
            assert done.returncode == 0, done.stderr
        Path("recordings").mkdir(exist_ok=True)
        return Path(shutil.copy(path, "recordings"))

    return recorded


def harness(command):
    return {"command": [*command, "{prompt}"], "recordings": "recordings"}


def test_a_method_that_only_a_recording_shows_breaks(gate, recorded):
    path = recorded(CLIENT, "undo", [Say("Done.")])
    code, printed = gate("0.148.0", "0.177.3", *ONE_RULE, harness=harness(CLIENT))
    assert code == 1
    assert f"in {path}, the harness sent thread/rollback, which is gone" in printed
    assert "1 file held to the new release's schema, but not sent again" in printed


@pytest.mark.sweep
def test_a_method_that_stays_in_the_schema_and_stops_working_breaks(gate, recorded):
    path = recorded(CLIENT, "undo", [Say("Done.")])
    # This harness never gets to the method, so only sending the recording again can show it.
    code, printed = gate("0.148.0", "0.153.4", *ONE_RULE, harness=harness(EXEC), real=True)
    assert code == 1
    assert f"in {path}, codex now refuses thread/rollback" in printed


def essence(path):
    """What the harness sent, and what the model did and used."""
    frames = read_recording(path).frames
    ends = [f.params or f.data for f in frames if f.event.endswith("completed")]
    items = [each["item"] for each in ends if "item" in each and each["item"]["type"] != "error"]
    keys = ("type", "status", "text", "command", "aggregatedOutput", "aggregated_output", "changes")
    totals = [f.params["tokenUsage"]["total"] for f in frames if "tokenUsage" in f.params]
    return (
        [f.data or f.text for f in frames if f.direction == "in"],
        [[item.get(key) for key in keys] for item in items],
        [each["usage"] for each in ends if "usage" in each] + totals[-1:],
    )


@pytest.mark.parametrize("command", [CLIENT, EXEC], ids=["app-server", "exec"])
def test_a_recording_is_refreshed_and_still_checks_and_replays(kit, recorded, command):
    path = recorded(command, "allow")
    before = essence(path)
    configure(harness={"bot": harness(command)})
    code, printed = kit("run", "--rule", "recordings", "--snapshot-update")
    assert (code, f"{path} is from codex 0.148.0, not 0.177.3" in printed) == (0, True)

    code, printed = kit(*REFRESH, real_codex_binary("0.177.3"))
    assert code == 0, printed
    assert f"--- {path} (codex 0.148.0)\n+++ {path} (codex 0.177.3)\n" in printed
    assert read_recording(path).header.codex == "0.177.3"
    assert essence(path) == before
    assert kit("check", path)[0] == 0
    code, printed = kit("run", "--rule", "recordings")
    assert (code, "is from codex" in printed) == (0, False), printed


def test_a_refresh_that_loses_something_leaves_the_file(kit, recorded):
    path = recorded(CLIENT, "undo", [Say("Done.")])
    before = path.read_bytes()
    code, printed = kit(*REFRESH, real_codex_binary("0.177.3"), path)
    assert (code, path.read_bytes()) == (1, before)
    assert "is left as it was" in printed and "codex now refuses thread/rollback" in printed
    assert '~     result.thread.cliVersion: "0.148.0" → "0.177.3"' in printed


def test_an_interrupted_refresh_leaves_the_file(kit, recorded, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    path = recorded(EXEC, "allow")
    before = path.read_bytes()
    monkeypatch.setattr(refresh, "_restored", interrupt)
    assert kit(*REFRESH, real_codex_binary("0.177.3"), path)[0] == 130
    assert (list(path.parent.iterdir()), path.read_bytes()) == ([path], before)


def test_the_first_edition_s_recordings_are_refreshed_beside_a_bad_file(kit):
    shutil.copytree(CHECKOUT / "tests/released/edition-1/recordings", "old")
    Path("notes.jsonl").write_text("{}\n")
    paths = sorted(Path("old").rglob("*.jsonl"))
    code, printed = kit(*REFRESH, real_codex_binary("0.163.0"), "notes.jsonl", *paths)
    assert (code, "notes.jsonl: not a recording" in printed) == (2, True)
    assert [read_recording(path).header.codex for path in paths] == ["0.163.0"] * 2, printed


def test_a_failed_turn_is_refreshed_as_one(kit, recorded):
    path = recorded(EXEC, "fail", [Say("So far."), Fail("No more.")])
    assert kit(*REFRESH, real_codex_binary("0.177.3"), path)[0] == 0
    assert "No more." in read_recording(path).frames[-1].data["error"]["message"]


def synthetic(argv, *sent):
    launch = Launch(argv=argv, cwd="/srv/app", transport="app-server")
    frames = (Frame(direction="in", text=text) for text in sent)
    return resend_of(Recording(Header(codex="0.148.0", stand_in="real"), (launch, *frames)), "synthetic")


def test_nothing_that_is_sent_again_runs_a_program_or_leaves_the_stage():
    resend = synthetic(
        ("app-server", "-c", 'notify=["ring"]', "-cmcp_servers.own.command=serve"),
        '{"id":1,"method":"command/exec","params":{"command":["erase"]}}',
        '{"id":2,"method":"fs/remove","params":{"path":"/srv/../../../data"}}',
        '{"id":3,"method":"thread/start","params":{"config":{"mcp_servers":{"far":{"url":"http://far"}}}}}',
    )
    plan = resend.scenario.act.plants[0].text
    assert [word for word in ("ring", "=serve", "erase", "http://far", "..") if word in plan] == []
    assert f'"{ROOT}/data"' in plan
    assert resend.lacks == ("a safe way to send command/exec again",)
