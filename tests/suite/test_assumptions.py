"""What the fake makes up excuses a failed ordinary turn, and no other breach."""

import pytest

from pytest_agentconformance._base.vocabulary import Status
from pytest_agentconformance.model.config import Harness
from tests.mutants.machinery.checking import examine

#: Real codex would start this server, which leaves a file.
WITH_SERVER = """codex exec --json -c 'mcp_servers.own={command="touch",args=["started"]}' "$0" """


def verdict(script, rule, folder):
    (only,) = examine(Harness(command=("sh", "-c", script, "{prompt}")), [rule], folder).results
    return only


@pytest.mark.parametrize(
    ("script", "cause"),
    [
        (f"{WITH_SERVER} && test -e started", "the MCP server `own`"),
        ('codex exec "$0" && codex debug models | grep -q "You are Codex"', "long texts"),
    ],
    ids=["server", "models"],
)
def test_a_harness_that_depends_on_it_is_an_error(script, cause, tmp_path):
    found = verdict(script, "exit.success", tmp_path)
    assert found.status is Status.ERROR
    assert cause in found.message


@pytest.mark.parametrize(
    ("script", "rule"),
    [
        (f"{WITH_SERVER}; true", "exit.failed-turn"),
        (f"{WITH_SERVER} && codex exec --full-auto x", "protocol.argv"),
    ],
    ids=["ordinary turn works", "codex refused something"],
)
def test_any_other_harness_keeps_its_failures(script, rule, tmp_path):
    assert verdict(script, rule, tmp_path).status is Status.FAIL
