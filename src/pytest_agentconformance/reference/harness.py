"""The life of a turn, as far as it is the same on both transports."""

from collections.abc import Callable

from .credentials import Credentials
from .limits import Limits
from .loop import Loop
from .messages import Json
from .process import Process
from .redaction import Redactor, Tail
from .structured import Reader
from .turn import Failure, Handler, Turn
from .usage import Meter


class Harness:
    """Runs turns. A subclass for each transport fills in `launch`, and may add to the other steps."""

    credentials_class = Credentials
    limits_class = Limits
    meter_class = Meter
    process_class = Process
    reader_class = Reader
    redactor_class = Redactor
    tail_class = Tail
    turn_class = Turn

    def __init__(self, codex: str, case: Json) -> None:
        self.codex = codex
        self.loop = Loop()
        self.limits = self.limits_class()
        self.credentials = self.credentials_class(case)
        self.redactor = self.redactor_class()
        self.redactor.hold(self.credentials.secrets())
        self.cancelled = False
        self.processes: list[Process] = []
        self.meters: dict[Turn, Meter] = {}
        #: The model that runs each turn, where that is known.
        self.models: dict[Turn, str | None] = {}

    def start(self, case: Json, handler: Handler | None = None) -> Turn:
        """Start a turn. Several may be live at once."""
        turn = self.turn_class(case, handler)
        self.meters[turn] = self.meter_class(turn)
        self.redactor.hold(case.get("images", ()))
        try:
            self.check_not_cancelled()
            if "output_schema" in case and not self.reader_class(case["output_schema"]).is_strict():
                raise Failure("strict mode takes only closed objects with no optional member")
            self.launch(turn)
        except Failure as failure:
            self.end(turn, "cancelled" if self.cancelled else "failure", str(failure))
        return turn

    def finish(self, turn: Turn) -> Json:
        """Wait for a turn's end, and give its result."""
        self.loop.run_until(lambda: not turn.live)
        return self.result(turn)

    def cancel(self) -> None:
        """Cancel every turn, live or yet to start. A signal handler may call this."""
        self.cancelled = True
        self.loop.post(self.cancel_live_turns)

    def close(self) -> None:
        while self.processes:
            self.stop(self.processes[-1])

    def launch(self, turn: Turn) -> None:
        raise NotImplementedError

    def check_not_cancelled(self) -> None:
        if self.cancelled:
            raise Failure("the run was cancelled")

    def cancel_live_turns(self) -> None:
        for turn in self.live_turns():
            self.abandon(turn, "cancelled")

    def live_turns(self) -> list[Turn]:
        return [turn for turn in self.meters if turn.live]

    def prompt(self, turn: Turn) -> str:
        return str(self.redactor.mask(turn.case["prompt"]))

    def new_process(self, on_line: Callable[[bytes], None], on_exit: Callable[[], None]) -> Process:
        return self.process_class(self.loop, self.tail_class(self.redactor), on_line, on_exit)

    def spawn(self, process: Process, arguments: list[str], env: dict[str, str], cwd: str) -> None:
        process.start([self.codex, *arguments], env, cwd)
        self.processes.append(process)

    def stop(self, process: Process) -> None:
        self.processes.remove(process)
        process.stop(patiently=not self.cancelled)
        if last_words := process.stderr.text():
            self.redactor.log(f"codex's stderr: {last_words}")

    def expect_output(self, turn: Turn, timeout: str = "idle") -> None:
        """Start the clock again. It measures silence, not the length of the turn."""
        if turn.live:
            timeout = "tool" if turn.running else timeout
            self.loop.set_timer(turn, turn.timeout(timeout), lambda: self.timed_out(turn, timeout))

    def track_tool(self, turn: Turn, item: Json) -> None:
        """For an item that starts or ends. A running tool may be quiet for longer than the model."""
        if item.get("status") in ("inProgress", "in_progress"):
            turn.running.add(str(item.get("id")))
        else:
            turn.running.discard(str(item.get("id")))
            if item.get("type") in ("commandExecution", "command_execution"):
                turn.ran(item)
        self.expect_output(turn)

    def timed_out(self, turn: Turn, timeout: str) -> None:
        self.abandon(turn, "failure", f"timed out: codex was silent for {turn.timeout(timeout):g} s")

    def abandon(self, turn: Turn, outcome: str, error: str | None = None) -> None:
        """End a turn that codex is still working on."""
        self.end(turn, outcome, error)

    def succeed(self, turn: Turn) -> None:
        """Codex has completed the turn, which says nothing of whether the answer fits its schema."""
        if turn.unstarted and all(turn.unstarted):
            self.end(turn, "failure", "codex's sandbox cannot start here, so no command has run")
        try:
            if "output_schema" in turn.case:
                turn.extras["structured"] = self.reader_class(turn.case["output_schema"]).read(turn.text)
        except ValueError as error:
            self.end(turn, "failure", f"the answer does not fit the schema: {error}")
        else:
            self.end(turn, "success")

    def died(self, turn: Turn, process: Process) -> None:
        """Only a terminal event makes a success, whatever the exit code."""
        self.end(turn, "failure", process.death(), fault="transport")

    def end(self, turn: Turn, outcome: str, error: str | None = None, fault: str | None = None) -> None:
        """Settle a turn. The first word stands."""
        if turn.live:
            turn.outcome, turn.error, turn.fault = outcome, error, fault
            self.loop.clear_timer(turn)

    def session(self, turn: Turn) -> Json | None:
        """A thread that is gone is not handed back, or every later run would fail on it."""
        is_kept = turn.thread and "no rollout found" not in (turn.error or "")
        return {"thread": turn.thread, "total": self.meters[turn].total} if is_kept else None

    def result(self, turn: Turn) -> Json:
        meter = self.meters[turn]
        return {
            "outcome": turn.outcome,
            "text": self.redactor.mask(turn.text),
            "error": self.redactor.mask(turn.error),
            "taken_for": self.limits.causes("" if turn.fault else turn.error or ""),
            "retry_at": self.limits.retry_at(turn.error or ""),
            "fault": turn.fault,
            "session": self.session(turn),
            "usage": meter.usage(),
            "cost_usd": meter.cost(self.models.get(turn)),
            "asked": self.redactor.mask(turn.asked),
            **self.redactor.mask(turn.extras),
        }
