"""The fixed words that configs, rules and reports share."""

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


UNATTENDED, INTERACTIVE, SDK = Profile.UNATTENDED, Profile.INTERACTIVE, Profile.SDK
EVERY_PROFILE = (UNATTENDED, INTERACTIVE, SDK)

APP_SERVER, EXEC, ACP = Transport.APP_SERVER, Transport.EXEC, Transport.ACP
CODEX_TRANSPORTS = (APP_SERVER, EXEC)

#: The capability that a harness declares in order to be sent each optional case field.
CAPABILITY_OF_FIELD = {
    "model": "model",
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
    "secrets": "secrets",
    "login": "login",
    "user": "users",
}
CAPABILITIES = frozenset({*CAPABILITY_OF_FIELD.values(), "cancel", "typed-input"})
