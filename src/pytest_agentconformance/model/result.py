"""The result file that a harness hands back.

Absent means unreported and null means unknown: `reports` tells the two apart.
"""

from typing import Literal

from pydantic import ConfigDict, JsonValue

from .._base.vocabulary import Outcome
from .journal import Value

FORMAT = 1


class Reported(Value):
    model_config = ConfigDict(extra="allow")

    def reports(self, field: str) -> bool:
        return field in self.model_fields_set


class ReportedUsage(Reported):
    # Floats, so that a NaN or a fraction reaches the cost rules as the harness's doing.
    input: float | None = None
    cached: float | None = None
    cache_write: float | None = None
    output: float | None = None
    input_includes_cache: bool | None = None


class Causes(Reported):
    """What the harness took a failure for. It reports only the causes that it can tell."""

    limit: bool | None = None
    login: bool | None = None
    context: bool | None = None
    outage: bool | None = None
    timeout: bool | None = None
    missing: bool | None = None


class Call(Reported):
    """A command, a patch or a tool call, as the harness shows it when the turn is over."""

    text: str
    state: Literal["running", "done", "failed"]


class Readings(Reported):
    """What else the harness tells of a turn. Null is a reading that it looked for and did not get."""

    model: str | None = None
    account: str | None = None
    total_tokens: float | None = None
    reasoning_tokens: float | None = None
    context_window: float | None = None
    limits_used: list[float] | None = None
    changed_files: list[str] | None = None
    warnings: list[str] | None = None
    calls: list[Call] | None = None


class Result(Reported):
    format: int = FORMAT
    outcome: Outcome
    text: str | None = None
    structured: JsonValue = None
    error: str | None = None
    taken_for: Causes | None = None
    retry_at: float | None = None
    session: JsonValue = None
    cost_usd: float | None = None
    usage: ReportedUsage | None = None
    context_tokens: float | None = None
    readings: Readings | None = None
    asked: list[JsonValue] | None = None
    fault: str | None = None
    turns: "list[Result] | None" = None
    #: Capabilities that the driver finds out as it runs. Calibration adds them to the configured ones.
    supports: list[str] | None = None
