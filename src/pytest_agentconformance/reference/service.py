"""The reference harness as an HTTP service, with its client.

    python FOLDER serve app-server|exec PORT
    python FOLDER ask PORT

`POST /ask` takes a case as JSON, or else a bare prompt, and answers with the result. Each request has a
harness and a codex of its own, so that nothing of one can reach the next.
"""

import json
import os
import signal
import sys
import threading
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from .driver import HARNESSES, Driver, read_case
from .harness import Harness
from .messages import Json


class Service:
    def __init__(self, harness_class: type[Harness]) -> None:
        self.harness_class = harness_class
        #: The harness of each request that is under way, and the thread that serves it.
        self.live: dict[Harness, threading.Thread] = {}

    def main(self) -> int:
        service = self

        class Handler(BaseHTTPRequestHandler):
            def do_GET(self) -> None:
                self.reply(200 if self.path == "/health" else 404, {})

            def do_POST(self) -> None:
                body = self.rfile.read(int(self.headers.get("Content-Length", 0))).decode()
                if self.path == "/cancel":
                    service.cancel()
                    return self.reply(200, {})
                is_case = self.headers.get_content_type() == "application/json"
                result = service.ask(json.loads(body) if is_case else {"prompt": body})
                return self.reply(200 if result["outcome"] == "success" else 502, result)

            def reply(self, status: int, body: Json) -> None:
                self.send_response(status)
                self.end_headers()
                self.wfile.write(json.dumps(body).encode())

        signal.signal(signal.SIGTERM, signal.default_int_handler)
        with ThreadingHTTPServer(("127.0.0.1", int(sys.argv[-1])), Handler) as server:
            try:
                server.serve_forever()
            except KeyboardInterrupt:
                self.stop()
        return 0

    def ask(self, case: Json) -> Json:
        driver = Driver(self.harness_class, {"workspace": os.getcwd()} | case)
        self.live[driver.harness] = threading.current_thread()
        try:
            return driver.run()
        finally:
            self.release(driver.harness)
            del self.live[driver.harness]

    def release(self, harness: Harness) -> None:
        harness.close()

    def cancel(self) -> None:
        for harness in list(self.live):
            harness.cancel()

    def stop(self) -> None:
        """Each request ends its own codex, so the service waits for them."""
        self.cancel()
        for thread in list(self.live.values()):
            thread.join()


def _post(path: str, body: Json) -> Json:
    connection = HTTPConnection("127.0.0.1", int(sys.argv[-1]))
    connection.request("POST", path, json.dumps(body), {"Content-Type": "application/json"})
    reply: Json = json.load(connection.getresponse())
    return reply


def ask() -> int:
    """The driver: it hands the case on, and the result back."""
    case = read_case()
    signal.signal(signal.SIGINT, lambda *_: _post("/cancel", {}))
    result = _post("/ask", case)
    with open(case["result_path"], "w", encoding="utf-8") as file:
        json.dump(result, file)
    return 0 if result["outcome"] == "success" else 1


def main(which: str) -> int:
    return ask() if which == "ask" else Service(HARNESSES[sys.argv[2]]).main()
