"""A protocol's order as a table: for each event, the states in which it may come and the state it leads to.

A table is about one kind of subject, such as a turn or an item, and each subject has a state of its own. An
event that is out of order still moves its subject on, so that one misplaced line is one finding.
"""

from collections.abc import Hashable, Mapping
from typing import NamedTuple, TypeVar

NEW, OVER = "new", "over"
#: How many subjects are remembered. The least recently seen go first, so memory does not grow with the file.
REMEMBERED = 1024

K = TypeVar("K")
V = TypeVar("V")


class Transition(NamedTuple):
    allowed: tuple[str, ...]
    #: None leaves the state as it is.
    to: str | None
    #: Where the event belongs, to follow the word "expected".
    expected: str


def remember(memory: dict[K, V], key: K, value: V) -> None:
    memory.pop(key, None)
    memory[key] = value
    if len(memory) > REMEMBERED:
        del memory[next(iter(memory))]


class _Place(NamedTuple):
    state: str
    since: str


class Order:
    """Follows the subjects of one table."""

    def __init__(self, table: Mapping[str, Transition]) -> None:
        self._table = table
        self._places: dict[Hashable, _Place] = {}

    def state(self, subject: Hashable = None) -> str:
        return self._places[subject].state if subject in self._places else NEW

    def step(self, event: str, line: int, subject: Hashable = None, *, row: str = "") -> list[str]:
        """What is wrong with an event coming now. `row` names its row of the table, if the event does not."""
        move = self._table.get(row or event)
        if move is None:
            return []
        place = self._places.get(subject, _Place(NEW, ""))
        legal = place.state in move.allowed
        # An event that comes too soon implies the one that is missing before it.
        to = move.to or (None if legal or place.state == OVER else move.allowed[0])
        remember(self._places, subject, _Place(to, f"{event} on line {line}") if to else place)
        if legal:
            return []
        came = f"comes after {place.since}" if place.since else "comes too soon"
        return [f"{event} {came}: expected {move.expected}"]
