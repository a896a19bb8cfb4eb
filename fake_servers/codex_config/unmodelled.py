"""What codex acts on and the fake does not. A harness that walks into any of it gets a gap."""

from __future__ import annotations

import os

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

    from .invocation import Invocation
    from .thread import Thread

#: They move the model, the folder or the server itself elsewhere.
UNMODELLED_FLAGS = (
    *("oss", "local-provider", "worktree", "cloud", "env", "remote", "remote-auth-token-env"),
    *("remote-control", "managed-daemon", "code-mode-host", "print-startup-config"),
)
SYSTEM_FILES = tuple(f"/etc/codex/{name}.toml" for name in ("config", "managed_config", "requirements"))


def not_modelled(what: str) -> str:
    return f"the fake does not model {what}; run this harness with --real-codex"


def at_launch(call: Invocation) -> Iterator[str]:
    yield from (f"`--{name}`" for name in UNMODELLED_FLAGS if call.flag(name))
    yield from filter(os.path.exists, SYSTEM_FILES)


def in_turn(call: Invocation, thread: Thread, kinds: list[str]) -> Iterator[str]:
    """`kinds` are those of the turn's steps."""
    for server in thread.servers:
        if server.required and server.url:
            yield f"whether the URL of the required MCP server `{server.name}` can be reached"
    retries = thread.config.get("model_providers", thread.provider, "stream_max_retries")
    if retries is not None and kinds.count("cut-stream") > retries:
        yield "a stream that is cut more often than the provider's `stream_max_retries`"
    if {"shell", "show-env"}.intersection(kinds) and not call.flag("ignore-rules"):
        homes = [call.codex_home, *(os.path.dirname(layer.file) for layer in thread.config.project_layers)]
        for folder in filter(os.path.isdir, (os.path.join(home, "rules") for home in homes)):
            if any(name.endswith(".rules") for name in os.listdir(folder)):
                yield "execpolicy `.rules` files"
