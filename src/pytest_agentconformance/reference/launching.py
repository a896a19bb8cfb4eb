"""How the kit launches the bundled harnesses. The harnesses themselves never import this."""

import sys
from pathlib import Path

from .._base.vocabulary import ACP, APP_SERVER, CAPABILITIES, EXEC, Transport
from ..model.config import Harness
from ..model.service import Service

_APP_SERVER_ONLY = {"compact", "steer", "tools"}
#: Exec has no way to ask anybody, and an ACP agent keeps most of codex's settings to itself.
SUPPORTS = {
    APP_SERVER: CAPABILITIES,
    EXEC: CAPABILITIES - _APP_SERVER_ONLY - {"approvals", "policy"},
    ACP: CAPABILITIES
    - _APP_SERVER_ONLY
    - {"disable-tools", "instructions", "login", "output-schema", "policy", "pricing", "users"},
}

#: The rules that the flawed harness breaks. It keeps all others.
FLAWS = frozenset({"approval.unknown-request", "cost.multi-call", "exit.retry-notice", "mcp.user-servers"})

_COMMAND = (sys.executable, "-IS", str(Path(__file__).with_name("__main__.py")))


def reference_harness(transport: Transport) -> Harness:
    return Harness(command=(*_COMMAND, transport.value), supports=tuple(sorted(SUPPORTS[transport])))


def reference_service(transport: Transport) -> Harness:
    serve = (*_COMMAND, "serve", transport.value, "{port}")
    service = Service(command=serve, ready="http://127.0.0.1:{port}/health")
    update = {"command": (*_COMMAND, "ask", "{port}"), "service": service}
    return reference_harness(transport).model_copy(update=update)


def flawed_harness() -> Harness:
    return Harness(command=(*_COMMAND, "flawed"))
