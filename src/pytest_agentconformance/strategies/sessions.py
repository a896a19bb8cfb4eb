"""Holding a Python harness to generated sessions, in this process."""

from collections.abc import Callable, Iterable, Sequence
from os import PathLike
from pathlib import Path
from typing import Any

from .._base.errors import KitError
from .._base.validation import validate
from .._base.vocabulary import Status
from ..model.config import Config, Harness
from ..model.pack import find_pack
from ..model.rule import RULES
from ..model.verdicts import Verdict
from ..reports.failures import describe
from ..rules._shared.generated.cases import load_case
from ..rules.properties.sessions import SESSION_RULES
from ..stage.in_process import Function
from ..stage.stand_in import StandIn
from ..stage.subject import Subject
from ..suite.catalogue import load_built_in, select
from ..suite.examination import Examination
from ..suite.options import Options
from ..suite.runs import Runs

SESSIONS = 30
_SOUND = (Status.PASS, Status.KNOWN, Status.NOT_APPLICABLE)
#: The keys of a harness's table that are about its command.
_NOT_FOR_A_FUNCTION = {"command", "acp", "service", "teardown", "isolate_network", "recordings"}


def check_sessions(
    drive: Callable[[dict[str, Any]], Any],
    *,
    supports: Iterable[str] = (),
    cancel: Callable[[], object] | None = None,
    rules: Sequence[str] = (),
    examples: int = SESSIONS,
    seed: int = 0,
    codex: str | None = None,
    case: str | PathLike[str] | None = None,
    **settings: Any,
) -> dict[str, str]:
    """`drive(case)` gives a result, as a driver does, and keeps the property rules that judge sessions.

    Raises AssertionError with the smallest session that breaks one, or if one that applies was not exercised.
    Otherwise it gives each rule's status. `settings` are more keys of a harness's table, such as `profile`.
    """
    load_built_in()
    harness = _harness([*supports], cancel is not None, settings)
    saved = None if case is None else Path(case).absolute()
    chosen = select([RULES[id] for id in SESSION_RULES], [load_case(saved)[0]] if saved else rules)
    name, root = "in-process", Path.cwd()
    examination = Examination(
        Subject(name, harness, root, StandIn(find_pack(codex)), function=Function(drive, cancel)),
        Config(harness={name: harness}, root=root),
        Options(seed=seed, examples=examples, case=saved, variations=False),
        Runs(workers=1, shared=None),
        baseline=(),
        surveyed=(),
    )
    statuses = {}
    for rule in chosen:
        verdict = examination.verdict(rule)
        if verdict.status not in _SOUND:
            foundations = (examination.verdict(RULES[id]) for id in rule.builds_on if not verdict.scenarios)
            causes = [each for each in foundations if each.status in (Status.FAIL, Status.WARN)]
            raise AssertionError("\n".join(map(_told, [verdict, *causes])))
        statuses[rule.id] = verdict.status.value
    if set(statuses.values()) == {Status.NOT_APPLICABLE}:
        raise AssertionError(f"nothing was checked, as no rule applies: {verdict.message}")
    return statuses


def _harness(supports: list[str], can_cancel: bool, settings: dict[str, Any]) -> Harness:
    if "cancel" in supports and not can_cancel:
        raise KitError("check_sessions: `supports` has cancel; give the function that cancels as `cancel=`")
    for key in sorted(_NOT_FOR_A_FUNCTION & settings.keys()):
        raise KitError(f"check_sessions: `{key}` is for a harness that is a command; leave it out")
    table = {
        "command": ["{python}"],
        "isolate_network": False,
        "supports": supports + ["cancel"] * can_cancel,
    }
    return validate(Harness, table | settings, "check_sessions")


def _told(verdict: Verdict) -> str:
    """The failure as `run` tells it, with a call in place of the command that replays it."""
    scenarios = [
        each.model_copy(update={"again": each.case and f"check_sessions(…, case={each.case!r})"})
        for each in verdict.scenarios
    ]
    return describe(verdict.model_copy(update={"scenarios": scenarios, "again": ""}))
