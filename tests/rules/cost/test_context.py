"""The rules about compaction and subagents, under another provider and on a pack that lacks both."""

import shutil
from dataclasses import replace
from pathlib import Path

import pytest

from pytest_agentconformance._base.vocabulary import APP_SERVER, Status
from pytest_agentconformance.model.pack import Pack, find_pack
from pytest_agentconformance.reference.launching import reference_harness
from pytest_agentconformance.rules._shared.planting import user_config
from pytest_agentconformance.rules.cost import context
from pytest_agentconformance.rules.cost.tokens import running_totals
from pytest_agentconformance.rules.exit.compaction import AFTER, COMPACTS_MID_TURN, COMPACTS_WHEN_ASKED, FULL
from pytest_agentconformance.rules.exit.subagents import SUBAGENT_ANSWERS
from pytest_agentconformance.stage.runner import run_scenario
from pytest_agentconformance.stage.stand_in import StandIn
from pytest_agentconformance.stage.subject import Subject
from pytest_agentconformance.suite.assessment import assess

OTHER_PROVIDER = user_config(
    model_provider="other", model_providers={"other": {"name": "other", "base_url": "http://127.0.0.1:9/v1"}}
)


def evidence(scenario, *plants, pack=None):
    subject = Subject("reference", reference_harness(APP_SERVER), Path.cwd(), StandIn(pack or find_pack()))
    return run_scenario(subject, replace(scenario, act=replace(scenario.act, plants=plants)))


def with_input(result, tokens):
    return result.model_copy(update={"usage": result.usage.model_copy(update={"input": tokens})})


def test_a_summary_inside_the_turn_has_to_be_counted():
    run = evidence(COMPACTS_MID_TURN, OTHER_PROVIDER)
    assert [total.input for total in running_totals(run).values()] == [FULL.input + 1000 + AFTER.input]
    assert assess(run, context.compaction).status is Status.PASS
    without = run.model_copy(update={"result": with_input(run.result, FULL.input + AFTER.input)})
    assert assess(without, context.compaction).status is Status.FAIL


def test_a_summary_between_turns_need_not_be_counted():
    run = evidence(COMPACTS_WHEN_ASKED, OTHER_PROVIDER)
    assert run.result.turns[-1].usage.input == AFTER.input
    assert assess(run, context.next_turn_counts_its_own).status is Status.PASS


@pytest.mark.parametrize(
    ("scenario", "judge"),
    [(COMPACTS_MID_TURN, context.compaction), (SUBAGENT_ANSWERS, context.subagent_is_counted_apart)],
    ids=["compaction", "subagent"],
)
def test_a_pack_that_lacks_the_feature_gives_a_gap(scenario, judge, tmp_path):
    newest, left_out = (
        find_pack(),
        shutil.ignore_patterns("recordings", "*.compaction.json", "*.subagents.json"),
    )
    older = Pack(shutil.copytree(newest.path, tmp_path / "pack", ignore=left_out), newest.version)
    verdict = assess(evidence(scenario, pack=older), judge)
    assert verdict.status is Status.ERROR
    assert "a gap in the kit" in verdict.message
