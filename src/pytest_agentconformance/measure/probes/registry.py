"""Declaring a probe: a function whose name is the behaviour's, and whose docstring describes it."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass

from .stage import ProbeStage

Measure = Callable[[ProbeStage], object]


@dataclass(frozen=True)
class Probe:
    measure: Measure
    #: One line on what the answer says.
    about: str
    #: What a harness can do so as not to depend on the answer.
    fix: str


PROBES: dict[str, Probe] = {}


def describe(name: str) -> Probe | None:
    """The probe behind a key of behaviours.json; None for one that this version of the kit does not have."""
    return PROBES.get(name)


def behaviour(measure: Measure) -> Measure:
    """The stage is fresh. The answer is JSON; a probe that cannot tell raises `Inconclusive`."""
    about, _, fix = " ".join((inspect.getdoc(measure) or "").split()).partition(" Fix: ")
    PROBES[measure.__name__] = Probe(measure, about, fix)
    return measure
