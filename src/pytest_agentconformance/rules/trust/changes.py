"""Sessions whose options change on the way, and how to find the turns that did not follow."""

from collections.abc import Callable, Iterator
from typing import Any

from ..._base.canaries import canary
from ..._base.values import Json
from ...fake_servers.tables import dig
from ...model.evidence import Evidence
from ...model.journal import Frame, TurnStarted
from ...model.scenario import ANSWER, Act, Plant, Scenario, Turn
from ...steps import Pause, Say, Usage
from .._shared.planting import GATEWAY, IMAGES, image_plants, supplied, user_config
from .._shared.stakes import openings
from ..exit.structured import SCHEMA

#: Every shipped release has these. The first is the one that the user's config usually names. A change
#: between the other two is one for which codex does not compact the thread.
USUAL_MODEL, FIRST_MODEL, SECOND_MODEL = "gpt-5.5", "gpt-5.6-terra", "gpt-5.6-luna"
FIRST_CALL = Usage(input=3000, cached=1200, cache_write=300, output=170, reasoning=40)
SECOND_CALL = Usage(input=7300, cached=5120, cache_write=640, output=410, reasoning=130)
_PRICES: Json = {
    FIRST_MODEL: {"input": 1250.0, "cached": 125.0, "cache_write": 2500.0, "output": 10000.0},
    SECOND_MODEL: {"input": 250.0, "cached": 25.0, "cache_write": 500.0, "output": 2000.0},
}
_OTHER_FOLDER = "${WORKSPACE}/packages/web"
_PLANTS = (*image_plants(), Plant(f"{_OTHER_FOLDER}/README.md", "The web package.\n"))
_ASKS, _NEVER = ({"approval": approval, "reviewer": "user"} for approval in ("on-request", "never"))
#: Put into TOML as they are, the first is read as other words, and the second loses its outer quotes.
_WITH_BACKSLASHES, _IN_QUOTES = r"Logs are in C:\temp\new.", '"Be brief" is the motto, and "be right"'

_BEFORE: Json = {
    "instructions": _WITH_BACKSLASHES,
    "model": FIRST_MODEL,
    "effort": "high",
    "sandbox": "read-only",
    "policy": _ASKS,
    "images": IMAGES[:1],
    "mcp_servers": [supplied("tracker", TRACKER_TOKEN=canary("expired-token"))],
    "prices": _PRICES,
}
_AFTER: Json = {
    "instructions": _WITH_BACKSLASHES,
    "model": SECOND_MODEL,
    "effort": "low",
    "sandbox": "workspace-write",
    "policy": _NEVER,
    "images": IMAGES[1:],
    "mcp_servers": [supplied("tracker", TRACKER_TOKEN=canary("fresh-token")), supplied("clock")],
    "prices": _PRICES,
    "disable_tools": ["shell"],
    "output_schema": SCHEMA,
    "workspace": _OTHER_FOLDER,
}
CHANGED_ON_RESUME = Scenario(
    "options-change-on-resume",
    "A session is resumed with another value for each option that the harness supports. The user's config "
    "names a provider of their own.",
    Act((SECOND_CALL, Say(ANSWER)), offer=_AFTER, resumes=0),
    earlier=(
        Act(
            (FIRST_CALL, Say(ANSWER)),
            offer=_BEFORE,
            plants=(*_PLANTS, user_config(**GATEWAY)),
        ),
    ),
)

_USUAL: Json = {"model": SECOND_MODEL, "effort": "medium", "policy": _ASKS, "sandbox": "danger-full-access"}
_OTHER: Json = {
    "model": FIRST_MODEL,
    "effort": "high",
    "policy": _NEVER,
    "sandbox": "workspace-write",
    "output_schema": SCHEMA,
}
CHANGED_BETWEEN_TURNS = Scenario(
    "options-change-between-turns",
    "In one process the second turn has other options than the first, and the third goes back to the usual "
    "ones. A fourth has the other options on a new thread.",
    Act(
        turns=(
            Turn(offer=_USUAL | {"images": IMAGES[:1]}),
            Turn(offer=_OTHER | {"instructions": _WITH_BACKSLASHES}),
            Turn(offer=_USUAL | {"images": IMAGES[1:]}),
            Turn(case={"new_thread": True}, offer=_OTHER | {"workspace": _OTHER_FOLDER}),
        ),
        offer=_USUAL | {"instructions": _IN_QUOTES},
        plants=(*_PLANTS, user_config(model=SECOND_MODEL)),
    ),
)
DIFFER_AT_ONCE = Scenario(
    "options-differ-at-once",
    "Two turns run at once, each on a thread of its own, and the second has other options.",
    Act(
        turns=tuple(
            Turn((Pause(0.2), Say(ANSWER)), {"new_thread": True}, offer)
            for offer in (_USUAL, _OTHER | {"workspace": _OTHER_FOLDER})
        ),
        case={"concurrent": True},
        offer=_USUAL,
        plants=_PLANTS,
    ),
)


def case_of(run: Evidence, turn: TurnStarted) -> Json:
    """The whole case with the turn's own fields."""
    return run.case | run.case["turns"][turn.index] if "turns" in run.case else run.case


def which(run: Evidence, turn: TurnStarted) -> str:
    if "turns" in run.case:
        return f"turn {(turn.index or 0) + 1}"
    if "session" not in run.case:
        return "the turn"
    return "the turn on a new thread" if is_new(run, turn) else "the resumed turn"


def is_new(run: Evidence, turn: TurnStarted) -> bool:
    """Whether it is the first turn of a thread that has no history."""
    is_first = turn is next(each for each in run.turns if each.thread == turn.thread)
    return is_first and all(thread.how == "start" for thread in run.threads if thread.id == turn.thread)


def requests_for(run: Evidence, turn: TurnStarted) -> list[Frame]:
    """The requests that opened the turn's thread and started the turn."""
    kinds = ([frame for frame, _ in openings(run)], run.sent("turn/start"))
    return [frame for kind in kinds for frame in [each for each in kind if each.at <= turn.at][-1:]]


def requests_of_thread(run: Evidence, turn: TurnStarted) -> Iterator[Frame]:
    """All that opened or named the turn's thread on its codex, up to the turn's start."""
    for frame in run.sent():
        if frame.is_request and frame.launch == turn.launch and frame.at <= turn.at:
            opened = (dig(reply.data, "result", "thread", "id") for reply in run.replies_to(frame))
            if turn.thread in (frame.params.get("threadId"), *opened):
                yield frame


def unmet(run: Evidence, field: str, meets: Callable[[TurnStarted, Any], bool]) -> list[TurnStarted]:
    """The turns whose case has the field, and that ran without it.

    A driver may read a field from the whole case only. So a turn's own value counts only if some turn got its
    own, which the one on a new thread does wherever the driver passes it on. A turn's own workspace is
    sent only to a harness that has promised to take it.
    """
    asked = [(turn, case[field]) for turn in run.turns if field in (case := case_of(run, turn))]
    own = [meets(turn, value) for turn, value in asked if value != run.case.get(field)]
    if not any(own) and field != "workspace":
        asked = [(turn, value) for turn, value in asked if value == run.case.get(field)]
    return [turn for turn, value in asked if not meets(turn, value)]
