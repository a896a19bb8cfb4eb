import json
import re
import unicodedata

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pytest_agentconformance import KEY, KitError
from pytest_agentconformance.model.pack import shipped_packs
from pytest_agentconformance.rules._shared.generated.drawing import draw
from pytest_agentconformance.strategies import (
    check_price,
    check_redactor,
    check_reducer,
    secret_texts,
    texts,
    turns,
)
from pytest_agentconformance.transcripts.violations import Transcript

TRANSPORTS = ["app-server", "exec"]
FEW = 40


@pytest.fixture(scope="module")
def scratch(tmp_path_factory):
    return tmp_path_factory.mktemp("generated") / "turn.jsonl"


@pytest.mark.parametrize("transport", TRANSPORTS)
@settings(max_examples=20)
@given(st.data())
def test_generated_turn_is_legal_on_every_release(transport, scratch, data):
    turn = data.draw(turns(transport))
    for pack in shipped_packs():
        scratch.write_bytes(b"".join(turn.chunks(pack.version)))
        found = [violation.message for violation in Transcript(scratch, pack).violations()]
        assert [message for message in found if turn.ending != "dies" or " ends " not in message] == []


def test_texts_are_drawn_and_not_picked():
    drawn = {part.value for part in draw([texts()] * 200, "any")}
    characters = set("".join(drawn))
    assert len(drawn) > 140
    assert {unicodedata.category(each) for each in characters} >= {"Cc", "Cf", "Mn", "Lo", "So", "Zl", "Co"}
    assert any('{"type":"turn.failed"' in text for text in drawn)
    assert all(text == text.strip() and text.encode() and "\0" not in text for text in drawn)


@given(secret_texts())
def test_secret_is_cut_only_inside_itself(deltas):
    assert KEY in "".join(deltas)
    assert len(deltas) == 1 or KEY not in deltas[0]


def test_strategies_refuse_what_they_cannot_generate():
    with pytest.raises(KitError, match="did you mean 'app-server'"):
        turns("appserver")
    with pytest.raises(KitError, match="at least 16 characters"):
        secret_texts("short")


def reduce_exec(events):
    result = {"outcome": "failure"}
    for event in events:
        if event.get("item", {}).get("type") == "agent_message":
            result["text"] = event["item"]["text"]
        elif event["type"] == "turn.completed":
            usage = event["usage"]
            counts = {"input": usage["input_tokens"], "cached": usage["cached_input_tokens"]}
            result |= {"outcome": "success", "usage": counts | {"output": usage["output_tokens"]}}
    return result


def reduce_app_server(frames, *, any_thread=False, count="total"):
    result, own = {"outcome": "failure"}, frames[0]["params"]["threadId"]
    for frame in frames:
        match frame["method"], frame["params"]:
            case _, {"threadId": thread} if thread != own and not any_thread:
                continue
            case "item/completed", {"item": {"type": "agentMessage", "text": text}}:
                result["text"] = text
            case "thread/tokenUsage/updated", {"tokenUsage": usage}:
                result["usage"] = {
                    "input": usage[count]["inputTokens"],
                    "output": usage[count]["outputTokens"],
                }
            case "turn/completed", {"turn": {"status": status}}:
                result["outcome"] = {"completed": "success", "interrupted": "cancelled"}.get(
                    status, "failure"
                )
    return result


def parse(text):
    return [json.loads(line) for line in text.split("\n") if line]


def test_right_reducers_pass():
    check_reducer(reduce_app_server, examples=FEW)
    check_reducer(
        lambda chunks: reduce_exec(parse(b"".join(chunks).decode())), "exec", raw=True, examples=FEW
    )


@pytest.mark.parametrize(
    ("reduce", "options", "message"),
    [
        (lambda frames: reduce_app_server(frames, count="last"), {}, r"input is \d+, not \d+"),
        (lambda frames: reduce_app_server(frames, any_thread=True), {}, "for a turn that"),
        (lambda events: {"outcome": "success"}, {"transport": "exec"}, "the outcome is success, not failure"),
        (lambda events: {"outcome": "ok"}, {"transport": "exec"}, "the reducer's result: outcome"),
        (
            lambda chunks: reduce_exec(parse("".join(chunk.decode(errors="replace") for chunk in chunks))),
            {"transport": "exec", "raw": True},
            "does not end in the answer",
        ),
    ],
    ids=["last-call", "child-thread", "always-success", "bad-result", "split-character"],
)
def test_wrong_reducer_is_caught(reduce, options, message):
    with pytest.raises(AssertionError, match=message):
        check_reducer(reduce, **options)


def mask(text):
    return text.replace(KEY, "***")


def test_right_redactors_pass():
    check_redactor(mask, examples=200)
    check_redactor(lambda deltas: mask("".join(deltas)), streaming=True, examples=FEW)


@pytest.mark.parametrize(
    ("redact", "streaming", "message"),
    [
        (lambda text: text.replace(KEY, "***", 1), False, "leaks whole"),
        (lambda text: re.sub(r"(?<=\s)sk-\S+", "***", text), False, "leaks whole"),
        (lambda text: mask(text[:512]), False, "leaks in part"),
        (lambda deltas: "".join(map(mask, deltas)), True, "leaks whole"),
        (lambda text: "***", False, "is masked too"),
    ],
    ids=["first-only", "whole-words", "cut-first", "each-delta", "everything"],
)
def test_wrong_redactor_is_caught(redact, streaming, message):
    with pytest.raises(AssertionError, match=message):
        check_redactor(redact, streaming=streaming)


def price(usage, rates):
    fresh = usage.input - usage.cached - usage.cache_write
    spent = fresh * rates["input"] + usage.cached * rates["cached"] + usage.output * rates["output"]
    return (spent + usage.cache_write * rates["cache_write"]) / 1e6


def test_right_price_passes():
    check_price(price, examples=200)


@pytest.mark.parametrize(
    "wrong",
    [
        lambda usage, rates: price(usage, rates) + usage.reasoning * rates["output"] / 1e6,
        lambda usage, rates: price(usage, rates | {"cached": rates["cached"] or rates["input"]}),
        lambda usage, rates: float("nan"),
    ],
    ids=["reasoning-twice", "free-means-unset", "nan"],
)
def test_wrong_price_is_caught(wrong):
    with pytest.raises(AssertionError, match="the price is"):
        check_price(wrong)
