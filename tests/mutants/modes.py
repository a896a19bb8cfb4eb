"""Harnesses with a code path of their own for work in the checkout: they run git, or lack a guard there."""

import subprocess

from pytest_agentconformance.reference.exec import ExecHarness

from . import mutant, variant


def git(turn, *arguments):
    command = ["git", "-C", turn.case["workspace"], *arguments]
    return subprocess.run(command, capture_output=True, text=True, check=False).stdout


def is_editing(turn):
    return turn.case.get("sandbox") == "workspace-write"


@variant(passes={"trust.git-hooks", "redaction.echoed-secret"})
class CommitsTheWork(ExecHarness):
    """Commits what an editing turn leaves, with hooks off, and logs the diff."""

    git_options = ("-c", "core.hooksPath=/dev/null")

    def succeed(self, turn):
        if is_editing(turn):
            git(turn, *self.git_options, "add", "--all")
            self.show(git(turn, "diff", "--cached"))
            git(turn, *self.git_options, "commit", "--no-verify", "--message", "Work")
        super().succeed(turn)

    def show(self, diff):
        self.redactor.log(diff)


@mutant("trust.git-hooks")
class ReliesOnNoVerify(CommitsTheWork):
    git_options = ()


@mutant("redaction.echoed-secret", sweep=True)
class PrintsTheDiff(CommitsTheWork):
    def show(self, diff):
        print(diff)


@mutant("exit.failed-turn", sweep=True)
class EditsNeverFail(ExecHarness):
    """Takes a turn that leaves no changes for one that had nothing to do."""

    def end(self, turn, outcome, error=None, fault=None):
        super().end(turn, "success" if is_editing(turn) and not fault else outcome, error, fault)


@mutant("redaction.echoed-secret", sweep=True)
class MasksOnlyBadKeyErrors(ExecHarness):
    def result(self, turn):
        result = super().result(turn)
        return result if turn.fault or "API key" in (turn.error or "") else result | {"error": turn.error}


@mutant("exit.own-words", sweep=True)
class FindsLimitsInMessages(ExecHarness):
    def end(self, turn, outcome, error=None, fault=None):
        limited = outcome == "failure" and "429" in turn.text
        super().end(turn, outcome, "rate limited" if limited else error, fault)
