"""What real codex computes from a command line, its config files and a client's parameters.

Whatever differs between releases is read from the pack. Where the pack cannot tell whether codex accepts
something, it is accepted. Only `Thread.grant_trust` and `grant_asked_trust` write.
"""

from .invocation import Invocation
from .layers import Config
from .opening import grant_asked_trust
from .refusal import Refusal
from .release import Release
from .servers import Server
from .thread import Thread

__all__ = [
    "Config",
    "Invocation",
    "Refusal",
    "Release",
    "Server",
    "Thread",
    "grant_asked_trust",
]
