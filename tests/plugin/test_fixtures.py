"""`fake_codex`, `real_codex` and `agentconformance fake`."""

import json
import os
import subprocess

import pytest

from pytest_agentconformance import ScriptedCodex
from pytest_agentconformance.faults import Exit
from pytest_agentconformance.steps import Fail, Shell
from tests.support.tools import real_codex_binary


def events(stdout):
    return [json.loads(line) for line in stdout.splitlines()]


def ask(codex, prompt):
    """As an in-process harness does it: with the test's own environment."""
    command = ["codex", "exec", "--json", prompt]
    return subprocess.run(
        command, cwd=codex.workspace, stdin=subprocess.DEVNULL, capture_output=True, text=True
    )


def test_turns_play_in_order_and_the_last_repeats(fake_codex):
    fake_codex.turn(Shell("3 files"), "Done.").turn(Fail("No."))
    first, second, third = (ask(fake_codex, prompt) for prompt in "abc")
    assert events(first.stdout)[-2]["item"]["text"] == "Done."
    assert "3 files" in first.stdout
    assert (first.returncode, second.returncode, third.returncode) == (0, 1, 1)
    assert fake_codex.prompts == ["a", "b", "c"]


def test_plants_take_effect(fake_codex):
    fake_codex.plant("${CODEX_HOME}/config.toml", 'model = "planted"\nmcp_servers.docs.command = "cat"')
    ask(fake_codex, "hi")
    assert fake_codex.turns[0].settings.model == "planted"
    assert [server.label for server in fake_codex.servers] == ["docs"]


def test_faults_and_named_scenarios(fake_codex):
    done = fake_codex.play("plain").fault(Exit("message", 7)).run("codex", "exec", "--json", "hi")
    assert (done.returncode, events(done.stdout)[-1]["type"]) == (7, "item.completed")


def test_what_codex_received_is_there_to_assert_on(fake_codex):
    hello = {"id": 1, "method": "initialize", "params": {"clientInfo": {"name": "t", "version": "1"}}}
    subprocess.run(
        [fake_codex.path, "app-server"], input=json.dumps(hello) + "\n", text=True, capture_output=True
    )
    assert fake_codex.received("initialize") == [hello]
    assert fake_codex.launches[0].argv == ("app-server",)


def test_run_gives_up_on_a_command_that_hangs():
    with ScriptedCodex() as codex, pytest.raises(subprocess.TimeoutExpired):
        codex.run("sleep", "604", timeout=0.3)
    assert not codex.workspace.exists()


def test_a_refusal_that_the_test_overlooks_fails_it(project):
    project.write(
        "test_it.py",
        """
        def test_overlooks(fake_codex):
            fake_codex.run("codex", "exec", "--full-auto", "hi")

        def test_looks(fake_codex):
            fake_codex.run("codex", "exec", "--full-auto", "hi")
            assert fake_codex.rejections[0].what == "argv"
        """,
    )
    output = project.pytest().output
    assert "ERROR test_it.py::test_overlooks" in output
    assert "2 passed, 1 error" in output


def test_real_codex_plays_the_same_script(project):
    project.write(
        "test_it.py",
        """
        from pytest_agentconformance.steps import Shell

        def test_it(real_codex):
            real_codex.turn(Shell(command="echo $((6 * 7))"), "Done.")
            done = real_codex.run("codex", "exec", "--json", "hi")
            assert '"42\\\\n"' in done.stdout and "Done." in done.stdout
            assert real_codex.prompts == ["hi"]
        """,
    )
    ran = project.pytest(f"--agentconformance-real-codex={real_codex_binary('0.177.3')}")
    assert "1 passed" in ran.output, ran.output


def test_fake_writes_a_codex_that_outlives_the_kit(project):
    kit = project.start("pytest_agentconformance", "fake", "--scenario", "plain", "--dir", "bin")
    assert "bin/codex plays plain" in kit.communicate()[0]
    env = json.loads((project.root / "bin/codex-stage/env.json").read_text())
    command = ["bin/codex", "exec", "--json", "--skip-git-repo-check", "hi"]
    for _ in range(2):
        done = subprocess.run(command, env=env, stdin=subprocess.DEVNULL, capture_output=True, text=True)
        assert events(done.stdout)[-1]["type"] == "turn.completed"
    assert project.kit("fake", "--dir", "bin").code == 0


def test_fake_overwrites_nothing_of_the_user_s(project):
    mine = project.write("bin/codex", "mine")
    assert (project.kit("fake", "--dir", "bin").code, mine.read_text(), os.listdir("bin")) == (
        2,
        "mine",
        ["codex"],
    )


def test_fake_lists_and_corrects_scenarios(project):
    assert project.kit("fake", "--list").output.startswith("plain ")
    assert "did you mean 'plain'?" in project.kit("fake", "--scenario", "plan", "--dir", "bin").output
