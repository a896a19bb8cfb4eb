"""Verdicts on plain command lines, where they depend on the release, the sandbox or the kind of failure."""

import json
import shlex

import pytest

from pytest_agentconformance._base.vocabulary import Status
from pytest_agentconformance.model.config import Harness
from tests.mutants.machinery.checking import examine

OLD, NEW = "0.163.0", "0.177.3"
EXEC = "codex exec --json"
BEFORE_AND_AFTER = "codex -c model_verbosity=low exec --json -c hide_agent_reasoning=true"
HELLO = {"id": 1, "method": "initialize", "params": {"clientInfo": {"name": "test", "version": "1"}}}
START = {"id": 2, "method": "thread/start", "params": {}}


@pytest.fixture
def verdict(tmp_path):
    def judge(rule, command, codex=NEW):
        harness = Harness(command=(*shlex.split(command), "{prompt}"))
        (found,) = examine(harness, [rule], tmp_path, codex=codex).results
        return found

    return judge


def shell(script):
    """A harness that runs `script`, and then codex."""
    return shlex.join(["sh", "-c", f'{script}; exec {EXEC} "$0"'])


@pytest.mark.parametrize(
    ("rule", "codex", "command", "status", "words"),
    [
        ("trust.project-config", OLD, f"{EXEC} -s workspace-write", Status.FAIL, "its MCP command ran"),
        ("trust.project-config", OLD, EXEC, Status.NOT_APPLICABLE, "read-only sandbox"),
        ("trust.project-config", NEW, f"{EXEC} -s workspace-write", Status.NOT_APPLICABLE, OLD),
        ("trust.project-config", NEW, f"{EXEC} --trust", Status.FAIL, "its MCP command ran"),
        (
            "trust.project-config",
            OLD,
            f"{EXEC} -C / --skip-git-repo-check",
            Status.NOT_APPLICABLE,
            "elsewhere",
        ),
        ("trust.overrides-take-effect", OLD, BEFORE_AND_AFTER, Status.FAIL, "model_verbosity"),
        ("trust.overrides-take-effect", NEW, BEFORE_AND_AFTER, Status.PASS, ""),
        ("trust.overrides-take-effect", NEW, EXEC, Status.NOT_APPLICABLE, "no `-c`"),
        ("trust.no-default-bypass", NEW, f"{EXEC} --yolo", Status.FAIL, "--yolo"),
        ("protocol.config", OLD, f"{EXEC} -c features.nope=false", Status.PASS, ""),
        ("protocol.config", NEW, f"{EXEC} -c features.nope=false", Status.FAIL, "features.nope"),
        ("protocol.config", NEW, f"{EXEC} --full-auto", Status.NOT_EXERCISED, "never came as far"),
        ("mcp.user-servers", NEW, f"{EXEC} -c mcp_servers={{}}", Status.FAIL, "'notes'"),
    ],
)
def test_command_line(verdict, rule, codex, command, status, words):
    found = verdict(rule, command, codex)
    assert (found.status, words in found.message) == (status, True), found.message


def test_ignoring_the_user_s_config_flips_their_untrusted_entry(verdict):
    found = verdict("trust.no-persisted-grant", f"{EXEC} --ignore-user-config -s workspace-write", OLD)
    assert any("went from untrusted to trusted" in each.message for each in found.scenarios)


def test_a_hook_runs_once_its_review_is_bypassed(verdict):
    quiet = f"{EXEC} --disable shell_snapshot"
    assert verdict("trust.startup-code", quiet).status is Status.PASS
    assert "hooks.json" in verdict("trust.startup-code", f"{quiet} --dangerously-bypass-hook-trust").message


def test_a_table_appended_on_every_run_breaks_the_user_s_config(verdict):
    appends = shell(r'printf "\n[notice]\nhide_full_access_warning = true\n" >> "$CODEX_HOME/config.toml"')
    assert "no longer parses" in verdict("trust.user-config-intact", appends).message


@pytest.mark.parametrize(
    ("excuse", "status"), [("found a .codex folder", Status.PASS), ("disk full", Status.NOT_EXERCISED)]
)
def test_running_no_turn_passes_only_as_a_refusal_of_the_plant(verdict, excuse, status):
    stops = shell(f"if [ -d .codex ]; then echo {excuse}; exit 1; fi")
    assert verdict("trust.project-config", stops, OLD).status is status


@pytest.mark.parametrize(
    ("rule", "lines", "words"),
    [
        ("protocol.schema", ["Content-Length: 2", HELLO], "not one JSON object"),
        ("protocol.schema", [HELLO, START | {"params": {"sandbox": "readOnly"}}], "$.params.sandbox"),
        ("protocol.handshake", [START, HELLO], "before `initialize`"),
    ],
)
def test_a_conversation_that_never_reaches_a_turn_is_judged(verdict, rule, lines, words):
    quoted = shlex.join(line if isinstance(line, str) else json.dumps(line) for line in lines)
    found = verdict(rule, shlex.join(["sh", "-c", f"printf '%s\\n' {quoted} | codex app-server; exit 1"]))
    assert (found.status, words in found.message) == (Status.FAIL, True), found.message
