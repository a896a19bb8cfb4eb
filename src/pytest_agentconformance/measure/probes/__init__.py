"""Measuring a release: its grammar and its behaviours.

To add a behaviour, add a function with `@behaviour` to one of the `of_*` modules, and make the packs again.
"""

from . import of_config, of_secrets, of_threads, of_tools, of_trust, of_wire
from .registry import describe
from .running import probe

__all__ = ["describe", "of_config", "of_secrets", "of_threads", "of_tools", "of_trust", "of_wire", "probe"]
