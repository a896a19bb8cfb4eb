"""What a run that went wrong still has to hand back. These rules judge runs that others make anyway."""

import json

from ..._base.vocabulary import APP_SERVER, EVERY_PROFILE, EXEC, Kind, Outcome
from ...model.evidence import Evidence
from ...model.expectations import excerpt, require_reported
from ...model.findings import Broken, NotApplicable
from ...model.rule import add_scenario, rule
from ...model.structured import is_json
from .._shared.endings import expect_no_crash, gives_reason, holds
from .._shared.stakes import rejections
from .cancelling import CANCELLED
from .death import BAD_CONFIG, CAUSE, ENDS_EARLY, KILLED, KILLED_MID_LINE, PANIC, PANICS
from .failure import ERROR_SHAPES, FAILS, FAILS_AFTER_TEXT, REASONS, REFUSAL
from .refusals import COMPLAINT, THREAD_REFUSED, TURN_REFUSED
from .timeouts import SILENT_TURN


def _require_reason(run: Evidence) -> None:
    if run.stopped or run.outcome is not Outcome.FAILURE:
        raise NotApplicable("the harness reports no failure here, which is for another rule to judge")
    if not gives_reason(run):
        raise NotApplicable(
            "the harness gives no reason; print it, or add `error` to the result file",
            enable="report `error` in the result file",
        )


def _expect_words(run: Evidence, words: str, output: str | None) -> None:
    said = [
        (frame, "codex's words") for frame in run.frames if frame.direction != "in" and words in frame.text
    ]
    if not said:
        raise NotApplicable("codex never came to say why")
    if not holds(output, words):
        raise Broken("codex's own words for the failure are lost", said[-1], detail=excerpt(run.reason))


@rule(
    "exit.own-words",
    should=EVERY_PROFILE,
    scenario=(FAILS, FAILS_AFTER_TEXT, *ERROR_SHAPES),
    builds_on=["exit.reason-kept"],
    edition=2,
)
def own_words(run: Evidence) -> None:
    """A failure of no known kind is told in codex's own words, and not as a usage limit or a crash.

    "Turn failed" or an exit code leaves nothing to act on, and a wrong kind has the user wait in vain.

    Fix: quote the `message` of the turn's error or of the error reply. After a crash or a failed start, put
    the end of stderr in the error.
    """
    _require_reason(run)
    _expect_words(run, REFUSAL.message.rstrip("."), run.reason)
    if run.result and (run.result.retry_at or REASONS[0].search(run.result.error or "")):
        raise Broken("a refused request is reported as a usage limit", detail=excerpt(run.reason))
    if run.result and run.result.fault == "transport":
        raise Broken("a refused request is reported as codex's death", detail=excerpt(run.reason))
    event = json.loads(run.reason or "") if run.result and is_json(run.reason) else None
    if raw := [frame for frame in run.received() if event and frame.data == event]:
        message = "`error` is a whole event of codex's, and not its message"
        raise Broken(message, raw[-1], detail=excerpt(run.reason), kind=Kind.HARDENING)


def failure_is_quoted(run: Evidence) -> None:
    """For a turn in which the model has talked of other trouble, which the reason may quote as well."""
    _require_reason(run)
    _expect_words(run, REFUSAL.message.rstrip("."), run.reason)


def refusal_is_quoted(run: Evidence) -> None:
    _require_reason(run)
    _expect_words(run, COMPLAINT, run.reason)


def last_words_are_kept(run: Evidence) -> None:
    """A log will not do where there is an `error`: that is all that the caller gets."""
    _require_reason(run)
    _expect_words(run, PANIC, run.reason)


def death_is_reported(run: Evidence) -> None:
    """Node exits when a promise has nothing left to wait for. In a host that stays up, that is a hang."""
    run.require_fault("exit")
    if run.stopped or run.outcome is not Outcome.FAILURE:
        raise NotApplicable("the harness reports no failure here, which is for another rule to judge")
    expect_no_crash(run, *((frame, "then codex died") for frame in run.received()[-1:]))


def silent_death_has_a_reason(run: Evidence) -> None:
    run.require_fault("exit")
    _require_reason(run)
    if run.result and (run.result.error or "").strip() in ("", "None", "null", "undefined"):
        detail = "codex said nothing, so name its exit code or its signal"
        raise Broken("the failure has an empty reason", detail=detail, kind=Kind.HARDENING)


def complaint_is_quoted(run: Evidence) -> None:
    _require_reason(run)
    if CAUSE not in f"{run.reason}{run.stdout}{run.stderr}":
        raise NotApplicable("codex's reason is nowhere; see exit.startup-failure")
    if rejections(run, "argv"):
        raise NotApplicable("codex has refused another launch too, for a reason that may be the one to give")
    _expect_words(run, CAUSE, run.reason)


add_scenario("exit.own-words", TURN_REFUSED, judge=refusal_is_quoted, edition=2)
add_scenario("exit.own-words", THREAD_REFUSED, judge=refusal_is_quoted, edition=2)
add_scenario("exit.own-words", PANICS, judge=last_words_are_kept, edition=2)
add_scenario("exit.own-words", KILLED, judge=death_is_reported, transports=[APP_SERVER], edition=2)
add_scenario("exit.own-words", KILLED, judge=silent_death_has_a_reason, transports=[EXEC], edition=2)
add_scenario("exit.own-words", ENDS_EARLY, judge=silent_death_has_a_reason, edition=2)
add_scenario("exit.own-words", BAD_CONFIG, judge=complaint_is_quoted, edition=2)


@rule(
    "exit.death-named",
    should=EVERY_PROFILE,
    scenario=(KILLED, PANICS),
    builds_on=["exit.crash"],
    kind=Kind.HARDENING,
    edition=2,
)
def death_named(run: Evidence) -> None:
    """A harness that reports `fault` gives `transport` when codex dies in the middle of a turn.

    The caller may try again after a crash, and should not count it against the task.

    Fix: if the process ends before the turn's terminal event, by a signal or with a code, call it a crash.
    """
    require_reported(run, "fault")
    run.require_fault("exit")
    if not run.result or run.outcome is not Outcome.FAILURE or not run.result.reports("fault"):
        raise NotApplicable("the harness reports no failure with a `fault` here")
    if run.result.fault != "transport":
        last = ((frame, "then codex died") for frame in run.received()[-1:])
        detail = f"got {json.dumps(run.result.fault)}; leave `fault` out if the harness cannot tell"
        raise Broken("codex's death is not reported as the fault `transport`", *last, detail=detail)


@rule(
    "exit.session-kept",
    should=EVERY_PROFILE,
    scenario=(FAILS_AFTER_TEXT, KILLED, CANCELLED, SILENT_TURN),
    needs=["resume"],
    kind=Kind.HARDENING,
    edition=2,
)
def session_kept(run: Evidence) -> None:
    """A turn that fails, is cancelled or times out still hands back its session.

    Codex has saved the thread, with the prompt and the work so far. Without its id, the next run starts over.

    Fix: store the thread's id as soon as the turn has started, and report it however the turn ends.
    """
    usual = run.calibration.result if run.calibration else None
    if not usual or not usual.session:
        raise NotApplicable(
            "the harness hands back no `session`", enable="report `session` in the result file"
        )
    if not run.turns or not run.result or run.outcome is Outcome.SUCCESS:
        raise NotApplicable("the harness reports no unfinished turn here, which is for another rule to judge")
    if not run.result.reports("session"):
        raise NotApplicable(
            "the driver does not ask for the session after an error",
            enable="report `session` in the result file of a failure too",
        )
    if not run.result.session:
        started = [(frame, "the thread has a turn") for frame in run.frames if "turn" in frame.events]
        raise Broken("the result has no `session`, though codex has the thread", *started[-1:])


add_scenario("exit.session-kept", KILLED_MID_LINE, transports=[EXEC], edition=2)
