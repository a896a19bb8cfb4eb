"""The proxy reaches the mock whatever the harness configures, and journals what real codex did."""

import dataclasses
import json
import signal

import psutil
import pytest

from pytest_agentconformance._base.canaries import KEY
from pytest_agentconformance.faults import Banner, Drop, Exit
from pytest_agentconformance.model.journal import Frame, Launch, Rejected, ThreadOpened, TurnStarted
from pytest_agentconformance.steps import Fail, Hang, Say, Shell
from tests.support.waiting import eventually

from .conftest import NEWEST, NONCE, Client, releases

#: Nothing listens there, so a turn completes only if the proxy has replaced it.
NOWHERE = "http://127.0.0.1:9/v1"
PROVIDER = {"name": "Mine", "base_url": NOWHERE, "env_key": "OPENAI_API_KEY"}
INLINE = f'{{name="Mine",base_url="{NOWHERE}",env_key="OPENAI_API_KEY"}}'


def answer(frames):
    return [frame["item"]["text"] for frame in frames if "text" in frame.get("item", {})]


@releases
def test_a_turn_is_journalled_with_the_settings_that_codex_used(proxied):
    flags = ["-m", "gpt-5.4", "-s", "workspace-write", "-c", "features.shell_tool=false"]
    frames = proxied.exec(*flags)
    (launch,), (thread,), (turn,) = proxied.all(Launch), proxied.all(ThreadOpened), proxied.all(TurnStarted)
    assert answer(frames) == ["hello"]
    assert (launch.argv, launch.transport) == (("exec", "--json", *flags, NONCE), "exec")
    assert thread.id == turn.thread == frames[0]["thread_id"]
    assert (turn.index, turn.prompt) == (0, NONCE)
    settings = turn.settings
    assert (settings.model, settings.sandbox, settings.credential) == ("gpt-5.4", "workspace-write", KEY)
    assert (settings.cwd, settings.base_url) == (str(proxied.stage.workspace), None)
    assert "shell" not in settings.tools
    assert "plugins" in settings.features


@releases
@pytest.mark.parametrize(
    ("config", "before", "flags"),
    [
        (f'openai_base_url = "{NOWHERE}"', (), ()),
        (f'model_provider = "mine"\nmodel_providers.mine = {INLINE}', (), ()),
        (f'model_provider = "a.b"\nmodel_providers."a.b" = {INLINE}', (), ()),
        ("", ("-c", "model_provider=mine", "-c", f"model_providers.mine={INLINE}"), ()),
        ("", (), ("--ignore-user-config", "-c", f'openai_base_url="{NOWHERE}"')),
    ],
    ids=["base url", "provider", "dotted provider", "provider before the subcommand", "no user config"],
)
def test_every_provider_leads_to_the_mock(proxied, config, before, flags):
    proxied.configure(config)
    assert answer(proxied.exec(*flags, before=before)) == ["hello"]
    assert proxied.all(TurnStarted)[0].settings.base_url == NOWHERE


@pytest.mark.parametrize(
    "config",
    [
        {"openai_base_url": NOWHERE},
        {"model_provider": "mine", "model_providers": {"mine": PROVIDER}},
        {"model_provider": "mine", "model_providers.mine": PROVIDER},
        {"model_provider": "mine"} | {f"model_providers.mine.{key}": PROVIDER[key] for key in PROVIDER},
    ],
    ids=["base url", "nested", "half dotted", "dotted"],
)
def test_a_thread_s_config_leads_to_the_mock_and_is_journalled_as_sent(proxied, config):
    client = Client(proxied)
    assert client.turn(client.thread(config=config))["status"] == "completed"
    assert [f.params["config"] for f in proxied.all(Frame) if f.event == "thread/start"] == [config]


def test_a_private_home(proxied):
    (home := proxied.stage.tmp / "private").mkdir()
    assert answer(proxied.exec(env={"CODEX_HOME": str(home)})) == ["hello"]
    assert proxied.all(Launch)[0].codex_home == str(home)


def test_without_a_namespace_all_but_loopback_goes_to_a_proxy_that_refuses(proxied):
    proxied.play(Shell(command='echo "$HTTPS_PROXY $NO_PROXY"'), isolated=False)
    frames = proxied.exec("--dangerously-bypass-approvals-and-sandbox", env={"HTTPS_PROXY": NOWHERE})
    proxy, exempt = frames[-2]["item"]["aggregated_output"].split()[-2:]
    assert proxy.startswith("http://127.0.0.1:") and proxy != NOWHERE
    assert exempt == "127.0.0.1,localhost,::1"


@releases
def test_config_read_does_not_show_the_redirect(proxied):
    proxied.configure("features.apps = true")
    reply = Client(proxied).call("config/read", includeLayers=True)
    assert reply["config"]["features"]["apps"] is True
    assert "127.0.0.1" not in json.dumps(reply)


@releases
def test_side_turns_and_overrides_of_a_turn(proxied):
    client = Client(proxied)
    case, side = client.thread(sandbox="danger-full-access"), client.thread(ephemeral=True)
    client.turn(case, sandboxPolicy={"type": "readOnly"}, approvalPolicy="never")
    client.turn(side, f"Make a title for {NONCE}")
    first, second = proxied.all(TurnStarted)
    assert (first.index, first.settings.sandbox, first.settings.approval) == (0, "read-only", "never")
    assert (second.index, client.items()["agentMessage"]["text"]) == (None, "Noted.")
    assert [thread.ephemeral for thread in proxied.all(ThreadOpened)] == [False, True]


def test_a_title_turn_after_a_failure_is_no_retry(proxied):
    proxied.play(Fail())
    client = Client(proxied)
    case = client.thread()
    client.turn(case)
    client.turn(client.thread(ephemeral=True), f"Make a title for {NONCE}")
    client.turn(case, f"Try again: {NONCE}")
    assert [turn.index for turn in proxied.all(TurnStarted)] == [0, None, 0]


def test_resume_with_the_prompt_on_stdin(proxied):
    thread = proxied.exec()[0]["thread_id"]
    proxied.play(Say("again"))
    code, output = proxied.run("exec", "resume", thread, "-", stdin=NONCE)
    assert (code, output) == (0, "again\n")
    assert [(opened.id, opened.how) for opened in proxied.all(ThreadOpened)] == [(thread, "resume")]


@pytest.mark.parametrize(
    ("argv", "code", "what", "words"),
    [
        (("exec", "--full-auto", "hi"), 2, "argv", "--full-auto"),
        (("exec", "-c", "sandbox_mode=nope", "hi"), 1, "config", "nope"),
    ],
)
def test_refusals_are_journalled_in_codex_s_words(proxied, argv, code, what, words):
    assert proxied.run(*argv)[0] == code
    (rejected,) = proxied.all(Rejected)
    assert rejected.what == what
    assert words in rejected.message


def test_an_error_reply_is_a_refusal(proxied):
    Client(proxied).call("no/such/method")
    assert [rejected.what for rejected in proxied.all(Rejected)] == ["request"]


def test_faults_apply_to_real_frames(proxied):
    proxied.play(
        Say("hello"), faults=[Drop("message"), Exit("terminal", 7, before=True), Banner("v${VERSION}")]
    )
    assert proxied.run("--version") == (0, f"v{NEWEST}\n")
    code, output = proxied.run("exec", "--json", NONCE)
    assert (code, json.loads(output.splitlines()[-1])) == (7, {"type": "turn.started"})


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
def test_real_codex_does_not_outlive_the_tap(proxied, number):
    proxied.play(Say("wait"), Hang())
    process = proxied.spawn("exec", "--json", NONCE)
    process.stdin.close()
    while b"wait" not in process.stdout.readline():
        assert process.poll() is None
    children = psutil.Process(process.pid).children()
    process.send_signal(number)
    assert process.wait() == (1 if number == signal.SIGINT else -number)
    assert children
    eventually(lambda: not any(map(is_running, children)))


def test_a_relay_changes_nothing(proxied):
    proxied.stand_in = dataclasses.replace(proxied.stand_in, relay=True)
    proxied.play()
    proxied.configure(
        "check_for_update_on_startup = false\nanalytics.enabled = false\nfeatures.plugins = false"
    )
    reply = Client(proxied).call("config/read", includeLayers=True)
    assert "sessionFlags" not in json.dumps(reply)
    assert proxied.all(Launch)[0].transport == "app-server"
    assert reply in [frame.data.get("result") for frame in proxied.all(Frame)]


def is_running(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False
