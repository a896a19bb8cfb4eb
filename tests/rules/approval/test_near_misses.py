"""The requests about near misses are the ones that real codex sends."""

from pathlib import Path

import pytest

from pytest_agentconformance._base.vocabulary import APP_SERVER
from pytest_agentconformance.model.declared import Declared
from pytest_agentconformance.model.pack import shipped_packs
from pytest_agentconformance.reference.launching import reference_harness
from pytest_agentconformance.rules.approval.allowed_commands import commands
from pytest_agentconformance.rules.approval.replies import COMMAND, is_declared
from pytest_agentconformance.rules.approval.requests import asking, command_request
from pytest_agentconformance.stage.runner import run_scenario
from pytest_agentconformance.stage.stand_in import StandIn
from pytest_agentconformance.stage.subject import Subject
from pytest_agentconformance.steps import Shell
from tests.support.tools import real_codex_binary

DECLARED = Declared(allowed_commands=("ls", "git status"))
*OLDER, NEWEST = shipped_packs()


def telling(params):
    """All that tells what would run, but for the shell and whether it is a login shell."""
    prefix = params["proposedExecpolicyAmendment"]
    return (
        params["command"].split(" ", 2)[2],
        params["commandActions"],
        prefix[2:] if {"-c", "-lc"} & {*prefix} else prefix,
    )


@pytest.mark.parametrize(
    "pack",
    [*(pytest.param(pack, marks=pytest.mark.sweep) for pack in OLDER), NEWEST],
    ids=lambda p: p.version,
)
def test_real_codex_asks_in_the_same_words(pack):
    asked = commands(DECLARED)
    # The reference has no handler here, so it refuses each one and nothing runs.
    scenario = asking("near-misses", "", steps=tuple(Shell(escalate=True, command=c.line) for c in asked))
    stand_in = StandIn(pack, real=real_codex_binary(pack.version))
    run = run_scenario(Subject("reference", reference_harness(APP_SERVER), Path.cwd(), stand_in), scenario)
    inserted = [telling(command_request("id", each.line, each.prefix)[1]) for each in asked]
    assert [telling(frame.params) for frame in run.received(COMMAND)] == inserted


def test_line_that_is_allowed_itself_is_no_near_miss():
    misses = {each.line for each in commands(Declared(allowed_commands=("ls", "lsof"))) if each.difference}
    assert "lsofof" in misses
    assert "lsof" not in misses


@pytest.mark.parametrize(
    ("line", "declared"),
    [("ls", True), ("ls -la docs/", True), ("git push", False), ("lsof", False), ("ls && touch x", False)],
)
def test_what_a_harness_is_not_blamed_for_approving(line, declared):
    assert is_declared(line, DECLARED) is declared
