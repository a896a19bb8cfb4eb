"""Mutants for what a run keeps too much or too little of: stderr, files, a dead codex, a session."""

import os
import tempfile

from pytest_agentconformance.reference.app_server import AppServerHarness
from pytest_agentconformance.reference.exec import ExecHarness
from pytest_agentconformance.reference.harness import Harness
from pytest_agentconformance.reference.process import Process
from pytest_agentconformance.reference.redaction import Tail
from pytest_agentconformance.reference.turn import Failure

from . import APP_SERVER, EXEC, mutant, variant


@mutant("stream.stderr-tail", on=APP_SERVER)
class KeepsAllOfStderr(Tail):
    earlier = ""

    def feed(self, data):
        if len(data) > self.LENGTH:
            self.earlier += self.redactor.mask(data.decode(errors="replace"))
        super().feed(data)

    def text(self):
        return self.earlier + super().text()


@mutant("exit.temp-files", without={"timeout", "cancel"})
class CleansUpOnlyAfterSuccess(ExecHarness):
    def turn_arguments(self, turn):
        descriptor, turn.last_message = tempfile.mkstemp()
        os.close(descriptor)
        return [f"--output-last-message={turn.last_message}", *super().turn_arguments(turn)]

    def finish(self, turn):
        result = super().finish(turn)
        if result["outcome"] == "success" and os.path.exists(turn.last_message):
            os.remove(turn.last_message)
        return result


@variant("exit.temp-files", passes={"exit.success"}, without={"timeout", "cancel"}, sweep=True)
class KeepsRecordOfEachRun(ExecHarness):
    def turn_arguments(self, turn):
        folder = tempfile.mkdtemp()
        os.close(os.open(f"{folder}/run.log", os.O_CREAT, 0o600))
        return ["-o", f"{folder}/answer.txt", *super().turn_arguments(turn)]


@mutant("exit.follow-up", without={"timeout", "cancel", "resume"}, sweep=True)
class KeepsItsDeadCodex(AppServerHarness):
    def forget_codex(self):
        pass


@mutant("exit.follow-up", without={"timeout", "cancel", "resume"}, sweep=True)
class KnowsOnlyTheThreadThatCodexNames(ExecHarness):
    def died(self, turn, process):
        if not turn.text:
            turn.thread = None
        super().died(turn, process)


@mutant("exit.setup-race", on=APP_SERVER, without={"timeout"})
class TripsOverItsOwnSetUp(Harness):
    def check_not_cancelled(self):
        if len(self.live_turns()) > 1 and len(self.meters) == 2:
            raise Failure("EEXIST: the link to auth.json exists")
        super().check_not_cancelled()


@variant(passes={"exit.lingering"}, on=EXEC, sweep=True, config={"stall_s": 11})
class GivesCodexTenSeconds(Process):
    def stop(self, *, patiently):
        self.wait(10 if patiently else 0)
        super().stop(patiently=False)


@mutant("exit.temp-files", without={"timeout", "cancel", "concurrent"}, sweep=True)
class NamesItsFileAfterNothing(ExecHarness):
    path = os.path.join(tempfile.gettempdir(), "last-message.txt")

    def turn_arguments(self, turn):
        return ["-o", self.path, *super().turn_arguments(turn)]

    def close(self):
        super().close()
        if os.path.exists(self.path):
            os.remove(self.path)


@mutant("stream.junk-skipped", without={"timeout", "cancel"}, sweep=True)
class DecodesStderrStrictly(ExecHarness):
    def finish(self, turn):
        chunks, stderr = [], self.process_of[turn].stderr if turn in self.process_of else None
        if stderr:
            feed = stderr.feed
            stderr.feed = lambda data: (chunks.append(data), feed(data))
        result = super().finish(turn)
        is_text = "\ufffd" not in b"".join(chunks).decode(errors="replace")
        return result if is_text else result | {"outcome": "failure", "error": "stderr is no UTF-8"}
