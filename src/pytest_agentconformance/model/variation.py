"""Variations: changes to a scenario on which a harness's verdict has no business depending."""

import hashlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from .._base.vocabulary import CODEX_TRANSPORTS, Transport
from .scenario import Scenario

#: In the name of a varied scenario, it stands before each variation's.
JOINER = "+"
_MOST_NAMED = 3


@dataclass(frozen=True)
class Variation:
    name: str
    #: A sentence that goes on from the scenario's own.
    about: str
    change: Callable[[Scenario], Scenario]
    transports: tuple[Transport, ...] = CODEX_TRANSPORTS


def varied(scenario: Scenario, variations: Sequence[Variation]) -> Scenario:
    """The scenario with each change made in turn. No other list of variations gives it the same name."""
    changed = scenario
    for variation in variations:
        changed = variation.change(changed)
    names = [variation.name for variation in variations]
    if len(names) > _MOST_NAMED:
        names = [f"{len(names)}-variations-{hashlib.sha256(repr(names).encode()).hexdigest()[:8]}"]
    return replace(
        changed,
        name=JOINER.join([scenario.name, *names]),
        about=" ".join([scenario.about, *(variation.about for variation in variations)]),
    )
