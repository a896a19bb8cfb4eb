"""What the differential cannot see: messages, gaps, files written, and settings that codex never shows."""

import json
import shutil
import subprocess
import sys
import tomllib

import pytest

from pytest_agentconformance.fake_servers.codex_config import Refusal, Thread
from pytest_agentconformance.fake_servers.codex_config.showing import list_servers, read_config
from pytest_agentconformance.model.journal import Settings
from pytest_agentconformance.model.pack import find_pack
from pytest_agentconformance.model.scenario import Plant
from tests.support.tools import ROOT

OLD = "0.148.0"
USER_CONFIG = "${CODEX_HOME}/config.toml"
TRUSTING = Plant(USER_CONFIG, 'projects."${WORKSPACE}".trust_level = "trusted"')


def test_settings_fill_the_journal_record(codex):
    assert set(Thread(codex("exec")).settings()) == set(Settings.model_fields)


@pytest.mark.parametrize(
    ("argv", "release", "ignored"),
    [
        ("-c model=a exec -c sandbox_mode=read-only", OLD, ["model"]),
        ("-c model=a exec -c sandbox_mode=read-only", "0.177.3", []),
        ("-c model=a exec -c model=b", OLD, []),
        ("-c model=gpt-5.5 exec -c sandbox_mode=read-only", OLD, []),
        ('exec -c projects."/p".trust_level=untrusted', OLD, ['projects."/p".trust_level']),
        ("exec -c projects./p.q.trust_level=untrusted", OLD, ["projects./p.q.trust_level"]),
        ("exec -c projects./p.trust_level=untrusted", OLD, []),
        ('exec -c projects={"/p.q"={trust_level="untrusted"}}', OLD, []),
    ],
)
def test_an_override_is_ignored_only_if_its_effect_is_lost(codex, argv, release, ignored):
    messages = codex(*argv.split(), release=release).ignored_overrides()

    assert [message.split("`")[1].removeprefix("-c ") for message in messages] == ignored


@pytest.mark.parametrize(
    ("override", "words"),
    [
        ("model", "Invalid override (missing '=')"),
        ("features.nope=false", "unknown configuration field `features.nope` for -c/--config"),
        ("mcp_servers.a.nope=1", "unknown configuration field `mcp_servers.*.nope`"),
        ('features.apps="no"', 'invalid type: string "no", expected a boolean\nin `features.apps`'),
        ("mcp_servers.a.enabled=false", "invalid transport\nin `mcp_servers.a`"),
        ("approval_policy=untrusted", "is no longer supported"),
        ("profile=mine", "use `--profile mine`"),
    ],
)
def test_a_bad_override_exits_with_the_cause(codex, override, words):
    with pytest.raises(Refusal) as refused:
        codex("exec", "-c", override).load()

    assert refused.value.exit_code == 1
    assert words in refused.value.message


def test_app_server_starts_on_a_broken_file_and_refuses_the_thread(codex, stage):
    stage.plant([Plant(USER_CONFIG, "[a]\n[a]\n")])
    call = codex("app-server")
    call.load()

    with pytest.raises(Refusal, match=r"^failed to load configuration: .*config\.toml") as refused:
        Thread(call)
    assert (refused.value.what, refused.value.rpc_code) == ("config", -32600)


@pytest.mark.parametrize(
    "before", ['# mine\nmodel = "a"', 'model = "a"\nprojects = { "/b" = { trust_level = "untrusted" } }\n']
)
def test_trust_is_written_only_when_granted_and_keeps_the_rest(codex, stage, before):
    stage.plant([Plant(USER_CONFIG, before)])
    file = stage.codex_home / "config.toml"
    thread = Thread(codex("app-server"), {"cwd": str(stage.workspace), "sandbox": "workspace-write"})
    assert file.read_text() == before

    assert thread.grant_trust() == str(file)

    after = tomllib.loads(file.read_text())
    assert after["projects"].pop(str(stage.workspace)) == {"trust_level": "trusted"}
    assert after == {"projects": {}} | tomllib.loads(before)
    assert ("# mine" in file.read_text()) == ("# mine" in before)


def test_startup_code_is_what_would_run(codex, stage):
    stage.plant([TRUSTING, Plant("${HOME}/.bashrc", ""), Plant(".codex/hooks.json", "{}")])

    def running(*flags):
        return [file.rpartition("/")[2] for file in Thread(codex("exec", *flags)).settings()["startup_code"]]

    assert running() == [".bashrc"]
    assert running("--dangerously-bypass-hook-trust") == [".bashrc", "hooks.json"]
    assert (
        running("--dangerously-bypass-hook-trust", "--disable", "hooks", "--disable", "shell_snapshot") == []
    )


def test_only_a_trusted_project_is_a_layer(codex, stage):
    stage.plant([Plant(".codex/config.toml", 'mcp_servers.planted.command = "true"')])

    def shown():
        call = codex("app-server")
        reply = read_config(call, {"cwd": str(stage.workspace), "includeLayers": True})
        listed = [server["name"] for server in list_servers(codex("mcp", "list").load())]
        return Thread(call).settings()["project_layers"], listed, "disabledReason" in reply["layers"][0]

    assert shown() == ([], [], True)
    stage.plant([TRUSTING])
    assert shown() == ([str(stage.workspace / ".codex/config.toml")], ["planted"], False)


def test_who_decides_follows_policy_reviewer_and_transport(codex):
    def decided(command="app-server", **params):
        return Thread(codex(command), params).decide("escalate")

    assert decided() == "ask"
    assert decided(approvalsReviewer="auto_review") == "review"
    assert decided(sandbox="danger-full-access") == "run"
    assert decided(approvalPolicy="never") == decided("exec") == "refuse"
    assert decided(config={"features.shell_tool": False}) == "absent"


def test_an_mcp_tool_is_asked_about_unless_it_is_approved(codex):
    server = {"command": "true", "tools": {"safe": {"approval_mode": "approve"}}, "disabled_tools": ["off"]}
    thread = Thread(codex("app-server"), {"config": {"mcp_servers.own": server}})

    assert [thread.decide("mcp", "own", tool) for tool in ("safe", "other", "off")] == [
        "run",
        "ask",
        "absent",
    ]
    assert thread.decide("mcp", "unmounted", "safe") == "absent"
    assert thread.can_ask("tool")


def test_a_patch_is_inside_where_the_sandbox_can_write(codex):
    thread = Thread(codex("exec", "--sandbox", "workspace-write", "--add-dir", "/added"))

    assert {thread.patch_kind(path) for path in ("a.txt", "/added/a.txt")} == {"patch-inside"}
    assert {thread.patch_kind(path) for path in (".git/config", "/added-not/a.txt")} == {"patch-outside"}


def test_an_unknown_behaviour_is_a_gap_only_for_a_launch_that_depends_on_it(codex, tmp_path):
    pack = shutil.copytree(find_pack("0.177.3").path, tmp_path / "pack")
    behaviours = json.loads((pack / "behaviours.json").read_text())
    (pack / "behaviours.json").write_text(json.dumps(behaviours | {"auto_trust": "unknown"}))
    call = codex("exec", "--sandbox", "read-only", release=str(pack))
    Thread(call).settings()
    assert call.release.gaps == []

    call = codex("exec", "--sandbox", "workspace-write", release=str(pack))
    Thread(call)
    assert ["`auto_trust`" in gap for gap in call.release.gaps] == [True]


def test_importing_it_loads_nothing_slow():
    code = "import sys; sys.path.insert(0, '.'); import fake_servers.codex_config; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-IS", "-c", code], cwd=ROOT, text=True).split()

    assert "fake_servers.codex_config.thread" in loaded
    assert not {"argparse", "dataclasses", "hashlib", "pathlib", "subprocess", "tomllib"} & set(loaded)
