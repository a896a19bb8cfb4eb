"""Files as people save them, the limits, and input that is no transcript at all."""

import json
import tracemalloc
from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pytest_agentconformance._base.errors import KitError
from pytest_agentconformance.rules._shared.generated.cases import load_case
from pytest_agentconformance.transcripts import lines
from pytest_agentconformance.transcripts.recording import read_recording
from pytest_agentconformance.transcripts.violations import Transcript

from .conftest import RECORDINGS, as_text, capture

EXEC_RUN = ("exec", "item.started", "turn.completed")
APP_SERVER_RUN = ("app-server", "item/agentMessage/delta", "turn/completed")
STDERR = (
    "Reading additional input from stdin...\n"
    '\x1b[31mERROR\x1b[0m codex_api: 400 {"type":"error","error":{"message":"no"}}\n'
    '{"timestamp":"2026-01-01T00:00:00Z","level":"WARN","fields":{"message":"slow"}}\n'
)


def each_line(text, change):
    return "".join(change(line) + "\n" for line in text.split("\n")[:-1])


SAVED = {
    "bom": lambda text: text.encode("utf-8-sig"),
    "crlf": lambda text: text.replace("\n", "\r\n"),
    "powershell": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "utf-16-be": lambda text: f"\ufeff{text}".encode("utf-16-be"),
    "blank-lines": lambda text: "\n" + text.replace("\n", "\n \n"),
    "no-final-newline": lambda text: text.rstrip("\n"),
}
CAPTURED = {
    "stderr": lambda text: STDERR + each_line(text, lambda line: f"{line}\n{STDERR}"),
    "time-stamps": lambda text: each_line(text, lambda line: f"2026-01-01T00:00:00.000Z <- {line}"),
    "wrapped": lambda text: each_line(text, lambda line: f'{{"at":1,"message":{line}}}'),
}


@pytest.mark.parametrize("form", SAVED | CAPTURED)
@pytest.mark.parametrize("run", [EXEC_RUN, APP_SERVER_RUN], ids=lambda run: run[0])
def test_capture_gives_the_same_result_however_it_is_saved(run, form, checked):
    messages = capture(*run)
    messages.append(
        next(each for each in messages if "completed" in str(each.get("method", each.get("type"))))
    )
    clean = checked(messages)
    found = checked((SAVED | CAPTURED)[form](as_text(messages)))
    assert len(found) == len(clean) == 1
    assert checked.transcript.frames == len(messages)


@pytest.mark.parametrize("form", SAVED)
def test_recording_reads_the_same_however_it_is_saved(form, tmp_path):
    original = min(RECORDINGS, key=lambda path: path.stat().st_size)
    saved = SAVED[form](original.read_text())
    (tmp_path / "saved").write_bytes(saved.encode() if isinstance(saved, str) else saved)
    assert read_recording(tmp_path / "saved") == read_recording(original)


def test_lines_are_counted_as_an_editor_counts_them(checked):
    warning = {"type": "error", "message": "a\u2028b\x85c"}
    assert checked(f"\r\n{as_text([warning])}\n{{}}")[0][0] == 4


@pytest.mark.parametrize("ending", ["", "\n"])
def test_cut_last_line_is_called_so(ending, checked):
    messages = capture(*EXEC_RUN)
    with pytest.raises(KitError, match=rf":{len(messages)}: the last line is cut short"):
        checked(as_text(messages)[:-10] + ending)
    with pytest.raises(KitError, match="the last line is cut short"):
        checked(RECORDINGS[0].read_text()[:-10] + ending)


@pytest.mark.parametrize("ending", ["},", ",}"])
def test_whole_last_line_that_is_no_json_is_not_called_cut(ending, checked):
    ((_, message),) = checked(as_text(capture(*EXEC_RUN))[:-2] + ending)
    assert "broken frame" in message


def test_broken_frame_in_the_middle_is_a_violation(checked):
    first, second, *rest = as_text(capture(*EXEC_RUN)).split("\n")
    ((line, message),) = checked("\n".join([first, second[:-3], *rest]))
    assert (line, "broken frame" in message) == (2, True)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        ("error: unexpected argument '--full-auto' found\n", "holds no frames"),
        ('{"name": "my-package"}\n', "holds no frames"),
        (json.dumps({"type": "turn.started"}, indent=2), "one JSON object a line"),
        (b"\x1f\x8b\x08\x00\xff\xfe" * 50, "holds no frames"),
        ('{"timestamp":"2026-01-01T00:00:00Z","type":"session_meta","payload":{"id":"a"}}\n', "rollout file"),
        ('# notes\n{"kind":"header"}\n', ":2: a recording starts here"),
        ('{"kind":"header","format":2}\n', "format 2.*upgrade"),
        (
            '{"kind":"header","codex":"1.0.0","stand_in":"real"}\n{"kind":"frame"}\n',
            ":2: .*direction: is missing",
        ),
        ('{"type":"error","message":' + "[" * 200 + "]" * 200 + "}\n", ":1: nested deeper than the limit"),
        ('{"a":' * 100_000 + "\n", ":1: nested deeper than the limit"),
    ],
    ids=lambda value: str(value)[:24],
)
def test_what_is_no_transcript_is_refused_with_the_cause(content, message, checked):
    with pytest.raises(KitError, match=message):
        checked(content)


def test_line_of_12_mib_is_read_and_one_beyond_the_limit_refused(checked, monkeypatch):
    text = as_text([{"type": "error", "message": "[" * 12 * 2**20}])
    assert checked(text) == []
    monkeypatch.setattr(lines, "MAX_LINE", 2**20)
    with pytest.raises(KitError, match=":1: the line is longer than the limit of 1 MiB"):
        checked(text)


def test_memory_does_not_grow_with_the_file(tmp_path):
    first, started, *_, last = capture(*EXEC_RUN)

    def peak(count):
        items = ({"id": f"item_{number}", "type": "reasoning", "text": ""} for number in range(count))
        events = [first, started, *({"type": "item.completed", "item": item} for item in items), last]
        (tmp_path / "long.jsonl").write_text(as_text(events))
        tracemalloc.start()
        try:
            assert list(Transcript(tmp_path / "long.jsonl").violations()) == []
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    assert peak(4000) < 1.3 * peak(1500)


JSON = st.recursive(
    st.none()
    | st.booleans()
    | st.integers(-1, 2)
    | st.floats()
    | st.sampled_from(["", "initialize", "\ud800"]),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from(["id", "type"]), inner),
    max_leaves=3,
)


def damage(value, data):
    """A copy with one part of it replaced or removed."""
    if not isinstance(value, dict) or not value or not data.draw(st.integers(0, 5)):
        return data.draw(JSON)
    key = data.draw(st.sampled_from(list(value)))
    rest = {name: item for name, item in value.items() if name != key}
    return rest | {key: damage(value[key], data)} if data.draw(st.integers(0, 3)) else rest


def read_every_way(path):
    for read in (lambda path: list(Transcript(path).violations()), read_recording, load_case):
        with suppress(KitError):
            read(path)


@pytest.fixture(scope="module")
def scratch(tmp_path_factory):
    return tmp_path_factory.mktemp("fuzz") / "input"


@pytest.fixture(scope="module")
def samples():
    recording = min(RECORDINGS, key=lambda path: path.stat().st_size).read_text().split("\n")[:30]
    case = [{"kind": "case", "format": 1, "rule": "a.b", "name": "c"}, {"step": {"kind": "say", "text": "d"}}]
    runs = (EXEC_RUN, APP_SERVER_RUN, ("acp", "session/prompt"))
    return [*(capture(*run)[:40] for run in runs), [*map(json.loads, filter(None, recording))], case]


@settings(max_examples=300)
@given(st.data())
def test_damaged_frames_raise_nothing_but_kit_errors(samples, scratch, data):
    messages = list(samples[data.draw(st.integers(0, len(samples) - 1))])
    for place in data.draw(st.lists(st.integers(0, len(messages) - 1), min_size=1, max_size=8)):
        messages[place] = damage(messages[place], data)
    scratch.write_text("".join(json.dumps(message) + "\n" for message in messages))
    read_every_way(scratch)


@given(st.data(), st.binary(max_size=8))
def test_damaged_bytes_raise_nothing_but_kit_errors(samples, scratch, data, junk):
    sample = samples[data.draw(st.integers(0, len(samples) - 1))]
    content = as_text(sample).encode(data.draw(st.sampled_from(["utf-8", "utf-16"])))
    start, end = sorted(data.draw(st.integers(0, len(content))) for _ in range(2))
    scratch.write_bytes(content[:start] + junk + content[end:])
    read_every_way(scratch)
