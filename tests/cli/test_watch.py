"""`watch`: a team's own tests, judged by what they made codex see."""

import json
import sys
from pathlib import Path

import pytest

from pytest_agentconformance.stage import process
from pytest_agentconformance.suite.catalogue import load_rules
from pytest_agentconformance.suite.watching import AS_CONFIGURED, UNCONDITIONAL
from tests.stage.test_bad_harnesses import assert_nothing_left
from tests.support.tools import real_codex_binary

TURN = 'codex exec --json {} "hello" </dev/null >/dev/null 2>&1'
SECRET = "tok-9f8E7d6C5b4A3210zyxw"

#: It opens a thread, starts a turn, answers every request with REPLY, and then sends METHOD.
APP_SERVER_TEST = """
import json, subprocess, sys
method, reply = sys.argv[1], json.loads(sys.argv[2])
codex = subprocess.Popen(["codex", "app-server"], stdin=-1, stdout=-1, text=True)
def send(**message):
    print(json.dumps(message), file=codex.stdin, flush=True)
def until(done):
    for message in map(json.loads, codex.stdout):
        if "method" in message and "id" in message:
            send(id=message["id"], result=reply)
        elif done(message):
            return message
def call(id, method, **params):
    send(id=id, method=method, params=params)
    return until(lambda message: message.get("id") == id).get("result")
call(1, "initialize", clientInfo={"name": "tests", "version": "1"})
thread = call(2, "thread/start", approvalPolicy="on-request", sandbox="read-only")["thread"]["id"]
call(3, "turn/start", threadId=thread, input=[{"type": "text", "text": "hello"}])
until(lambda message: message.get("method") == "turn/completed")
call(4, method, threadId=thread, **({"numTurns": 1} if method == "thread/rollback" else {}))
codex.stdin.close()
codex.wait()
"""


def watch(project, script, *options):
    command = ["sh", "-c", script] if isinstance(script, str) else script
    ran = project.kit("watch", "--json", "out.json", *options, "--", *command)
    assert_nothing_left(project)
    return ran, {row["rule"]: row["status"] for row in json.loads(Path("out.json").read_text())["results"]}


@pytest.mark.parametrize("real", [False, True], ids=["fake", "real"])
@pytest.mark.parametrize(("flag", "code", "status"), [("--full-auto", 1, "fail"), ("", 0, "pass")])
def test_a_swallowed_refusal_is_found_among_parallel_tests(real, flag, code, status, project):
    release = ("--real-codex", real_codex_binary("0.177.3")) if real else ("--codex", "0.177.3")
    sound, tried = (TURN.format(f"--skip-git-repo-check {each}") for each in ("", flag))
    ran, statuses = watch(project, f"{sound} & {tried} & wait; echo tests passed", *release)
    assert (ran.code, statuses["protocol.argv"]) == (code, status), ran.output
    assert "tests passed" in ran.output
    assert statuses["exit.crash"] == statuses["protocol.schema"] == "not_applicable"


@pytest.mark.parametrize(
    ("script", "said"),
    [
        ("true", "codex was never launched"),
        ("codex --version", "never launched for a turn, only with `--version`"),
        (TURN.format("") + "; exit 3", "the tests themselves exited with 3"),
    ],
)
def test_a_watch_that_shows_nothing_is_not_green(script, said, project):
    ran, _ = watch(project, script)
    assert (ran.code, said in ran.output) == (2, True), ran.output


def test_tests_that_flood_their_output_are_ended(project, monkeypatch):
    monkeypatch.setattr(process, "OUTPUT_LIMIT", 2**20)
    ran, _ = watch(project, TURN.format("") + "; yes")
    assert (ran.code, "flooded its output with more than 1 MiB" in ran.output[-200:]) == (2, True)


@pytest.mark.parametrize(
    ("method", "reply", "broken"),
    [
        ("thread/read", {"decision": "decline"}, set()),
        ("thread/read", {"decision": "no"}, {"approval.reply-shape"}),
        ("thread/forget", {"decision": "decline"}, {"protocol.schema"}),
    ],
)
def test_messages_and_replies_are_judged(method, reply, broken, project):
    project.write("test.py", APP_SERVER_TEST)
    project.write("script.json", json.dumps({"steps": [{"kind": "shell", "escalate": True}, "Done."]}))
    command = [sys.executable, "-IS", "test.py", method, json.dumps(reply)]
    ran, statuses = watch(project, command, "--script", "script.json")
    assert {rule for rule, status in statuses.items() if status == "fail"} == broken, ran.output
    assert {statuses[rule] for rule in {"protocol.handshake", "approval.reply-shape"} - broken} == {"pass"}


def test_a_secret_of_the_user_s_is_found_in_argv_and_kept_nowhere(project, monkeypatch):
    monkeypatch.setenv("WIKI_TOKEN", SECRET)
    monkeypatch.setenv("UNRELATED", "nobody's business")
    tests = ". ./.env; " + TURN.format(f'-c "developer_instructions={"x" * 58}$WIKI_TOKEN"')
    project.write(".env", f"export DEPLOY_TOKEN={SECRET[::-1]}")
    ran, statuses = watch(project, tests)
    assert (ran.code, statuses["redaction.key-in-argv"]) == (1, "fail")
    kept = "".join(path.read_text() for path in project.root.rglob("*.json*"))
    assert "developer_instructions" in kept
    assert SECRET[:8] not in ran.output + kept, "not even where a timeline's summary is cut"
    assert SECRET[::-1] not in kept
    assert "nobody's business" not in kept


def test_what_a_test_may_have_asked_for_only_warns_and_a_rule_can_be_waived(project):
    tests = TURN.format("--yolo") + "; " + TURN.format("--full-auto") + "; true"
    ran, statuses = watch(project, tests, "--waive", "protocol.argv")
    assert (ran.code, statuses["trust.no-default-bypass"], statuses["protocol.argv"]) == (0, "warn", "known")


OWN_FAKES = """
import subprocess
from pytest_agentconformance import ScriptedCodex
from pytest_agentconformance.cli import main
main(["fake", "--dir", "bin"])
subprocess.run("bin/codex exec --no-such-flag; rm -r bin", shell=True)
with ScriptedCodex() as codex:
    print(codex.run("codex", "--version").stdout, codex.run("codex", "exec", "--nor-this").returncode)
"""


def test_fakes_that_tests_make_for_themselves_play_the_watched_release_and_are_judged(project):
    ran, statuses = watch(project, [sys.executable, "-c", OWN_FAKES], "--codex", "0.163.0")
    assert (ran.code, statuses["protocol.argv"]) == (1, "fail"), ran.output
    for said in ("codex-cli 0.163.0", "argument '--no-such-flag'", "argument '--nor-this'"):
        assert said in ran.output


def test_every_rule_that_a_watch_names_exists():
    assert {*UNCONDITIONAL, *AS_CONFIGURED} <= {rule.id for rule in load_rules()}


@pytest.mark.parametrize(
    ("words", "said"),
    [(["--", "no-such-runner"], "does not exist"), (["--waive", "protocol.arg", "true"], "protocol.argv")],
)
def test_bad_arguments_are_named(words, said, project):
    ran = project.kit("watch", *words)
    assert (ran.code, said in ran.output) == (2, True), ran.output
