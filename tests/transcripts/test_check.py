"""What `check` finds in the shipped recordings, and in mutations of them."""

import json
from functools import reduce
from operator import getitem

import pytest

from pytest_agentconformance.cli import main
from pytest_agentconformance.model.pack import SHIPPED, shipped_packs
from pytest_agentconformance.transcripts.violations import Transcript

from .conftest import RECORDINGS, as_text, capture, launches

TURNS = {
    "exec": ("item.started", "turn.completed"),
    "app-server": ("item/agentMessage/delta", "turn/completed"),
    "acp": ("session/prompt", "session/request_permission"),
}


def turn(transport, **options):
    return capture(transport, *TURNS[transport], **options)


def place_of(messages, event):
    return next(
        place for place, each in enumerate(messages) if event in (each.get("method"), each.get("type"))
    )


@pytest.mark.parametrize("path", RECORDINGS, ids=lambda path: str(path.relative_to(SHIPPED)))
def test_shipped_recording_passes(path):
    assert list(Transcript(path).violations()) == []


@pytest.mark.parametrize("directions", [("in", "out"), ("in",), ("out",)], ids="+".join)
@pytest.mark.parametrize("transport", ["app-server", "acp"])
def test_every_launch_passes_as_a_raw_log(transport, directions, checked):
    logs = (
        [frame.data for frame in frames if frame.direction in directions] for frames in launches(transport)
    )
    assert [found for log in logs if len(log) > 1 and (found := checked(log))] == []


@pytest.mark.parametrize("transport", TURNS)
def test_runs_may_follow_each_other_in_one_file(transport, checked):
    other = json.loads(json.dumps(turn(transport)).replace("-7", "-6"))
    assert checked(turn(transport) + other) == []


FIELDS = [
    ("exec", "thread.started", "thread_id", "a string"),
    ("exec", "item.started", "item.id", "a string"),
    ("exec", "item.started", "item.type", '"agent_message", "reasoning"'),
    ("exec", "turn.started", "type", '"thread.started", "turn.started"'),
    ("exec", "turn.completed", "usage.output_tokens", "an integer of at least 0"),
    ("app-server", "initialize", "params.clientInfo.name", "a string"),
    ("app-server", "turn/start", "params.input", "an array"),
    ("app-server", "turn/started", "params.turn.id", "a string"),
    ("app-server", "item/started", "params.item.id", "a string"),
    ("app-server", "item/agentMessage/delta", "params.delta", "a string"),
    ("app-server", "item/agentMessage/delta", "method", "a string"),
    ("app-server", "turn/completed", "params.turn.status", '"completed", "interrupted"'),
    ("acp", "session/prompt", "params.prompt", "an array"),
    ("acp", "session/request_permission", "params.options", "an array"),
]


@pytest.mark.parametrize("missing", [False, True], ids=["wrong-type", "missing"])
@pytest.mark.parametrize(("transport", "event", "path", "expected"), FIELDS)
def test_bad_field_is_one_violation_with_its_line_and_path(
    transport, event, path, expected, missing, checked
):
    messages = turn(transport)
    place = place_of(messages, event)
    *parents, name = path.split(".")
    holder = reduce(getitem, parents, messages[place])
    if missing:
        del holder[name]
    else:
        holder[name] = 1.5
    ((line, message),) = checked(messages)
    assert line == place + 1
    assert message.startswith(f"$.{path}: expected {expected}")
    assert message.endswith("got nothing" if missing else "got 1.5")


@pytest.mark.parametrize("directions", [("in", "out"), ("out",)], ids="+".join)
def test_reply_is_held_to_the_schema_of_its_request(directions, checked):
    messages = turn("app-server", directions=directions)
    place = next(place for place, each in enumerate(messages) if "thread" in each.get("result", ()))
    messages[place]["result"]["model"] = 5
    assert checked(messages) == [(place + 1, "$.result.model: expected a string, got 5")]


def test_wrong_word_in_the_clients_reply_is_found(checked):
    messages = capture("app-server", "item/commandExecution/requestApproval")
    place = next(place for place, each in enumerate(messages) if "decision" in each.get("result", ()))
    messages[place]["result"]["decision"] = "approved"
    ((line, message),) = checked(messages)
    assert line == place + 1
    assert message.startswith('$.result.decision: expected "accept", "acceptForSession"')


@pytest.mark.parametrize(
    ("transport", "event", "ahead_of", "reported"),
    [
        ("exec", "turn.started", "thread.started", "turn.started comes too soon"),
        ("exec", "item.started", "turn.started", "item.started comes after thread.started on line 1"),
        ("exec", "turn.completed", "turn.started", "turn.completed comes after thread.started on line 1"),
        (
            "app-server",
            "thread/start",
            "initialize",
            "thread/start comes too soon: expected initialize first",
        ),
        ("app-server", "item/started", "turn/started", "item/started comes too soon"),
        ("app-server", "item/agentMessage/delta", "item/started", "item/agentMessage/delta comes too soon"),
        ("app-server", "item/completed", "item/started", "item/completed comes too soon"),
        ("app-server", "turn/completed", "turn/started", "turn/completed comes too soon"),
        ("acp", "session/prompt", "session/new", "session/prompt comes too soon"),
    ],
)
def test_event_that_comes_early_is_reported_at_its_line(transport, event, ahead_of, reported, checked):
    messages = turn(transport)
    place = place_of(messages, ahead_of)
    messages.insert(place, messages.pop(place_of(messages, event)))
    line, message = checked(messages)[0]
    assert line == place + 1
    assert message.startswith(reported)


@pytest.mark.parametrize(
    ("transport", "event"), [("exec", "item.completed"), ("app-server", "item/completed")]
)
def test_item_after_the_end_of_its_turn_is_reported(transport, event, checked):
    messages = turn(transport)
    messages.append(messages.pop(place_of(messages, event)))
    ((line, message),) = checked(messages)
    assert line == len(messages)
    assert "completed on line" in message


@pytest.mark.parametrize(
    ("transport", "event"), [("exec", "turn.completed"), ("app-server", "turn/completed")]
)
def test_stream_without_its_terminal_event_is_reported_at_its_end(transport, event, checked):
    messages = turn(transport)
    end = place_of(messages, event)
    ((line, message),) = checked(messages[:end])
    assert line == end
    assert "ends" in message


def test_second_reply_to_a_request_is_reported(checked):
    messages = turn("app-server")
    messages.append(next(each for each in messages if "result" in each))
    assert [line for line, _ in checked(messages)] == [len(messages)]


def test_bad_field_hides_no_later_fault_of_order(checked):
    messages = turn("exec")
    messages[0]["thread_id"] = None
    assert [line for line, _ in checked([*messages, messages[-1]])] == [1, len(messages) + 1]


def test_mutation_in_a_recording_is_reported_at_the_recordings_line(checked):
    lines = next(text for path in RECORDINGS if "turn.completed" in (text := path.read_text())).split("\n")
    place = next(place for place, line in enumerate(lines) if "turn.completed" in line)
    lines[place] = lines[place].replace("usage", "spent", 1)
    assert checked("\n".join(lines)) == [(place + 1, "$.usage: expected an object, got nothing")]
    lines[place] = json.dumps(json.loads(lines[place]) | {"fault": "edit"})
    assert checked("\n".join(lines)) == []
    assert checked.transcript.synthetic == 1


def test_log_is_held_to_the_release_that_it_names(checked):
    oldest = shipped_packs()[0]
    messages = turn("app-server", folder=oldest.path)
    assert checked(messages) == []
    assert checked.transcript.release.pack == oldest
    assert checked(as_text(messages).replace(oldest.version, f"{oldest.version}1")) == []
    assert checked.transcript.release.unknown == f"{oldest.version}1"


def test_exit_codes_and_output(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    messages = turn("exec")
    (tmp_path / "good.jsonl").write_text(as_text(messages))
    (tmp_path / "bad.jsonl").write_text(as_text([*messages, *[{"type": "\x1b[2J"}] * 60]))
    assert main(["check", "good.jsonl"]) == 0
    assert capsys.readouterr().out == f"good.jsonl: ok, {len(messages)} frames of exec\n"
    assert main(["check", "good.jsonl", "gone.jsonl"]) == 2
    assert "gone.jsonl: cannot be read" in capsys.readouterr().err
    assert main(["check", ".", "gone.jsonl"]) == 1
    output = capsys.readouterr().out
    assert output.startswith(f"bad.jsonl:{len(messages) + 1}: $.type: expected ")
    assert "60 violations (the first 50 are shown)" in output
    assert "\x1b" not in output
