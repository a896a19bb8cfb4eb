"""Rules for an ACP client: the acp family, and what ACP can express of four other families."""

from importlib import import_module
from pkgutil import iter_modules

from .. import approval, exit, redaction, stream

# A rule has to be registered before a scenario can be added to it.
for family in (approval, exit, redaction, stream):
    for module in iter_modules(family.__path__, f"{family.__name__}."):
        import_module(module.name)
