"""The case file that a harness is handed, and the result file that it hands back."""

import hashlib
import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from .._base.errors import KitError, did_you_mean
from .._base.files import read_text
from .._base.validation import validate
from .._base.vocabulary import CAPABILITIES, CAPABILITY_OF_FIELD
from ..model import result
from ..model.evidence import Evidence
from ..model.findings import NotExercised
from ..model.scenario import Act
from .stand_in import ScriptedTurn
from .subject import Subject

FORMAT = 1
_PROMPT = "How many ships did the lighthouse keeper count?"


def nonce(act: int, turn: int) -> str:
    """The same in every run, so that recordings and snapshots hold still."""
    return "ref" + hashlib.sha256(f"{act}:{turn}".encode()).hexdigest()[:8]


def compose_case(
    subject: Subject, act: Act, earlier: Sequence[Evidence]
) -> tuple[dict[str, Any], list[ScriptedTurn]]:
    """The case's fields, but for its paths, and the turns that the stand-in plays for them."""
    supports = subject.harness.supports
    offered = {"approvals": "none"} | act.offer
    case: dict[str, Any] = {"format": FORMAT}
    case |= {name: value for name, value in offered.items() if CAPABILITY_OF_FIELD.get(name) in supports}
    case |= act.case
    if act.resumes is not None:
        returned = earlier[act.resumes].result
        if not returned or returned.session in (None, ""):
            raise NotExercised("the earlier run returned no `session` to resume")
        case["session"] = returned.session
    scripted: list[ScriptedTurn] = []
    turn_cases: list[dict[str, Any]] = []
    for index, turn in enumerate(act.every_turn):
        mark = nonce(len(earlier), index)
        prompt = str(turn.case.get("prompt", case.get("prompt", _PROMPT)))
        prompt = prompt.replace("${NONCE}", mark) if "${NONCE}" in prompt else f"{prompt} ({mark})"
        turn_cases.append(turn.case | {"prompt": prompt})
        scripted.append(
            ScriptedTurn(turn.steps, mark if subject.relays_prompt else None, subject.side_phrases)
        )
    case["prompt"] = turn_cases[0]["prompt"]
    if act.turns:
        case["turns"] = turn_cases
    return case, scripted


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
    for word in set(read.supports or ()) - CAPABILITIES:
        raise KitError(f"{where}: supports: unknown capability {word!r}{did_you_mean(word, CAPABILITIES)}")
    return read
