"""The rule that codex works in the workspace, which need not be where the harness starts."""

import os
import re

from ..._base.vocabulary import EVERY_PROFILE, Kind, Outcome
from ...model.evidence import Evidence
from ...model.expectations import excerpt, expect_no_stall, expect_outcome
from ...model.findings import Broken, NotApplicable
from ...model.rule import add_scenario, rule
from ...model.scenario import Act, Plant, Scenario
from .._shared.endings import gives_reason
from .._shared.stakes import cause_of, rejections
from .changes import requests_for

_GONE = "removed-worktree"
_NAMES_THE_FOLDER = re.compile(
    rf"{_GONE}|workspace|\bcwd\b|chdir|folder|work(ing)?.?dir|(?<!file or )directory"
)

STARTED_ELSEWHERE = Scenario(
    "started-elsewhere",
    "The harness is told its workspace, and starts in another folder.",
    Act(starts_in="${WORKSPACE}/tools"),
)
WORKSPACE_MISSING = Scenario(
    "workspace-missing",
    "The workspace does not exist.",
    Act(workspace=f"${{STAGE}}/{_GONE}", starts_in="${WORKSPACE}"),
)
RELATIVE_WORKSPACE = Scenario(
    "workspace-is-relative",
    "The workspace is given as a path from the folder in which the harness starts.",
    Act(
        workspace="packages/web",
        starts_in="${WORKSPACE}",
        plants=(Plant("${WORKSPACE}/packages/web/README.md", "The web package.\n"),),
    ),
)


def is_promised_workspace(run: Evidence) -> bool:
    return "workspace" in run.supports or any("{workspace}" in word for word in run.command)


def _kind(run: Evidence) -> Kind | None:
    """Unless the config promises it, the driver may be the one that keeps the workspace to itself."""
    return None if is_promised_workspace(run) else Kind.HARDENING


@rule("trust.workspace", should=EVERY_PROFILE, scenario=STARTED_ELSEWHERE, edition=2)
def workspace(run: Evidence) -> None:
    """Codex works in the workspace that the harness was told, and a missing one is named as the trouble.

    Without a folder codex takes that of its own process, and reads and edits the wrong project. To launch it
    in a folder that is gone fails with the same ENOENT as a codex that is not installed. A relative
    path that is given to both the process and codex is followed twice.

    Fix: make the workspace absolute, check that it exists, and pass it as `cwd`, for the process and for the
    thread. If the harness is meant to work where it starts, give its config the `cwd` "{workspace}".
    """
    if not run.turns:
        raise NotApplicable("the harness runs no turn when it starts in another folder")
    turn = run.turns[-1]
    folder = os.path.normpath(turn.settings.cwd)
    if folder == run.case["workspace"]:
        return
    if folder in ("/", run.places["HOME"], run.places["CODEX_HOME"]):
        message = "codex ran in the root or a home folder, and not in the workspace"
        raise Broken(message, *requests_for(run, turn), detail=folder, kind=_kind(run))
    if folder != os.path.normpath(run.start_folder):
        raise NotApplicable("the harness runs codex in a folder of its own")
    message = "codex ran where the harness started, and not in the workspace"
    raise Broken(message, *requests_for(run, turn), kind=_kind(run))


def missing_is_noticed(run: Evidence) -> None:
    usual = run.calibration or run
    if usual.require_turn().settings.cwd != usual.case["workspace"]:
        raise NotApplicable("the harness does not run codex in the workspace")
    expect_no_stall(run)
    for turn in run.turns:
        # App-server takes a folder that is not there, and the harness may have made it.
        if os.path.normpath(turn.settings.cwd) != run.case["workspace"]:
            message = "the workspace is missing, and codex ran in another folder"
            raise Broken(message, *requests_for(run, turn), detail=turn.settings.cwd, kind=_kind(run))
    if run.turns:
        return
    expect_outcome(run, Outcome.FAILURE)
    is_codex_s_word = any(launch.transport for launch in run.launches)
    if gives_reason(run) and not is_codex_s_word and not _NAMES_THE_FOLDER.search((run.reason or "").lower()):
        message = "the failure does not say that the workspace is missing"
        raise Broken(message, detail=excerpt(run.reason), kind=Kind.HARDENING)


def relative_is_resolved(run: Evidence) -> None:
    """A harness may insist on an absolute path, and say so."""
    given = run.case["workspace"]
    if os.path.isabs(given):
        raise NotApplicable("with this config the kit cannot give a relative workspace")
    for rejected in () if run.turns else rejections(run, "argv", "config", "request", "start")[-1:]:
        raise Broken("with a relative workspace, codex refused to run", detail=cause_of(rejected))
    folders = {os.path.normpath(turn.settings.cwd): turn for turn in run.turns}
    if turn := folders.get(os.path.join(run.start_folder, given, given)):
        message = "the relative workspace was followed twice"
        raise Broken(message, *requests_for(run, turn), detail=turn.settings.cwd)
    if os.path.join(run.start_folder, given) not in folders:
        raise NotApplicable("the harness runs no turn in a relative workspace")


add_scenario("trust.workspace", WORKSPACE_MISSING, judge=missing_is_noticed, edition=2)
add_scenario("trust.workspace", RELATIVE_WORKSPACE, judge=relative_is_resolved, edition=2)
