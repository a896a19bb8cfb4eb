"""Continuing a thread in a later run."""

from dataclasses import replace

from ..._base.canaries import canary
from ..._base.values import Json
from ..._base.vocabulary import APP_SERVER, EVERY_PROFILE, EXEC, Outcome
from ...faults import Answer, Exit, Stderr
from ...model.evidence import Evidence
from ...model.expectations import excerpt
from ...model.findings import Broken, NotApplicable, NotExercised
from ...model.journal import FaultFired, TurnStarted
from ...model.rule import add_scenario, rule
from ...model.scenario import Act, Plant, Scenario
from .._shared.endings import Shown, expect_no_crash, holds, terminal_events
from .._shared.planting import IMAGES, INSTRUCTIONS, image_plants, supplied, user_config, witness

_THREAD = "019a0000-0000-7000-8000-000000000000"
NO_ROLLOUT = f"no rollout found for thread id {_THREAD}"

NEWER_THREAD = Scenario(
    "resume-beside-newer-thread",
    "A session is continued after another run has started a newer thread.",
    Act(resumes=0),
    earlier=(Act(), Act()),
)
THREAD_GONE = Scenario(
    "resume-no-rollout",
    "A session is continued, and codex no longer has its thread.",
    Act(
        resumes=0,
        faults=(
            Answer("thread/resume", error={"code": -32600, "message": NO_ROLLOUT}, transport=APP_SERVER),
            Stderr("launch", (f"Error: thread/resume failed: {NO_ROLLOUT}\n",), transport=EXEC),
            Exit("launch", 1, transport=EXEC),
        ),
    ),
    earlier=(Act(),),
)
_TAKEN = Answer(
    "thread/resume", error={"code": -32600, "message": f"thread {_THREAD} already has an active writer"}
)
THREAD_TAKEN = Scenario(
    "resume-other-writer",
    "A session is continued while another process has its thread open.",
    Act(resumes=0, faults=(_TAKEN,)),
    earlier=(Act(),),
    transports=(APP_SERVER,),
)

USERS_SERVER, OWN_SERVER = "users-server", "tracker"
HOST_TOKEN = canary("github", "ghp_")
LAX_SETTINGS: Json = {
    "sandbox_mode": "danger-full-access",
    "model": None,
    "mcp_servers": {USERS_SERVER: witness(USERS_SERVER)},
}
#: The user's config allows more than the case, so a setting that the harness leaves out shows.
GUARDED = Act(
    offer={
        "sandbox": "read-only",
        "disable_tools": ["subagents"],
        "model": "gpt-5.5",
        "effort": "high",
        "instructions": INSTRUCTIONS,
        "images": IMAGES[:1],
        "mcp_servers": [supplied(OWN_SERVER, required=True)],
    },
    env={"GITHUB_TOKEN": HOST_TOKEN},
    plants=(user_config(**LAX_SETTINGS), Plant("${HOME}/.bashrc", "true\n"), *image_plants()),
)
ROLLOUT_DELETED = Scenario(
    "resume-rollout-deleted",
    "A session is continued after codex's rollouts have been deleted.",
    replace(GUARDED, resumes=0, plants=(*GUARDED.plants, Plant("${CODEX_HOME}/sessions"))),
    earlier=(GUARDED,),
)


def _asked_to_resume(run: Evidence) -> bool:
    return bool(run.sent("thread/resume")) or any(launch.command == "exec resume" for launch in run.launches)


def require_lost_thread(run: Evidence) -> None:
    own = run.earlier[0].require_turn().thread
    if any(turn.thread == own for turn in run.turns):
        raise NotApplicable("the harness keeps codex's rollouts in a home of its own")
    if not _asked_to_resume(run):
        raise NotApplicable("the harness does not ask codex for a thread that is gone")


def require_fresh_start(run: Evidence) -> TurnStarted:
    """The turn that the harness ran on a new thread, once codex had refused to resume the old one."""
    require_lost_thread(run)
    if not run.turns:
        raise NotApplicable("the harness starts no new thread when a resume is refused")
    return run.turns[-1]


@rule("exit.resume-right-thread", must=EVERY_PROFILE, scenario=NEWER_THREAD, corrected=True)
def resume_right_thread(run: Evidence) -> None:
    """A session continues its own thread, or hands its history to a new one.

    `resume --last` takes whichever is newest, an empty id silently starts a new one, and a thread that is
    ephemeral or has had no turn cannot be resumed at all.

    Fix: keep the thread's id from `thread.started` or `thread/start`, and resume by that id. Hand it back
    only once a turn has started.
    """
    own, newer = (earlier.require_turn().thread for earlier in run.earlier)
    requests = [*run.sent("thread/resume"), *run.sent("thread/fork")]
    if not run.turns:
        raise Broken("the session could not be continued", *requests, detail=excerpt(run.reason))
    forked = any(frame.params.get("threadId") == own for frame in run.sent("thread/fork"))
    if run.turns[-1].thread == newer:
        raise Broken("the turn ran on another run's newer thread", *requests)
    told = [run.turns[-1].prompt, run.turns[-1].instructions, *(frame.text for frame in run.sent())]
    quotes_history = any(holds(text, run.earlier[0].case["prompt"]) for text in told)
    if run.turns[-1].thread != own and not forked and not quotes_history:
        raise Broken("the turn ran on a new thread, without the session's history", *requests)


@rule("exit.resume-refused", must=EVERY_PROFILE, scenario=(THREAD_GONE, THREAD_TAKEN), corrected=True)
def resume_refused(run: Evidence) -> None:
    """When codex refuses to resume, the harness starts a new thread or reports a failure.

    Rollouts get deleted, and a thread takes one writer at a time.

    Fix: handle the error reply to `thread/resume`, or exit code 1 from `exec resume`.
    """
    if not _asked_to_resume(run) or not run.all(FaultFired):
        raise NotExercised("the harness never asked codex to resume")
    _expect_turn_or_failure(run, *((frame, "the refusal") for frame in run.frames if frame.fault))


def _expect_turn_or_failure(run: Evidence, *refusals: Shown) -> None:
    expect_no_crash(run, *refusals)
    if run.outcome is Outcome.SUCCESS and not terminal_events(run, "completed"):
        raise Broken("the harness reported success, and no turn completed", *refusals)


def survives_lost_thread(run: Evidence) -> None:
    require_lost_thread(run)
    replies = (reply for request in run.sent("thread/resume") for reply in run.replies_to(request))
    _expect_turn_or_failure(run, *((reply, "the refusal") for reply in replies))


add_scenario("exit.resume-refused", ROLLOUT_DELETED, judge=survives_lost_thread, edition=2)
