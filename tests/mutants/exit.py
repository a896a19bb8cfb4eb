"""Mutants and variants for the exit family."""

import json
import os
import subprocess
import sys
import time

from pytest_agentconformance.reference.app_server import AppServerHarness
from pytest_agentconformance.reference.approvals import Approvals
from pytest_agentconformance.reference.driver import Driver
from pytest_agentconformance.reference.exec import ExecHarness
from pytest_agentconformance.reference.harness import Harness
from pytest_agentconformance.reference.messages import dig
from pytest_agentconformance.reference.process import Process
from pytest_agentconformance.reference.redaction import Redactor
from pytest_agentconformance.reference.turn import Failure, Turn

from . import APP_SERVER, EXEC, mutant, variant


@mutant("exit.success", on=EXEC)
class AlwaysFails(Harness):
    def result(self, turn):
        return super().result(turn) | {"outcome": "failure"}


@mutant("exit.final-answer", on=EXEC)
class KeepsFirstMessage(Turn):
    def say(self, text):
        self.text = self.text or text


@mutant("exit.final-answer", without={"steer"})
class AddsDeltasToMessage(AppServerHarness):
    def on_event(self, turn, method, params):
        if method == "item/agentMessage/delta":
            turn.text += params["delta"]
        elif method == "item/completed" and params["item"]["type"] == "agentMessage":
            turn.text += params["item"]["text"]
        else:
            super().on_event(turn, method, params)


@mutant("exit.final-answer", on=EXEC)
class JoinsCommentary(Turn):
    def say(self, text):
        self.text = f"{self.text}\n\n{text}".strip()


IN_FORM = "VERDICT: approve\n{answer}\nEND"
READS_ANSWERS = {"exit.success", "exit.final-answer", "stream.line-separators"}


@variant(passes=READS_ANSWERS, on=EXEC, config={"answer": IN_FORM}, without={"output-schema"})
class HandsBackWholeVerdict(Harness):
    """Fails unless the model answers in the form that its prompt asks for."""

    def end(self, turn, outcome, error=None, fault=None):
        unreadable = outcome == "success" and not turn.text.startswith("VERDICT: approve\n")
        super().end(turn, "failure" if unreadable else outcome, error, fault)


@variant(passes=READS_ANSWERS, on=APP_SERVER, config={"answer": '{"content": "{answer}"}'}, narrow=True)
class HandsBackPartOfAnswer(Harness):
    def result(self, turn):
        text = json.loads(turn.text)["content"] if turn.outcome == "success" and turn.text else ""
        return super().result(turn) | {"text": self.redactor.mask(text)}


@mutant("exit.no-terminal-event")
class TrustsExitCode(Harness):
    def died(self, turn, process):
        if process.exit_code == 0:
            self.end(turn, "success")
        super().died(turn, process)


@mutant("exit.failed-turn", also={APP_SERVER: {"exit.interrupted-turn"}})
class TakesTextForSuccess(Harness):
    def end(self, turn, outcome, error=None, fault=None):
        answered = outcome == "failure" and turn.text and not fault
        super().end(turn, "success" if answered else outcome, error, fault)


@mutant("exit.interrupted-turn")
class FailsOnlyOnFailed(AppServerHarness):
    def on_completed(self, turn, ended):
        super().on_completed(turn, ended if ended["status"] == "failed" else {"status": "completed"})


@variant(passes={"exit.interrupted-turn"}, on=APP_SERVER)
class TriesInterruptedTurnAgain(Driver):
    def run(self):
        result = super().run()
        # Of several turns, it would also run again those that have completed.
        is_due = "interrupted" in (result["error"] or "") and "turns" not in self.case
        return super().run() if is_due else result


@mutant("exit.retry-notice")
class EndsAtErrorEvent(ExecHarness):
    def on_error(self, turn, event):
        self.end(turn, "failure", event["message"])


@mutant("exit.retry-notice", also={"exit.reason-kept"})
class IgnoresWillRetry(AppServerHarness):
    def on_error(self, turn, params):
        self.end(turn, "failure", dig(params, "error", "message") or params["message"])


@mutant("exit.warning-not-failure")
class FailsOnFailedCommand(Harness):
    def on_item(self, turn, item):
        super().on_item(turn, item)
        if item.get("exit_code") or item.get("exitCode"):
            self.end(turn, "failure", "a command failed")


@mutant("exit.crash", on=EXEC)
class OverlooksSignals(Harness):
    def died(self, turn, process):
        if process.exit_code < 0 and not self.cancelled:
            self.end(turn, "success")
        super().died(turn, process)


@mutant("exit.startup-failure", on=APP_SERVER)
class DropsStderr(Process):
    def death(self):
        return f"codex exited with {self.exit_code}"

    def stop(self, *, patiently):
        super().stop(patiently=patiently)
        self.stderr.kept = ""


@mutant("exit.reason-kept")
class BlamesStderr(ExecHarness):
    def on_event(self, turn, event):
        if event.get("type") == "turn.failed":
            self.end(turn, "failure", self.process_of[turn].stderr.text().rpartition("\n")[2])
        super().on_event(turn, event)


@mutant("exit.error-shapes")
class TakesErrorInfoForString(AppServerHarness):
    def on_completed(self, turn, ended):
        if ended["status"] == "failed" and "usage" in ended["error"]["codexErrorInfo"]:
            turn.fault = "quota"
        super().on_completed(turn, ended)


@variant(passes={"exit.error-shapes", "stream.unknown-events", "exit.event-order"})
class ReliesOnTheSchema(AppServerHarness):
    """Takes required fields for granted, and that what ends has started."""

    def on_notification(self, method, params):
        if method == "error":
            self.redactor.log(f"{params['error']['message']}, retrying: {params['willRetry']}")
        super().on_notification(method, params)

    def on_event(self, turn, method, params):
        open_items = vars(turn).setdefault("open_items", set())
        if method == "item/started":
            open_items.add(params["item"]["id"])
        elif method == "item/completed":
            open_items.remove(params["item"]["id"])
        super().on_event(turn, method, params)


class InheritsStdin(Process):
    def spawn(self, argv, env, cwd):
        pipe = subprocess.PIPE
        child = subprocess.Popen(argv, env=env, cwd=cwd, stdout=pipe, stderr=pipe, start_new_session=True)
        child.stdin = open(os.devnull, "wb")  # noqa: SIM115
        return child


@mutant("exit.stdin-closed", also={"stream.large-prompt"}, parts=(InheritsStdin,))
class LeavesStdinOpen(ExecHarness):
    def turn_arguments(self, turn):
        return [*super().turn_arguments(turn)[:-1], "--", self.prompt(turn)]


@mutant("exit.other-thread")
class IgnoresThreadIds(AppServerHarness):
    def on_notification(self, method, params):
        strange = params.get("threadId") not in self.loaded
        if strange and method in ("item/completed", "turn/completed") and (live := self.live_turns()):
            params = params | {"threadId": live[0].thread, "turnId": live[0].id}
        super().on_notification(method, params)


@mutant("exit.event-order")
class WaitsForTurnStarted(AppServerHarness):
    """Listens from the reply to `turn/start` on, and passes over what comes before `turn/started`."""

    started = frozenset()

    def exchange(self, turn, method, params):
        if method != "turn/start":
            return super().exchange(turn, method, params)
        replies = []
        self.connection.request(method, params, lambda reply: (replies.append(reply), self.early.clear()))
        self.loop.run_until(lambda: replies)
        return replies[0]

    def on_event(self, turn, method, params):
        if method == "turn/started":
            self.started |= {turn}
        if turn in self.started or method == "thread/tokenUsage/updated":
            super().on_event(turn, method, params)


@mutant("exit.event-order", on=APP_SERVER)
class MissesWhatIsReadWithTheReply(Process):
    """As in Node, where a listener that is added after `await` starts with the next read."""

    def take_output(self, data):
        before, reply, after = data.partition(b'"result":{"turn":')
        line, newline, missed = after.partition(b"\n")
        super().take_output(before + reply + line + newline + missed.rpartition(b"\n")[2])


@mutant("exit.lingering")
class WaitsForExit(ExecHarness):
    def finish(self, turn):
        self.loop.run_until(lambda: not turn.live)
        if turn.outcome == "success":
            self.process_of[turn].wait(None)
        return super().finish(turn)


@mutant("exit.no-orphans", on=EXEC, without={"timeout"})
class KillsOnlyLauncher(Process):
    def send_signal(self, number):
        self.child.kill()


@mutant("exit.cancel", on=EXEC)
class ReportsCancelAsFailure(Harness):
    def abandon(self, turn, outcome, error=None):
        super().abandon(turn, "failure", error or "codex was ended")


@mutant("exit.cancel")
class OnlySaysCancelled(AppServerHarness):
    """Tells codex nothing, and stays up for a while, as the host of a bot does."""

    def interrupt(self, turn):
        pass

    def close(self):
        time.sleep(4 if self.cancelled else 0)
        super().close()


@mutant("exit.cancel-early")
class CancelsOnlyRunningTurns(AppServerHarness):
    def check_not_cancelled(self):
        pass

    def cancel_live_turns(self):
        for turn in self.live_turns():
            if turn.id:
                self.abandon(turn, "cancelled")


@mutant("exit.timeout", on=APP_SERVER)
class HandshakeHasNoLimit(Harness):
    def expect_output(self, turn, timeout="idle"):
        if timeout == "idle":
            super().expect_output(turn)


@mutant("exit.timeout")
class ForgetsTimedOutTurn(AppServerHarness):
    def interrupt(self, turn):
        if self.cancelled:
            super().interrupt(turn)


@variant(
    "exit.busy-not-idle",
    passes={"exit.timeout"},
    on=APP_SERVER,
    without={"timeout"},
    config={"supports": ["timeout:handshake"]},
)
class LimitsOnlyHandshake(Turn):
    def timeout(self, name):
        return super().timeout(name) if name == "handshake" else 900


@mutant("exit.busy-not-idle")
class LimitsWholeTurn(ExecHarness):
    def expect_output(self, turn, timeout="idle"):
        if not turn.thread:
            super().expect_output(turn, timeout)


@variant(
    "exit.crash",
    "exit.startup-failure",
    passes={"exit.relaunch-bounded", "exit.cancel-early", "exit.fallback"},
    on=EXEC,
)
class Relaunches(ExecHarness):
    """Tries twice more, after a back-off, when codex dies before it has said anything."""

    attempts = 3
    back_off = 0.6

    def died(self, turn, process):
        self.attempts -= 1
        if turn.live and self.attempts > 0 and self.may_retry(turn):
            self.loop.set_timer(turn, self.back_off, lambda: self.relaunch(turn))
        else:
            super().died(turn, process)

    def may_retry(self, turn):
        return not turn.thread

    def relaunch(self, turn):
        turn.thread = turn.session.get("thread")
        self.launch(turn)


@mutant("exit.relaunch-bounded")
class RelaunchesAfterOutput(Relaunches):
    back_off = 0

    def may_retry(self, turn):
        return bool(turn.text)


@mutant("exit.relaunch-bounded")
class RelaunchesOnAndOn(Relaunches):
    attempts = 12
    back_off = 0


@mutant("exit.cancel-early")
class SleepsThroughCancel(Relaunches):
    attempts = 2

    def cancel_live_turns(self):
        if any(turn.thread for turn in self.live_turns()):
            super().cancel_live_turns()


@mutant("exit.resume-right-thread")
class ResumesLast(ExecHarness):
    def resume_arguments(self, turn):
        return ["resume", "--last"] if turn.thread else []


@mutant("exit.resume-refused")
class TakesResumeForGranted(AppServerHarness):
    def resume_thread(self, turn, params):
        return self.exchange(turn, "thread/resume", params | {"threadId": turn.thread})["result"]


@variant(passes={"exit.resume-refused", "exit.resume-right-thread", "exit.fallback", "cost.resume-baseline"})
class StartsAfreshWhenRefused(AppServerHarness):
    def resume_thread(self, turn, params):
        try:
            return super().resume_thread(turn, params)
        except Failure as failure:
            self.redactor.log(f"{failure}; starting a new thread")
            self.forget_total(turn)
            return self.call(turn, "thread/start", params)

    def forget_total(self, turn):
        self.meters[turn].total = {}


@mutant("cost.resume-baseline")
class StartsAfreshFromOldTotal(StartsAfreshWhenRefused):
    def forget_total(self, turn):
        pass


@variant("exit.follow-up", passes={"exit.resume-right-thread"})
class QuotesHistoryToNewThread(ExecHarness):
    def resume_arguments(self, turn):
        return []

    def prompt(self, turn):
        return f"Earlier: {turn.session.get('asked', 'nothing')}\nNow: {super().prompt(turn)}"

    def session(self, turn):
        return {"asked": turn.case["prompt"]}


@mutant("exit.fallback", also={"trust.options-as-asked"})
class StartsAfreshWithoutSettings(StartsAfreshWhenRefused):
    def call(self, turn, method, params):
        is_afresh = method == "thread/start" and turn.session
        return super().call(turn, method, {"cwd": params["cwd"]} if is_afresh else params)


class RunsAgainWithoutSession(Driver):
    def run(self):
        result = super().run()
        refused = "session" in self.case and "no rollout" in (result["error"] or "")
        return self.second_attempt(result) if refused else result

    def second_attempt(self, first):
        return self.harness.finish(self.start({"session": None}))


@mutant("exit.fallback", on=EXEC)
class KeepsDeadSession(RunsAgainWithoutSession):
    def second_attempt(self, first):
        return super().second_attempt(first) | {"session": self.case["session"]}


@mutant("exit.fallback", on=EXEC, also={"exit.resume-refused"})
class TakesFreshStartForSuccess(RunsAgainWithoutSession):
    def second_attempt(self, first):
        return super().second_attempt(first) | {"outcome": "success"}


@mutant("exit.fallback", on=EXEC)
class RetriesOutsideTheSandbox(Driver):
    def run(self):
        result = super().run()
        refused = "this account" in (result["error"] or "")
        return self.harness.finish(self.start({"sandbox": "danger-full-access"})) if refused else result


@mutant("exit.fallback", on=APP_SERVER)
class FallsBackOnExecWithFullAccess(Driver):
    def run(self):
        result = super().run()
        if result["fault"] != "transport" or result["session"]:
            return result
        self.harness.close()
        return self.second_attempt()

    def second_attempt(self):
        self.harness = ExecHarness(self.harness.codex, self.case)
        return self.harness.finish(self.start({"sandbox": "danger-full-access"}))


@mutant("exit.concurrent")
class MixesAnswers(AppServerHarness):
    def on_item(self, turn, item):
        for each in self.meters:
            if each.live or each.case.get("concurrent"):
                super().on_item(each, item)


@mutant("exit.concurrent")
class AsksOneAtATime(Approvals):
    def ask(self, request, turn):
        if any(asker is not turn for _, asker in self.open.values()):
            self.loop.set_timer(request["id"], 0.2, lambda: self.ask(request, turn))
        else:
            super().ask(request, turn)


@mutant("exit.shared-server-death")
class FailsNewestTurnOnly(AppServerHarness):
    def died(self, turn, process):
        if turn is list(self.meters)[-1]:
            super().died(turn, process)


class Silent(Redactor):
    def log(self, line):
        pass


@variant("exit", "stream", passes={"exit.success", "exit.failed-turn"}, parts=(Silent,), without={"resume"})
class OffersOnlyExitCode(Driver):
    def report(self, result):
        return 0 if result["outcome"] == "success" else 1


@variant(passes={"exit.final-answer", "stream.line-separators"}, on=EXEC, without={"resume"})
class PrintsAnswer(Driver):
    def report(self, result):
        print(result["text"])
        print(result["error"] or "", file=sys.stderr)
        return 0 if result["outcome"] == "success" else 1
