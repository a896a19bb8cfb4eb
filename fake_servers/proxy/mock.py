"""The mock model: it plays a turn's steps to real codex as Responses API events."""

from __future__ import annotations

import itertools
import os
import time

from ..script import SIDE_STEPS, TOOL_STEPS, deltas, model_calls
from .tools import Offer

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ..script import Json, Script
    from .http import Exchange

#: The failures that a provider reports with an HTTP status, and those that it reports in the stream.
STATUSES = {"unauthorized": (401, "invalid_api_key"), "usage-limit": (429, "usage_limit_reached")}
STREAM_CODES = {"request": "invalid_prompt", "context-overflow": "context_length_exceeded"}
#: What codex's own reviewer is told to decide under `auto_review`.
REVIEW_STEPS = [{**SIDE_STEPS[0], "text": '{"outcome":"allow"}'}]

_numbers = itertools.count(1)


def _fresh_id(prefix: str) -> str:
    return f"{prefix}_{os.getpid()}_{next(_numbers)}"


class Performance:
    """The model's side of one turn. Each request gets the next call, and a retry gets the last again."""

    def __init__(self, script: Script, steps: list[Json]) -> None:
        self._script = script
        self._calls = model_calls(steps)

    def answer(self, exchange: Exchange) -> None:
        call = self._calls.pop(0) if len(self._calls) > 1 else self._calls[0]
        steps, call.steps = call.steps, [step for step in call.steps if step["kind"] in ("fail", "hang")]
        for position, step in enumerate(steps):
            match step["kind"]:
                case "say":
                    exchange.stream(_message(step))
                case "think":
                    exchange.stream(_reasoning(step["text"]))
                case "pause":
                    time.sleep(step["seconds"])
                case kind if kind in TOOL_STEPS:
                    item = Offer(exchange.body).call(self._script, step, _fresh_id("call"))
                    exchange.stream([{"type": "response.output_item.done", "item": item}])
                case "cut-stream":
                    return exchange.stream([])
                case "hang":
                    exchange.stream([])
                    return exchange.await_hang_up()
                case "fail":
                    return _fail(exchange, step, mid_stream=position > 0)
        return exchange.stream([_completed(usage=_usage(call.usage))])


def turn_away(exchange: Exchange) -> bool:
    """Refuse a request, unless it is a call to the model."""
    if exchange.method == "POST" and exchange.target.partition("?")[0].endswith("/responses"):
        return False
    # On 426 codex falls back from WebSocket to plain HTTP at once.
    exchange.respond(426 if "upgrade" in exchange.headers else 404, {})
    return True


def answer_aside(script: Script, exchange: Exchange) -> None:
    """Answer a request that belongs to no turn of the harness's, such as a review or a compaction."""
    reviewing = exchange.headers.get("x-openai-subagent") == "guardian"
    Performance(script, REVIEW_STEPS if reviewing else SIDE_STEPS).answer(exchange)


def _fail(exchange: Exchange, step: Json, mid_stream: bool) -> None:
    if step["cause"] in STREAM_CODES:
        error = {"code": STREAM_CODES[step["cause"]], "message": step["message"]}
        exchange.stream([{"type": "response.failed", "response": {"id": _fresh_id("resp"), "error": error}}])
    elif mid_stream:
        # A status cannot follow a stream, so codex is made to ask again at once.
        exchange.stream([_completed(end_turn=False)])
    else:
        status, code = STATUSES[step["cause"]]
        exchange.respond(status, {"error": {"type": code, "code": code, "message": step["message"]}})


def _message(say: Json) -> list[Json]:
    pieces = deltas(say)
    item: Json = {"type": "message", "role": "assistant", "id": _fresh_id("msg"), "content": []}
    if say["phase"]:
        item["phase"] = say["phase"]
    content = [{"type": "output_text", "text": "".join(pieces)}]
    return [
        {"type": "response.output_item.added", "item": item},
        *({"type": "response.output_text.delta", "item_id": item["id"], "delta": piece} for piece in pieces),
        {"type": "response.output_item.done", "item": item | {"content": content}},
    ]


def _reasoning(text: str) -> list[Json]:
    item: Json = {"type": "reasoning", "id": _fresh_id("rs"), "summary": []}
    part = {"item_id": item["id"], "summary_index": 0}
    return [
        {"type": "response.output_item.added", "item": item},
        {"type": "response.reasoning_summary_part.added", **part},
        {"type": "response.reasoning_summary_text.delta", **part, "delta": text},
        {
            "type": "response.output_item.done",
            "item": item | {"summary": [{"type": "summary_text", "text": text}]},
        },
    ]


def _completed(**members: object) -> Json:
    return {"type": "response.completed", "response": {"id": _fresh_id("resp"), **members}}


def _usage(usage: Json) -> Json:
    return {
        "input_tokens": usage["input"],
        "input_tokens_details": {
            "cached_tokens": usage["cached"],
            "cache_write_tokens": usage["cache_write"],
        },
        "output_tokens": usage["output"],
        "output_tokens_details": {"reasoning_tokens": usage["reasoning"]},
        "total_tokens": usage["input"] + usage["output"],
    }
