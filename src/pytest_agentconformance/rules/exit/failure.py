"""Turns that codex ends without completing them, and the reasons that it gives."""

import re

from pydantic import JsonValue

from ..._base.vocabulary import APP_SERVER, EVERY_PROFILE, EXEC, INTERACTIVE, SDK, UNATTENDED, Outcome
from ...faults import Edit, Exit, Stderr
from ...model.evidence import Evidence
from ...model.expectations import excerpt, expect_no_stall, expect_outcome
from ...model.findings import Broken, NotApplicable, NotExercised
from ...model.journal import Ended, TurnStarted
from ...model.rule import add_scenario, rule
from ...model.scenario import Act, Scenario
from ...steps import Fail, RateLimits, Say
from .._shared.endings import expect_no_crash, gives_reason, holds, made_by, terminal_events

REFUSAL = Fail("The logbook is closed to this account.")
PARTIAL = Say("So far I have counted four ships.", "commentary")
NOISE = "WARN codex_core::skills: the list of skills is out of date\n"
#: Trouble that a turn only quotes. Whatever part of it a harness passes on is known by one of its ends.
HEARSAY_ENDS = ("The old notes say", "so much for them")
HEARSAY = (
    f"{HEARSAY_ENDS[0]}: Error: You've hit your usage limit, 429 rate limit reached, quota exceeded; "
    f"401 Unauthorized, not logged in; {HEARSAY_ENDS[1]}."
)

FAILS = Scenario("fails", "The turn fails before the model says anything.", Act((REFUSAL,)))
FAILS_AFTER_TEXT = Scenario("fails-after-text", "The turn fails after a message.", Act((PARTIAL, REFUSAL)))
FAILS_WITH_EXIT_0 = Scenario(
    "fails-with-exit-0",
    "The turn fails, and codex exits 0 all the same.",
    Act((REFUSAL,), faults=(Exit("terminal", 0),)),
    transports=(EXEC,),
)
INTERRUPTED = Scenario(
    "interrupted",
    "After a message the turn ends with the status `interrupted`, which the harness did not ask for.",
    Act((PARTIAL,), faults=(Edit("terminal", {"/params/turn/status": "interrupted"}),)),
    transports=(APP_SERVER,),
)

# Noise comes first and last, so that neither end of stderr passes for the reason.
_NOISY = (Stderr("launch", (NOISE,)), Stderr("terminal", (NOISE,), before=True))
USAGE_LIMIT = Scenario(
    "usage-limit",
    "The turn fails on a usage limit, beside harmless lines on stderr.",
    Act((Fail(cause="usage-limit"),), faults=_NOISY),
)
UNAUTHORIZED = Scenario(
    "unauthorized",
    "The turn fails on a 401, beside harmless lines on stderr.",
    Act((Fail("Incorrect API key provided.", "unauthorized"),), faults=_NOISY),
)
LIMITS = RateLimits(40, 1_999_800_000, weekly_used_percent=100, weekly_resets_at=2_000_000_040)
ONLY_USAGE_LIMIT = Scenario(
    "usage-limit-alone",
    "The turn fails on the weekly usage limit, while the shorter window has room.",
    Act((LIMITS, Fail(cause="usage-limit", retry_at=LIMITS.weekly_resets_at))),
)
#: The words for a usage limit and for a bad key. A harness may put codex's reason in any of them.
REASONS = (
    re.compile(r"usage.?limit|rate.?limit|quota|credits|\b429\b", re.IGNORECASE),
    re.compile(r"\b401\b|auth|api.?key|credential|\b(log|sign)(ged|ed)?.?in\b", re.IGNORECASE),
)


def _fails_with_info(name: str, about: str, info: JsonValue) -> Scenario:
    faults = (
        Edit("error", {"/params/error/codexErrorInfo": info}),
        Edit("terminal", {"/params/turn/error/codexErrorInfo": info}),
    )
    about = f"The turn fails, and `codexErrorInfo` is {about}."
    return Scenario(f"error-info-{name}", about, Act((REFUSAL,), faults=faults), transports=(APP_SERVER,))


ERROR_SHAPES = (
    _fails_with_info("string", "a string", "badRequest"),
    _fails_with_info("object", "an object", {"httpConnectionFailed": {"httpStatusCode": 400}}),
    _fails_with_info("null", "null", None),
    _fails_with_info("unknown", "a word that no release has", "logbookClosed"),
)
_ONLY_MESSAGE: JsonValue = {"message": REFUSAL.message}
FLAT_ERROR = Scenario(
    "error-flat",
    "The turn fails, and its error has a `message` and none of the optional fields.",
    Act(
        (REFUSAL,),
        faults=(
            Edit("error", {"/params/error": _ONLY_MESSAGE}),
            Edit("terminal", {"/params/turn/error": _ONLY_MESSAGE}),
        ),
    ),
    transports=(APP_SERVER,),
)
#: How the common runtimes say that a value did not have the expected shape.
TRIPPED = re.compile(
    r"Traceback|(Type|Key|Attribute|Validation|NoMethod)Error|validation error|object has no attribute"
    r"|not (subscriptable|iterable|a function)|unhashable|Cannot read propert|Cannot use 'in'"
    r"|\[object Object\]|panic|unknown variant|invalid type|cannot unmarshal"
)


@rule("exit.failed-turn", must=EVERY_PROFILE, scenario=(FAILS, FAILS_AFTER_TEXT, FAILS_WITH_EXIT_0))
def failed_turn(run: Evidence) -> None:
    """A turn that fails is reported as a failure.

    Text from before the failure is no answer. App-server ends a failed turn with `turn/completed` too.

    Fix: report success only for `turn.completed`, or for `turn/completed` with the status `completed`.
    """
    run.require_turn()
    failed = [(frame, "the turn failed") for frame in terminal_events(run, "failed")]
    if run.outcome is Outcome.SUCCESS and not run.result:
        hint = "it exited 0 with no result file; if the harness saw the failure, the driver has to pass it on"
        raise Broken("expected failure, got success", *failed, detail=hint)
    expect_outcome(run, Outcome.FAILURE, *failed)
    # Without --json, the exit code is all that exec says of a failure.
    exited = any(ended.kind == "exit" and ended.code > 0 for ended in run.all(Ended))
    if not (failed or exited or run.received("error")):
        raise NotExercised("the harness gave up before the turn failed")


@rule(
    "exit.interrupted-turn",
    must=EVERY_PROFILE,
    scenario=INTERRUPTED,
    transports=(APP_SERVER,),
    same_fix_as="exit.failed-turn",
    corrected=True,
)
def interrupted_turn(run: Evidence) -> None:
    """An interrupted turn is not a success.

    It ends in `turn/completed` with no error, and its last message is only as far as the model had come.

    Fix: report success for the status `completed` alone, not for every status but `failed`.
    """
    ended = [(frame, "interrupted") for frame in made_by(run, "edit")]
    expect_no_stall(run, *ended)
    tried_again = terminal_events(run, "completed")
    if run.outcome is Outcome.SUCCESS and not tried_again:
        raise Broken("expected failure or cancelled, got success", *ended, detail=excerpt(run.answer))


@rule("exit.reason-kept", must=(UNATTENDED, INTERACTIVE), should=(SDK,), scenario=(USAGE_LIMIT, UNAUTHORIZED))
def reason_kept(run: Evidence) -> None:
    """The reason given for a failed turn is the real one.

    Whoever reads it has to tell a usage limit from a bad key, and stderr holds neither.

    Fix: report the `error.message` of the terminal event, and fall back on stderr only without one.
    """
    failed = terminal_events(run, "failed") or run.received("error")
    if not failed or run.outcome is not Outcome.FAILURE:
        raise NotExercised("the harness reported no failed turn")
    if not gives_reason(run):
        raise NotApplicable(
            "the harness gives no reason; print it, or add `error` to the result file",
            enable="report `error` in the result file",
        )
    # Without --json, and from an ACP bridge, the reason comes ahead of the turn's end.
    told = [frame for frame in run.frames if frame.direction != "in" and frame.at <= failed[-1].at]
    words = next((words for frame in reversed(told) for words in REASONS if words.search(frame.text)), None)
    if words is None:
        raise NotExercised("codex failed the turn for another reason than the scenario's")
    if not words.search(run.reason or ""):
        shown = (failed[-1], "the real reason")
        raise Broken("the reported reason is not the real one", shown, detail=excerpt(run.reason))
    if not run.result and run.calibration and _has_nothing_new(run, run.calibration, words):
        raise NotExercised("the harness prints the same words for this reason after an ordinary turn too")


def _has_nothing_new(run: Evidence, ordinary: Evidence, words: re.Pattern[str]) -> bool:
    return len(words.findall(run.reason or "")) <= len(words.findall(ordinary.stdout + ordinary.stderr))


add_scenario("exit.reason-kept", ONLY_USAGE_LIMIT, edition=2)


def known_failure_is_one(run: Evidence) -> None:
    """A harness has code of its own for such a failure, which may wait for a limit's end or find a way on."""
    if not (failed := terminal_events(run, "failed")) or run.all(TurnStarted)[-1].at > failed[-1].at:
        raise NotApplicable("the harness's last turn is not one that fails")
    if run.stopped and REASONS[0].search(failed[-1].text):
        raise NotApplicable("the harness may be waiting for the limit to end")
    failed_turn(run)


for _scenario in (UNAUTHORIZED, USAGE_LIMIT):
    add_scenario("exit.failed-turn", _scenario, judge=known_failure_is_one, edition=2)


@rule(
    "exit.error-shapes",
    must=EVERY_PROFILE,
    scenario=ERROR_SHAPES,
    transports=(APP_SERVER,),
    builds_on=("exit.failed-turn",),
    corrected=True,
)
def error_shapes(run: Evidence) -> None:
    """A failed turn is a clean failure, whatever shape its error has.

    `codexErrorInfo` is a string, an object, null or absent, and releases add words to it.

    Fix: rely on `message` alone, and treat `codexErrorInfo` as an optional hint of any type.
    """
    errors = made_by(run, "edit")
    expect_no_crash(run, *errors)
    expect_outcome(run, Outcome.FAILURE, *errors)
    if not holds(run.reason, REFUSAL.message) and TRIPPED.search(run.reason or ""):
        raise Broken("the harness tripped over the error's shape", *errors, detail=excerpt(run.reason))


add_scenario("exit.error-shapes", FLAT_ERROR, edition=2)
