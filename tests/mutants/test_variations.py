"""Variations cost a sound harness few runs, name what breaks a faulty one, and are what codex does."""

import pytest

from pytest_agentconformance._base.vocabulary import CODEX_TRANSPORTS, Status
from pytest_agentconformance.faults import Insert
from pytest_agentconformance.model.findings import NotExercised
from pytest_agentconformance.model.pack import find_pack, shipped_packs
from pytest_agentconformance.model.scenario import PLAIN
from pytest_agentconformance.model.variation import JOINER, varied
from pytest_agentconformance.reference.launching import SUPPORTS, reference_harness
from pytest_agentconformance.rules._shared.endings import expect_answer
from pytest_agentconformance.rules.variations.modes import SECOND_TURN
from pytest_agentconformance.rules.variations.timing import AFTER_EARLY_DEATH
from pytest_agentconformance.stage.runner import run_scenario
from pytest_agentconformance.stage.stand_in import StandIn
from pytest_agentconformance.stage.subject import Subject
from pytest_agentconformance.suite.assessment import assess

from ..fake_servers.codex.test_fidelity import assert_same, lines_of
from ..rules.test_injected_frames import PACKS, violations
from ..support.tools import real_codex_binary
from .answers import GivesTextOnlyForEachTurn
from .machinery.checking import RED, built_in_rules, examine, explained, sensitives, variants

MOST_RUNS = 17 + 5
#: A bisection takes a dozen runs, so only the sweep has the other harnesses.
QUICK = ("SearchesAnswerForLimit", "SplitsPathIntoWords", "GivesEveryServerACommand")
SENSITIVES = [
    pytest.param(each, id=str(each), marks=() if each.declared.cls.__name__ in QUICK else pytest.mark.sweep)
    for each in sensitives()
]


def packed(transport, *, observed=False):
    """Each bundle's scenario with all its variations, and the bundles that judge it, by name."""
    found = {}
    for bundle in (bundle for rule in built_in_rules() for bundle in rule.bundles):
        alone = {each: each.change(bundle.scenario) for each in bundle.variations}
        fitting = [
            variation
            for variation, scenario in alone.items()
            if transport in variation.transports
            and scenario.needs <= SUPPORTS[transport]
            and not (observed and scenario.synthetic)
        ]
        if transport in bundle.transports and fitting:
            scenario = varied(bundle.scenario, fitting)
            found.setdefault(scenario.name, (scenario, []))[1].append(bundle)
    return found


def each_packed(**which):
    return [
        pytest.param(scenario, bundles, transport, id=f"{name}-{transport}")
        for transport in CODEX_TRANSPORTS
        for name, (scenario, bundles) in packed(transport, **which).items()
    ]


@pytest.mark.parametrize("transport", CODEX_TRANSPORTS)
def test_sound_harness_pays_for_few_runs(transport):
    assert sum(len(scenario.acts) for scenario, _ in packed(transport).values()) <= MOST_RUNS


@pytest.mark.parametrize(("scenario", "bundles", "transport"), each_packed())
def test_reference_keeps_the_rules_under_all_variations_at_once(scenario, bundles, transport, tmp_path):
    subject = Subject("reference", reference_harness(transport), tmp_path, StandIn(find_pack()))
    if AFTER_EARLY_DEATH.name in scenario.name:
        with pytest.raises(NotExercised, match="returned no `session`"):
            run_scenario(subject, scenario)
        return
    run = run_scenario(subject, scenario)
    verdicts = {bundle.judge.__name__: assess(run, bundle.judge) for bundle in bundles}
    verdicts.pop("user_servers_start", None)  # It is for the opposite policy.
    kept = (Status.PASS, Status.NOT_APPLICABLE)
    assert {judge: each.message for judge, each in verdicts.items() if each.status not in kept} == {}
    assert any(each.status is Status.PASS for each in verdicts.values())


@pytest.mark.parametrize("specimen", SENSITIVES)
def test_failure_is_put_down_to_its_variation(specimen, tmp_path):
    rule = specimen.declared.rule
    report = examine(specimen.harness, [rule], tmp_path, variations=True)
    wrong = {each.name for each in report.results[0].scenarios if each.status in (*RED, Status.ERROR)}
    assert wrong == specimen.declared.scenarios, explained(report, {rule})
    assert all(JOINER in name for name in wrong)


def test_a_result_with_turns_needs_no_text_of_its_own(tmp_path):
    harness = next(each.harness for each in variants() if each.declared.cls is GivesTextOnlyForEachTurn)
    subject = Subject("subject", harness, tmp_path, StandIn(find_pack()))
    ordinary = run_scenario(subject, PLAIN)
    run = run_scenario(subject, varied(PLAIN, [SECOND_TURN])).model_copy(update={"calibration": ordinary})
    assert ordinary.result.text and not run.result.reports("text")
    assert assess(run, expect_answer).status is Status.PASS


def adds_frames(scenario):
    return any(isinstance(fault, Insert) for fault in scenario.act.faults)


@pytest.mark.parametrize("pack", PACKS)
@pytest.mark.parametrize(
    ("scenario", "bundles", "transport"), [each for each in each_packed() if adds_frames(each.values[0])]
)
def test_codex_could_send_the_synthetic_frames(scenario, bundles, transport, pack, tmp_path):
    assert violations(scenario, transport, pack, tmp_path) == []


@pytest.mark.sweep
@pytest.mark.parametrize("pack", shipped_packs(), ids=lambda pack: pack.version)
@pytest.mark.parametrize(("scenario", "bundles", "transport"), each_packed(observed=True))
def test_real_codex_does_as_the_fake_in_the_observed_variations(scenario, bundles, transport, pack):
    stand_ins = StandIn(pack, real=real_codex_binary(pack.version)), StandIn(pack)
    assert_same(*(lines_of(scenario, transport, stand_in) for stand_in in stand_ins))
