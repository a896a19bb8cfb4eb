"""A bare mock of the Responses API: it makes the tool calls that a probe lines up and keeps each request."""

import json
import threading
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

from ...fake_servers.proxy.tools import Offer

Json = dict[str, Any]

#: A prompt with this word in it gets the reply that is lined up; reviewers and titles get a message.
CUE = "probe-cue"
MESSAGE = {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": "done"}]}
#: The reviewer allows, since a few denials in a row end the turn.
ALLOWED = MESSAGE | {"content": [{"type": "output_text", "text": '{"outcome": "allow"}'}]}
USAGE = {"input_tokens": 1000, "output_tokens": 50, "total_tokens": 1050}


def function_call(call_id: str, name: str, arguments: Json, **more: str) -> Json:
    return {
        "type": "function_call",
        "call_id": call_id,
        "name": name,
        "arguments": json.dumps(arguments),
        **more,
    }


@dataclass(frozen=True)
class Request:
    path: str
    credential: str | None
    body: Json

    @property
    def tools(self) -> set[str]:
        """The tools offered, wherever in the request they stand; one in a namespace is `namespace.name`."""
        items = [self.body, *(item for item in self.body["input"] if item.get("type") == "additional_tools")]
        names = set()
        for tool in (tool for item in items for tool in item.get("tools") or ()):
            name = tool.get("name") or tool["type"]
            names |= {f"{name}.{inner['name']}" for inner in tool.get("tools", ())} or {name}
        return names

    @property
    def kinds(self) -> list[str]:
        """Which of `shell` and `subagents` the model has."""
        # After a change of model, the history still holds the tools that the earlier one was offered.
        return Offer({"tools": self.body["tools"]} if self.body.get("tools") else self.body).kinds()

    @property
    def outputs(self) -> dict[str, str]:
        """What each tool call gave back, by call id."""
        items = (item for item in self.body["input"] if item.get("type", "").endswith("_output"))
        return {item["call_id"]: json.dumps(item.get("output", item)) for item in items}


class Model(ThreadingHTTPServer):
    def __init__(self) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.requests: list[Request] = []
        #: The next reply: output items, an HTTP status, or an event to wait for in silence.
        self.reply: list[Json] | int | threading.Event | None = None
        self.called = threading.Event()
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()

    def handle_error(self, request: Any, client_address: Any) -> None:
        """Codex hangs up whenever it is ended, which is no error here."""


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    server: Model

    def do_GET(self) -> None:
        self._send(426 if self.headers["upgrade"] else 404)

    def do_POST(self) -> None:
        data = self.rfile.read(int(self.headers["content-length"] or 0))
        if not self.path.endswith("/responses"):
            return self._send(404)
        reply = None
        kind = json.loads(self.headers["x-codex-turn-metadata"] or "{}").get("request_kind", "turn")
        if CUE.encode() in data and kind == "turn" and not self.headers["x-openai-subagent"]:
            credential = (self.headers["authorization"] or "").removeprefix("Bearer ") or None
            self.server.requests.append(Request(self.path, credential, json.loads(data)))
            reply, self.server.reply = self.server.reply, None
            self.server.called.set()
        if isinstance(reply, int):
            return self._send(reply, json.dumps({"error": {"type": "usage_limit_reached", "message": "no"}}))
        if isinstance(reply, threading.Event):
            reply.wait()
            reply = None
        if self.headers["x-openai-subagent"]:
            reply = [ALLOWED]
        elif kind == "compaction":
            reply = [MESSAGE, {"type": "compaction", "encrypted_content": "summary"}]
        events: list[Json] = [{"type": "response.output_item.done", "item": it} for it in reply or [MESSAGE]]
        events.append({"type": "response.completed", "response": {"id": "response", "usage": USAGE}})
        return self._send(200, "".join(f"data: {json.dumps(event)}\n\n" for event in events))

    def _send(self, status: int, text: str = "") -> None:
        self.send_response(status)
        self.send_header("content-type", "text/event-stream" if status == 200 else "application/json")
        self.send_header("content-length", str(len(text.encode())))
        self.end_headers()
        self.wfile.write(text.encode())

    def log_message(self, format: str, *args: Any) -> None:
        """Nothing is logged."""
