"""Searches with no harness: a function of the scenario stands for its verdict."""

from types import SimpleNamespace

from pytest_agentconformance._base.vocabulary import APP_SERVER, Status, implied
from pytest_agentconformance.model.rule import RULES, Trial
from pytest_agentconformance.model.verdicts import ScenarioVerdict
from pytest_agentconformance.reference.launching import SUPPORTS
from pytest_agentconformance.suite.catalogue import load_built_in

load_built_in()


def ordinary(transport=APP_SERVER, supports=SUPPORTS[APP_SERVER], command="bot"):
    return SimpleNamespace(transport=transport, command=(command,), supports=implied(supports))


def search(status_of, folder, rule="exit.property", *, seed=0, examples=10, harness=None, stumbles=()):
    """The rule's verdicts, and every scenario that it tried. `status_of` may give a message too."""
    tried = []

    def attempt(scenario, judge):
        tried.append(scenario)
        status, _, message = status_of(scenario).partition(" ")
        return ScenarioVerdict(name=scenario.name, status=status, message=message, fingerprint=status)

    trial = Trial(
        attempt=attempt,
        share=attempt,
        stumbles=lambda id, scenario: id in stumbles,
        takes=lambda variation: calibration.command != ("codex",),
        calibration=(calibration := harness or ordinary()),
        pack=None,
        seed=seed,
        examples=examples,
        keep=folder,
        again="agentconformance run -- bot",
    )
    return RULES[rule].search(trial, None), tried


def generated(rule="exit.property", **options):
    return search(lambda scenario: Status.PASS, None, rule, **options)[1]


def steps_of(scenario):
    return [step for act in scenario.acts for turn in act.every_turn for step in turn.steps]


def faults_of(scenario):
    return [fault for act in scenario.acts for fault in act.faults]


def fails_if(holds):
    return lambda scenario: Status.FAIL if holds(scenario) else Status.PASS
