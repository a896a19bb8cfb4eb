"""Rules, and the catalogue that holds them."""

import inspect
import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from .._base.errors import KitError, did_you_mean
from .._base.vocabulary import CAPABILITIES, CODEX_TRANSPORTS, Profile, Transport
from .evidence import Evidence
from .pack import Pack
from .scenario import Scenario
from .verdicts import ScenarioVerdict

#: The newest edition of the catalogue. A rule or scenario added after a release gets the next number.
EDITION = 1

Judge = Callable[[Evidence], None]


@dataclass(frozen=True)
class Check:
    """One scenario of a rule, with its judge."""

    scenario: Scenario
    judge: Judge
    transports: frozenset[Transport]
    edition: int


@dataclass(frozen=True)
class Trial:
    """What a rule that makes up its scenarios as it goes is given."""

    #: Runs the harness in a scenario and judges it.
    attempt: Callable[[Scenario, Judge], ScenarioVerdict]
    calibration: Evidence
    pack: Pack
    seed: int
    examples: int
    #: A folder that outlives the run, for cases worth keeping.
    keep: Path
    #: The command that checks this harness against this rule again.
    again: str


Search = Callable[[Trial, Judge], Sequence[ScenarioVerdict]]


@dataclass(frozen=True)
class Rule:
    id: str
    why: str
    fix: str
    judge: Judge
    must: frozenset[Profile]
    should: frozenset[Profile]
    needs: frozenset[str]
    transports: frozenset[Transport]
    builds_on: tuple[str, ...]
    edition: int
    search: Search | None
    checks: list[Check] = field(default_factory=list)

    @property
    def family(self) -> str:
        return self.id.partition(".")[0]

    @property
    def summary(self) -> str:
        return " ".join(self.why.partition("\n\n")[0].split())

    @property
    def covered(self) -> frozenset[Transport]:
        """The transports on which it has anything to run."""
        fixed = frozenset(transport for check in self.checks for transport in check.transports)
        return fixed | self.transports if self.search else fixed

    def level(self, profile: Profile) -> Literal["must", "should"] | None:
        return "must" if profile in self.must else "should" if profile in self.should else None


RULES: dict[str, Rule] = {}


def rule(
    id: str,
    *,
    must: Iterable[Profile] = (),
    should: Iterable[Profile] = (),
    scenario: Scenario | Iterable[Scenario] = (),
    needs: Iterable[str] = (),
    transports: Iterable[Transport] = CODEX_TRANSPORTS,
    builds_on: Iterable[str] = (),
    edition: int = 1,
    search: Search | None = None,
) -> Callable[[Judge], Judge]:
    """Register a judge as a rule. Its docstring says why, and then, after `Fix:`, what to change.

    `needs` adds to the capabilities that each scenario needs by itself. The rule is not exercised while one
    that it `builds_on` is broken.
    """

    def register(judge: Judge) -> Judge:
        why, _, fix = (inspect.getdoc(judge) or "").partition("Fix:")
        made = Rule(
            id=id,
            why=why.strip(),
            fix=" ".join(fix.split()),
            judge=judge,
            must=frozenset(map(Profile, must)),
            should=frozenset(map(Profile, should)),
            needs=frozenset(needs),
            transports=frozenset(map(Transport, transports)),
            builds_on=tuple(builds_on),
            edition=edition,
            search=search,
        )
        scenarios = [scenario] if isinstance(scenario, Scenario) else list(scenario)
        _validate(made, scenarios)
        RULES[id] = made
        for each in scenarios:
            add_scenario(id, each, edition=edition)
        return judge

    return register


def _validate(made: Rule, scenarios: list[Scenario]) -> None:
    where = f"rule {made.id!r} ({made.judge.__module__})"
    if not re.fullmatch(r"[a-z0-9-]+\.[a-z0-9-]+", made.id):
        raise KitError(f"{where}: an id reads family.name, in lower case with hyphens")
    twin = RULES.get(made.id)
    # One conftest may be imported twice, by pytest and by the kit.
    if twin and inspect.getsourcefile(twin.judge) != inspect.getsourcefile(made.judge):
        raise KitError(f"{where}: {twin.judge.__module__} has a rule with this id already")
    if not made.must | made.should:
        raise KitError(f"{where}: it applies to no profile; give `must` or `should`")
    if not scenarios and not made.search:
        raise KitError(f"{where}: it would check nothing; give `scenario`")
    if made.id in _foundations(made):
        raise KitError(f"{where}: it builds on itself")
    for need in made.needs - CAPABILITIES:
        raise KitError(f"{where}: unknown capability {need!r}{did_you_mean(need, CAPABILITIES)}")


def _foundations(made: Rule) -> set[str]:
    deeper = (_foundations(RULES[id]) for id in made.builds_on if id in RULES)
    return set(made.builds_on).union(*deeper)


def add_scenario(
    id: str,
    scenario: Scenario,
    *,
    judge: Judge | None = None,
    transports: Iterable[Transport] | None = None,
    edition: int = 1,
) -> None:
    """Hold a registered rule to one more scenario, by default with the rule's own judge and transports."""
    if id not in RULES:
        raise KitError(f"unknown rule {id!r}{did_you_mean(id, RULES)}")
    target = RULES[id]
    where = frozenset(target.transports if transports is None else transports) & set(scenario.transports)
    check = Check(scenario, judge or target.judge, where, edition)
    if not any(old.scenario == scenario and old.transports == where for old in target.checks):
        target.checks.append(check)
