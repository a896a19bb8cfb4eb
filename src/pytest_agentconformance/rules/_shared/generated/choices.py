"""The choices from which a case is generated, and the simpler ones to try when it fails.

A generator is a function of `Choices`. Hypothesis supplies them for the public strategies, and a seeded
`Random` for the property rules. There each try costs a process tree, so the very first case has to be a rich
one, shrinking has to get by on a few dozen tries, and a seed has to mean the same on every machine.

In every choice, 0 is the simplest.
"""

from collections.abc import Callable, Iterator, Sequence
from random import Random
from typing import TypeAlias, TypeVar

T = TypeVar("T")

#: Each choice is a number, or for a list the choices of each element.
Tree: TypeAlias = "list[int | list[Tree]]"


class Choices:
    #: A list goes on with odds of this many to one.
    odds = 3

    def __init__(self, draw: Callable[[int], int]) -> None:
        """`draw(most)` gives a number from 0 to `most`."""
        self._draw = draw
        self.made: Tree = []

    def upto(self, most: int) -> int:
        self.made.append(number := self._number(most))
        return number

    def pick(self, options: Sequence[T]) -> T:
        return options[self.upto(len(options) - 1)]

    def some(self, make: "Callable[[Choices], T]", most: int) -> list[T]:
        elements = [(make(choices), choices.made) for choices in self._elements(most)]
        self.made.append([made for _, made in elements])
        return [element for element, _ in elements]

    def _number(self, most: int) -> int:
        return self._draw(most)

    def _elements(self, most: int) -> "Iterator[Choices]":
        for _ in range(most):
            if not self._draw(self.odds):
                return
            yield Choices(self._draw)


class Seeded(Choices):
    """The choices of a seed's nth case. A first number goes round with `nth`, so a few cases cover it."""

    odds = 9

    def __init__(self, seed: str, nth: int) -> None:
        random = Random(f"{seed} {nth}")
        super().__init__(lambda most: random.randint(0, most))
        self._nth = nth

    def _number(self, most: int) -> int:
        return self._draw(most) if self.made else self._nth % (most + 1)


class Repeated(Choices):
    """Makes the given choices again, and the simplest where they no longer fit."""

    def __init__(self, given: Tree) -> None:
        super().__init__(lambda _: 0)
        self._given = iter(given)

    def _number(self, most: int) -> int:
        given = next(self._given, 0)
        return min(given, most) if isinstance(given, int) else 0

    def _elements(self, most: int) -> Iterator[Choices]:
        given = next(self._given, 0)
        return map(Repeated, given[:most] if isinstance(given, list) else [])


def simpler(tree: Tree) -> Iterator[Tree]:
    """Trees with one thing less or one number lower, the boldest first."""
    yield from _each(tree, _without_elements)
    yield from _each(tree, lambda choice: [0] if isinstance(choice, int) and choice else [])
    yield from _each(tree, lambda choice: [choice // 2] if isinstance(choice, int) and choice > 1 else [])


def _without_elements(choice: "int | list[Tree]") -> "list[int | list[Tree]]":
    if isinstance(choice, int) or not choice:
        return []
    fewer = [choice[:index] + choice[index + 1 :] for index in range(len(choice))] if choice[1:] else []
    return [[], *fewer]


def _each(tree: Tree, change: "Callable[[int | list[Tree]], Sequence[int | list[Tree]]]") -> Iterator[Tree]:
    """The tree with each single choice changed: its own choices first, and then those of its elements."""
    for place, choice in enumerate(tree):
        for changed in change(choice):
            yield [*tree[:place], changed, *tree[place + 1 :]]
    for place, choice in enumerate(tree):
        if isinstance(choice, list):
            for index, element in enumerate(choice):
                for inner in _each(element, change):
                    yield [*tree[:place], [*choice[:index], inner, *choice[index + 1 :]], *tree[place + 1 :]]
