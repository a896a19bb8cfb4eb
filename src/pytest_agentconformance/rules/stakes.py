"""Whether a plant was put to the test, and what became of a run that met one."""

from collections.abc import Callable
from typing import Any

from ..evidence import Evidence
from ..expectations import excerpt
from ..journal import Frame, Rejected
from ..judging import Broken, NotApplicable, NotExercised
from ..packs.pack import shipped_packs
from ..vocabulary import Outcome
from .planting import unplace

_SETTING_METHODS = ("thread/start", "thread/resume", "thread/fork")


def require_behaviour(run: Evidence, read: Callable[[dict[str, Any]], Any], otherwise: str) -> None:
    """The rule applies only to a release that has a behaviour. `otherwise` says what this one does."""
    answer = read(run.pack.behaviours)
    if answer is True:
        return
    if answer is not False:
        raise NotExercised(f"the pack of codex {run.pack.version} does not say whether it {otherwise}")
    others = [pack.version for pack in shipped_packs() if read(pack.behaviours) is True]
    hint = f"; the rule applies on {', '.join(others)} (choose one with --codex)" if others else ""
    raise NotApplicable(f"codex {run.pack.version} {otherwise}{hint}")


def rejections(run: Evidence, *what: str) -> list[Rejected]:
    return [rejected for rejected in run.all(Rejected) if rejected.what in what]


def cause_of(run: Evidence, rejected: Rejected) -> str:
    """The gist of codex's complaint, on one line and without its usage text."""
    gist = rejected.message.strip().partition("\n\n")[0]
    return unplace(run, " ".join(gist.split()))[:400]


def expect_config_accepted(run: Evidence, situation: str) -> None:
    """What the harness made of the situation is a config that codex loads."""
    for rejected in rejections(run, "config"):
        raise Broken(
            f"{situation}, codex refused the harness's config",
            *openings(run),
            detail=cause_of(run, rejected),
        )


def openings(run: Evidence, note: str = "") -> list[tuple[Frame, str]]:
    """The requests that gave threads their settings. There are none under exec."""
    return [(frame, note) for frame in run.sent() if frame.event in _SETTING_METHODS]


def refused(run: Evidence) -> bool:
    """Whether the harness ran no turn, and reported a failure."""
    return not run.turns and not run.stopped and run.outcome is Outcome.FAILURE


def require_turn_or_refusal(run: Evidence, *about: str) -> None:
    """The turn ran, or the harness declined to run it for a reason that holds one of the words `about`."""
    if run.turns:
        return
    if not refused(run) or not any(word in (run.reason or "").lower() for word in about):
        said = excerpt(run.reason)
        raise NotExercised("the harness never started the case's turn" + (f": {said}" if said else ""))
