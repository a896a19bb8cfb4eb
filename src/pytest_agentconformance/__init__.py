"""A conformance kit and pytest plugin for programs that drive the codex CLI.

The public API is the names below, and the modules `steps`, `faults` and `strategies`. pytest imports this
package in every run, so each name is loaded on first use.
"""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .canaries import KEY as KEY
    from .canaries import canary as canary
    from .errors import KitError as KitError
    from .evidence import Evidence as Evidence
    from .expectations import expect_no_stall as expect_no_stall
    from .expectations import expect_outcome as expect_outcome
    from .judging import Broken as Broken
    from .judging import NotApplicable as NotApplicable
    from .judging import NotExercised as NotExercised
    from .registry import add_scenario as add_scenario
    from .registry import rule as rule
    from .scenario import PLAIN as PLAIN
    from .scenario import Act as Act
    from .scenario import Plant as Plant
    from .scenario import Scenario as Scenario
    from .scenario import Turn as Turn
    from .scripted import ScriptedCodex as ScriptedCodex
    from .vocabulary import EVERY_PROFILE as EVERY_PROFILE
    from .vocabulary import Outcome as Outcome
    from .vocabulary import Profile as Profile
    from .vocabulary import Transport as Transport

_HOMES = {
    "canaries": ("KEY", "canary"),
    "errors": ("KitError",),
    "evidence": ("Evidence",),
    "expectations": ("expect_no_stall", "expect_outcome"),
    "judging": ("Broken", "NotApplicable", "NotExercised"),
    "registry": ("add_scenario", "rule"),
    "scenario": ("PLAIN", "Act", "Plant", "Scenario", "Turn"),
    "scripted": ("ScriptedCodex",),
    "vocabulary": ("EVERY_PROFILE", "Outcome", "Profile", "Transport"),
}
__all__ = [name for names in _HOMES.values() for name in names]


def __getattr__(name: str) -> Any:
    for module, names in _HOMES.items():
        if name in names:
            if module == "registry":
                # A user's rules and scenarios may refer to ours.
                importlib.import_module(".catalogue", __name__).load_built_in()
            return getattr(importlib.import_module(f".{module}", __name__), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
