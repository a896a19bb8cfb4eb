"""Verdicts, and the report that holds a run's worth of them."""

from collections import defaultdict
from collections.abc import Iterable
from typing import Any, Literal, Self, cast

from pydantic import computed_field, model_validator

from .._base.masker import Masker
from .._base.values import map_texts
from .._base.vocabulary import Kind, Status, Transport
from .declared import PolicyKey
from .journal import Value

FORMAT = 1
BREACHES = (Status.FAIL, Status.WARN)
#: The fields of a verdict that name things. Any other may quote the harness.
_OWN_WORDS = frozenset(
    {"harness", "rule", "name", "codex", "stand_in", "direction", "policy", "fingerprint", "same_fix_as"}
    | {"fix", "enable", "again", "evidence", "case"}
)


def worst(statuses: Iterable[Status]) -> Status:
    return min(statuses, key=list(Status).index)


def most_urgent(kinds: Iterable[Kind | None]) -> Kind | None:
    return min(filter(None, kinds), key=list(Kind).index, default=None)


def usual_kind(synthetic: bool) -> Kind:
    return Kind.ROBUSTNESS if synthetic else Kind.DEFECT


class Moment(Value):
    """A step of a run as reports show it: a frame, cut to a readable length, or what a process did."""

    #: A frame's number within the run; 0 for any other step.
    line: int
    #: As for a frame, or the process that the step is about.
    direction: Literal["in", "out", "err", "harness", "codex"]
    text: str
    #: The method or event type of a frame, and the step in one line.
    event: str = ""
    summary: str = ""
    #: Seconds since the harness started.
    at: float = 0.0
    #: Whether the judge pointed at it, and what it said.
    marked: bool = False
    note: str = ""
    synthetic: bool = False


class ScenarioVerdict(Value):
    name: str
    status: Status
    message: str = ""
    synthetic: bool = False
    #: Of a fail, a warn or a known failure.
    kind: Kind | None = None
    #: The policy keys on which the failure hangs.
    policy: tuple[PolicyKey, ...] = ()
    #: Identifies the failure by its message.
    fingerprint: str | None = None
    #: Each thing that went wrong. A baseline keeps these.
    facts: tuple[str, ...] = ()
    #: If it is not applicable: the one change that would make it so.
    enable: str = ""
    #: What the user should know, though it changes no status.
    notes: tuple[str, ...] = ()
    #: The folder in which the evidence of a failure is kept.
    evidence: str | None = None
    #: The conversation around a failure.
    timeline: tuple[Moment, ...] = ()
    #: For a replayed recording: how the run departs from its snapshot.
    diff: str = ""
    #: For a generated scenario: the file in which it is saved.
    case: str | None = None
    #: A command that replays just this scenario, where the rule's own would not.
    again: str | None = None

    @model_validator(mode="before")
    @classmethod
    def _breach_has_a_kind(cls, data: Any) -> Any:
        if isinstance(data, dict) and data.get("status") in BREACHES and not data.get("kind"):
            return data | {"kind": usual_kind(bool(data.get("synthetic")))}
        return data


class Verdict(Value):
    """One harness, one rule, one release. Its status and message are those of its worst scenario."""

    harness: str
    rule: str
    codex: str
    stand_in: Literal["fake", "real"]
    status: Status
    message: str = ""
    scenarios: tuple[ScenarioVerdict, ...] = ()
    transport: Transport | None = None
    fix: str = ""
    again: str = ""
    #: The rule whose fix mends this one too.
    same_fix_as: str | None = None
    #: If it is not applicable: the changes of which each would make it so.
    enable: tuple[str, ...] = ()
    #: The policy that the harness declares.
    policy: dict[str, str] = {}
    #: What goes wrong with the harness's ordinary turn. Such a run is never green.
    ordinary_turn: str | None = None

    @computed_field  # type: ignore[prop-decorator]
    @property
    def kind(self) -> Kind | None:
        """The most urgent among its fails and warns, or else among its known failures."""
        counted = BREACHES if self.status in BREACHES else (self.status,)
        return most_urgent(each.kind for each in self.scenarios if each.status in counted)

    @property
    def family(self) -> str:
        return self.rule.partition(".")[0]

    def masked(self, masker: Masker) -> Self:
        """Fit to be shown and saved: with no secret, and no lone surrogate."""
        masked = masker.value(self, _OWN_WORDS)
        return cast(Self, map_texts(masked, lambda text: text.encode(errors="backslashreplace").decode()))


class Report(Value):
    format: int = FORMAT
    strict: bool = False
    results: tuple[Verdict, ...] = ()

    @property
    def unexercised(self) -> list[str]:
        """The harnesses on which, for some release, no rule was exercised."""
        judged = {Status.PASS, Status.FAIL, Status.WARN, Status.KNOWN}
        exercised: dict[tuple[str, str, str], bool] = defaultdict(bool)
        for verdict in self.results:
            was_judged = any(scenario.status in judged for scenario in verdict.scenarios)
            exercised[verdict.harness, verdict.codex, verdict.stand_in] |= was_judged
        return sorted({harness for (harness, _, _), was_judged in exercised.items() if not was_judged})

    @property
    def not_working(self) -> dict[str, str]:
        """The harnesses whose ordinary turn goes wrong, and how."""
        return {each.harness: each.ordinary_turn for each in self.results if each.ordinary_turn}

    @property
    def exit_code(self) -> int:
        statuses = {verdict.status for verdict in self.results}
        if Status.FAIL in statuses:
            return 1
        if not self.results or self.unexercised or self.not_working:
            return 2
        if self.strict and Status.NOT_EXERCISED in statuses:
            return 1
        return 2 if Status.ERROR in statuses else 0
