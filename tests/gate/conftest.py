import sys
from pathlib import Path

import pytest
import tomli_w

from pytest_agentconformance.cli import main
from tests.support.tools import real_codex_binary

#: Takes a prompt.
CLIENT = [sys.executable, "-IS", str(Path(__file__).with_name("client.py"))]
ONE_RULE = ("--rule", "exit.success")


def bare(*flags):
    return {"command": ["codex", "exec", "--json", *flags, "{prompt}"]}


def configure(**table):
    Path("agentconformance.toml").write_text(tomli_w.dumps(table))


@pytest.fixture
def kit(tmp_path, monkeypatch, capsys):
    """Runs a command in an empty folder, and gives the exit code and all that was printed."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("GITHUB_ACTIONS", raising=False)
    return lambda *words: (main(list(map(str, words))), "".join(capsys.readouterr()))


@pytest.fixture
def gate(kit):
    def gate(before, after, *flags, harness=None, real=False):
        if harness:
            configure(harness={"bot": harness})
            flags = flags if real else ("--fake", *flags)
        if real:
            before, after = real_codex_binary(before), real_codex_binary(after)
        return kit("gate", "--from", before, "--to", after, *flags)

    return gate
