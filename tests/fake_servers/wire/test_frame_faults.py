"""Faults that change which frames the harness gets."""

import os

import pytest

from fake_servers.wire.edits import edited
from pytest_agentconformance._base.vocabulary import EXEC
from pytest_agentconformance.faults import (
    Answer,
    Ask,
    Chunk,
    Drop,
    Edit,
    Insert,
    Merge,
    Play,
    Postpone,
    Repeat,
    Wait,
)
from pytest_agentconformance.model.journal import Frame
from pytest_agentconformance.model.pack import find_pack
from pytest_agentconformance.stage.stand_in import ScriptedTurn, StandIn
from pytest_agentconformance.steps import Say
from tests.support.waiting import eventually

REPLY, TURN, MESSAGE = "reply", "turn/started", "item/completed"
USAGE, TERMINAL = "thread/tokenUsage/updated", "turn/completed"
ORDINARY = [REPLY, TURN, MESSAGE, USAGE, TERMINAL]
EXTRA = ({"method": "extra"},)


def methods(frames):
    return [frame.get("method", REPLY) for frame in frames]


@pytest.mark.parametrize(
    ("fault", "expected"),
    [
        (Drop("terminal"), [REPLY, TURN, MESSAGE, USAGE]),
        (Drop("reply:turn/start"), [TURN, MESSAGE, USAGE, TERMINAL]),
        (Drop("got:turn/start"), []),
        (Repeat("usage"), [REPLY, TURN, MESSAGE, USAGE, USAGE, TERMINAL]),
        (Postpone("message"), [REPLY, TURN, USAGE, TERMINAL, MESSAGE]),
        (Postpone("reply:turn/start", "usage"), [TURN, MESSAGE, USAGE, REPLY, TERMINAL]),
        (Insert("turn", EXTRA), [REPLY, TURN, "extra", MESSAGE, USAGE, TERMINAL]),
        (Insert(TURN, EXTRA, before=True), [REPLY, "extra", TURN, MESSAGE, USAGE, TERMINAL]),
        (Insert("launch", EXTRA), ["extra", *ORDINARY]),
        (Insert(TERMINAL, ({"method": TERMINAL},), nth=0), [*ORDINARY, TERMINAL]),
        (Play("usage", (Say("x"),)), [REPLY, TURN, MESSAGE, USAGE, "played", TERMINAL]),
        (Ask("turn", "q", wait=False, where_codex_asks="command"), [REPLY, TURN, "q", *ORDINARY[2:]]),
        (Wait("turn", 0.01), ORDINARY),
    ],
    ids=repr,
)
def test_a_fault_fires_once_and_the_journal_holds_what_was_sent(launch, stage, fault, expected):
    puppet = launch(fault)
    frames = puppet.turn()
    assert methods(frames) == expected
    assert puppet.fired() == [fault.kind]
    assert [e.data for e in stage.events() if isinstance(e, Frame) and e.direction == "out"][:-1] == frames


@pytest.mark.parametrize(
    "fault",
    [Drop("terminal", transport=EXEC), Drop("terminal", nth=2), Ask("turn", "q", where_codex_asks="patch")],
    ids=repr,
)
def test_a_fault_that_is_not_due_does_not_fire(launch, fault):
    puppet = launch(fault)
    assert methods(puppet.turn()) == ORDINARY
    assert puppet.fired() == []


def test_side_turns_fire_nothing(launch):
    puppet = launch(Drop("terminal"), Insert("got:turn/start", EXTRA))
    assert methods(puppet.turn(thread="side", prompt="make a title")) == ORDINARY
    assert methods(puppet.turn(id=2)) == ["extra", *ORDINARY[:-1]]


def test_an_edit_is_labelled_and_knows_the_turn(launch, stage):
    put = {"/params/note": "${THREAD} ${TURN} ${CODEX_HOME_IN_USE}"}
    frames = launch(Edit("turn", put, ("/params/turnId",), name="noted")).turn(id=7)
    assert frames[1]["params"] == {"threadId": "T", "note": f"T turn-7 {stage.codex_home}"}
    assert [e.event for e in stage.events() if isinstance(e, Frame) and e.fault == "noted"] == [TURN]


@pytest.mark.parametrize(
    ("put", "remove", "expected"),
    [
        ({"/a/0": 5}, [], {"a": [5, 2], "b": None}),
        ({"/a/-": 5}, [], {"a": [1, 2, 5], "b": None}),
        ({"/b/x~1y/z": 5}, [], {"a": [1, 2], "b": {"x/y": {"z": 5}}}),
        ({"/a/9/z": 5}, ["/a/0", "/b", "/missing/key"], {"a": [2]}),
    ],
)
def test_pointers(put, remove, expected):
    assert edited({"a": [1, 2], "b": None}, put, remove) == expected


def test_added_values_go_into_a_list_that_is_there():
    assert edited({"a": [1, 2], "b": None}, {}, [], {"/a/1": [5, 6], "/b/0": [7]}) == {
        "a": [1, 5, 6, 2],
        "b": None,
    }


def test_an_answered_request_never_reaches_codex(launch):
    puppet = launch(Answer("read", error={"code": 1}, nth=1), Answer("read", nth=2))
    for id in (1, 2, 3):
        puppet.send(id=id, method="read")
    assert puppet.until(3) == [{"id": 1, "error": {"code": 1}}, {"id": 3, "result": {"saw": "read"}}]


def test_an_ask_holds_the_turn_but_not_new_requests(launch):
    puppet = launch(Ask("reply:turn/start", "q", {"turn": "${TURN}"}, id="${PENDING}", before=True))
    puppet.start_turn(id=4)
    assert puppet.read() == {"id": 4, "method": "q", "params": {"turn": "turn-4"}}
    puppet.send(id=5, method="read")
    assert puppet.read() == {"id": 5, "result": {"saw": "read"}}
    puppet.send(id=4, result={})
    puppet.send(id="end", method="ping")
    assert methods(puppet.until("end")[:-1]) == ORDINARY


def test_a_wait_ends_on_a_later_event_and_not_on_the_one_that_began_the_turn(launch, stage):
    puppet = launch(Wait("turn", 600, until="got:turn/start"))
    puppet.start_turn()
    puppet.until(TURN)
    puppet.start_turn(id=2, thread="other", prompt="")
    puppet.until(TERMINAL)
    order = [e.event for e in stage.events() if isinstance(e, Frame)]
    assert order[:5] == ["turn/start", "", TURN, "turn/start", MESSAGE]


def test_closing_stdin_ends_a_wait_and_nothing_more_is_sent(launch):
    puppet = launch(Wait("turn", 600))
    puppet.start_turn()
    puppet.until(TURN)
    puppet.process.stdin.close()
    assert puppet.process.stdout.read() == b""
    assert puppet.process.wait() == 0


def test_merged_frames_come_in_one_read(launch):
    puppet = launch(Merge("reply:turn/start"))
    puppet.start_turn()
    assert os.read(puppet.process.stdout.fileno(), 2**16).count(b"\n") == len(ORDINARY)


@pytest.mark.parametrize(("sizes", "first"), [((3, 5), b'{"i'), ((), b'{"id":1,"result":{"saw":"\xe2')])
def test_a_chunk_waits_for_its_reader(launch, sizes, first):
    puppet = launch(Chunk(sizes))
    puppet.send(id=1, method="€")
    data = os.read(puppet.process.stdout.fileno(), 2**16)
    assert data == first
    assert data + puppet.process.stdout.readline() == '{"id":1,"result":{"saw":"€"}}\n'.encode()
    eventually(lambda: puppet.fired() == ["chunk"])


def test_fault_of_one_turn_spares_the_others(stage, launch):
    nonces = ("first", "second", "third")
    turns = [ScriptedTurn([Say("hello")], nonce) for nonce in nonces]
    stage.install(StandIn(find_pack()), turns, [Drop("usage", turn=1)], isolated=False)
    puppet = launch(again=True)
    assert [USAGE in methods(puppet.turn(id=nonce, prompt=nonce)) for nonce in nonces] == [True, False, True]
