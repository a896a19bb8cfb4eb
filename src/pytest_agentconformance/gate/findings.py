"""What the gate finds. `--json` writes an `Upgrade` as it is."""

from collections.abc import Sequence
from enum import StrEnum
from typing import Literal

from pydantic import Field, computed_field

from .._base.vocabulary import Status
from ..model.journal import Value
from ..model.verdicts import Moment, Verdict

FORMAT = 1


class Effect(StrEnum):
    """What the upgrade does to one rule or scenario, from the gravest to the mildest."""

    #: It breaks a must that held, makes a run fail that succeeded, or loses work or a protection.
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


def some_of(names: Sequence[str]) -> str:
    return ", ".join(names[:3]) + (f" and {len(names) - 3} more" if names[3:] else "")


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
    #: The same for lost effects.
    effects: tuple[str, ...] = Field(default=(), exclude=True)
    #: Words by which the new release's error gives it away.
    errors: tuple[str, ...] = Field(default=(), exclude=True)
    #: Whether it is about something that the harness sends and the new release does not take.
    is_refused: bool = Field(default=False, exclude=True)


class Finding(Value):
    effect: Effect
    #: None if it is about a scenario's outcome or effects, which no rule judged.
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
    #: What a finding about effects says is lost.
    lost: Literal["work", "protection"] | None = None
    #: Without a verdict: the folders of one of its runs, on the old release and on the new.
    evidence: tuple[str, ...] = ()
    #: One of its runs, on the old release and on the new.
    timelines: tuple[tuple[Moment, ...], ...] = Field(default=(), exclude=True)

    @property
    def subject(self) -> str:
        return self.rule or some_of(self.scenarios) or "set-up"


class Hit(Value):
    """A line of the team's source that names something which the new release has lost."""

    #: As `unused` names it.
    name: str
    text: str
    file: str
    line: int
    quote: str
    fix: str = ""


class Seen(Value):
    """How much one source of evidence showed, or how to get it."""

    source: Literal["scenarios", "effects", "recordings", "source", "tests"]
    used: bool
    text: str
    harness: str | None = None


class Comparison(Value):
    """One harness on both releases."""

    harness: str
    #: How many rules were judged on both.
    compared: int
    findings: tuple[Finding, ...] = ()
    #: The changes to the methods, fields, flags and features that this harness was seen to use.
    changes: tuple[Change, ...] = ()
    #: What happened differently in the same runs, where neither work nor a protection is lost.
    differences: tuple[str, ...] = ()

    def having(self, effect: Effect) -> list[Finding]:
        return [finding for finding in self.findings if finding.effect is effect]


class Upgrade(Value):
    format: int = FORMAT
    before: str
    after: str
    stand_in: Literal["fake", "real"] = "real"
    harnesses: tuple[Comparison, ...] = ()
    hits: tuple[Hit, ...] = ()
    seen: tuple[Seen, ...] = ()
    changelog: tuple[Change, ...] = ()

    @computed_field  # type: ignore[prop-decorator]
    @property
    def exit_code(self) -> int:
        effects = {finding.effect for each in self.harnesses for finding in each.findings}
        return 1 if self.hits or Effect.BREAKS in effects else 2 if Effect.UNKNOWN in effects else 0
