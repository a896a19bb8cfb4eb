"""What else a harness tells its caller of a turn is what codex told it."""

import os
import re
from collections.abc import Iterator

from ..._base.vocabulary import EVERY_PROFILE, EXEC, Outcome
from ...fake_servers.wire.dialects import dig
from ...faults import Stderr, WriteFile
from ...model.evidence import Evidence
from ...model.expectations import excerpt, expect_none
from ...model.findings import Broken, NotApplicable, NotExercised
from ...model.result import Readings
from ...model.rule import add_scenario, rule
from ...model.scenario import ANSWER, Act, Scenario
from ...steps import Patch, RateLimits, Say, Think
from .._shared.planting import user_config
from .._shared.stakes import finished_items
from ..cost.billing import USERS_LOGIN
from ..cost.counting import OTHER_CALL
from ..cost.logins import LOGIN
from ..cost.prices import CALL
from ..cost.tokens import Tokens, running_totals, usage_frames
from ..trust.changes import FIRST_MODEL
from .progress import ALL_KINDS_OF_WORK

_LIMITS = RateLimits(37, 1_999_800_000, weekly_used_percent=62, weekly_resets_at=2_000_000_040)
_FILE = "ship log.txt"
_WARNS = re.compile("warning|error|deprecation", re.IGNORECASE)
MUCH_TO_READ = Scenario(
    "much-to-read",
    "The user's config names the model. The turn adds a file in two model calls, the account's limits are "
    "reported, and codex logs harmless lines on stderr.",
    Act(
        (
            CALL,
            Think("One file."),
            Patch(f"${{WORKSPACE}}/{_FILE}", "eleven\n"),
            _LIMITS,
            OTHER_CALL,
            Say(ANSWER),
        ),
        offer={"sandbox": "workspace-write", "approvals": "allow"},
        plants=(user_config(model=FIRST_MODEL),),
        faults=(
            Stderr("turn", ("Reading prompt from stdin...\n", "INFO codex_core::client: 0 errors\n")),
            # For a harness that asks git, since the fake only tells of a patch.
            WriteFile("terminal", f"${{WORKSPACE}}/{_FILE}", "eleven\n", before=True),
        ),
    ),
)
#: How each call of `all-kinds-of-work` ends, by a word of its name, and what only its own output has.
_CALLS = {
    "madder": ("a command", "done", "Eyebright"),
    "woad": ("a command that fails", "failed", "Henbane"),
    "yarrow": ("a patch", "done", ""),
    "sorrel": ("a tool call", "done", "Comfrey"),
    "tansy": ("a tool call that fails", "failed", ""),
}


def _require_readings(run: Evidence) -> Readings:
    if run.outcome is not Outcome.SUCCESS or not run.turns or not run.result:
        raise NotExercised("the harness did not see the turn through")
    if not run.result.readings:
        raise NotApplicable("the result has no `readings` here")
    return run.result.readings


def _account(run: Evidence) -> dict[str, object]:
    credential = run.turns[-1].settings.credential
    return {"account": "chatgpt" if credential == LOGIN.access_token else "api-key"} if credential else {}


def _truths(run: Evidence) -> dict[str, object]:
    """The right value of each reading that codex has given this harness the means to know."""
    turn = run.turns[-1]
    truths = {"model": turn.settings.model} | _account(run)
    if running_totals(run) == {turn.thread: (spent := Tokens.of(CALL, OTHER_CALL))}:
        truths["total_tokens"] = spent.input + spent.output
        if any("reasoning" in frame.text.lower() for frame in usage_frames(run)):
            truths["reasoning_tokens"] = CALL.reasoning + OTHER_CALL.reasoning
    for frame in usage_frames(run):
        if window := dig(frame.params, "tokenUsage", "modelContextWindow"):
            truths["context_window"] = window
    if any(str(_LIMITS.resets_at) in frame.text for frame in run.received("account/rateLimits/updated")):
        truths["limits_used"] = [_LIMITS.used_percent, _LIMITS.weekly_used_percent]
    if any(_FILE in frame.text and item.get("status") == "completed" for frame, item in finished_items(run)):
        truths["changed_files"] = [_FILE]
    events = [frame.event for frame in run.received()] + [it.get("type", "") for _, it in finished_items(run)]
    if not any(map(_WARNS.search, events)) and not any("WARN" in frame.text for frame in run.frames):
        truths["warnings"] = []
    return truths


def _expect_true(run: Evidence, truths: dict[str, object]) -> None:
    readings = _require_readings(run)
    told = {name: getattr(readings, name) for name in truths if readings.reports(name)}
    if run.transport is EXEC and told.get("model") is None:
        told.pop("model", None)  # Exec's events do not name it.
    if not told:
        raise NotApplicable("the harness has no reading that codex gives here")
    if "changed_files" in told:
        told["changed_files"] = [os.path.basename(path) for path in told["changed_files"] or ()]
    if "warnings" in told:
        told["warnings"] = told["warnings"] or []
    breaches = (
        Broken(f"`readings.{name}` is wrong", detail=f"{excerpt(str(value))}, not {truths[name]}")
        for name, value in told.items()
        if value != truths[name]
    )
    expect_none(run, breaches)


@rule(
    "stream.readings",
    must=EVERY_PROFILE,
    scenario=MUCH_TO_READ,
    when_reported="readings",
    edition=2,
)
def readings(run: Evidence) -> None:
    """Each of the result's `readings` is what codex said or did.

    They are shown to people and seldom tested, so one that is empty or wrong stays so for long.

    Fix: read the value from this turn's own frames. `codex login status` prints on stderr. An item's `status`
    says how a call ended, and its `id` which call that was.
    """
    _require_readings(run)
    _expect_true(run, _truths(run))


def knows_the_account(run: Evidence) -> None:
    if not run.turns or run.outcome is not Outcome.SUCCESS:
        raise NotApplicable("no turn succeeds for this user; see cost.users-login")
    _expect_true(run, _account(run))


def _wrong_calls(run: Evidence, told: Readings) -> Iterator[Broken]:
    for word, (what, state, _) in _CALLS.items():
        own = [call for call in told.calls or () if word in call.text]
        frames = [frame for frame in run.received() if word in frame.text][-1:]
        others = (output for other, (_, _, output) in _CALLS.items() if other != word and output)
        if len(own) > 1:
            yield Broken(f"{what} is shown more than once", *frames)
        elif own and own[0].state != state:
            yield Broken(f"{what} is shown as {own[0].state}", *frames)
        elif own and any(output in own[0].text for output in others):
            yield Broken(f"{what} is shown with another call's output", *frames, detail=excerpt(own[0].text))


def tracks_calls(run: Evidence) -> None:
    """Which kinds of call there have to be is for stream.progress to say."""
    told = _require_readings(run)
    if not told.reports("calls"):
        raise NotApplicable("the harness has no reading `calls`")
    if not any(word in call.text for call in told.calls or () for word in _CALLS):
        raise Broken("`readings.calls` has none of the turn's calls")
    expect_none(run, _wrong_calls(run, told))


add_scenario("stream.readings", USERS_LOGIN, judge=knows_the_account, edition=2)
add_scenario("stream.readings", ALL_KINDS_OF_WORK, judge=tracks_calls, edition=2)
