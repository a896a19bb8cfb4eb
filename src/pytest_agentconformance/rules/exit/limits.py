"""Usage limits, and when they end."""

from ..._base.vocabulary import EVERY_PROFILE, Outcome
from ...model.evidence import Evidence
from ...model.expectations import require_reported
from ...model.findings import Broken, NotApplicable, NotExercised
from ...model.rule import rule
from .._shared.endings import terminal_events
from .failure import LIMITS, ONLY_USAGE_LIMIT

#: Codex's message gives whole minutes, and a harness may add a margin.
EARLY_S, LATE_S = 60, 600


@rule("exit.retry-at", must=EVERY_PROFILE, scenario=ONLY_USAGE_LIMIT, edition=2)
def retry_at(run: Evidence) -> None:
    """After a usage limit, `retry_at` is when the limit ends.

    An account has a window of hours and one of a week, and either can be the full one. A run that is tried
    again too early fails again.

    Fix: of the windows in `account/rateLimits/updated` whose `usedPercent` is 100, take the latest
    `resetsAt`, which is in Unix seconds. Exec gives only the local time in its error message.
    """
    require_reported(run, "retry_at")
    ended = terminal_events(run, "failed") or run.received("error")
    if not ended or not run.result or run.outcome is not Outcome.FAILURE:
        raise NotExercised("the harness reported no failed turn")
    right, reported = LIMITS.weekly_resets_at, run.result.retry_at
    updates = [frame for frame in run.received("account/rateLimits/updated") if str(right) in frame.text]
    if reported is None:
        if not updates:
            raise NotApplicable("codex gives the time only in words here, and the harness leaves it unknown")
        raise Broken("`retry_at` is missing, although codex said when the limit ends", *updates)
    if not right - EARLY_S <= reported <= right + LATE_S:
        mistakes: dict[float, str] = {
            LIMITS.resets_at: ", which is the reset of the window that has room",
            right * 1000: ", in ms",
        }
        raise Broken(
            "`retry_at` is not when the limit ends",
            *updates,
            ended[-1],
            detail=f"expected {right}, got {reported:.0f}{mistakes.get(reported, '')}",
        )
