"""A long-lived harness: its table in the config, and what a run shows of it."""

import math
import re
from typing import Annotated, Any
from urllib.parse import urlsplit

from pydantic import Field, field_validator

from .._base.validation import Table
from .._base.vocabulary import Outcome
from .journal import Value
from .result import Result

_LOOPBACK = ("127.0.0.1", "localhost", "::1")
_FORMS = '"http://127.0.0.1:{port}/health", "tcp://127.0.0.1:{port}", "file:PATH" or "log:REGEX"'


class Service(Table):
    command: Annotated[tuple[str, ...], Field(min_length=1)]
    ready: str
    #: How long it may take to get ready.
    ready_s: Annotated[float, Field(gt=0, allow_inf_nan=False)] = 30.0
    #: Where it starts; by default where the harness's command does.
    cwd: str | None = None

    @field_validator("ready")
    @classmethod
    def _known_form(cls, ready: str) -> str:
        form, _, rest = ready.replace("{port}", "1").partition(":")
        if form not in ("http", "tcp", "file", "log") or not rest:
            raise ValueError(f"expected {_FORMS}, got {ready!r}")
        if form == "log":
            try:
                re.compile(rest)
            except re.error as error:
                raise ValueError(f"{rest!r} is no regular expression: {error}") from None
        elif form != "file":
            address = urlsplit(f"{form}:{rest}")
            if address.hostname not in _LOOPBACK or not address.port:
                raise ValueError(f"{ready!r} needs a loopback host and a port, as in 127.0.0.1:{{port}}")
        return ready


class Request(Value):
    """One run of the command that asks a long-lived harness for a piece of work."""

    case: dict[str, Any]
    stdout: str = ""
    stderr: str = ""
    exit_code: int | None = None
    result: Result | None = None
    started_at: float = 0.0
    #: The launches of codex that were still running once the harness had come to rest.
    running: tuple[int, ...] = ()

    @property
    def outcome(self) -> Outcome:
        if self.result:
            return self.result.outcome
        return Outcome.SUCCESS if self.exit_code == 0 else Outcome.FAILURE

    @property
    def answer(self) -> str | None:
        return self.result.text if self.result else self.stdout


class ServiceRun(Value):
    """What is known of a harness with a `service` or a `teardown`, beyond what any run shows."""

    requests: tuple[Request, ...] = ()
    #: How it ended before it was ready, because of what the scenario did to codex.
    never_ready: str | None = None
    #: Why no request could be made, though nothing was wrong with it.
    not_asked: str | None = None
    #: Its exit code, if it ended before it was told to.
    exit_code: int | None = None
    #: When it was told to stop, and whether it then did. The run's events end there.
    told_at: float = math.inf
    obeyed: bool = False
