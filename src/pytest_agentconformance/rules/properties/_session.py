"""The model of a session: a list of moves, and the scenario that they make.

Any list is a legal session, so that shrinking may leave out any move. A turn takes the moves up to one that
`ends` it, and one that has no such move is answered. Unless a move links it to those before, a turn is a run
of the harness by itself, on the same stage.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from enum import Enum, auto
from typing import Any, cast

from ..._base.values import Json
from ...faults import Cancel, Chunk, Fault
from ...model.scenario import ANSWER, Act, Scenario, Turn
from ...model.variation import Variation, varied
from ...steps import AwaitSteer, Say, Step
from ..approval.requests import asking
from .history import marks

_ASKING = asking("", "").act


class Link(Enum):
    #: The same process goes on in the same thread.
    NEXT_TURN = auto()
    #: The same process opens another thread.
    NEW_THREAD = auto()
    #: A new process resumes the latest session.
    RESUME = auto()
    #: A new process resumes the session that has lain longest.
    RESUME_OLDEST = auto()


@dataclass(frozen=True)
class Move:
    steps: tuple[Step, ...] = ()
    #: They fire in this turn only.
    faults: tuple[Fault, ...] = ()
    #: Fields of the turn's case. A `sandbox` holds for the later turns too.
    case: Json = field(default_factory=dict)
    link: Link | None = None
    ends: bool = False
    #: It holds for the whole session, wherever the move stands.
    variation: Variation | None = None
    #: What it asks of a harness beyond an ordinary turn.
    feature: str | None = None

    def __add__(self, other: "Move") -> "Move":
        steps, faults = self.steps + other.steps, self.faults + other.faults
        return Move(steps, faults, self.case | other.case, other.link or self.link, other.ends)

    def without(self, name: str) -> "Move":
        return replace(self, case={key: value for key, value in self.case.items() if key != name})

    @property
    def cancels(self) -> bool:
        return any(isinstance(fault, Cancel) for fault in self.faults)


@dataclass
class _Run:
    turns: list[Move]
    resumes: int | None


def session(moves: Sequence[Move], *, can_resume: bool) -> Scenario:
    asks = any(move.feature == "approval" for move in moves)
    turns = _turns([move for move in moves if not move.variation])
    *earlier, last = (_act(run, asks) for run in _runs(turns, can_resume))
    scenario = Scenario("session", "A generated session.", last, earlier=tuple(earlier))
    return replace(varied(scenario, [move.variation for move in moves if move.variation]), name=scenario.name)


def _turns(moves: Sequence[Move]) -> Iterator[Move]:
    """The moves of each turn as one."""
    if not moves or not moves[-1].ends:
        moves = [*moves, Move((Say(ANSWER),), ends=True)]
    turn, number = Move(), 1
    for move in moves:
        if move.cancels:
            # The cancel comes at the turn's first message, which has to be the move's own.
            silent = tuple(step for step in turn.steps if not isinstance(step, Say | AwaitSteer))
            turn = replace(turn, steps=silent).without("steer")
        turn += move
        if turn.ends:
            yield replace(turn, steps=tuple(_marked(turn.steps, number)))
            kept = {name: value for name, value in turn.case.items() if name == "sandbox"}
            turn, number = Move(case=kept), number + 1


def _marked(steps: Sequence[Step], number: int) -> Iterator[Step]:
    """Each message opens with a word of its turn, and the answer closes with another."""
    opening, closing = marks(number)
    for place, step in enumerate(steps, 1):
        if isinstance(step, Say):
            words = [opening, step.text, *[closing] * (place == len(steps))]
            yield replace(step, text=" ".join(words), cuts=tuple(cut + len(opening) + 1 for cut in step.cuts))
        else:
            yield step


def _runs(turns: Iterator[Move], can_resume: bool) -> list[_Run]:
    runs: list[_Run] = []
    # Only the latest run of a thread is resumed: what an older one handed back is out of date.
    resumable: list[int] = []
    for turn in turns:
        link = turn.link if runs else None
        if link in (Link.NEXT_TURN, Link.NEW_THREAD) and runs[-1].turns[-1].cancels:
            link = Link.RESUME if can_resume and link is Link.NEXT_TURN else None
        if link is Link.NEW_THREAD:
            runs[-1].turns.append(turn.without("compact") + Move(case={"new_thread": True}))
        elif link is Link.NEXT_TURN:
            runs[-1].turns.append(turn)
        else:
            resumes = resumable.pop(-1 if link is Link.RESUME else 0) if link else None
            runs.append(_Run([turn.without("compact")], resumes))
            resumable.append(len(runs) - 1)
    return runs


def _act(run: _Run, asks: bool) -> Act:
    first, *later = run.turns
    faults = tuple(
        fault if isinstance(fault, Chunk) or not later else replace(cast(Any, fault), turn=index)
        for index, turn in enumerate(run.turns)
        for fault in turn.faults
    )
    act = Act(
        offer=_ASKING.offer if asks else {},
        plants=_ASKING.plants if asks else (),
        faults=faults,
        resumes=run.resumes,
        may_start_anew=run.resumes is not None,
    )
    if not later:
        return replace(act, steps=first.steps, offer=act.offer | first.case)
    # A driver that reads its handler once, from the whole case, gets none, and so has nothing to allow.
    no_handler: Json = {"approvals": "none"} if any("approvals" in turn.case for turn in run.turns) else {}
    sandbox = {name: value for name, value in first.case.items() if name == "sandbox"}
    turns = tuple(Turn(turn.steps, no_handler | turn.case) for turn in run.turns)
    return replace(act, turns=turns, offer=act.offer | sandbox)
