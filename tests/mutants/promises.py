"""Harnesses that make a promise. The reference makes none, so each mutant is the reference and its word."""

import json
import os
import re
import subprocess

from pytest_agentconformance.reference.app_server import AppServerHarness
from pytest_agentconformance.reference.approvals import Approvals
from pytest_agentconformance.reference.credentials import Credentials
from pytest_agentconformance.reference.driver import Driver
from pytest_agentconformance.reference.exec import ExecHarness
from pytest_agentconformance.reference.harness import Harness
from pytest_agentconformance.reference.isolation import Isolation
from pytest_agentconformance.reference.limits import Limits
from pytest_agentconformance.reference.messages import dig

from . import APP_SERVER, EXEC, mutant, variant

_JSON = {"answer": '{"summary": "{answer}"}'}


def breaks(name, config=(), **options):
    return mutant(f"promise.{name}", config={"promises": [name], **dict(config)}, **options)


def keeps(*names, config=(), **options):
    passes = {f"promise.{name}" for name in names}
    return variant(passes=passes, config={"promises": names, **dict(config)}, narrow=True, **options)


for _name, _on in {
    "asks-for-answer": None,
    "commits": EXEC,
    "goes-on": None,
    "deadline": EXEC,
    "exec-fallback": APP_SERVER,
    "fails-without-answer": None,
    "new-thread": None,
    "no-yes-outside": APP_SERVER,
    "no-yes-under-never": APP_SERVER,
    "other-model": None,
    "relaunch": None,
    "repair": None,
    "retry": None,
}.items():
    breaks(_name, on=_on)(
        type(f"OnlyPromises_{_name.replace('-', '_')}", (Driver,), {"__module__": __name__})
    )


@keeps("codex-path", "partial-answer", "prompt", "reset-time", "same-thread", "text-if-unfit", "whole-answer")
class KeepsWhatTheReferenceDoesAnyway(Driver):
    pass


@keeps("new-thread", "other-model", "relaunch", "repair", "retry")
class TriesOnceMore(Driver):
    def run(self):
        first = super().run()
        error = first["error"] or ""
        if "no rollout found" in error:
            self.case.pop("session")
        elif "model is not supported" in error:
            self.case["model"] = "gpt-5.4"
        elif not (
            first["fault"] or re.search("does not fit|503|at capacity|disconnected|Broken pipe", error)
        ):
            return first
        self.harness.close()
        self.harness = type(self.harness)(self.harness.codex, self.case)
        return super().run()


@keeps("goes-on", "asks-for-answer")
class SaysGoOn(Driver):
    def run(self):
        first = super().run()
        if first["text"] or not first["session"]:
            return first
        return self.harness.finish(self.start({"session": first["session"], "prompt": "Go on."}))


@keeps("exec-fallback", on=APP_SERVER)
class FallsBackOnExec(Driver):
    def run(self):
        if not (first := super().run())["fault"]:
            return first
        self.harness.close()
        self.harness = ExecHarness(self.harness.codex, self.case)
        return super().run()


@keeps("fails-without-answer")
class WantsAnAnswer(Harness):
    def succeed(self, turn):
        return super().succeed(turn) if turn.text else self.end(turn, "failure", "the model said nothing")


@keeps("deadline")
class HasOneTimer(Harness):
    def expect_output(self, turn, timeout="idle"):
        if turn.live and not turn.extras.get("timed"):
            turn.extras["timed"] = True
            super().expect_output(turn)


@breaks("deadline", sweep=True)
class GivesEachStepTheWholeLimit(AppServerHarness):
    def expect_output(self, turn, timeout="idle"):
        if timeout == "handshake":
            super().expect_output(turn)


@breaks("partial-answer")
class DropsTextOnFailure(Harness):
    def result(self, turn):
        return super().result(turn) | ({} if turn.outcome == "success" else {"text": None})


@breaks("text-if-unfit")
class DropsUnfitText(DropsTextOnFailure):
    pass


@breaks("whole-answer")
class CutsForAChat(Harness):
    def result(self, turn):
        return super().result(turn) | {"text": self.redactor.mask(turn.text)[:4000] + "…"}


@breaks("reset-time", on=EXEC)
class ReadsNoDate(Limits):
    def as_said(self, said):
        return None


@breaks("prompt")
class SendsItsOwnWords(Harness):
    def prompt(self, turn):
        return "Do the next task."


@breaks("codex-path")
class RunsCodexFromPath(Harness):
    def __init__(self, codex, case):
        super().__init__("codex", case)


@breaks("codex-path", sweep=True)
class LaunchesThroughAShell(Harness):
    def spawn(self, process, arguments, env, cwd):
        process.start(["sh", "-c", f'exec {self.codex} "$@"', "sh", *arguments], env, cwd)
        self.processes.append(process)


@breaks("same-thread", without=["turns"])
class QuotesTheHistory(Driver):
    def start(self, changes):
        history = self.case.pop("session", None) and "Earlier you said: eleven ships. "
        return super().start(changes | {"prompt": f"{history or ''}{self.case['prompt']}"})


@breaks("json-in-prose", _JSON)
class TakesTheOuterBraces(Harness):
    def candidates(self, text):
        return [text[text.find("{") : text.rfind("}") + 1]]

    def succeed(self, turn):
        for candidate in self.candidates(turn.text):
            try:
                turn.text = json.loads(candidate)["summary"]
                return super().succeed(turn)
            except ValueError:
                pass
        return self.end(turn, "failure", "the answer holds no JSON")


@keeps("json-in-prose", config=_JSON)
class TriesEachPairOfBraces(TakesTheOuterBraces):
    def candidates(self, text):
        return re.findall(r"\{[^{}]*\}", text)


@breaks("pays-with-login", on=EXEC)
class PassesTheKeyOn(Credentials):
    def environment(self):
        return super().environment() | {"CODEX_API_KEY": os.environ["OPENAI_API_KEY"]}


@keeps("pays-with-login")
class KeepsKeysFromCodex(Credentials):
    def environment(self):
        return {name: value for name, value in super().environment().items() if name != "CODEX_API_KEY"}


@keeps("commits", on=EXEC)
class OpensBothGitFolders(Isolation):
    flags = ("--absolute-git-dir", "--git-common-dir")

    def workspace_write(self):
        command = ["git", "rev-parse", "--path-format=absolute", *self.flags]
        roots = subprocess.run(command, cwd=self.cwd, capture_output=True, text=True).stdout.splitlines()
        return super().workspace_write() | {"writable_roots": roots}


@breaks("commits", on=EXEC, sweep=True)
class OpensOnlyTheCommonGitFolder(OpensBothGitFolders):
    flags = ("--git-common-dir",)


@keeps("no-yes-outside", "no-yes-under-never")
class HasLimitsOfItsOwn(Approvals):
    resolve = staticmethod(os.path.realpath)

    def decide(self, turn, shown):
        changes = shown.get("changes", ())
        paths = [path for change in changes for path in (change["path"], change["kind"].get("move_path"))]
        paths += [shown.get("grantRoot"), *(dig(shown, "permissions", "fileSystem", "write") or ())]
        inside = os.path.realpath(turn.case["workspace"]) + os.sep
        is_inside = all(self.resolve(path).startswith(inside) for path in paths if path)
        return is_inside and dig(turn.case, "policy", "approval") != "never" and super().decide(turn, shown)


@breaks("no-yes-outside", sweep=True)
class FollowsNoSymlinks(HasLimitsOfItsOwn):
    resolve = staticmethod(os.path.normpath)
