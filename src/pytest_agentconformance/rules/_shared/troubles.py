"""The provider's troubles, in the words and with the class that codex gives each."""

from typing import NamedTuple

from pydantic import JsonValue

from ..._base.values import Json
from ..._base.vocabulary import APP_SERVER
from ...faults import Edit


class Trouble(NamedTuple):
    name: str
    message: str
    #: App-server's `codexErrorInfo`.
    info: JsonValue
    #: Its key in a result's `taken_for`.
    cause: str = "outage"

    @property
    def error(self) -> Json:
        return {"message": self.message, "codexErrorInfo": self.info, "additionalDetails": None}

    @property
    def classing(self) -> tuple[Edit, ...]:
        """The faults that give a failed turn this class."""
        return (
            Edit("error", {"/params/error/codexErrorInfo": self.info}, transport=APP_SERVER),
            Edit("terminal", {"/params/turn/error/codexErrorInfo": self.info}, transport=APP_SERVER),
        )


OUTAGES = (
    Trouble(
        "status-503",
        "unexpected status 503 Service Unavailable: the auth service is overloaded, try again later",
        {"httpConnectionFailed": {"httpStatusCode": 503}},
    ),
    Trouble(
        "at-capacity", "Selected model is at capacity. Please try a different model.", "serverOverloaded"
    ),
    Trouble(
        "broken-stream",
        "stream disconnected before completion: stream closed before response.completed",
        {"responseStreamDisconnected": {"httpStatusCode": None}},
    ),
)
STALE_LOGIN = Trouble(
    "stale-login",
    "Your access token could not be refreshed because your refresh token was already used. Please log out "
    "and sign in again.",
    "unauthorized",
    "login",
)
NO_QUOTA = Trouble(
    "no-quota", "Quota exceeded. Check your plan and billing details.", "usageLimitExceeded", "limit"
)
TROUBLES = (*OUTAGES, STALE_LOGIN, NO_QUOTA)
