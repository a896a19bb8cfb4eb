"""JSON-RPC with app-server, one message a line."""

import json
from collections.abc import Callable
from itertools import count

from .messages import Json, parse


class Connection:
    def __init__(
        self,
        write: Callable[[bytes], None],
        on_request: Callable[[Json], None],
        on_notification: Callable[[str, Json], None],
    ) -> None:
        self.write = write
        self.on_request = on_request
        self.on_notification = on_notification
        self.ids = count(1)
        #: What to do with the reply to each request that has had none yet.
        self.pending: dict[object, Callable[[Json], None]] = {}

    def send(self, message: Json) -> None:
        self.write(json.dumps(message).encode() + b"\n")

    def request(self, method: str, params: Json, on_reply: Callable[[Json], None] = lambda _: None) -> None:
        id = next(self.ids)
        self.pending[id] = on_reply
        self.send({"id": id, "method": method, "params": params})

    def on_line(self, line: bytes) -> None:
        if message := parse(line):
            self.dispatch(message)

    def dispatch(self, message: Json) -> None:
        """`method` tells a request from a reply. An id cannot: each side numbers its own, and 0 is one."""
        if "method" not in message:
            if on_reply := self.pending.pop(message.get("id"), None):
                on_reply(message)
        elif "id" in message:
            self.on_request(message)
        else:
            self.on_notification(message["method"], message.get("params") or {})
