"""What a harness is handed."""

import json
import socket
import subprocess
import sys

import pytest

from pytest_agentconformance import KEY, PLAIN, Act, KitError, Plant, Scenario
from pytest_agentconformance.model.config import Harness
from pytest_agentconformance.model.pack import find_pack
from pytest_agentconformance.stage import nursery, process, runner
from pytest_agentconformance.stage.network import can_isolate
from pytest_agentconformance.stage.runner import run_scenario
from pytest_agentconformance.stage.stand_in import StandIn
from pytest_agentconformance.stage.subject import Subject
from pytest_agentconformance.stage.tree import Tree
from tests.support.project import CAREFUL

from .test_bad_harnesses import assert_nothing_left


@pytest.fixture
def run(project):
    def run(code, *arguments, scenario=PLAIN, **harness):
        command = (sys.executable, "-ISc", f"import json, os, socket, subprocess, sys\n{code}", *arguments)
        subject = Subject("bot", Harness(command=command, **harness), project.root, StandIn(find_pack()))
        return run_scenario(subject, scenario)

    return run


def test_the_environment_is_the_stage_s_own(run, monkeypatch):
    for name in ("OPENAI_API_KEY", "CODEX_HOME", "UNRELATED_TOKEN", "PASSED"):
        monkeypatch.setenv(name, "the user's")
    ran = run("print(json.dumps(dict(os.environ)))", pass_env=["PASSED"], env={"CODEX_PATH": "{codex}"})
    env = json.loads(ran.stdout)
    assert [name for name, value in env.items() if value == "the user's"] == ["PASSED"]
    assert env["OPENAI_API_KEY"] == env["CODEX_API_KEY"] == KEY
    assert env["CODEX_PATH"] == env["AGENTCONFORMANCE_CODEX"] == env["PATH"].split(":")[0] + "/codex"
    assert all(env[name].startswith(ran.places["STAGE"]) for name in ("HOME", "CODEX_HOME", "TMPDIR"))


def test_placeholders_are_filled_and_files_beside_the_config_made_absolute(run, project):
    project.write("data.txt", "")
    project.write("test/keep", "")
    arguments = ["{prompt}", "{root}/x", "{other} {}", "data.txt", "test", "./test"]
    ran = run("print(json.dumps(sys.argv[1:]))", *arguments)
    root = project.root
    expected = [ran.case["prompt"], f"{root}/x", "{other} {}", f"{root}/data.txt", "test", f"{root}/test"]
    assert json.loads(ran.stdout) == expected


def test_cwd_moves_the_harness_but_not_the_workspace(run, project):
    ran = run("print(os.getcwd())", cwd="{root}")
    assert ran.stdout.strip() == str(project.root) != ran.case["workspace"]
    with pytest.raises(KitError, match="not a folder"):
        run("", cwd="missing")


def test_git_can_commit_in_the_workspace(run):
    ran = run(
        "os.system('git fsck && touch a && git add a && git commit -qm a && git rev-list --count HEAD')"
    )
    assert ran.stdout.strip() == "2"


def test_offered_fields_go_only_to_a_harness_that_supports_them(run):
    scenario = Scenario("offer", "", Act(offer={"model": "m", "sandbox": "read-only"}))
    case = run("", scenario=scenario, supports=["model"]).case
    assert set(case) == {"format", "prompt", "workspace", "result_path", "model"}


def test_a_plant_cannot_leave_the_stage(run, project):
    with pytest.raises(KitError, match="outside the stage"):
        run("", scenario=Scenario("escape", "", Act(plants=[Plant(str(project.root / "x"), "x")])))


@pytest.mark.skipif(not can_isolate(), reason="no network namespace can be made here")
@pytest.mark.parametrize("isolate", [True, False])
def test_only_the_run_s_own_loopback_is_in_reach(run, isolate):
    with socket.create_server(("127.0.0.1", 0)) as server:
        ran = run(f"socket.create_connection({server.getsockname()})", isolate_network=isolate)
    assert (ran.exit_code != 0) == isolate


def test_without_a_namespace_proxies_lead_nowhere(run, monkeypatch):
    monkeypatch.setattr(runner, "can_isolate", lambda: False)
    assert run("print(os.environ['HTTPS_PROXY'])").stdout.startswith("http://127.0.0.1:")


DAEMON = "subprocess.Popen(['sleep', '602'], start_new_session=True, stdout=-3, stderr=-3)"


def test_a_daemon_is_found_and_ended(run, project):
    assert run(DAEMON).orphans == ("sleep 602",)
    assert_nothing_left(project)


def test_a_daemon_is_found_and_ended_without_a_subreaper(run, project, monkeypatch):
    """As on macOS: the supervisor takes its other path, and the kit looks for the marker."""
    supervisor = f"import sys; sys.platform = 'darwin'; exec(open({nursery.SUPERVISOR[-1]!r}).read())"
    monkeypatch.setattr(nursery, "SUPERVISOR", (sys.executable, "-ISc", supervisor))
    monkeypatch.setattr(process, "Tree", lambda pid, stage, adopts: Tree(pid, stage, adopts=False))
    bystander = subprocess.Popen(["sleep", "603"])
    try:
        assert run(DAEMON, isolate_network=False).orphans == ("sleep 602",)
        assert run("", isolate_network=False).orphans == ()
        assert bystander.poll() is None
    finally:
        bystander.kill()
        bystander.wait()
    assert_nothing_left(project)


def test_a_harness_with_a_prompt_of_its_own_is_still_judged(project):
    project.harness(CAREFUL.replace('case["prompt"].encode()', 'b"review this folder"'))
    _, statuses = project.statuses("--rule", "exit.success", "--rule", "exit.failed-turn")
    assert set(statuses.values()) == {"pass"}
