"""Rules, and the catalogue that holds them."""

import inspect
import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from .._base.errors import KitError, did_you_mean
from .._base.vocabulary import CODEX_TRANSPORTS, DECLARABLE, Kind, Profile, Transport
from .declared import POLICY_VALUES, Declared, Policy, PolicyKey
from .evidence import Evidence
from .pack import Pack
from .scenario import Scenario
from .variation import Variation
from .verdicts import ScenarioVerdict

#: The newest edition of the catalogue. A rule or scenario added after a release gets the next number.
EDITION = 2

Judge = Callable[[Evidence], None]


@dataclass(frozen=True)
class Check:
    """One scenario of a rule, with its judge."""

    scenario: Scenario
    judge: Judge
    transports: frozenset[Transport]
    edition: int


@dataclass(frozen=True)
class Bundle(Check):
    """Variations of the scenario that fit into one run."""

    variations: tuple[Variation, ...]


@dataclass(frozen=True)
class Trial:
    """What a rule that makes up its scenarios as it goes is given."""

    #: Runs the harness in a scenario and judges it.
    attempt: Callable[[Scenario, Judge], ScenarioVerdict]
    #: The same, on a run that all rules share which try a scenario of that name.
    share: Callable[[Scenario, Judge], ScenarioVerdict]
    #: Whether a fixed scenario can be put to the harness, and does not pass the rule with that id.
    stumbles: Callable[[str, Scenario], bool]
    #: Whether a variation can be put to the harness.
    takes: Callable[[Variation], bool]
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
    bundles: list[Bundle] = field(default_factory=list)
    kind: Kind | None = None
    policy: tuple[PolicyKey, ...] = ()
    policy_in_part: tuple[PolicyKey, ...] = ()
    when_lax: PolicyKey | None = None
    everywhere: bool = False
    same_fix_as: str | None = None
    corrected: bool | frozenset[str] = False
    when_declared: tuple[str, ...] = ()
    last_resort: bool = False
    when_promised: bool = False
    when_reported: str | None = None

    @property
    def name(self) -> str:
        return self.id.partition(".")[2]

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

    def level(self, profile: Profile, policy: Policy | None = None) -> Literal["must", "should"] | None:
        if policy and any(map(policy.is_strict, self.policy)):
            return "must"
        return "must" if profile in self.must else "should" if profile in self.should else None

    def was_corrected(self, scenario: str) -> bool:
        return self.corrected if isinstance(self.corrected, bool) else scenario in self.corrected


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
    kind: Kind | None = None,
    policy: Iterable[PolicyKey] = (),
    policy_in_part: Iterable[PolicyKey] = (),
    when_lax: PolicyKey | None = None,
    everywhere: bool = False,
    same_fix_as: str | None = None,
    corrected: bool | Iterable[str] = False,
    when_declared: Iterable[str] = (),
    last_resort: bool = False,
    when_promised: bool = False,
    when_reported: str | None = None,
) -> Callable[[Judge], Judge]:
    """Register a judge as a rule. Its docstring says why, and then, after `Fix:`, what to change.

    `needs` adds to the capabilities that each scenario needs by itself. The rule is not exercised while one
    that it `builds_on` is broken.

    A breach is a defect in an observed scenario and a matter of robustness in a synthetic one, unless `kind`
    says otherwise. The rule does not apply if all of its `policy` keys are lax, and is a must if one is
    strict. With `policy_in_part`, only a breach that names the key hangs on it. A rule for the opposite
    promise applies only `when_lax`. With `when_declared`, the harness's config must have one of those keys,
    with `when_promised` the rule's name among its `promises`, and with `when_reported` the result of an
    ordinary turn must have that field.

    The judge of an `everywhere` rule sees the runs of all other rules too. So does that of a `last_resort`,
    but for those in which their own rules find more than a matter of policy.

    Reports tell a failure together with that of the rule which it has the `same_fix_as`. In `corrected`
    scenarios, or with True in all, the rule once failed sound harnesses: an entry of a format 1 baseline that
    passes there is only noted.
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
            kind=None if kind is None else Kind(kind),
            policy=tuple(policy),
            policy_in_part=tuple(policy_in_part),
            when_lax=when_lax,
            everywhere=everywhere or last_resort,
            same_fix_as=same_fix_as,
            corrected=corrected if isinstance(corrected, bool) else frozenset(corrected),
            when_declared=tuple(when_declared),
            last_resort=last_resort,
            when_promised=when_promised,
            when_reported=when_reported,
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
    for need in made.needs - DECLARABLE:
        raise KitError(f"{where}: unknown capability {need!r}{did_you_mean(need, DECLARABLE)}")
    for key in (*made.policy, *made.policy_in_part, made.when_lax):
        if key and key not in POLICY_VALUES:
            raise KitError(f"{where}: unknown policy {key!r}{did_you_mean(key, POLICY_VALUES)}")
    for name in {*made.when_declared} - Declared.model_fields.keys():
        raise KitError(
            f"{where}: a harness cannot declare {name!r}{did_you_mean(name, Declared.model_fields)}"
        )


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
    target = _registered(id)
    where = frozenset(target.transports if transports is None else transports) & set(scenario.transports)
    check = Check(scenario, judge or target.judge, where, edition)
    if not any(old.scenario == scenario and old.transports == where for old in target.checks):
        target.checks.append(check)


def add_variations(
    id: str,
    scenario: Scenario,
    variations: Iterable[Variation],
    *,
    judge: Judge | None = None,
    edition: int = 1,
) -> None:
    """Hold a registered rule to each variation of a scenario. They share a run, so none may undo another."""
    target = _registered(id)
    where = target.transports & set(scenario.transports)
    target.bundles.append(Bundle(scenario, judge or target.judge, where, edition, tuple(variations)))


def _registered(id: str) -> Rule:
    if id not in RULES:
        raise KitError(f"unknown rule {id!r}{did_you_mean(id, RULES)}")
    return RULES[id]
