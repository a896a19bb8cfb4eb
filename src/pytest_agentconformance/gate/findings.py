"""What the gate finds. `--json` writes an `Upgrade` as it is."""

from enum import StrEnum
from typing import Literal

from pydantic import Field, computed_field

from .._base.vocabulary import Status
from ..model.journal import Value
from ..model.verdicts import Verdict

FORMAT = 1


class Effect(StrEnum):
    """What the upgrade does to one rule or scenario, from the gravest to the mildest."""

    #: It breaks a must that held, or makes a run fail that succeeded.
    BREAKS = "breaks"
    #: The set-up or the kit is at fault, so the releases cannot be compared.
    UNKNOWN = "unknown"
    #: It breaks a should that held.
    WEAKENS = "weakens"
    #: Only one release exercised the rule, or a difference did not repeat.
    UNCOMPARED = "uncompared"
    SHARED = "shared"
    FIXES = "fixes"


WORSE = (Effect.BREAKS, Effect.WEAKENS)


class Change(Value):
    """One difference between two releases."""

    topic: Literal["behaviour", "tools", "features", "command line", "protocol"]
    subject: str
    text: str
    #: What the subject is.
    about: str = ""
    fix: str = ""
    #: Globs of the rules whose failure it can explain.
    rules: tuple[str, ...] = Field(default=(), exclude=True)
    #: Words by which the new release's error gives it away.
    errors: tuple[str, ...] = Field(default=(), exclude=True)


class Finding(Value):
    effect: Effect
    #: None if it is about a scenario's outcome, which no rule judged.
    rule: str | None
    scenarios: tuple[str, ...] = ()
    before: Status | None = None
    after: Status | None = None
    message: str
    #: What the new release says or does differently.
    causes: tuple[str, ...] = ()
    fix: str = ""
    #: The new release's verdict, with just these scenarios.
    verdict: Verdict | None = None

    @property
    def subject(self) -> str:
        return self.rule or ", ".join(self.scenarios) or "set-up"


class Comparison(Value):
    """One harness on both releases."""

    harness: str
    #: How many rules were judged on both.
    compared: int
    findings: tuple[Finding, ...] = ()
    #: The changes to the methods, fields, flags and features that this harness was seen to use.
    changes: tuple[Change, ...] = ()

    def having(self, effect: Effect) -> list[Finding]:
        return [finding for finding in self.findings if finding.effect is effect]


class Upgrade(Value):
    format: int = FORMAT
    before: str
    after: str
    stand_in: Literal["fake", "real"] = "real"
    harnesses: tuple[Comparison, ...] = ()
    changelog: tuple[Change, ...] = ()

    @computed_field  # type: ignore[prop-decorator]
    @property
    def exit_code(self) -> int:
        effects = {finding.effect for each in self.harnesses for finding in each.findings}
        return 1 if Effect.BREAKS in effects else 2 if Effect.UNKNOWN in effects else 0
