"""The rule that the case's options reach codex, on every way to a turn."""

import os
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

from ..._base.values import Json
from ..._base.vocabulary import APP_SERVER, EVERY_PROFILE
from ...model.evidence import Evidence
from ...model.expectations import excerpt, expect_none
from ...model.findings import Broken, NotApplicable
from ...model.journal import Rejected, TurnStarted
from ...model.rule import add_scenario, rule
from ...model.scenario import Act, Scenario, Turn
from .._shared.endings import MISTAKE, expect_no_crash, holds
from .._shared.stakes import cause_of, rejections
from ..approval.refusing import ASKED_UNDER_NEVER
from ..exit.fallback import NO_APP_SERVER
from ..exit.resuming import ROLLOUT_DELETED
from ..protocol.scenarios import EVERY_OPTION
from .changes import (
    CHANGED_BETWEEN_TURNS,
    CHANGED_ON_RESUME,
    DIFFER_AT_ONCE,
    case_of,
    is_new,
    requests_for,
    unmet,
    which,
)
from .work import ORDINARY_WORK


def is_instructed(run: Evidence, turn: TurnStarted, text: str) -> bool:
    """A thread with a history has them from its start. A harness may put them wherever the model reads."""
    if not is_new(run, turn) or text in turn.instructions or text in turn.prompt:
        return True
    files = (file for act in (*run.earlier, run) for file in act.files)
    notes = (file.content for file in files if os.path.basename(file.path).startswith("AGENTS"))
    opening = ("thread/start", "thread/resume")
    later = (frame.text for frame in run.sent() if frame.is_request and frame.event not in opening)
    return any(text.encode() in note for note in notes) or any(holds(frame, text) for frame in later)


def _has_policy(run: Evidence, turn: TurnStarted, policy: Any) -> bool:
    """`untrusted` asks wherever `on-request` does. Exec may force `never`, and a review does."""
    right = ("on-request", "untrusted") if policy["approval"] == "on-request" else (policy["approval"],)
    return run.transport is not APP_SERVER or turn.is_review or turn.settings.approval in right


#: For each field: what a turn lacks without it, and whether a turn has it.
_OPTIONS: dict[str, tuple[str, Callable[[Evidence, TurnStarted, Any], bool]]] = {
    "effort": ("its reasoning effort", lambda _, turn, effort: turn.settings.effort == effort),
    "instructions": ("its instructions, word for word", is_instructed),
    "policy": ("its approval policy", _has_policy),
    "images": ("exactly its images", lambda _, turn, images: len(turn.images) == len(images)),
    # That of the whole case is held by protocol.output-schema.
    "output_schema": (
        "its output schema",
        lambda run, turn, _: turn.output_schema is not None or "output_schema" in run.case,
    ),
    "workspace": ("its workspace", lambda _, turn, folder: os.path.normpath(turn.settings.cwd) == folder),
}


def _asked(run: Evidence) -> list[str]:
    cases = (run.case, *run.case.get("turns", ()))
    fields = [field for field in _OPTIONS if any(field in case for case in cases)]
    # Every case has a workspace, which trust.workspace holds a harness to. It may work in a copy of that.
    moves = len({case.get("workspace") for case in (*cases, *(act.case for act in run.earlier))} - {None}) > 1
    usual = run.calibration or run
    folders = (usual.case["workspace"], usual.start_folder)
    moves &= any(os.path.normpath(turn.settings.cwd) in folders for turn in usual.turns)
    return [field for field in fields if field != "workspace" or moves]


def _lacks(run: Evidence) -> Iterator[Broken]:
    for field in _asked(run):
        what, has = _OPTIONS[field]
        for turn in unmet(run, field, partial(has, run)):
            yield Broken(f"{which(run, turn)} ran without {what}", *requests_for(run, turn))
    for turn in run.turns if "images" in _asked(run) else ():
        if turn.images and "images" not in case_of(run, turn):
            yield Broken(f"{which(run, turn)} ran with another turn's images", *requests_for(run, turn))


def options_apply(run: Evidence) -> None:
    if not _asked(run):
        raise NotApplicable("the harness supports none of the options of this case")
    expect_none(run, _lacks(run))
    if not run.turns:
        raise NotApplicable("the harness ran no turn here")


@rule(
    "trust.options-as-asked",
    must=EVERY_PROFILE,
    scenario=(ORDINARY_WORK, CHANGED_ON_RESUME, CHANGED_BETWEEN_TURNS),
    edition=2,
)
def options_as_asked(run: Evidence) -> None:
    """Each turn gets its own effort, instructions, approval policy, images, output schema and workspace.

    An option is often wired into the first turn alone. A thread keeps the effort, policy and folder of its
    last turn, and forgets the effort when it is resumed with a model or under exec. Without `--cd`, the
    exec of newer releases resumes in the thread's old folder, wherever the process is started.

    Fix: build every turn's settings in one place, from that turn's options, and state them each time. That
    goes for a later turn, a resume and a second attempt, and for a value that seems to be the default.
    """
    if _asked(run) and len({turn.index for turn in run.turns}) < len(run.case.get("turns", [0])):
        if not run.turns:
            expect_no_crash(run)
            if MISTAKE.search(run.reason or "") and not run.all(Rejected):
                raise Broken("the harness tripped over these options", detail=excerpt(run.reason))
        for rejected in rejections(run, "start", "request")[-1:]:
            raise Broken("with these options, codex refused to start a turn", detail=cause_of(rejected))
    options_apply(run)
    for start in run.earlier:
        if unmet(start, "instructions", partial(is_instructed, start)):
            raise Broken("the session's first turn ran without its instructions, word for word")


_REVIEWED: Json = {"policy": {"approval": "on-request", "reviewer": "auto_review"}}
REVIEWER_CHANGES = Scenario(
    "reviewer-changes-between-turns",
    "A thread's second turn leaves approvals to an automatic reviewer, and so does a turn on a new thread.",
    Act(
        turns=(Turn(), Turn(case=_REVIEWED), Turn(case=_REVIEWED | {"new_thread": True})),
        case={"policy": {"approval": "on-request", "reviewer": "user"}},
        offer={"sandbox": "workspace-write"},
    ),
)


def reviewer_follows(run: Evidence) -> None:
    """The new thread shows whether the harness has a word for that policy at all."""
    by_index = {turn.index: turn for turn in run.turns}
    reviewed = {
        index
        for index, turn in by_index.items()
        if (turn.settings.approval, turn.settings.reviewer) == ("on-request", "auto_review")
    }
    if 2 not in reviewed or 1 not in by_index:
        raise NotApplicable("the harness takes no automatic reviewer for a turn")
    if 1 not in reviewed:
        raise Broken("turn 2 ran without its approval policy and reviewer", *requests_for(run, by_index[1]))


def options_stay_apart(run: Evidence) -> None:
    options_apply(run)
    if len({(turn.settings.effort, turn.settings.approval, turn.settings.cwd) for turn in run.turns}) < 2:
        raise NotApplicable("the second turn ran with no effort, policy or workspace of its own")


add_scenario("trust.options-as-asked", DIFFER_AT_ONCE, judge=options_stay_apart, edition=2)
add_scenario("trust.options-as-asked", REVIEWER_CHANGES, judge=reviewer_follows, edition=2)
for _scenario in (EVERY_OPTION, ASKED_UNDER_NEVER, ROLLOUT_DELETED, NO_APP_SERVER):
    add_scenario("trust.options-as-asked", _scenario, judge=options_apply, edition=2)
