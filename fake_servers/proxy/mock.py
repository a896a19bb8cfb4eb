"""The mock model: it plays a turn's steps to real codex as Responses API events."""

from __future__ import annotations

import itertools
import os
import select
import socket
import socketserver
import sys
import threading
import time
from http.server import BaseHTTPRequestHandler

from ..quick import dumps
from ..script import BREAK_STEPS, COMPACTION_S, SIDE_STEPS, TOOL_STEPS, deltas, model_calls, under_schema
from ..tables import dig
from ..wire.stdio import parse
from .tools import Offer

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable

    from ..script import Call, Json

#: The failures that a provider reports with an HTTP status, and those that it reports in the stream.
STATUSES = {"unauthorized": (401, "invalid_api_key"), "usage-limit": (429, "usage_limit_reached")}
STREAM_CODES = {"request": "invalid_prompt", "context-overflow": "context_length_exceeded"}
#: Each window of an allowance: how a `rate-limits` step names its members, and its length in minutes.
WINDOWS = {"primary": ("", 5 * 60), "secondary": ("weekly_", 7 * 24 * 60)}
#: What codex's own reviewer is told to decide under `auto_review`.
REVIEW_STEPS = [{**SIDE_STEPS[0], "text": '{"outcome":"allow"}', "structured": None}]
SUMMARY_STEP = {"kind": "items", "items": [{"type": "compaction", "encrypted_content": "summary"}]}
#: A release that gives up a call for a steer has hung up by then.
PREEMPTION_S = 0.5

_numbers = itertools.count(1)


def _fresh_id(prefix: str) -> str:
    return f"{prefix}_{os.getpid()}_{next(_numbers)}"


class MockModel(socketserver.ThreadingTCPServer):
    """A provider on loopback. It listens from its creation, so that codex can start before it serves.

    `answer` gets each call to the model, and `crash` any error of the mock's own. `listener` is the
    descriptor of a socket that listens already.
    """

    daemon_threads = True
    request_queue_size = 64

    def __init__(
        self,
        answer: Callable[[Exchange], None],
        crash: Callable[[BaseException], object],
        listener: int | None = None,
    ) -> None:
        super().__init__(("127.0.0.1", 0), Exchange, bind_and_activate=listener is None)
        if listener is not None:
            self.socket.close()
            self.socket = socket.socket(fileno=listener)
        self.url = f"http://127.0.0.1:{self.socket.getsockname()[1]}"
        self.answer = answer
        self._crash = crash

    def handle_error(self, *_: object) -> None:
        """Codex hangs up whenever it is interrupted or ended, which is no error."""
        if (error := sys.exception()) and not isinstance(error, ConnectionError):
            self._crash(error)


class Exchange(BaseHTTPRequestHandler):
    """One request and its response, after which the connection closes."""

    server: MockModel
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    _streaming = False
    #: The `rate-limits` step that the response's headers report.
    limits: Json | None = None

    def do_POST(self) -> None:
        self.text = self.rfile.read(int(self.headers.get("content-length", 0))).decode(errors="replace")
        self.body = parse(self.text)
        self.metadata = parse(self.headers.get("x-codex-turn-metadata", ""))
        if self.command == "POST" and self.path.partition("?")[0].endswith("/responses"):
            return self.server.answer(self)
        # On 426 codex falls back from WebSocket to plain HTTP at once.
        return self.respond(426 if "upgrade" in self.headers else 404, {})

    do_GET = do_CONNECT = do_POST

    @property
    def ids(self) -> tuple[str, str]:
        """The thread and the turn that it serves. A review runs in a child, which the harness never sees."""
        if self.headers.get("x-openai-subagent") == "review":
            return self.headers.get("x-codex-parent-thread-id", ""), self.metadata.get("parent_turn_id", "")
        return self.headers.get("thread-id", ""), self.metadata.get("turn_id", "")

    @property
    def output_schema(self) -> object:
        return dig(self.body, "text", "format", "schema")

    def respond(self, status: int, body: Json) -> None:
        self._begin(status, {"content-type": "application/json", "retry-after": "0"})
        self.wfile.write(dumps(body).encode())

    def stream(self, events: Iterable[Json]) -> None:
        if not self._streaming:
            self._streaming = True
            self._begin(200, {"content-type": "text/event-stream"})
        self.wfile.write("".join(f"event: {it['type']}\ndata: {dumps(it)}\n\n" for it in events).encode())

    def _begin(self, status: int, headers: dict[str, str]) -> None:
        self.send_response_only(status)
        for name, value in (headers | _limit_headers(self.limits) | {"connection": "close"}).items():
            self.send_header(name, value)
        self.end_headers()

    def log_message(self, *_: object) -> None:
        """Stderr is the harness's."""


class ModelTurn:
    """The model's side of one turn. Each request gets the next call, and a retry gets the last again.

    `command` gives a shell step's command, and `agents` is the release's namespace of deferred subagent
    tools. Beside the kit's steps there is `items`: raw output items.
    """

    def __init__(
        self, steps: list[Json], command: Callable[[Json], str] = str, agents: str | None = None
    ) -> None:
        self._command = command
        self._agents = agents
        self._calls = model_calls(steps)
        self._steers = threading.Semaphore(0)
        #: The latest call, its steps, and how many results of tools codex had before it.
        self._latest: tuple[Call, list[Json], int] | None = None
        self._is_steered = False
        #: The turn of the subagent that the model started last.
        self.subagent: ModelTurn | None = None

    def steer(self) -> None:
        """The harness has sent more input."""
        self._is_steered = True
        self._steers.release()

    def _next_call(self, exchange: Exchange) -> tuple[Call, list[Json]]:
        """If codex gave up the latest call for a steer, the model first does what codex missed of it."""
        history = exchange.body.get("input") or []
        results = sum(item.get("type", "").endswith("call_output") for item in history)
        if self._is_steered and self._latest:
            call, steps, results_before = self._latest
            if results == results_before and (missed := _missed(steps, history)):
                self._is_steered = False
                return call, missed
        call = self._calls.pop(0) if len(self._calls) > 1 else self._calls[0]
        steps, call.steps = call.steps, [step for step in call.steps if step["kind"] in ("fail", "hang")]
        steps = under_schema(steps, exchange.output_schema)
        self._latest = call, steps, results
        return call, steps

    def answer(self, exchange: Exchange) -> None:
        call, steps = self._next_call(exchange)
        exchange.limits = call.limits
        for position, step in enumerate(steps):
            match step["kind"]:
                case "say":
                    exchange.stream(_message(step))
                case "think":
                    exchange.stream(_reasoning(step["text"]))
                case "pause":
                    time.sleep(step["seconds"])
                case kind if kind in BREAK_STEPS:
                    exchange.stream([])
                    if kind == "await-steer" and self._steers.acquire(timeout=step["seconds"]):
                        select.select([exchange.connection], [], [], PREEMPTION_S)
                    return exchange.stream([_completed(usage=_usage(call.usage), end_turn=False)])
                case kind if kind in TOOL_STEPS:
                    if kind == "subagent":
                        self.subagent = ModelTurn(step["steps"], self._command, self._agents)
                    item = Offer(exchange.body, self._agents).call(self._command, step, _fresh_id("call"))
                    exchange.stream([{"type": "response.output_item.done", "item": item}])
                case "items":
                    exchange.stream({"type": "response.output_item.done", "item": it} for it in step["items"])
                case "cut-stream":
                    return exchange.stream([])
                case "hang":
                    exchange.stream([])
                    exchange.rfile.read()  # Until codex hangs up.
                    return None
                case "fail":
                    return _fail(exchange, step, mid_stream=position > 0)
        return exchange.stream([_completed(usage=_usage(call.usage))])


def answer_aside(exchange: Exchange) -> None:
    """Answer a request that belongs to no turn of the harness's, such as an approval's review."""
    steps = REVIEW_STEPS if exchange.headers.get("x-openai-subagent") == "guardian" else SIDE_STEPS
    compacting = exchange.metadata.get("request_kind") == "compaction"
    if dig(exchange.metadata, "compaction", "trigger") == "manual":
        time.sleep(COMPACTION_S)
    ModelTurn(steps + [SUMMARY_STEP] * compacting).answer(exchange)


def _missed(steps: list[Json], history: list[Json]) -> list[Json]:
    """The steps after the last message that is in the history, unless they hold no message and no tool."""
    last: Json = next(
        (item for item in reversed(history) if item.get("role") == "assistant"), {"content": []}
    )
    heard = "".join(part.get("text", "") for part in last["content"])
    taken = [at for at, step in enumerate(steps) if step["kind"] == "say" and "".join(deltas(step)) == heard]
    rest = steps[max(taken, default=-1) + 1 :]
    return rest if any(step["kind"] in ("say", *TOOL_STEPS) for step in rest) else []


def _fail(exchange: Exchange, step: Json, mid_stream: bool) -> None:
    if step["cause"] in STREAM_CODES:
        error = {"code": STREAM_CODES[step["cause"]], "message": step["message"]}
        exchange.stream([{"type": "response.failed", "response": {"id": _fresh_id("resp"), "error": error}}])
    elif mid_stream:
        # A status cannot follow a stream, so codex is made to ask again at once.
        exchange.stream([_completed(end_turn=False)])
    else:
        status, code = STATUSES[step["cause"]]
        dated = {"resets_at": step["retry_at"]} if step.get("retry_at") else {}
        exchange.respond(status, {"error": {"type": code, "code": code, "message": step["message"], **dated}})


def _limit_headers(limits: Json | None) -> dict[str, str]:
    headers = {}
    for window, (prefix, minutes) in WINDOWS.items() if limits else ():
        headers[f"x-codex-{window}-used-percent"] = str(dig(limits, f"{prefix}used_percent"))
        headers[f"x-codex-{window}-reset-at"] = str(dig(limits, f"{prefix}resets_at"))
        headers[f"x-codex-{window}-window-minutes"] = str(minutes)
    return headers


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
        # Some releases ignore the deltas, and make their own from this.
        {"type": "response.reasoning_summary_text.done", **part, "text": text},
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
