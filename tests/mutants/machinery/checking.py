"""Finding the mutants and variants, and running the kit on them."""

import pkgutil
import sys
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path

from pytest_agentconformance._base.vocabulary import Status, Transport
from pytest_agentconformance.model.config import Config, Harness
from pytest_agentconformance.model.pack import find_pack
from pytest_agentconformance.model.scenario import PLAIN
from pytest_agentconformance.reference.launching import SUPPORTS, reference_service
from pytest_agentconformance.reports.failures import describe_group, grouped
from pytest_agentconformance.suite.catalogue import load_rules, select
from pytest_agentconformance.suite.checker import Options, check

from ...support.tools import real_codex_binary
from .assembling import assemble
from .declaring import APP_SERVER, DECLARED, EXEC, Declared, Mutant, Sensitive, Variant

HERE = Path(__file__).parent
CURL = ("curl", "-fsS", "--data-raw", "{prompt}", "http://127.0.0.1:{port}/ask")
RED = (Status.FAIL, Status.WARN)


def built_in_rules():
    """The catalogue without what other tests have added to it."""
    return [rule for rule in load_rules() if rule.judge.__module__.startswith("pytest_agentconformance.")]


@dataclass(frozen=True)
class Specimen:
    """A mutant or a variant on one transport."""

    declared: Declared
    transport: str

    def __str__(self):
        return f"{self.declared.name}-{self.transport}"

    @property
    def harness(self):
        supports = SUPPORTS[self.transport] - self.declared.without
        supports |= set(self.declared.config.get("supports", ()))
        command = (sys.executable, "-IS", str(HERE / "launch.py"), self.declared.name, self.transport)
        service = None
        if self.declared.client:
            sound = reference_service(Transport(self.transport))
            service = sound.service.model_copy(update={"command": (*command, "{port}")})
            command, supports = (CURL, ()) if self.declared.client == "curl" else (sound.command, supports)
        return Harness(
            command=command,
            service=service,
            profile=self.declared.profile,
            **self.declared.config | {"supports": sorted(supports)},
        )

    @property
    def breaks(self):
        return self.declared.breaks(self.transport) if isinstance(self.declared, Mutant) else set()

    @property
    def own_rules(self):
        """The rules that its declaration names."""
        if isinstance(self.declared, Mutant):
            return self.breaks
        return {rule.id for rule in select(built_in_rules(), [*self.declared.globs, *self.declared.passes])}

    def near_rules(self):
        """Its own rules, and all that can be judged on the same runs."""
        rules, own = built_in_rules(), self.own_rules
        run = {PLAIN.name}.union(*(self._scenarios(rule) for rule in rules if rule.id in own))
        fixed = [rule for rule in rules if not rule.search and self._scenarios(rule)]
        return own | {rule.id for rule in fixed if self._scenarios(rule) <= run}

    def all_rules(self):
        """Which defects a search happens to meet depends on its seed, so it counts only where it is named.

        So does a last resort for a mutant, whose hang or crash it rightly finds in other scenarios too.
        """
        if isinstance(self.declared, Variant) and self.declared.narrow:
            return self.own_rules
        fixed = (rule for rule in built_in_rules() if not rule.search)
        return self.own_rules | {rule.id for rule in fixed if not (rule.last_resort and self.breaks)}

    def _scenarios(self, rule):
        return {check.scenario.name for check in rule.checks if self.transport in check.transports}


def _transports(declared):
    if declared.on:
        return [declared.on]
    fitting = [transport for transport in (APP_SERVER, EXEC) if assemble(declared.parts, transport)]
    assert fitting, f"{declared.name} overrides classes that no transport has together"
    return fitting


def _specimens(kind):
    for module in pkgutil.iter_modules([str(HERE.parent)]):
        if not module.ispkg and not module.name.startswith(("test_", "_", "conftest")):
            import_module(f"tests.mutants.{module.name}")
    chosen = [declared for declared in DECLARED.values() if isinstance(declared, kind)]
    return [Specimen(declared, transport) for declared in chosen for transport in _transports(declared)]


def mutants():
    return _specimens(Mutant)


def variants():
    return _specimens(Variant)


def sensitives():
    return _specimens(Sensitive)


def examine(harness, rules, folder, *, variations=False, **options):
    """The report on one harness. Evidence goes into `folder`.

    Variations are left out unless asked for: their runs serve many rules, so that one defect breaks several.
    """
    config = Config(harness={"subject": harness}, root=folder)
    return check(config, Options(rules=sorted(rules), survey_all=False, variations=variations, **options))


def having(report, *statuses):
    return {verdict.rule for verdict in report.results if verdict.status in statuses}


def explained(report, rules):
    """What the report says about some rules, for the message of an assertion."""
    verdicts = [verdict for verdict in report.results if verdict.rule in rules]
    mild = [f"{v.status} {v.rule} {v.message}" for v in verdicts if v.status not in (*RED, Status.ERROR)]
    return "\n\n".join([*map(describe_group, grouped(verdicts)), *mild])


def surprises(specimen, report):
    """The rules on which a report contradicts the declaration."""
    unproven = getattr(specimen.declared, "passes", set()) - having(report, Status.PASS)
    return (having(report, *RED) ^ specimen.breaks) | having(report, Status.ERROR) | unproven


def assert_as_declared(specimen, rules, folder):
    report = examine(specimen.harness, rules, folder)
    assert not (unexpected := surprises(specimen, report)), explained(report, unexpected)


def _by_scenario(report):
    """Each scenario's verdict, or the rule's own where it ran none."""
    fake_only = {c.scenario.name for rule in built_in_rules() for c in rule.checks if c.scenario.fake_only}
    found = {(verdict.rule, None): verdict for verdict in report.results if not verdict.scenarios}
    for verdict in report.results:
        found |= {(verdict.rule, each.name): each for each in verdict.scenarios if each.name not in fake_only}
    return found


def disagreements(harness, rules, folder):
    """What the fake and real codex make of each scenario that both can stage, wherever they differ."""
    binary = real_codex_binary(find_pack().version)
    fake = _by_scenario(examine(harness, rules, folder))
    real = _by_scenario(examine(harness, rules, folder, real_codex=binary))
    pairs = {key: (fake.get(key), real.get(key)) for key in fake.keys() | real.keys()}
    return {
        key: [each and f"{each.status}: {each.message}" for each in pair]
        for key, pair in pairs.items()
        if not all(pair) or pair[0].status != pair[1].status
    }
