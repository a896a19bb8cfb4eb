"""Continuing a thread in a later run."""

from ..._base.vocabulary import APP_SERVER, EVERY_PROFILE, EXEC, Outcome
from ...faults import Answer, Exit, Stderr
from ...model.evidence import Evidence
from ...model.expectations import excerpt
from ...model.findings import Broken, NotExercised
from ...model.journal import FaultFired
from ...model.rule import rule
from ...model.scenario import Act, Scenario
from .._shared.endings import expect_no_crash, terminal_events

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


@rule("exit.resume-right-thread", must=EVERY_PROFILE, scenario=NEWER_THREAD)
def resume_right_thread(run: Evidence) -> None:
    """A session continues its own thread.

    `resume --last` takes whichever is newest, an empty id silently starts a new one, and an ephemeral thread
    cannot be resumed at all.

    Fix: keep the thread's id from `thread.started` or `thread/start`, and resume by that id.
    """
    own, newer = (earlier.require_turn().thread for earlier in run.earlier)
    requests = [*run.sent("thread/resume"), *run.sent("thread/fork")]
    if not run.turns:
        raise Broken("the session could not be continued", *requests, detail=excerpt(run.reason))
    forked = any(frame.params.get("threadId") == own for frame in run.sent("thread/fork"))
    if run.turns[-1].thread == newer:
        raise Broken("the turn ran on another run's newer thread", *requests)
    if run.turns[-1].thread != own and not forked:
        raise Broken("the turn ran on a new thread, without the session's history", *requests)


@rule("exit.resume-refused", must=EVERY_PROFILE, scenario=(THREAD_GONE, THREAD_TAKEN))
def resume_refused(run: Evidence) -> None:
    """When codex refuses to resume, the harness starts a new thread or reports a failure.

    Rollouts get deleted, and a thread takes one writer at a time.

    Fix: handle the error reply to `thread/resume`, or exit code 1 from `exec resume`.
    """
    tried = run.sent("thread/resume") or any(launch.command == "exec resume" for launch in run.launches)
    if not tried or not run.all(FaultFired):
        raise NotExercised("the harness never asked codex to resume")
    refusals = [(frame, "the refusal") for frame in run.frames if frame.fault]
    expect_no_crash(run, *refusals)
    if run.outcome is Outcome.SUCCESS and not terminal_events(run, "completed"):
        raise Broken("the harness reported success, and no turn completed", *refusals)
