"""Driving `codex exec --json`: one process for each turn."""

import atexit
import json
import os

from .harness import Harness
from .isolation import ExecIsolation
from .messages import Json, dig, parse
from .process import Process
from .turn import Turn


class ExecHarness(Harness):
    isolation_class = ExecIsolation

    def __init__(self, codex: str, case: Json) -> None:
        super().__init__(codex, case)
        self.process_of: dict[Turn, Process] = {}

    def launch(self, turn: Turn) -> None:
        self.await_thread(turn)
        isolation = self.isolation_class(turn)
        user_config = isolation.user_config(self.credentials.home)
        self.models[turn] = isolation.model() or user_config.get("model")
        arguments = [*isolation.arguments(user_config), *self.turn_arguments(turn)]
        process = self.new_process(lambda line: self.on_line(turn, line), lambda: self.died(turn, process))
        self.spawn(process, arguments, isolation.environment(self.credentials.environment()), isolation.cwd)
        process.start_watchdog()
        self.process_of[turn] = process
        self.send_prompt(turn, process)
        self.expect_output(turn, "handshake")

    def await_thread(self, turn: Turn) -> None:
        """A thread takes one writer at a time."""
        for other in [each for each in self.process_of if turn.thread and each.thread == turn.thread]:
            self.finish(other)
            self.meters[turn].total = self.meters[other].total
        self.check_not_cancelled()

    def turn_arguments(self, turn: Turn) -> list[str]:
        images = [f"--image={path}" for path in turn.case.get("images", ())]
        return [*self.schema_arguments(turn), *self.resume_arguments(turn), *images, "-"]

    def schema_arguments(self, turn: Turn) -> list[str]:
        if "output_schema" not in turn.case:
            return []
        import tempfile  # slow to import, and few turns need it

        descriptor, path = tempfile.mkstemp(".json")
        atexit.register(os.remove, path)
        with open(descriptor, "w", encoding="utf-8") as file:
            json.dump(turn.case["output_schema"], file)
        return ["--output-schema", path]

    def resume_arguments(self, turn: Turn) -> list[str]:
        return ["resume", turn.thread] if turn.thread else []

    def send_prompt(self, turn: Turn, process: Process) -> None:
        """On stdin a prompt can have any length and start with a dash. Codex reads to the end of file."""
        process.write(self.prompt(turn).encode())
        process.close_input()

    def finish(self, turn: Turn) -> Json:
        result = super().finish(turn)
        # This process has to be gone before the next resumes its thread.
        if process := self.process_of.pop(turn, None):
            self.stop(process)
        return result

    def on_line(self, turn: Turn, line: bytes) -> None:
        self.expect_output(turn)
        if turn.live and (event := parse(line)):
            self.on_event(turn, event)

    def on_event(self, turn: Turn, event: Json) -> None:
        match event.get("type"):
            case "thread.started":
                turn.thread = event.get("thread_id")
            case "item.started":
                self.track_tool(turn, event.get("item") or {})
            case "item.completed":
                self.track_tool(turn, event.get("item") or {})
                self.on_item(turn, event.get("item") or {})
            case "error":
                self.on_error(turn, event)
            case "turn.completed":
                self.meters[turn].take_total(event.get("usage"))
                self.succeed(turn)
            case "turn.failed":
                self.end(turn, "failure", dig(event, "error", "message") or "the turn failed")

    def on_item(self, turn: Turn, item: Json) -> None:
        self.redactor.log_item(item)
        if item.get("type") == "agent_message":
            turn.say(item.get("text") or "")

    def on_error(self, turn: Turn, event: Json) -> None:
        """This is news, not the end: codex may be about to reconnect."""
        self.redactor.log(f"codex: {event.get('message')}")
