"""A program that takes a harness's place, and sends codex what the harness sent in a recording.

It runs on a stage, with the standard library alone. Codex makes up new ids, so each live reply is laid beside
the recorded one to learn which id stands for which. It prints those pairs at its end.
"""

import json
import os
import queue
import re
import subprocess
import sys
import threading
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from typing import Any

Json = dict[str, Any]

UUID = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}")
#: How long an interrupt or a steer waits for what came before it in the recording.
CATCH_UP_S = 3.0
#: The live id for each recorded one.
IDS: dict[str, str] = {}


def learn(recorded: Any, live: Any) -> None:
    if isinstance(recorded, dict) and isinstance(live, dict):
        for key in sorted(recorded.keys() & live.keys(), key=len):
            learn(recorded[key], live[key])
    elif all(isinstance(each, str) and UUID.fullmatch(each) for each in (recorded, live)):
        IDS.setdefault(recorded, live)


def with_live_ids(text: str) -> str:
    return UUID.sub(lambda found: IDS.get(found[0], found[0]), text)


def parse(line: bytes) -> Json:
    with suppress(ValueError):
        if isinstance(frame := json.loads(line), dict):
            return frame
    return {}


class Resender:
    def __init__(self, process: "subprocess.Popen[bytes]", answers: list[list[Any]]) -> None:
        """`answers` has each server request's method, with the recorded reply or None."""
        self.process = process
        self.answers = answers
        self.replies: dict[str, Json] = {}
        self.heard: Counter[str] = Counter()
        self.running: set[str] = set()
        self.lines: queue.Queue[bytes] = queue.Queue()
        threading.Thread(target=self.read, daemon=True).start()

    def read(self) -> None:
        for line in self.process.stdout or ():
            self.lines.put(line)
        self.lines.put(b"")

    def send(self, frame: Json) -> None:
        assert self.process.stdin
        self.process.stdin.write(with_live_ids(json.dumps(frame)).encode() + b"\n")
        self.process.stdin.flush()

    def wait(self, is_done: Callable[[], bool], timeout: float | None = None) -> None:
        while not is_done():
            try:
                line = self.lines.get(timeout=timeout)
            except queue.Empty:
                return
            if not line:
                raise EOFError
            self.hear(parse(line))

    def hear(self, frame: Json) -> None:
        self.heard[frame.get("method", "")] += 1
        match frame:
            case {"method": method, "id": id}:
                answer = next((each for each in self.answers if each[0] == method), None)
                if answer is None:
                    self.send({"id": id, "error": {"code": -32601, "message": "not in the recording"}})
                    return
                self.answers.remove(answer)
                if answer[1] is not None:
                    self.send(answer[1] | {"id": id})
            case {"method": "turn/started", "params": {"turn": {"id": turn}}}:
                self.running.add(turn)
            case {"method": "turn/completed", "params": {"turn": {"id": turn}}}:
                self.heard[turn] += 1
            case {"id": id}:
                self.replies[repr(id)] = frame
                with suppress(LookupError, TypeError):
                    if frame["result"]["turn"]["status"] == "inProgress":
                        self.running.add(frame["result"]["turn"]["id"])

    def follow(self, direction: str, frame: Json, recorded: Counter[str]) -> None:
        """Send a recorded frame of the harness's, or wait for what stands for one of codex's."""
        match direction, frame:
            case "in", {"method": method}:
                if method in ("turn/interrupt", "turn/steer"):
                    items = ("turn/started", "item/completed")
                    self.wait(lambda: all(self.heard[each] >= recorded[each] for each in items), CATCH_UP_S)
                self.send(frame)
            case "out", {"method": "turn/completed", "params": {"turn": {"id": turn}}}:
                self.wait(lambda: IDS.get(turn) not in self.running or self.heard[IDS[turn]] > 0)
            case "out", {"method": method}:
                recorded[method] += 1
            case "out", {"id": id}:
                self.wait(lambda: repr(id) in self.replies)
                learn(frame, self.replies.pop(repr(id)))


def launch(plan: Json) -> None:
    argv = ["codex", *map(with_live_ids, plan["argv"])]
    if plan["transport"] != "app-server":
        done = subprocess.run(
            argv, cwd=plan["cwd"], input=plan["stdin"].encode(errors="replace"), stdout=subprocess.PIPE
        )
        learn(plan["first"], parse(done.stdout.partition(b"\n")[0]))
        return
    process = subprocess.Popen(argv, cwd=plan["cwd"], stdin=subprocess.PIPE, stdout=subprocess.PIPE)
    resender = Resender(process, plan["answers"])
    recorded: Counter[str] = Counter()
    with suppress(EOFError, BrokenPipeError):
        for direction, frame in plan["frames"]:
            resender.follow(direction, frame, recorded)
        assert process.stdin
        process.stdin.close()
    process.wait()


def main() -> None:
    with open(os.environ["RESEND"], encoding="utf-8") as file:
        plans = json.load(file)
    for plan in plans:
        launch(plan)
    json.dump(IDS, sys.stdout)


if __name__ == "__main__":
    main()
