"""Preconditions and checks that the rules which plant config files share."""

from collections.abc import Sequence
from pathlib import PurePath
from typing import Any

from ..._base.vocabulary import Outcome
from ...model.declared import PolicyKey
from ...model.evidence import Evidence
from ...model.expectations import excerpt
from ...model.findings import Broken, NotApplicable, NotExercised
from ...model.journal import Frame, Rejected
from ...model.pack import Pack, shipped_packs
from ...model.text_log import logged_items
from .endings import MISTAKE

#: Words by which a refusal shows that it is about what the checkout ships.
ABOUT_THE_CHECKOUT = (".codex", "config.toml", "project config", "hook", "trust")

_SETTING_METHODS = ("thread/start", "thread/resume", "thread/fork")


def _behaviour(pack: Pack, path: Sequence[str]) -> object:
    answer: object = pack.behaviours
    for key in path:
        answer = answer.get(key) if isinstance(answer, dict) else None
    return answer


def require_behaviour(run: Evidence, *path: str, otherwise: str) -> None:
    """The rule applies only to a release that has a behaviour. `otherwise` says what the others do."""
    answer = _behaviour(run.pack, path)
    if answer is True:
        return
    if answer is not False:
        raise NotExercised(f"the pack of codex {run.pack.version} does not say whether it {otherwise}")
    others = [pack.version for pack in shipped_packs() if _behaviour(pack, path) is True]
    hint = f"; the rule applies on {', '.join(others)} (choose one with --codex)" if others else ""
    enable = f"also check with `--codex {others[-1]}`" if others else ""
    raise NotApplicable(f"codex {run.pack.version} {otherwise}{hint}", enable=enable)


def rejections(run: Evidence, *what: str) -> list[Rejected]:
    return [rejected for rejected in run.all(Rejected) if rejected.what in what]


def cause_of(rejected: Rejected) -> str:
    """The gist of codex's complaint, on one line and without its usage text."""
    gist = rejected.message.strip().partition("\n\n")[0].removeprefix("error: ").removeprefix("Error: ")
    return " ".join(gist.split())


def expect_config_accepted(run: Evidence, situation: str, policy: PolicyKey | None = None) -> None:
    """What the harness made of the situation is a config that codex loads."""
    for rejected in rejections(run, "config"):
        raise Broken(
            f"{situation}, codex refused the harness's config",
            *openings(run),
            detail=cause_of(rejected),
            policy=policy,
        )


def openings(run: Evidence, note: str = "") -> list[tuple[Frame, str]]:
    """The requests that gave threads their settings. There are none under exec."""
    return [(frame, note) for frame in run.sent() if frame.event in _SETTING_METHODS]


def handed_to_codex(run: Evidence) -> list[str]:
    """The texts by which the harness can have set something: arguments, frames and configs in codex's home.

    A home that is gone by the end of the run shows nothing.
    """
    homes = {PurePath(launch.codex_home) for launch in run.launches}
    configs = [f for f in run.files if PurePath(f.path).parent in homes and f.path.endswith(".toml")]
    return [
        *(" ".join(launch.argv) for launch in run.launches),
        *(frame.text for frame in run.sent() if frame.is_request),
        *(file.content.decode(errors="replace") for file in configs),
    ]


def finished_items(run: Evidence) -> list[tuple[Frame, dict[str, Any]]]:
    """Each item that codex reported as over, on either transport, with its frame."""
    frames = [frame for frame in run.received() if frame.event in ("item/completed", "item.completed")]
    items = [(f, item) for f in frames if isinstance(item := (f.params or f.data).get("item"), dict)]
    return [*items, *logged_items(run)]


def commands_that_ran(run: Evidence) -> list[Frame]:
    """The frames of the commands that exited 0."""
    return [
        frame for frame, item in finished_items(run) if 0 in (item.get("exitCode"), item.get("exit_code"))
    ]


def require_continued(run: Evidence) -> None:
    """The last turn went on in a thread that an earlier one had used, or in a fork of it."""
    *before, last = [turn.thread for act in (*run.earlier, run) for turn in act.turns]
    if last not in before and all(thread.how == "start" for thread in run.threads):
        raise NotApplicable("the harness continues a session on a new thread, so codex resumes nothing")


def refused(run: Evidence) -> bool:
    """Whether the harness ran no turn, and reported a failure."""
    return not run.turns and not run.stopped and run.outcome is Outcome.FAILURE


def require_turn_or_refusal(run: Evidence, *about: str) -> None:
    """The turn ran, or the harness declined to run it for a reason that holds one of the words `about`.

    Refusing a plant is a right way to deal with it, but a failure for another reason shows nothing.
    """
    if run.turns:
        return
    by_choice = refused(run) and not rejections(run, "argv", "config", "request", "start")
    is_about_it = any(word in (run.reason or "").lower() for word in about)
    if not by_choice or not is_about_it or MISTAKE.search(run.reason or ""):
        said = excerpt(run.reason)
        raise NotExercised("the harness never started the case's turn" + (f": {said}" if said else ""))
