"""Telling the case's turn from a harness's own turns that quote the prompt, as one for a title does.

A stand-in gives the scenario's steps to the first turn whose prompt holds the case's nonce. If the harness
first asks the model to "write a title for: PROMPT", that turn takes the steps, the real one gets the harmless
answer, and every rule would judge the wrong turn. A stand-in cannot know better, as it sees one turn at a
time.

The kit can, once the calibration run is over. Among the turns that quoted the prompt it picks the side turns,
and from each a phrase that no other prompt holds. Later scripts list these under `unless`, and a turn with
such a phrase claims nothing.
"""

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
    """Whether the turn that played the steps was a side turn, and one of the `later` ones the real turn.

    The signs, strongest first: the real turn's prompt is the case's and no more; the side turn alone runs on
    an ephemeral thread; the harness handed back the side answer. That comes last, since a harness that
    wrongly hands back its title must still be caught.
    """
    if not later or played.prompt.strip() == run.case["prompt"]:
        return False
    if any(turn.prompt.strip() == run.case["prompt"] for turn in later):
        return True
    ephemeral = {thread.id for thread in run.threads if thread.ephemeral}
    if (played.thread in ephemeral) != all(turn.thread in ephemeral for turn in later):
        return played.thread in ephemeral
    answer = run.answer or ""
    return SIDE_ANSWER in answer and ANSWER not in answer


def _own_phrase(prompt: str, others: Sequence[str], run: Evidence) -> str:
    wording = prompt.replace(run.case["prompt"], "/").replace(run.places["STAGE"], "/")
    phrases: list[str] = [it for it in _PHRASE.findall(wording) if not _BY_CHANCE.fullmatch(it)]
    return max((it for it in phrases if not any(it in other for other in others)), key=len, default="")
