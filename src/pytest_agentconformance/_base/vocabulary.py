"""The fixed words that configs, rules and reports share."""

from collections.abc import Iterable
from enum import StrEnum


class Profile(StrEnum):
    UNATTENDED = "unattended"
    INTERACTIVE = "interactive"
    SDK = "sdk"


class Transport(StrEnum):
    APP_SERVER = "app-server"
    EXEC = "exec"
    ACP = "acp"


class Outcome(StrEnum):
    SUCCESS = "success"
    FAILURE = "failure"
    CANCELLED = "cancelled"
    UNSUPPORTED = "unsupported"


class Status(StrEnum):
    """A verdict's status. Members stand in order from the worst to the mildest."""

    FAIL = "fail"
    ERROR = "error"
    WARN = "warn"
    KNOWN = "known"
    NOT_EXERCISED = "not_exercised"
    PASS = "pass"
    NOT_APPLICABLE = "not_applicable"


class Kind(StrEnum):
    """What sort of finding a fail or a warn is. Members stand in order from the most urgent."""

    #: The harness goes wrong on something that real codex does, or breaks what it was asked for.
    DEFECT = "defect"
    #: It goes wrong on a synthetic fault.
    ROBUSTNESS = "robustness"
    #: It does as codex itself would, and lacks a safeguard or a convenience that nobody asked it for.
    HARDENING = "hardening"


UNATTENDED, INTERACTIVE, SDK = Profile.UNATTENDED, Profile.INTERACTIVE, Profile.SDK
EVERY_PROFILE = (UNATTENDED, INTERACTIVE, SDK)

APP_SERVER, EXEC, ACP = Transport.APP_SERVER, Transport.EXEC, Transport.ACP
CODEX_TRANSPORTS = (APP_SERVER, EXEC)

#: The capability that a harness declares in order to be sent each optional case field.
CAPABILITY_OF_FIELD = {
    "model": "model",
    "effort": "effort",
    "instructions": "instructions",
    "workspace": "workspace",
    "approvals": "approvals",
    "policy": "policy",
    "sandbox": "sandbox",
    "session": "resume",
    "turns": "turns",
    "concurrent": "concurrent",
    "mcp_servers": "mcp",
    "disable_tools": "disable-tools",
    "timeouts": "timeout",
    "prices": "pricing",
    "images": "images",
    "output_schema": "output-schema",
    "steer": "steer",
    "compact": "compact",
    "tools": "tools",
    "secrets": "secrets",
    "login": "login",
    "user": "users",
}
CAPABILITIES = frozenset({*CAPABILITY_OF_FIELD.values(), "cancel", "typed-input"})

SANDBOX_MODES = ("read-only", "workspace-write", "danger-full-access")
TIME_LIMITS = ("idle", "handshake", "approval", "server_start")
#: The capabilities of which a harness may declare only parts, as `name:part`.
CAPABILITY_PARTS = {"sandbox": SANDBOX_MODES, "timeout": TIME_LIMITS}
DECLARABLE = CAPABILITIES | {f"{name}:{part}" for name, parts in CAPABILITY_PARTS.items() for part in parts}


def implied(supports: Iterable[str]) -> frozenset[str]:
    """All that these capabilities meet: a bare name has every part, and any part has the bare name."""
    words = set(supports)
    parts = {f"{word}:{part}" for word in words for part in CAPABILITY_PARTS.get(word, ())}
    return frozenset(words | parts | {word.partition(":")[0] for word in words})
