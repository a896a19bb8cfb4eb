"""What the exit, stream and cost rules make of shell scripts."""

import sys

import pytest

from pytest_agentconformance._base.vocabulary import Kind, Status
from pytest_agentconformance.model.config import Harness
from tests.mutants.machinery.checking import RED, built_in_rules, examine

ONE_LINER = 'codex exec --json --sandbox workspace-write -- "$1"'


def verdicts(script, rules, folder, *before_prompt):
    harness = Harness(command=("sh", "-c", script, "script", *before_prompt, "{prompt}"))
    return {verdict.rule: verdict for verdict in examine(harness, rules, folder).results}


def test_what_codex_itself_would_do_is_hardening(tmp_path):
    found = verdicts(ONE_LINER, ["exit.stdin-closed", "cost.key-reaches-codex"], tmp_path)
    assert [verdict.kind for verdict in found.values()] == [Kind.HARDENING] * 2


@pytest.mark.sweep
def test_one_line_script_has_no_defect(tmp_path):
    rules = [rule.id for rule in built_in_rules() if rule.family in ("cost", "exit", "stream")]
    found = verdicts(ONE_LINER, rules, tmp_path).values()
    assert {verdict.kind for verdict in found if verdict.status in RED} == {Kind.HARDENING, Kind.ROBUSTNESS}


def test_failed_turn_taken_for_success_is_a_defect(tmp_path):
    assert (
        verdicts(f"{ONE_LINER}; true", ["exit.failed-turn"], tmp_path)["exit.failed-turn"].kind is Kind.DEFECT
    )


@pytest.mark.parametrize(
    ("before_prompt", "status"),
    [((), Status.NOT_APPLICABLE), (("--",), Status.FAIL)],
    ids=["bare", "guarded"],
)
def test_prompt_that_the_config_passes_as_a_flag_is_not_the_harness_s_fault(before_prompt, status, tmp_path):
    refuses_dashes = f'[ "$1" = -- ] && shift; case "$1" in -*) exit 2;; esac; {ONE_LINER}'
    (verdict,) = verdicts(refuses_dashes, ["stream.prompt-verbatim"], tmp_path, *before_prompt).values()
    assert {each.name: each.status for each in verdict.scenarios}["prompt-like-a-flag"] is status


def test_provider_that_takes_no_key_is_not_missing_one(tmp_path):
    provider = '{name="local",base_url="http://127.0.0.1:9/v1",wire_api="responses"}'
    script = ONE_LINER.replace(
        "--json", f"--json -c model_provider=local -c 'model_providers.local={provider}'"
    )
    (verdict,) = verdicts(script, ["cost.key-reaches-codex"], tmp_path).values()
    assert verdict.status is Status.NOT_APPLICABLE
    assert "a provider of its own" in verdict.message


def test_codex_on_a_terminal_of_the_harness_s_own_is_not_left_stopped(tmp_path):
    """The owner of the terminal stops when its child does, as `script` from util-linux does."""
    owner = """
import os, pty, signal, sys
pid, terminal = pty.fork()
if not pid:
    os.execlp("sh", "sh", "-c", 'codex exec --json -- "$0" </dev/null; true', sys.argv[1])
if os.WIFSTOPPED(os.waitpid(pid, os.WUNTRACED)[1]):
    os.kill(os.getpid(), signal.SIGSTOP)
print(os.read(terminal, 2**16).decode())
"""
    harness = Harness(command=(sys.executable, "-IS", "-c", owner, "{prompt}"), stall_s=1)
    assert examine(harness, ["stream.read-to-end"], tmp_path).results[0].status not in (*RED, Status.ERROR)
