"""The journal says what each frame meant to its turn, as the harness got it."""

import pytest

from pytest_agentconformance.faults import Ask, Drop, Edit, Insert, Postpone, Repeat
from pytest_agentconformance.model.journal import Frame, only

from .conftest import NONCE

START, MESSAGE, USAGE, END = "turn", "message", "usage", "terminal completed"


def ending(thread="${THREAD}", turn="${TURN}"):
    params = {"threadId": thread, "turn": {"id": turn, "status": "failed"}}
    return ({"method": "turn/completed", "params": params},)


def events(stage, turn=0):
    frames = (frame for frame in only(Frame, stage.events()) if frame.turn == turn and frame.events)
    return [" ".join([*frame.events, frame.status or ""]).strip() for frame in frames]


@pytest.mark.parametrize(
    ("faults", "expected"),
    [
        ((), [START, MESSAGE, USAGE, END]),
        ((Drop("terminal"),), [START, MESSAGE, USAGE]),
        ((Repeat("usage"),), [START, MESSAGE, USAGE, USAGE, END]),
        ((Postpone("message"),), [START, USAGE, END, MESSAGE]),
        ((Edit("terminal", {"/params/turn/status": "odd"}),), [START, MESSAGE, USAGE, "terminal odd"]),
        ((Edit("message", {"/params/item/type": "plan"}),), [START, USAGE, END]),
        ((Insert("turn", ending()),), [START, "terminal failed", MESSAGE, USAGE, END]),
        ((Insert("turn", ending(thread="other")),), [START, MESSAGE, USAGE, END]),
        ((Insert("turn", ending(turn="earlier")),), [START, MESSAGE, USAGE, END]),
        ((Ask("turn", "q", {"threadId": "${THREAD}"}, wait=False),), [START, "request", MESSAGE, USAGE, END]),
    ],
    ids=repr,
)
def test_the_events_are_those_that_crossed_the_wire(launch, stage, faults, expected):
    launch(*faults).turn()
    assert events(stage) == expected


def test_a_side_turn_on_the_same_thread_is_not_the_cases(launch, stage):
    puppet = launch()
    puppet.turn(prompt="Make a title.")
    assert (events(stage), events(stage, None)) == ([], [START, MESSAGE, USAGE, END])
    puppet.turn(id=2)
    assert events(stage) == [START, MESSAGE, USAGE, END]


def test_one_frame_may_be_two_events(launch, stage):
    launch(transport="exec").process.communicate(NONCE.encode())
    assert events(stage) == [START, MESSAGE, f"usage {END}"]
