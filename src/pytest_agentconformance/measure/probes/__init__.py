"""Measuring a release: its grammar and its behaviours.

To add a behaviour, add a function with `@behaviour` to one of the `of_*` modules, and run `pack --only NAME`.
"""

from . import of_config, of_secrets, of_threads, of_tools, of_trust, of_wire  # noqa: F401
from .registry import PROBES, describe
from .worker import GRAMMAR, probe

__all__ = ["GRAMMAR", "PROBES", "describe", "probe"]
