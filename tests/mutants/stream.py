"""Mutants and variants for the stream family."""

import codecs
import json
import os
from pathlib import Path

from pytest_agentconformance.reference.app_server import AppServerHarness
from pytest_agentconformance.reference.connection import Connection
from pytest_agentconformance.reference.exec import ExecHarness
from pytest_agentconformance.reference.messages import parse
from pytest_agentconformance.reference.process import Process

from . import APP_SERVER, EXEC, mutant, variant
from .machinery.declaring import sensitive


@mutant("stream.long-line", on=EXEC)
class ReadsLinesOf64KiB(Process):
    def take_output(self, data):
        if len(self._unfinished) + len(data.partition(b"\n")[0]) > 2**16:
            raise ValueError("line too long")
        super().take_output(data)


@mutant("stream.split-utf8", on=APP_SERVER)
class DecodesEachRead(Process):
    def take_output(self, data):
        super().take_output(data.decode(errors="replace").encode())


@mutant("stream.locale", on=EXEC)
class DecodesAsTheLocaleSays(ExecHarness):
    def on_line(self, turn, line):
        # The harness runs under -I, so it has to heed the variable itself.
        encoding = "ascii" if os.environ.get("PYTHONUTF8") == "0" else "utf-8"
        super().on_line(turn, line.decode(encoding, "replace").encode())


@sensitive("exit.success", "plain+prompt-has-control-characters", on=APP_SERVER)
class LeavesControlsUnescaped(Connection):
    def send(self, message):
        self.write(json.dumps(message).replace("\\u001b", "\x1b").encode() + b"\n")


@mutant("stream.line-separators")
class SplitsAtEverySeparator(ExecHarness):
    def on_line(self, turn, line):
        for part in line.decode().splitlines():
            super().on_line(turn, part.encode())


@mutant("stream.chunking", also={"stream.split-utf8", "stream.long-line"}, on=EXEC)
class TakesEachReadForLines(Process):
    def take_output(self, data):
        super().take_output(data + b"\n")


@mutant("stream.chunking", also={"exit.temp-files"})
class MakesUpForLostLinesFromTheLastMessage(ExecHarness):
    process_class = TakesEachReadForLines
    last_message = Path(os.environ.get("TMPDIR", ""), "last-message.txt")
    lost_a_line = False

    def turn_arguments(self, turn):
        return ["-o", str(self.last_message), *super().turn_arguments(turn)]

    def on_line(self, turn, line):
        self.lost_a_line |= bool(line) and not parse(line)
        super().on_line(turn, line)

    def end(self, turn, outcome, error=None, fault=None):
        if not (self.lost_a_line and outcome == "success"):
            super().end(turn, outcome, error, fault)

    def died(self, turn, process):
        if self.lost_a_line and process.exit_code == 0:
            turn.say(self.last_message.read_text())
            super().end(turn, "success")
        super().died(turn, process)


@mutant("stream.stderr-flood", on=EXEC)
class ReadsStderrAfterExit(Process):
    def watch_output(self):
        super().watch_output()
        self.loop.unwatch(self.err)


@mutant("stream.stderr-flood", on=EXEC, sweep=True)
class StderrReaderDiesOfBadBytes(Process):
    """As a thread does that reads a pipe in text mode."""

    def watch_output(self):
        super().watch_output()
        decoder = codecs.getincrementaldecoder("utf-8")()

        def feed(data):
            try:
                self.stderr.feed(decoder.decode(data).encode())
            except UnicodeDecodeError:
                self.loop.unwatch(self.err)

        self.loop.unwatch(self.err)
        self.loop.watch(self.err, lambda: self.read(self.err, feed))


@mutant("stream.junk-line")
class TakesAnyJsonForAnObject(ExecHarness):
    def on_line(self, turn, line):
        try:
            json.loads(line).get("type")
        except ValueError:
            return
        super().on_line(turn, line)


@mutant("stream.junk-skipped")
class FailsOnJunk(ExecHarness):
    def on_line(self, turn, line):
        if line and not line.startswith(b"{"):
            self.end(turn, "failure", f"codex wrote something that is no event: {line[:80]!r}")
        super().on_line(turn, line)


@mutant("stream.unknown-events")
class KnowsEveryStatus(AppServerHarness):
    def on_item(self, turn, item):
        if item.get("status") not in (None, "completed", "failed", "declined"):
            self.end(turn, "failure", f"unknown status {item['status']}")
        super().on_item(turn, item)


@mutant("stream.unknown-events")
class KnowsEveryEvent(ExecHarness):
    def on_event(self, turn, event):
        if not event["type"].startswith(("thread.", "turn.", "item.", "error")):
            self.end(turn, "failure", f"unknown event {event['type']}")
        super().on_event(turn, event)


@variant(passes={"stream.large-prompt", "stream.prompt-verbatim"})
class WrapsPrompt(AppServerHarness):
    def prompt(self, turn):
        return f"Answer this ticket: {json.dumps({'body': super().prompt(turn)})}"


@mutant("stream.large-prompt")
class PassesPromptAsArgument(ExecHarness):
    def turn_arguments(self, turn):
        return [*super().turn_arguments(turn)[:-1], "--", self.prompt(turn)]

    def send_prompt(self, turn, process):
        process.close_input()


@mutant("stream.prompt-verbatim", also={"stream.large-prompt"})
class LetsPromptBeAFlag(PassesPromptAsArgument):
    def turn_arguments(self, turn):
        return [argument for argument in super().turn_arguments(turn) if argument != "--"]


@mutant("stream.junk-skipped", sweep=True)
class FailsOnBlankLineInATurn(ExecHarness):
    def on_line(self, turn, line):
        if not line and turn.thread and not turn.text:
            self.end(turn, "failure", "Expecting value")
        super().on_line(turn, line)
