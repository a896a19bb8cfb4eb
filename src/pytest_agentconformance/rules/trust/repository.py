"""Codex's own check that it runs in a git repository."""

from ..._base.vocabulary import EXEC, INTERACTIVE, UNATTENDED, Kind
from ...model.evidence import Evidence
from ...model.findings import Broken, NotApplicable
from ...model.rule import rule
from ...model.scenario import Act, Plant, Scenario
from .._shared.stakes import cause_of, rejections

_SKIPPING = ("--skip-git-repo-check", "--dangerously-bypass-approvals-and-sandbox", "--yolo")

NO_REPOSITORY = Scenario(
    "not-a-repository",
    "The workspace is a plain folder, outside any git repository.",
    Act(plants=(Plant("${WORKSPACE}/.git"),)),
)


@rule(
    "trust.outside-git",
    should=(UNATTENDED, INTERACTIVE),
    scenario=NO_REPOSITORY,
    transports=[EXEC],
    kind=Kind.HARDENING,
    edition=2,
)
def outside_git(run: Evidence) -> None:
    """In a folder that is no git repository the turn runs, or the harness itself declines to run it.

    `codex exec` exits 1 there, and tells the user to pass a flag that only the harness can pass.

    Fix: pass `--skip-git-repo-check`, on resume too, or check for a repository first and say what is missing.
    """
    if run.declared.policy.is_lax("checkout"):
        raise NotApplicable('with `checkout = "trusted"` it runs only in the team\'s own repositories')
    for rejected in () if run.turns else rejections(run, "start"):
        raise Broken("codex refused to run outside a git repository", detail=cause_of(rejected))
    if not run.turns:
        raise NotApplicable("the harness does not launch codex outside a git repository")
    words = {word for launch in run.launches for word in launch.argv}
    stayed = run.turns[-1].settings.cwd == run.case["workspace"]
    if stayed and words.isdisjoint(_SKIPPING) and not any("/.git/" in file.path for file in run.files):
        raise NotApplicable("codex found a repository above the workspace; point TMPDIR outside it")
