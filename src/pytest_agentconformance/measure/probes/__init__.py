"""Measuring a release: its grammar and its behaviours.

To add a behaviour, add a function with `@behaviour` to one of the `of_*` modules, and make the packs again.
"""

from . import of_config, of_secrets, of_threads, of_tools, of_trust, of_wire
from .launch import probe
from .registry import describe

__all__ = ["describe", "of_config", "of_secrets", "of_threads", "of_tools", "of_trust", "of_wire", "probe"]
