"""The replayer, as a harness meets it."""

import json
import subprocess
import threading
from contextlib import contextmanager

import pytest

from pytest_agentconformance._base.vocabulary import APP_SERVER, EXEC
from pytest_agentconformance.model.journal import Ended, Gap
from pytest_agentconformance.model.pack import find_pack
from pytest_agentconformance.stage.stand_in import StandIn
from pytest_agentconformance.stage.world import Stage
from pytest_agentconformance.transcripts.recording import read_recording, write_recording

from .conftest import ANSWER


@pytest.fixture
def stage():
    with Stage() as stage:
        yield stage


def load(stage, recording):
    stage.install(StandIn(find_pack(), recording=recording), [])


def run(stage, *argv):
    return subprocess.run([stage.codex, *argv], env=stage.env, input="", capture_output=True, text=True)


class Client:
    def __init__(self, process):
        self.process = process

    def send(self, **message):
        print(json.dumps(message), file=self.process.stdin, flush=True)

    def until(self, matches):
        frames = []
        while not (frames and matches(frames[-1])):
            frames.append(json.loads(self.process.stdout.readline()))
        return frames

    def call(self, method, **params):
        self.send(id=f"my-{method}", method=method, params=params)
        return self.until(lambda frame: frame.get("id") == f"my-{method}")[-1]

    def start_turn(self):
        thread = self.call("thread/start")["result"]["thread"]["id"]
        return thread, self.call("turn/start", threadId=thread, input=[])


@contextmanager
def app_server(stage, recording):
    load(stage, recording)
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    with subprocess.Popen(
        [stage.codex, "app-server"], env=stage.env, cwd=stage.workspace, text=True, **pipes
    ) as process:
        # A frame that never comes is then an error, and no hang.
        watchdog = threading.Timer(60, process.kill)
        watchdog.start()
        try:
            yield Client(process)
        finally:
            watchdog.cancel()


def test_exec_gives_the_recorded_frames_whatever_the_prompt(stage, recordings):
    load(stage, recordings[EXEC])
    done = run(stage, "exec", "--json", "another prompt")
    recorded = [frame.text for frame in read_recording(recordings[EXEC]).frames if frame.direction == "out"]
    assert (done.returncode, done.stdout.splitlines()) == (0, recorded)


def test_what_runs_no_turn_is_answered_as_by_the_fake(stage, recordings):
    load(stage, recordings[EXEC])
    assert find_pack().version in run(stage, "--version").stdout
    assert run(stage, "exec", "--full-auto", "hi").returncode == 2


def test_other_transport_is_refused_with_the_reason(stage, recordings):
    load(stage, recordings[EXEC])
    done = run(stage, "app-server")
    assert done.returncode == 1
    assert "the recording has no launch of app-server" in done.stderr


def test_requests_are_matched_by_meaning(stage, recordings):
    with app_server(stage, recordings[APP_SERVER]) as client:
        # The recorded harness numbered its requests, and read the config before it started a thread.
        assert "userAgent" in client.call("initialize")["result"]
        assert client.call("thread/start")["result"]["cwd"] == str(stage.workspace)
        assert "config" in client.call("config/read")["result"]


def test_turn_waits_for_the_reply_to_an_approval(stage, recordings):
    with app_server(stage, recordings[APP_SERVER]) as client:
        client.start_turn()
        request = client.until(lambda frame: "id" in frame)[-1]
        client.send(id="probe", method="config/read", params={})
        meanwhile = client.until(lambda frame: frame.get("id") == "probe")
        assert ANSWER not in json.dumps(meanwhile)
        client.send(id=request["id"], result={"decision": "accept"})
        assert ANSWER in json.dumps(client.until(lambda frame: frame.get("method") == "turn/completed"))


def test_frames_name_the_thread_that_the_harness_names(stage, recordings):
    with app_server(stage, recordings[APP_SERVER]) as client:
        client.call("turn/start", threadId="my-own-thread", input=[])
        started = client.until(lambda frame: frame.get("method") == "turn/started")[-1]
        assert started["params"]["threadId"] == "my-own-thread"


def test_what_the_recording_lacks_gets_an_error_and_is_journalled(stage, recordings):
    with app_server(stage, recordings[APP_SERVER]) as client:
        thread, _ = client.start_turn()
        assert (
            "no answer to this turn/start" in client.call("turn/start", threadId=thread)["error"]["message"]
        )
        assert "no answer to this thread/fork" in client.call("thread/fork")["error"]["message"]
    assert len([event for event in stage.events() if isinstance(event, Gap)]) == 2


def test_crash_is_replayed_where_it_happened(stage, recordings, tmp_path):
    recording = read_recording(recordings[APP_SERVER])
    last = next(frame for frame in recording.frames if frame.event == "turn/started")
    events = recording.events[: recording.events.index(last) + 1]
    write_recording(tmp_path / "crash.jsonl", [recording.header, *events, Ended(kind="exit", code=101)])
    with app_server(stage, tmp_path / "crash.jsonl") as client:
        client.start_turn()
        assert json.loads(client.process.stdout.readlines()[-1])["method"] == "turn/started"
        assert client.process.wait() == 101


def test_launches_are_played_in_turn(stage, recordings, tmp_path):
    recording = read_recording(recordings[EXEC])
    failed = [recording.launches[0], Ended(kind="exit", code=1)]
    again = [event.model_copy(update={"launch": 1}) for event in recording.events]
    write_recording(tmp_path / "retry.jsonl", [recording.header, *failed, *again])
    load(stage, tmp_path / "retry.jsonl")
    assert [run(stage, "exec", "--json", "hi").returncode for _ in range(3)] == [1, 0, 1]


@pytest.mark.parametrize("interrupts", [True, False])
def test_interrupted_turn_ends_after_the_interrupt_or_by_itself(interrupts, stage):
    path = find_pack().path / "recordings" / "app-server-turns.jsonl"
    sent = []
    for frame in read_recording(path).frames:
        if frame.direction == "in":
            sent = [frame] if frame.event == "turn/start" else [*sent, frame]
        elif frame.params.get("turn", {}).get("status") == "interrupted":
            break
    assert sent[-1].event == "turn/interrupt"
    with app_server(stage, path) as client:
        print(
            *(frame.text for frame in sent[: None if interrupts else -1]), sep="\n", file=client.process.stdin
        )
        client.process.stdin.flush()
        frames = client.until(lambda frame: frame.get("method") == "turn/completed")
    assert frames[-1]["params"]["turn"]["status"] == "interrupted"
    assert any(frame.get("id") == sent[-1].data["id"] for frame in frames) == interrupts
