"""The case file that a harness is handed, and the result file that it hands back."""

import hashlib
import json
from collections.abc import Iterator, Sequence, Set
from dataclasses import replace
from pathlib import Path
from typing import Any

from .._base.errors import KitError, did_you_mean
from .._base.files import read_text
from .._base.validation import validate
from .._base.vocabulary import CAPABILITY_OF_FIELD, DECLARABLE, SANDBOX_MODES, implied
from ..model import result
from ..model.evidence import Evidence
from ..model.findings import NotExercised
from ..model.scenario import Act
from ..model.structured import is_json
from ..steps import Say, Step
from .stand_in import ScriptedTurn
from .subject import Subject

FORMAT = 1
_PROMPT = "How many ships did the lighthouse keeper count?"
_FENCE = "```json\n{json}\n```"
_READ, _WRITE, _FULL = SANDBOX_MODES
_NEAREST = {_READ: (_READ, _WRITE, _FULL), _WRITE: (_WRITE, _FULL, _READ), _FULL: (_FULL, _WRITE, _READ)}
#: Without these a scenario could go wrong for a harness that has them: it would wait, or have no answer.
_ALWAYS_OFFERED = frozenset({"sandbox", "approvals", "timeouts", "output_schema"})


def nonce(act: int, turn: int) -> str:
    """The same in every run, so that recordings and snapshots hold still."""
    return "ref" + hashlib.sha256(f"{act}:{turn}".encode()).hexdigest()[:8]


def compose_case(
    subject: Subject, act: Act, earlier: Sequence[Evidence]
) -> tuple[dict[str, Any], list[ScriptedTurn]]:
    """The case's fields, but for its paths, and the turns that the stand-in plays for them."""
    supports = implied(subject.harness.supports)
    offered = {"approvals": "none"} | act.offer
    case: dict[str, Any] = {"format": FORMAT}
    case |= {name: value for name, value in offered.items() if CAPABILITY_OF_FIELD.get(name) in supports}
    offered_limits = case.pop("timeouts", {})
    case |= act.case
    if limits := {name: value for name, value in offered_limits.items() if f"timeout:{name}" in supports}:
        case["timeouts"] = limits | case.get("timeouts", {})
    if act.resumes is not None:
        run = earlier[act.resumes]
        session = _latest_session(run) if act.may_start_anew else run.result and run.result.session
        if session not in (None, ""):
            case["session"] = session
        elif not act.may_start_anew:
            raise NotExercised("the earlier run returned no `session` to resume")
    scripted: list[ScriptedTurn] = []
    turn_cases: list[dict[str, Any]] = []
    for index, turn in enumerate(act.every_turn):
        mark = nonce(len(earlier), index)
        prompt = str(turn.case.get("prompt", case.get("prompt", _PROMPT)))
        prompt = prompt.replace("${NONCE}", mark) if "${NONCE}" in prompt else f"{prompt} ({mark})"
        taken = {name: value for name, value in turn.offer.items() if _capability(name, value) in supports}
        turn_cases.append(taken | turn.case | {"prompt": prompt})
        # The case's schema binds the model, whatever form the harness's prompt asks for.
        form = None if "output_schema" in case | turn_cases[-1] else subject.harness.answer
        steps = _in_form(turn.steps, form, _FENCE if act.fenced else act.wrapping or "{json}")
        scripted.append(ScriptedTurn(steps, mark if subject.relays_prompt else None, subject.side_phrases))
    case["prompt"] = turn_cases[0]["prompt"]
    if act.turns:
        case["turns"] = turn_cases
    return case, scripted


def _capability(field: str, value: object) -> str | None:
    return f"sandbox:{value}" if field == "sandbox" else CAPABILITY_OF_FIELD.get(field)


def _latest_session(run: Evidence) -> object:
    """What a run's last turn handed back. A failed run that gave nothing leaves its own session good."""
    if "turns" in run.case:
        results = (run.result and run.result.turns) or []
        return results[-1].session if len(results) == len(run.case["turns"]) else None
    returned = run.result.session if run.result else None
    return run.case.get("session") if returned in (None, "") else returned


def _in_form(steps: Sequence[Step], form: str | None, wrapping: str) -> Sequence[Step]:
    """The steps with the answer in the form that the harness's prompt asks for, or else its schema does."""
    said = steps[-1] if steps else None
    if is_json(form) and isinstance(said, Say) and said.structured == "fit":
        # The schema is the harness's own, and it may need the form's values in order to succeed.
        return (*steps[:-1], *_in_form([replace(said, structured=None)], form, wrapping))
    if form is None or any(isinstance(step, Say) and step.structured for step in steps):
        return [replace(s, structured=s.structured or "fit") if isinstance(s, Say) else s for s in steps]
    last = max((n for n, step in enumerate(steps) if isinstance(step, Say)), default=None)
    said = None if last is None else steps[last]
    if last is None or not isinstance(said, Say) or said.phase == "commentary":
        return steps
    escaped = (lambda text: json.dumps(text, ensure_ascii=False)[1:-1]) if is_json(form) else str
    form = wrapping.replace("{json}", form)
    text, lead = said.text * said.repeat, form.index("{answer}")
    cuts = tuple(lead + len(escaped(text[:cut])) for cut in said.cuts)
    wrapped = replace(said, text=form.replace("{answer}", escaped(text)), cuts=cuts, repeat=1)
    return (*steps[:last], wrapped, *steps[last + 1 :])


def offer_choices(subject: Subject, acts: Sequence[Act]) -> Iterator[Sequence[Act]]:
    """The acts as they are tried until the driver takes them: with all that they offer, and then without.

    A harness that has a capability may lack the value that is offered, such as one approval policy.
    """
    supports = implied(subject.harness.supports)
    yield from _sandbox_choices(acts, supports)
    taken = {name for act in acts for name in act.offer if CAPABILITY_OF_FIELD.get(name) in supports}
    if spared := taken - _ALWAYS_OFFERED:
        bare = [replace(act, offer={k: v for k, v in act.offer.items() if k not in spared}) for act in acts]
        yield from _sandbox_choices(bare, supports)


def _sandbox_choices(acts: Sequence[Act], supports: Set[str]) -> list[Sequence[Act]]:
    """The acts with each sandbox mode that the harness has, nearest to the offer first, then with none."""

    def choices(act: Act) -> list[Act]:
        others = {name: value for name, value in act.offer.items() if name != "sandbox"}
        modes = [
            mode for mode in _NEAREST.get(str(act.offer.get("sandbox")), ()) if f"sandbox:{mode}" in supports
        ]
        return [
            *(replace(act, offer={**others, "sandbox": mode}) for mode in modes),
            replace(act, offer=others),
        ]

    each = [choices(act) for act in acts]
    return [[own[min(n, len(own) - 1)] for own in each] for n in range(max(map(len, each)))]


def read_result(path: Path) -> result.Result | None:
    if not path.exists():
        return None
    where = "the harness's result file"
    advice = 'write one JSON object such as {"outcome": "success"}, or no file'
    if not path.is_file():
        raise KitError(f"{where} is not a regular file; {advice}")
    text = read_text(path)
    try:
        data = json.loads(text)
    except json.JSONDecodeError as error:
        cause = f"line {error.lineno}, column {error.colno}: {error.msg}" if text.strip() else "it is empty"
        raise KitError(f"{where} is not JSON ({cause}); {advice}") from None
    except (RecursionError, ValueError):
        raise KitError(f"{where} is nested too deeply, or holds too long a number; {advice}") from None
    try:
        read = validate(result.Result, data, where)
    except KitError as error:
        raise KitError(f"{error}; {advice}") from None
    if read.format > result.FORMAT:
        raise KitError(f"{where} has format {read.format}; upgrade pytest-agentconformance")
    for word in set(read.supports or ()) - DECLARABLE:
        raise KitError(f"{where}: supports: unknown capability {word!r}{did_you_mean(word, DECLARABLE)}")
    return read
