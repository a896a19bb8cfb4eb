"""Composing turns in this process."""

import shlex

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pydantic import TypeAdapter

from pytest_agentconformance import steps as s
from pytest_agentconformance.fake_servers.codex.compose import THREAD, compose
from pytest_agentconformance.fake_servers.codex.tools import branch_of, quote
from pytest_agentconformance.fake_servers.templates import Gap, fill
from pytest_agentconformance.model.pack import find_pack, shipped_packs
from pytest_agentconformance.transcripts.schema import app_server_schema

as_json = TypeAdapter(list[s.Step]).dump_python
texts = st.text(max_size=12) | st.just("«TEXT»")
steps = st.one_of(
    st.builds(s.Say, texts, st.sampled_from([None, "commentary"]), st.tuples(st.integers(0, 9))),
    st.builds(s.Think, texts),
    st.builds(s.Shell, texts, st.integers(0, 3), st.booleans()),
    st.builds(s.Patch, st.just("new.txt"), texts),
    st.builds(s.CallTool, st.just("server"), st.just("tool"), st.dictionaries(texts, texts, max_size=2)),
    st.sampled_from(
        [s.ShowEnv(), s.AskPermissions(), s.AskUser(), s.CutStream(), s.Hang(), s.Usage(input=9)]
    ),
    st.builds(s.Fail, texts, st.sampled_from(["request", "unauthorized", "usage-limit", "context-overflow"])),
)


@pytest.mark.parametrize("pack", shipped_packs(), ids=lambda pack: pack.version)
@settings(max_examples=40)
@given(st.lists(steps, max_size=5), st.sampled_from(["accept", "decline", "cancel", "approved"]))
def test_any_turn_fits_the_schema_and_ends_once(pack, turn, word):
    frames = compose(
        pack.path, "app-server", as_json(turn), answer=lambda _: {"decision": word, "action": word}
    )
    assert [str(m) for frame in frames for m in app_server_schema(pack).mismatches(frame, "out")] == []
    assert [frame["method"] for frame in frames].count("turn/completed") == 1


@given(texts, st.lists(st.integers(0, 12), max_size=4))
def test_deltas_join_to_the_message(text, cuts):
    frames = compose(find_pack().path, "app-server", as_json([s.Say(text, cuts=tuple(cuts))]))
    assert "".join(frame["params"].get("delta", "") for frame in frames) == text
    assert [item["text"] for item in frames[-1]["params"]["turn"]["items"]] == ([text] if text else [])


def test_the_same_steps_give_the_same_frames():
    turn = as_json([s.Shell("a"), s.Say("b")])
    assert compose(find_pack().path, "exec", turn) == compose(find_pack().path, "exec", turn)


def test_a_child_has_a_thread_of_its_own_and_items_have_none():
    turn = as_json([s.Say("a")])
    child = compose(find_pack().path, "app-server", turn, part="child")
    assert child[0]["params"]["thread"]["parentThreadId"] == THREAD != child[-1]["params"]["threadId"]
    items = compose(find_pack().path, "app-server", turn, part="items")
    assert {frame["method"].partition("/")[0] for frame in items} == {"item"}


@given(st.text(st.characters(exclude_characters="\0", codec="utf-8")) | st.text("a'\"\\$^!` "))
def test_a_quoted_command_is_one_word(command):
    assert shlex.split(quote(command)) == [command]


@pytest.mark.parametrize("result", [None, [], {}, {"decision": "approved"}, {"decision": {"accept": {}}}])
def test_a_reply_that_codex_cannot_read_accepts_nothing(result):
    assert branch_of("escalate", {"result": result}) == ("unreadable", False)


def test_a_slot_without_a_value_is_a_gap():
    with pytest.raises(Gap, match="slot NEW"):
        fill({"text": "a «NEW» thing"}, {})
