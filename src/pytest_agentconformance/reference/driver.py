"""The driver: it turns the case file into calls on the harness, and their results into a result file."""

import json
import os
import signal
import threading

from .app_server import AppServerHarness
from .exec import ExecHarness
from .harness import Harness
from .messages import Json
from .turn import Handler, Turn

HARNESSES: dict[str, type[Harness]] = {"app-server": AppServerHarness, "exec": ExecHarness}


def _raise(request: Json) -> bool:
    raise RuntimeError("the approval handler broke")


HANDLERS: dict[str, Handler] = {
    "allow": lambda request: True,
    "deny": lambda request: False,
    "raise": _raise,
    "ignore": lambda request: threading.Event().wait(),
}


def read_case() -> Json:
    with open(os.environ["AGENTCONFORMANCE_CASE"], encoding="utf-8") as file:
        case: Json = json.load(file)
    return case


class Driver:
    def __init__(self, harness_class: type[Harness], case: Json | None = None) -> None:
        self.case = case or read_case()
        self.harness = harness_class(os.environ["AGENTCONFORMANCE_CODEX"], self.case)

    def main(self) -> int:
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, lambda *_: self.harness.cancel())
        try:
            result = self.run()
        finally:
            self.harness.close()
        return self.report(result)

    def run(self) -> Json:
        if "turns" not in self.case:
            return self.harness.finish(self.start({}))
        results = (self.at_once if self.case.get("concurrent") else self.in_order)(self.case["turns"])
        decisive = next((result for result in results if result["outcome"] != "success"), results[-1])
        return decisive | {"turns": results}

    def start(self, changes: Json) -> Turn:
        case = self.case | changes
        return self.harness.start(case, HANDLERS.get(case.get("approvals", "none")))

    def at_once(self, cases: list[Json]) -> list[Json]:
        return [self.harness.finish(turn) for turn in [self.start(case) for case in cases]]

    def in_order(self, cases: list[Json]) -> list[Json]:
        results: list[Json] = []
        for case in cases:
            session = (
                None if case.get("new_thread") else (results[-1] if results else self.case).get("session")
            )
            results.append(self.harness.finish(self.start({"session": session} | case)))
        return results

    def report(self, result: Json) -> int:
        """Hand the result back, and give the exit code."""
        with open(self.case["result_path"], "w", encoding="utf-8") as file:
            json.dump(result, file)
        return 0 if result["outcome"] == "success" else 1


def main(transport: str) -> int:
    return Driver(HARNESSES[transport]).main()
