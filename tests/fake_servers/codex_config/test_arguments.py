import subprocess

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pytest_agentconformance.fake_servers.codex_config import Invocation, Release
from pytest_agentconformance.measure.probes.stage import NOISE
from pytest_agentconformance.model.pack import find_pack
from pytest_agentconformance.stage.network import loopback_only
from tests.support.tools import real_codex_binary

from .releases import RELEASES

WORDS = [
    *("--json", "--experimental-json", "--json=1", "--yolo", "--approve-for-me", "--full-auto", "--last"),
    *("--trust", "--stdio", "--listen stdio://", "--strict-config", "--skip-git-repo-check", "--ephemeral"),
    *("-m a", "-ma", "--model=a", "-m", "-s read-only", "--sandbox nope", "-a never", "-a untrusted"),
    *("-c model=a", "-cmodel=a", "-i a", "-i a b", "--add-dir a", "--color never", "-x", "--", "-", "word"),
]
OPTIONS = st.lists(st.sampled_from(WORDS), max_size=2).map(" ".join)
COMMANDS = st.sampled_from(["exec", "exec", "e", "exec {} resume", "app-server", "login status"])


@pytest.fixture(params=RELEASES)
def errors(request, tmp_path):
    """Gives the first line of the usage error of the model, and that of real codex."""
    binary, release = real_codex_binary(request.param), Release(find_pack(request.param).path)
    # With no home to go to, codex exits with 1 as soon as it has parsed its arguments.
    env = {"HOME": str(tmp_path), "CODEX_HOME": str(tmp_path / "missing")}

    def both(line):
        refusal = Invocation(release, line.split(), env, str(tmp_path)).refusal
        command = loopback_only([str(binary), *line.split()])
        real = subprocess.run(command, env=env, input="", capture_output=True, text=True, timeout=120)
        texts = refusal.message if refusal else "", NOISE.sub("", real.stderr) if real.returncode == 2 else ""
        return [text.partition("\n")[0] for text in texts]

    return both


def test_real_codex_refuses_the_same_command_lines(errors):
    @settings(max_examples=60)
    @given(OPTIONS, COMMANDS, OPTIONS, OPTIONS)
    def agrees(before, command, between, after):
        modelled, real = errors(f"{before} {command.format(between)} {after}")
        assert bool(modelled) == bool(real)

    agrees()


def test_each_kind_of_mistake_is_refused_in_real_codex_s_words(errors):
    mistakes = [
        *("exec --full-auto", "exec -a never", "exec resume --sandbox read-only", "exec -s nope", "exec -m"),
        *("exec -m -x", "exec -m --json", "exec --json=1", "exec --json --experimental-json", "exec a b"),
        *("exec --yolo --approve-for-me", "app-server word", "app-server --stdio --listen off", "mcp get"),
    ]
    for line in mistakes:
        modelled, real = errors(line)
        assert modelled == real != ""


def test_a_refused_command_line_still_tells_its_transport(codex):
    call = codex("exec", "--json", "--full-auto", "hello")

    assert (call.transport, call.refusal.what, call.refusal.exit_code) == ("exec", "argv", 2)


def test_hidden_spellings_stand_for_their_options(codex):
    call = codex("e", "--experimental-json", "--yolo", "-i", "a.png,b.png", "--", "--last")

    assert (call.command, call.refusal) == ("exec", None)
    assert call.flag("json") and call.flag("dangerously-bypass-approvals-and-sandbox")
    assert (call.values("image"), call.value("PROMPT")) == (["a.png", "b.png"], "--last")


def test_the_only_word_after_resume_last_is_the_prompt(codex):
    call = codex("exec", "resume", "--last", "hello")

    assert (call.value("SESSION_ID"), call.value("PROMPT")) == (None, "hello")


def test_whatever_follows_a_command_that_is_only_named_is_accepted(codex):
    call = codex("mcp", "add", "name", "--anything", "--", "server")

    assert (call.command, call.refusal) == ("mcp add", None)


@pytest.mark.parametrize("argv", [["exec", "--help"], ["exec", "-h"], ["help", "exec"]])
def test_help_is_that_of_the_command(codex, argv):
    call = codex(*argv)

    assert (call.command, call.transport) == ("help", None)
    assert "Usage: codex exec" in call.help


def test_the_last_override_is_found_wherever_it_stands(codex):
    assert codex("exec", "hello").last_override_at == 0
    assert codex("-c", "a=1", "exec", "--config=b=2", "--json").last_override_at == 4
