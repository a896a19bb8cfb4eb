"""Mutants and variants for bad ends: a wedged or missing codex, signals, and what is handed back then."""

import json
import os
import signal
import subprocess
from contextlib import suppress

from pytest_agentconformance.reference.app_server import AppServerHarness
from pytest_agentconformance.reference.driver import Driver
from pytest_agentconformance.reference.exec import ExecHarness
from pytest_agentconformance.reference.harness import Harness
from pytest_agentconformance.reference.process import Process
from pytest_agentconformance.reference.redaction import Tail
from pytest_agentconformance.reference.service import Service
from pytest_agentconformance.reference.turn import Failure

from . import APP_SERVER, EXEC, mutant, variant
from .machinery.declaring import sensitive


@mutant("exit.wedged", on=EXEC, without={"timeout"}, sweep=True)
class KillsOnlyLauncherInTheEnd(Process):
    def send_signal(self, number):
        if number == signal.SIGKILL and self.exit_code is None:
            self.child.kill()
            self.wait(None)
        else:
            super().send_signal(number)


@mutant("exit.leftovers", on=EXEC, sweep=True)
class SparesGroupAfterCleanExit(Process):
    def send_signal(self, number):
        if self.exit_code != 0:
            super().send_signal(number)


@mutant("exit.terminated", on=EXEC, sweep=True)
class LeavesExecWhenKilled(Process):
    def start_watchdog(self):
        pass


@mutant("exit.terminated", on=EXEC, parts=(LeavesExecWhenKilled,))
class DiesOfSigterm(Driver):
    def run(self):
        signal.signal(signal.SIGTERM, signal.SIG_DFL)
        return super().run()


@variant(
    passes={"exit.terminated"},
    on=EXEC,
    parts=(DiesOfSigterm,),
    without={"cancel", "timeout"},
    sweep=True,
    narrow=True,
)
class SharesItsProcessGroup(Process):
    def spawn(self, argv, env, cwd):
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        return subprocess.Popen(argv, env=env, cwd=cwd, bufsize=0, **pipes)

    def send_signal(self, number):
        self.child.send_signal(signal.SIGTERM)


@mutant("exit.startup-failure", on=EXEC)
class TakesCodexForInstalled(Process):
    def spawn(self, argv, env, cwd):
        try:
            return super().spawn(argv, env, cwd)
        except FileNotFoundError as error:
            raise RuntimeError("unhandled 'error' event") from error


@mutant("exit.crash", sweep=True)
class ParsesTheRestAtExit(ExecHarness):
    def on_line(self, turn, line):
        if line.startswith(b"{"):
            json.loads(line)
        super().on_line(turn, line)


@mutant("exit.own-words")
class NamesOnlyKnownFailures(AppServerHarness):
    def on_completed(self, turn, ended):
        is_unknown = ended["status"] == "failed" and "logbook" in ended["error"]["message"]
        super().on_completed(turn, {"status": "failed"} if is_unknown else ended)


@mutant("exit.own-words", also={"exit.follow-up"}, on=EXEC, sweep=True)
class OnlyLogsStderr(Process):
    def death(self):
        return f"codex exited with {self.exit_code}"


@mutant("exit.session-kept", on=EXEC, without={"turns"})
class ForgetsSessionOnFailure(Harness):
    def session(self, turn):
        return super().session(turn) if turn.outcome == "success" else None


@mutant("exit.next-turn", sweep=True)
class RemembersRefusal(AppServerHarness):
    refusal = None

    def open_thread(self, turn, params):
        try:
            if self.refusal:
                raise self.refusal
            super().open_thread(turn, params)
        except Failure as failure:
            self.refusal = failure
            raise


@mutant("service.survives", on=APP_SERVER, client="curl", config={"stall_s": 1}, sweep=True)
class KeepsFailedStart(Service):
    failed = None

    def ask(self, case):
        result = self.failed or super().ask(case)
        self.failed = result if result["outcome"] != "success" and not result["session"] else None
        return result


@mutant("exit.neighbours", sweep=True)
class EndsSharedCodexAtTimeout(AppServerHarness):
    def timed_out(self, turn, timeout):
        has_neighbours = len(self.live_turns()) > 1
        super().timed_out(turn, timeout)
        if has_neighbours and not turn.live:
            self.process.send_signal(signal.SIGKILL)


@mutant("exit.neighbours", sweep=True)
class HasOneIdleClock(AppServerHarness):
    def expect_output(self, turn, timeout="idle"):
        for each in self.live_turns() if turn.live else ():
            super().expect_output(each, timeout if each is turn else "idle")


@mutant("stream.read-to-end", on=EXEC, sweep=True)
class DropsUnfinishedLine(Process):
    def take_output(self, data):
        if self.child.returncode is None or data != b"\n":
            super().take_output(data)


@mutant("stream.read-to-end", on=EXEC)
class ReadsWhileCodexLives(Process):
    """As in `while process.poll() is None: readline()`."""

    def take_output(self, data):
        is_gone = self.child.returncode is not None
        with suppress(ChildProcessError):
            is_gone = is_gone or os.waitid(os.P_PID, self.child.pid, os.WEXITED | os.WNOHANG | os.WNOWAIT)
            super().take_output(b"" if is_gone else data + b"\n" * data.endswith(b"}}"))


class PrintsWhatFits(Driver):
    """As Node does, when `process.exit` follows the write."""

    def report(self, result):
        os.set_blocking(1, False)
        os.write(1, f"{self.shortened(result['text'])}\n{result['error'] or ''}".encode())
        return 0 if result["outcome"] == "success" else 1

    def shortened(self, text):
        return text


@mutant("stream.slow-reader", on=EXEC, without={"resume", "turns", "concurrent"})
class ExitsBeforeStdoutDrains(PrintsWhatFits):
    pass


@variant(passes={"stream.slow-reader"}, on=EXEC, without={"resume", "turns", "concurrent"}, sweep=True)
class ShortensLongAnswers(PrintsWhatFits):
    def shortened(self, text):
        return text[:20_000]


@variant(passes={"stream.slow-reader"}, on=EXEC, without={"resume", "turns", "concurrent"}, sweep=True)
class WaitsForItsReader(Driver):
    def report(self, result):
        print(result["text"], result["error"] or "")
        return 0 if result["outcome"] == "success" else 1


@sensitive("exit.startup-failure", "exits-2-at-start+reason-split-in-characters", on=APP_SERVER)
class DecodesEachReadOfStderr(Tail):
    def feed(self, data):
        super().feed(data.decode(errors="replace").encode())


@sensitive("exit.startup-failure", "exits-2-at-start+reason-after-warnings", on=APP_SERVER)
class KeepsStartOfStderr(Tail):
    def feed(self, data):
        super().feed(data[: self.LENGTH - len(self.kept)])


@sensitive("exit.startup-failure", "exits-2-at-start+reason-before-usage", on=APP_SERVER)
class KeepsLastLineOfStderr(Tail):
    def text(self):
        return super().text().rpartition("\n")[2]


@mutant("exit.event-order", sweep=True)
class DropsEarlyCompletion(AppServerHarness):
    def exchange(self, turn, method, params):
        replies = []
        if method != "turn/start":
            return super().exchange(turn, method, params)
        self.connection.request(method, params, lambda reply: (replies.append(reply), self.forget_ends()))
        self.loop.run_until(lambda: replies)
        return replies[0]

    def forget_ends(self):
        self.early = [each for each in self.early if each[0] != "turn/completed"]


@sensitive("exit.success", "plain+answer-without-deltas")
class ReadsOnlyDeltas(AppServerHarness):
    def on_event(self, turn, method, params):
        if method == "item/agentMessage/delta":
            self.streamed[params["itemId"]] = self.streamed.get(params["itemId"], "") + params["delta"]
        elif method == "item/completed" and params["item"]["type"] == "agentMessage":
            params["item"]["text"] = self.text_of(params["item"], self.streamed.get(params["item"]["id"], ""))
        super().on_event(turn, method, params)

    def launch(self, turn):
        self.streamed = {}
        super().launch(turn)

    def text_of(self, item, streamed):
        return streamed


@sensitive("exit.final-answer", "plain+deltas-differ-from-the-message")
class AddsMessageThatDiffers(ReadsOnlyDeltas):
    def text_of(self, item, streamed):
        return streamed + item["text"].removeprefix(streamed)


@sensitive("exit.success", "plain+items-after-the-answer")
class TakesLastTextForAnswer(ExecHarness):
    def on_item(self, turn, item):
        turn.say(item.get("text", turn.text))


@sensitive("exit.success", "plain+command-without-exit-code")
class ComparesExitCode(ExecHarness):
    def on_item(self, turn, item):
        if item["type"] == "command_execution" and item["exit_code"] > 0:
            self.redactor.log("a command failed")
        super().on_item(turn, item)


@sensitive("exit.success", "plain+command-stays-running")
class FailsOnOpenItems(AppServerHarness):
    def on_completed(self, turn, ended):
        if turn.running:
            return self.end(turn, "failure", "the turn ended with a command still running")
        return super().on_completed(turn, ended)


@mutant("exit.cancel", sweep=True)
class TripsOverRefusedInterrupt(AppServerHarness):
    def interrupt(self, turn):
        replies = []
        self.connection.request(
            "turn/interrupt", {"threadId": turn.thread, "turnId": turn.id}, replies.append
        )
        self.loop.run_until(lambda: replies, 2)
        assert not any("error" in reply for reply in replies)


@mutant("exit.other-thread", sweep=True)
class TakesAnyErrorForItsOwn(AppServerHarness):
    def on_notification(self, method, params):
        if method == "error" and params["threadId"] not in self.loaded:
            for turn in self.live_turns():
                self.abandon(turn, "failure", params["error"]["message"])
        super().on_notification(method, params)


@mutant("exit.final-answer", on=EXEC, sweep=True)
class PrintsMissingAnswer(Harness):
    def succeed(self, turn):
        turn.text = str(turn.text or None)
        super().succeed(turn)


@mutant("service.survives", on=APP_SERVER, client="curl", config={"stall_s": 1}, sweep=True)
class NoticesDeathOnlyInATurn(Service):
    shared = None

    def ask(self, case):
        case = {"workspace": os.getcwd()} | case
        self.shared = self.shared or self.harness_class("codex", case)
        turn = self.shared.start(case)
        result = self.shared.finish(turn)
        if result["outcome"] != "success" and (turn.id or len(self.shared.meters) == 1):
            self.stop()
        return result

    def stop(self):
        if self.shared:
            self.shared.close()
        self.shared = None


@mutant("exit.ended-first", on=EXEC, without={"timeout"}, sweep=True)
class ReportsBeforeCodexIsGone(Driver):
    def run(self):
        if "turns" in self.case:
            return super().run()
        result = Harness.finish(self.harness, self.start({}))
        self.report(result)
        return result


@variant(passes={"exit.cancel", "exit.next-turn", "exit.follow-up"}, sweep=True)
class GoesOnAfterCancel(AppServerHarness):
    def start(self, case, handler=None):
        self.cancelled = self.cancelled and not self.meters
        return super().start(case, handler)


@mutant("exit.cancel", sweep=True)
class AbandonsCancelledTurn(GoesOnAfterCancel):
    def interrupt(self, turn):
        if not self.cancelled:
            super().interrupt(turn)


@mutant("exit.wedged", on=APP_SERVER, without={"cancel"}, sweep=True)
class BlocksInItsWrite(Process):
    def write(self, data):
        if not self.stdin.closed:
            os.set_blocking(self.stdin.fileno(), True)
        super().write(data)


@mutant("exit.own-words", on=EXEC, sweep=True)
class TakesRefusedModelForALimit(Harness):
    def end(self, turn, outcome, error=None, fault=None):
        super().end(
            turn, outcome, "Rate limit exceeded" if "not supported" in (error or "") else error, fault
        )
