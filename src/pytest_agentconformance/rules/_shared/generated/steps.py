"""Generated steps and faults, of which single turns and whole sessions are both made."""

from collections.abc import Sequence
from typing import Literal

from hypothesis import strategies as st

from ....faults import Chunk, Play
from ....steps import Fail, Patch, Say, Step, Think, Usage
from .texts import CUTS, cuts_in, texts

#: Far from any model's context window, so that real codex compacts nothing.
_MOST_TOKENS = 20_000
_COUNTS = st.just(0) | st.integers(0, 9) | st.integers(0, _MOST_TOKENS)


def _usage(fresh: int, cached: int, written: int, visible: int, reasoning: int) -> Usage:
    return Usage(1 + fresh + cached + written, cached, written, 1 + visible + reasoning, reasoning)


_USAGES = st.builds(_usage, *[_COUNTS] * 5)


def usages() -> st.SearchStrategy[Usage]:
    """The tokens of a model call, as codex counts them. Any slice may be empty."""
    return _USAGES


def _messages(phase: Literal["commentary", "final_answer"]) -> st.SearchStrategy[Say]:
    def message(text: str, has_phase: bool, numbers: Sequence[int]) -> Say:
        return Say(text, phase if has_phase else None, cuts_in(text, numbers))

    return st.builds(message, texts(), st.booleans(), CUTS)


def _note(number: int, text: str) -> Patch:
    return Patch(f"note-{number}.txt", " ".join(text.split()) + "\n")


def _child(steps: tuple[Step, ...], is_late: bool) -> Play:
    return Play("terminal" if is_late else "turn", steps, child=True, before=is_late)


ANSWERS = _messages("final_answer")
REMARKS = _messages("commentary") | texts().map(Think)
NOTES = st.builds(_note, st.integers(0, 999), texts())
EXIT_CODES = st.sampled_from((0, 1, 127))
#: One long write in each round keeps the number of writes, and so a run's time, small.
CHUNKS = st.lists(st.integers(1, 41), max_size=2).map(lambda small: Chunk((*small, 700) if small else ()))
#: A child thread that fails or answers, as its parent's turn starts or ends.
CHILDREN = st.builds(
    _child, st.just((Fail(),)) | st.tuples(_USAGES, st.just(Say("The child thread is done."))), st.booleans()
)
