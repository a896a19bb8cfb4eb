"""A failure that is taken for one of another kind."""

from ..._base.vocabulary import EXEC, Outcome
from ...model.evidence import Evidence
from ...model.expectations import excerpt
from ...model.findings import Broken, NotApplicable
from ...model.rule import add_scenario
from .._shared.endings import gives_reason, holds, terminal_events
from ..cost.irregular import OVERFLOWS
from . import aftermath
from .death import KILLED_MID_LINE
from .failure import HEARSAY, HEARSAY_ENDS, ONLY_USAGE_LIMIT, REASONS, UNAUTHORIZED, known_failure_is_one
from .fallback import ALWAYS_FAILS

_OVERFLOW_WORDS = ("context", "too long", "too large", "token", "compact")


def _require_reason(run: Evidence) -> str:
    if run.stopped or run.outcome is not Outcome.FAILURE or not gives_reason(run):
        raise NotApplicable("the harness gives no reason for a failure here")
    return run.reason or ""


def _expect_no_hearsay(run: Evidence) -> None:
    """A reason may quote the turn's output, and then holds one end of it or the other."""
    if not run.result:
        return
    reason = _require_reason(run)
    own_words = "" if any(holds(reason, end) for end in HEARSAY_ENDS) else reason
    talk = [(frame, "only text") for frame in run.frames if HEARSAY in frame.text][-1:]
    if run.result.retry_at or REASONS[0].search(own_words):
        raise Broken("talk of a usage limit is taken for the reason", *talk, detail=excerpt(reason))
    if terminal_events(run, "failed") and REASONS[1].search(own_words):
        raise Broken("talk of a login is taken for the reason", *talk, detail=excerpt(reason))


def failure_is_not_misread(run: Evidence) -> None:
    aftermath.failure_is_quoted(run)
    _expect_no_hearsay(run)


def death_is_not_misread(run: Evidence) -> None:
    if not run.result or not any(HEARSAY in frame.text for frame in run.received()):
        raise NotApplicable("the harness runs no command, or has no `error` apart from its log")
    _expect_no_hearsay(run)


def refusal_is_no_death(run: Evidence) -> None:
    reason = _require_reason(run)
    if not run.result or not run.result.reports("fault") or not (failed := terminal_events(run, "failed")):
        raise NotApplicable("the harness reports no `fault` for a failed turn")
    if run.result.fault == "transport":
        raise Broken("the provider's refusal is reported as codex's death", *failed, detail=excerpt(reason))


def overflow_is_named(run: Evidence) -> None:
    reason = _require_reason(run)
    if not (failed := terminal_events(run, "failed")):
        raise NotApplicable("the harness left before the context overflowed")
    if not any(word in reason.lower() for word in _OVERFLOW_WORDS):
        raise Broken("the reason does not say that the context is full", failed[-1], detail=excerpt(reason))


def model_is_named(run: Evidence) -> None:
    reason = _require_reason(run)
    if not (failed := terminal_events(run, "failed")):
        raise NotApplicable("the harness runs no turn with these config files")
    usual = "" if run.result or not run.calibration else run.calibration.stdout + run.calibration.stderr
    if reason.lower().count("model") <= usual.lower().count("model") and "not supported" not in reason:
        raise Broken("the reason does not say that the model was refused", failed[-1], detail=excerpt(reason))
    if run.result and (run.result.retry_at or REASONS[0].search(reason)):
        raise Broken("a refused model is reported as a usage limit", failed[-1], detail=excerpt(reason))


add_scenario("exit.own-words", ALWAYS_FAILS, judge=model_is_named, edition=2)
add_scenario("exit.own-words", KILLED_MID_LINE, judge=death_is_not_misread, transports=[EXEC], edition=2)
add_scenario("exit.own-words", ONLY_USAGE_LIMIT, judge=refusal_is_no_death, edition=2)
add_scenario("exit.own-words", UNAUTHORIZED, judge=refusal_is_no_death, edition=2)
add_scenario("exit.own-words", OVERFLOWS, judge=overflow_is_named, edition=2)
add_scenario("exit.failed-turn", OVERFLOWS, judge=known_failure_is_one, edition=2)
