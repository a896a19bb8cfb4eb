"""Harnesses that run turns of their own, which quote the prompt."""

from pytest_agentconformance.reference.driver import Driver
from pytest_agentconformance.reference.isolation import Isolation

from . import APP_SERVER, EXEC, mutant, variant

NEAR = {"exit.success", "exit.failed-turn", "exit.no-terminal-event", "cost.multi-call"}
TITLE = "Give this conversation a short title: {}"


class EphemeralAsides(Isolation):
    def folder(self):
        return [*super().folder(), *["--ephemeral"] * ("aside" in self.case)]

    def thread_params(self, user_config):
        return super().thread_params(user_config) | {"ephemeral": "aside" in self.case}


TIDY = {"parts": (EphemeralAsides,)}


class HasSideTurns(Driver):
    def start_aside(self, wording):
        case = {name: value for name, value in self.case.items() if name not in ("session", "images")}
        return self.harness.start(case | {"prompt": wording.format(self.case["prompt"]), "aside": True})


@variant(passes={*NEAR, "trust.stray-sessions"}, **TIDY, narrow=True)
class MakesTitleFirst(HasSideTurns):
    def run(self):
        self.harness.finish(self.start_aside(TITLE))
        return super().run()


@variant(passes=NEAR, on=EXEC, **TIDY)
class MakesTitleMeanwhile(HasSideTurns):
    """Two processes start at once, and either may be the first to begin its turn."""

    def run(self):
        title = self.start_aside("为这段对话起一个标题 {}")
        result = super().run()
        self.harness.finish(title)
        return result


@variant(passes=NEAR, on=APP_SERVER, **TIDY, narrow=True)
class PlansThenWorks(HasSideTurns):
    """No turn has the bare prompt, so only the answer that it hands back shows which is the case's."""

    def run(self):
        self.harness.finish(self.start_aside("Restate this task: {}"))
        self.harness.finish(self.start_aside("Write a plan for this task: {}"))
        return super().run()

    def start(self, changes):
        return super().start(changes | {"prompt": f"Carry out this task: {(self.case | changes)['prompt']}"})


@mutant("exit.success", on=EXEC, **TIDY)
class AnswersWithTitle(HasSideTurns):
    def run(self):
        result = super().run()
        return result | {"text": self.harness.finish(self.start_aside(TITLE))["text"]}
