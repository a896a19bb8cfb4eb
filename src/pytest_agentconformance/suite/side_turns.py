"""Telling the case's turn from a harness's own turns that quote the prompt, as one for a title does."""

import re
from collections.abc import Sequence

from ..fake_servers.script import SIDE_ANSWER
from ..model.evidence import Evidence
from ..model.journal import TurnStarted
from ..model.scenario import ANSWER

#: Words alone, which are the same in every run and need no escaping in JSON.
_PHRASE = re.compile(r"[^\W\d_]+(?: [^\W\d_]+)*")
#: What an id may hold, or any other prompt.
_BY_CHANCE = re.compile(r"[a-fA-F]+|[ -~]{,3}")


def side_phrases(run: Evidence) -> set[str]:
    """For each side turn of an ordinary run, words that only its prompt holds."""
    quoting = [turn for turn in run.all(TurnStarted) if run.case["prompt"] in turn.prompt]
    if len(quoting) < 2 or not run.turns:
        return set()
    played = run.turns[0]
    later = [turn for turn in quoting if turn.at > played.at]
    sides = [played] if _took_the_script(run, played, later) else [t for t in quoting if t.index is None]
    rest = [turn.prompt for turn in quoting if turn not in sides]
    return {phrase for turn in sides if (phrase := _own_phrase(turn.prompt, rest, run))}


def _took_the_script(run: Evidence, played: TurnStarted, later: Sequence[TurnStarted]) -> bool:
    """The answer is asked last, since a harness that hands back a title as its answer must be caught."""
    if not later or played.prompt.strip() == run.case["prompt"]:
        return False
    if any(turn.prompt.strip() == run.case["prompt"] for turn in later):
        return True
    fleeting = {thread.id for thread in run.threads if thread.ephemeral}
    if (played.thread in fleeting) != all(turn.thread in fleeting for turn in later):
        return played.thread in fleeting
    answer = run.answer or ""
    return SIDE_ANSWER in answer and ANSWER not in answer


def _own_phrase(prompt: str, others: Sequence[str], run: Evidence) -> str:
    wording = prompt.replace(run.case["prompt"], "/").replace(run.places["STAGE"], "/")
    phrases: list[str] = [it for it in _PHRASE.findall(wording) if not _BY_CHANCE.fullmatch(it)]
    return max((it for it in phrases if not any(it in other for other in others)), key=len, default="")
