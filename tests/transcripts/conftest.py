"""Transcripts for the tests, all taken from the shipped recordings."""

import json
from functools import cache
from itertools import takewhile

import pytest

from pytest_agentconformance.model.pack import SHIPPED, find_pack
from pytest_agentconformance.transcripts.recording import read_recording
from pytest_agentconformance.transcripts.violations import Transcript

RECORDINGS = sorted(SHIPPED.glob("*/recordings/*.jsonl"))
TERMINAL = ("turn.completed", "turn.failed", "turn/completed")


@cache
def launches(transport, folder=None):
    """The frames of each launch on a transport, by default in the newest pack."""
    folder = folder or (SHIPPED / "acp" if transport == "acp" else find_pack().path)
    every = (
        [frame for frame in recording.frames if frame.launch == launch.launch and frame.direction != "err"]
        for recording in map(read_recording, sorted(folder.glob("recordings/*.jsonl")))
        for launch in recording.launches
        if launch.transport == transport
    )
    return [whole for frames in every if (whole := _whole_turns(frames, transport))]


def _whole_turns(frames, transport):
    """The frames up to the last terminal event that comes before any synthetic frame."""
    sound = list(takewhile(lambda frame: not frame.fault, frames))
    ends = [
        place for place, frame in enumerate(sound, 1) if frame.event in TERMINAL or "stopReason" in frame.text
    ]
    return [
        frame for frame in sound[: max(ends, default=0)] if frame.direction == "out" or transport != "exec"
    ]


def capture(transport, *events, directions=("in", "out"), folder=None):
    """The messages of the shortest launch that has all the events, as a raw log would hold them."""
    having = [each for each in launches(transport, folder) if set(events) <= {frame.event for frame in each}]
    return [json.loads(frame.text) for frame in min(having, key=len) if frame.direction in directions]


def as_text(messages):
    return "".join(json.dumps(message, ensure_ascii=False) + "\n" for message in messages)


@pytest.fixture(scope="module")
def checked(tmp_path_factory):
    """Checks messages, text or bytes, and gives each violation's line and message."""
    path = tmp_path_factory.mktemp("checked") / "capture.jsonl"

    def check(content):
        content = as_text(content) if isinstance(content, list) else content
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        check.transcript = Transcript(path)
        return [(violation.line, violation.message) for violation in check.transcript.violations()]

    return check
