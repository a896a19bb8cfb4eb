"""Gives inputs to real codex and to the fake. Run as a module with `BINARY VERSION`, it reads one a line.

Each side keeps one app-server for many requests, and has to be inside a loopback-only network namespace.
"""

import json
import re
import sys
from pathlib import Path

from pytest_agentconformance.measure.refusals.session import Session, SilentStage
from pytest_agentconformance.model.pack import find_pack
from pytest_agentconformance.stage.stand_in import ScriptedTurn, StandIn
from pytest_agentconformance.steps import Hang

from .inputs import FILES


class RealStage(SilentStage):
    def reset(self, config=None):
        super().reset(config)
        for name, text in FILES.items():
            self.write(self.workspace / name, text)

    def gaps(self):
        return []


class FakeStage(RealStage):
    def __init__(self, pack):
        self.pack = pack
        super().__init__(Path())

    def reset(self, config=None):
        super().reset(config)
        self.install(StandIn(self.pack), [ScriptedTurn([Hang()], "[running]")] * 20)
        self.binary, self.read = self.codex, {}

    def gaps(self):
        """Those that have been journalled since the last call."""
        lines = []
        for path in self.installation.journal.iterdir():
            with path.open("rb") as file:
                file.seek(self.read.get(path, 0))
                lines += [json.loads(line) for line in file if b'"gap"' in line]
                self.read[path] = file.tell()
        return [line["message"] for line in lines if "message" in line]


def outcome(session, given):
    """`error` is None if the input is accepted."""
    if "flags" in given:
        session.stage.reset()  # The file of an earlier `-o` would change what a path means.
        session.expire()
    else:
        session.renew()

    def filled(found):
        if found[1].endswith("thread"):
            return session.thread(found[1])
        if found[1] == "turn":
            return session.running_turn()
        stage = session.stage
        return {"CWD": str(stage.workspace), "URL": stage.model.url, "WITNESS": stage.places["WITNESS"]}[
            found[1]
        ]

    given = json.loads(re.sub(r"\$\{([\w ]+)\}", filled, json.dumps(given)))
    if "method" in given:
        error = session.attempt(given["method"], given["params"])
    elif "flags" in given:
        error = session.attempt_exec(*given["flags"])
    else:
        session.stage.configure(given["config"] if given["in_file"] else {})
        params = {"ephemeral": True, "config": {} if given["in_file"] else given["config"]}
        error = session.attempt("thread/start", params)
        session.stage.configure({})
    return {"error": error, "gaps": session.stage.gaps()}


if __name__ == "__main__":
    with RealStage(Path(sys.argv[1])) as real, FakeStage(find_pack(sys.argv[2])) as fake:
        sessions = Session(real), Session(fake)
        for given in map(json.loads, sys.stdin):
            print(json.dumps([outcome(session, given) for session in sessions]), flush=True)
