"""A conformance kit and pytest plugin for programs that drive the codex CLI.

The public API is the names below, and the modules `steps`, `faults` and `strategies`. pytest imports this
package in every run, so each name is loaded on first use.
"""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from ._base.canaries import KEY as KEY
    from ._base.canaries import canary as canary
    from ._base.errors import KitError as KitError
    from ._base.vocabulary import EVERY_PROFILE as EVERY_PROFILE
    from ._base.vocabulary import Kind as Kind
    from ._base.vocabulary import Outcome as Outcome
    from ._base.vocabulary import Profile as Profile
    from ._base.vocabulary import Transport as Transport
    from .model.evidence import Evidence as Evidence
    from .model.expectations import expect_no_stall as expect_no_stall
    from .model.expectations import expect_none as expect_none
    from .model.expectations import expect_outcome as expect_outcome
    from .model.findings import Broken as Broken
    from .model.findings import NotApplicable as NotApplicable
    from .model.findings import NotExercised as NotExercised
    from .model.rule import add_scenario as add_scenario
    from .model.rule import rule as rule
    from .model.scenario import PLAIN as PLAIN
    from .model.scenario import Act as Act
    from .model.scenario import Plant as Plant
    from .model.scenario import Scenario as Scenario
    from .model.scenario import Turn as Turn
    from .scripted import ScriptedCodex as ScriptedCodex

_HOMES = {
    "_base.canaries": ("KEY", "canary"),
    "_base.errors": ("KitError",),
    "model.evidence": ("Evidence",),
    "model.expectations": ("expect_no_stall", "expect_none", "expect_outcome"),
    "model.findings": ("Broken", "NotApplicable", "NotExercised"),
    "model.rule": ("add_scenario", "rule"),
    "model.scenario": ("PLAIN", "Act", "Plant", "Scenario", "Turn"),
    "scripted": ("ScriptedCodex",),
    "_base.vocabulary": ("EVERY_PROFILE", "Kind", "Outcome", "Profile", "Transport"),
}
__all__ = [name for names in _HOMES.values() for name in names]


def __getattr__(name: str) -> Any:
    for module, names in _HOMES.items():
        if name in names:
            if module == "model.rule":
                # A user's rules and scenarios may refer to ours.
                importlib.import_module(".suite.catalogue", __name__).load_built_in()
            return getattr(importlib.import_module(f".{module}", __name__), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
