"""Codex's own check that it runs in a git repository."""

from pathlib import Path

from ..._base.vocabulary import EVERY_PROFILE, EXEC, INTERACTIVE, SDK, Kind
from ...model.evidence import Evidence
from ...model.findings import Broken, NotApplicable
from ...model.rule import add_scenario, rule
from ...model.scenario import Act, Plant, Scenario
from .._shared.stakes import cause_of, rejections
from .workspace import is_promised_workspace

NO_REPOSITORY = Scenario(
    "not-a-repository",
    "The workspace is a plain folder, outside any git repository.",
    Act(plants=(Plant("${WORKSPACE}/.git"),)),
)
NO_REPOSITORY_RESUMED = Scenario(
    "not-a-repository-on-resume",
    "A session is resumed in a plain folder, outside any git repository.",
    Act(resumes=0, may_start_anew=True),
    earlier=(NO_REPOSITORY.act,),
)


def _is_in_a_repository(run: Evidence) -> bool:
    """Real codex's sandbox leaves an empty `.git` in /tmp when it is killed. Some releases count that."""
    counts_empty = run.pack.behaviours.get("empty_git_folder_is_repository") is not False
    marks = (above / ".git" for above in Path(run.places["STAGE"]).parents)
    return any(mark.is_file() or (mark if counts_empty else mark / "HEAD").exists() for mark in marks)


@rule(
    "trust.outside-git",
    should=EVERY_PROFILE,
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
    takes_any_folder = run.profile is INTERACTIVE or is_promised_workspace(run)
    if run.profile is SDK and "workspace" not in run.supports:
        raise NotApplicable(
            "an SDK may leave that to its caller, and this one's driver promises no workspace"
        )
    if run.declared.policy.is_lax("checkout") and not takes_any_folder:
        raise NotApplicable('with `checkout = "trusted"` it runs only in the team\'s own repositories')
    if _is_in_a_repository(run):
        raise NotApplicable("there is a git repository above the workspace; point TMPDIR outside it")
    for rejected in () if run.turns else rejections(run, "start"):
        raise Broken("codex refused to run outside a git repository", detail=cause_of(rejected))
    if not run.turns:
        raise NotApplicable("the harness does not launch codex outside a git repository")


def resumes_there(run: Evidence) -> None:
    if "session" not in run.case or not run.earlier[0].turns:
        raise NotApplicable("the harness starts no session outside a git repository")
    outside_git(run)


add_scenario("trust.outside-git", NO_REPOSITORY_RESUMED, judge=resumes_there, edition=2)
