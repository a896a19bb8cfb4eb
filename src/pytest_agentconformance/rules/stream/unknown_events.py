"""Lines that the harness has never seen: junk, and what a later release may add."""

from pydantic import JsonValue

from ..._base.vocabulary import APP_SERVER, EVERY_PROFILE, EXEC, Kind, Outcome
from ...faults import Edit, Insert
from ...model.evidence import Evidence
from ...model.findings import NotApplicable
from ...model.rule import add_scenario, rule
from ...model.scenario import Act, Scenario
from .._shared.endings import expect_answer, expect_no_crash, made_by
from .._shared.items import OF_THE_TURN, command_frames, item_frames
from .framing import STDERR_NOT_UTF8

BANNER = Scenario(
    "banner-on-stdout",
    "A banner and a blank line come before the first frame, as from a wrapper script.",
    Act(faults=(Insert("launch", ("Now using node v22.11.0 (npm v10.9.0)", "")),)),
)
BLANK_LINE = Scenario(
    "blank-line", "A blank line comes in the middle of the turn.", Act(faults=(Insert("turn", ("",)),))
)
NOT_OBJECTS = Scenario(
    "json-that-is-no-object",
    "In the middle of the turn come lines of JSON that are not objects.",
    Act(faults=(Insert("turn", ("null", "42", '"ready"', "[]")),)),
)

_NEW_FIELD: JsonValue = {"bearing": 270}
_NEW_ITEM: dict[str, JsonValue] = {"id": "item_90", "tides": [{"height": 4.2}]}
_NOTIFICATIONS: tuple[dict[str, JsonValue], ...] = (
    {"method": "thread/tide/updated", "params": OF_THE_TURN | {"height": 4.2}},
    {"method": "thread/status/changed", "params": {"threadId": "${THREAD}", "status": {"type": "drifting"}}},
    *item_frames(APP_SERVER, _NEW_ITEM | {"type": "tideTable"}, {}),
    *command_frames(APP_SERVER, "item_91", status="deferred"),
)
_EVENTS: tuple[dict[str, JsonValue], ...] = (
    {"type": "tide.updated", "height": 4.2},
    *item_frames(EXEC, _NEW_ITEM | {"type": "tide_table"}, {}),
    *command_frames(EXEC, "item_91", status="deferred"),
)
FROM_THE_FUTURE = Scenario(
    "unknown-events",
    "The turn has notifications, item types, fields and enum words that no release has yet.",
    Act(
        faults=(
            Insert("turn", _NOTIFICATIONS, transport=APP_SERVER),
            Edit("message", {"/params/item/wind": _NEW_FIELD}, transport=APP_SERVER),
            Edit("terminal", {"/wind": _NEW_FIELD, "/params/turn/wind": _NEW_FIELD}, transport=APP_SERVER),
            Insert("turn", _EVENTS, transport=EXEC),
            Edit("message", {"/item/wind": _NEW_FIELD}, transport=EXEC),
            Edit("terminal", {"/wind": _NEW_FIELD}, transport=EXEC),
        ),
    ),
)


@rule("stream.junk-line", must=EVERY_PROFILE, scenario=(BANNER, NOT_OBJECTS))
def junk_line(run: Evidence) -> None:
    """A line that is no JSON object is skipped, or fails the run cleanly.

    Version managers and wrapper scripts print to the same stdout. A reader that dies of it unnoticed leaves
    the turn waiting for ever.

    Fix: skip a line unless it parses to an object, and fail the turn if the reader ever stops.
    """
    junk = [(frame, "junk") for frame in made_by(run, "insert")]
    expect_no_crash(run, *junk)
    if run.outcome is Outcome.SUCCESS:
        expect_answer(run, *junk)


@rule(
    "stream.junk-skipped",
    should=EVERY_PROFILE,
    scenario=(BANNER, BLANK_LINE, NOT_OBJECTS),
    kind=Kind.HARDENING,
    builds_on=["stream.junk-line"],
    edition=2,
)
def junk_skipped(run: Evidence) -> None:
    """A line that is no JSON object, or on stderr no UTF-8, does not cost the turn.

    A harness that fails on a wrapper's banner fails in every run on that machine, though codex works.

    Fix: log such a line, and read on. Decode stderr with replacement.
    """
    expect_answer(run, *((frame, "junk") for frame in made_by(run, "insert")))


def stray_bytes_are_skipped(run: Evidence) -> None:
    junk = [(frame, "no UTF-8") for frame in made_by(run, "latin-1")]
    if run.stopped:
        raise NotApplicable("the harness stalls; see stream.stderr-flood")
    expect_answer(run, *junk)


add_scenario("stream.junk-line", BLANK_LINE, edition=2)
add_scenario("stream.junk-skipped", STDERR_NOT_UTF8, judge=stray_bytes_are_skipped, edition=2)


@rule("stream.unknown-events", must=EVERY_PROFILE, scenario=FROM_THE_FUTURE, corrected=True)
def unknown_events(run: Evidence) -> None:
    """Notifications, item types, fields and enum words that the harness does not know are passed over.

    Nearly every release of codex adds some.

    Fix: give every switch over codex's words a default that does nothing, and parse with open types.
    """
    run.require_fault("insert")
    expect_answer(run, *((frame, "new") for frame in run.received() if frame.fault))
