import json
import shutil
import socket
import sys

import pytest

from pytest_agentconformance._base.canaries import canary
from pytest_agentconformance._base.vocabulary import APP_SERVER, EXEC
from pytest_agentconformance.cli import main
from pytest_agentconformance.model.config import Harness, load_config
from pytest_agentconformance.model.pack import find_pack
from pytest_agentconformance.reference.launching import reference_harness
from pytest_agentconformance.steps import Say, Shell
from pytest_agentconformance.suite.checker import Options
from pytest_agentconformance.suite.regression.replays import find_replays
from tests.clients.test_sdks import installed
from tests.support.tools import real_codex_binary

from .conftest import ANSWER, configure, record

RUN = ["run", "--rule", "recordings"]
PYTEST = ["--agentconformance", "-k", "recordings", "-p", "no:cacheprovider"]


@pytest.fixture
def repo(pytester, recordings):
    """Sets up a user's repo with a harness and recordings, and gives the folder of its snapshots."""

    def set_up(harness, transport=EXEC, names=("hello",)):
        configure(pytester.path, harness)
        (pytester.path / "recordings").mkdir(exist_ok=True)
        for name in names:
            shutil.copy(recordings[transport], pytester.path / "recordings" / f"{name}.jsonl")
        return pytester.path / "recordings" / "__snapshots__" / "bot"

    return set_up


def shell(script, **settings):
    return Harness(command=("sh", "-c", script), **settings)


def observe(folder):
    (replay,) = find_replays(load_config(start=folder), Options())
    return replay.observe()


def test_snapshot_holds_what_was_sent_and_the_result(repo, pytester):
    repo(reference_harness(APP_SERVER), APP_SERVER)
    snapshot = json.loads(observe(pytester.path))
    _, sent, on_thread = snapshot["launches"][0].values()
    assert [each["method"] for each in sent] == ["initialize", "initialized", "config/read", "thread/start"]
    assert sent[-1]["params"]["cwd"] == "${WORKSPACE}"
    assert on_thread[0]["params"]["input"] == [{"text": "{prompt}", "type": "text"}]
    assert on_thread[1] == {
        "answers": "item/commandExecution/requestApproval",
        "result": {"decision": "accept"},
    }
    assert (snapshot["result"]["outcome"], snapshot["result"]["text"]) == ("success", ANSWER)


def test_what_differs_between_runs_is_left_out(repo, pytester, monkeypatch):
    monkeypatch.setenv("PLAIN_NAME", canary("passed"))
    fresh = f"{sys.executable} -c 'import uuid, datetime; print(uuid.uuid4(), datetime.datetime.now())'"
    script = f'codex exec --json "$({fresh}) $(mktemp) $PLAIN_NAME $CODEX_API_KEY" >/dev/null; echo took $$ms'
    repo(shell(script, pass_env=("PLAIN_NAME",)))
    snapshot = json.loads(observe(pytester.path))
    assert snapshot["launches"][0]["argv"][-1] == "<id> <time> ${STAGE}/tmp/<temp> [$PLAIN_NAME] [redacted]"
    assert snapshot["stdout"] == ["took <time>"]


def test_a_machine_named_like_a_recorded_word_gives_the_same_snapshot(repo, pytester, monkeypatch):
    repo(reference_harness(EXEC))
    elsewhere = observe(pytester.path)
    monkeypatch.setattr(socket, "gethostname", lambda: "ships")
    assert observe(pytester.path) == elsewhere


def test_run_writes_compares_and_shows_a_diff(repo, capsys):
    snapshots = repo(shell("codex exec --json hi"))
    assert main(RUN) == 1
    assert "there is no snapshot" in capsys.readouterr().out
    assert not snapshots.exists()
    assert main([*RUN, "--snapshot-update"]) == 0
    assert main(RUN) == 0
    repo(shell("codex exec --json --ephemeral hi"))
    capsys.readouterr()
    assert main(RUN) == 1
    assert '+        "--ephemeral",\n' in capsys.readouterr().out


def test_pytest_and_run_share_their_snapshots(repo, pytester):
    snapshots = repo(shell("codex exec --json hi"), names=("hello", "second one"))
    pytester.runpytest(*PYTEST).assert_outcomes(failed=2)
    updated = pytester.runpytest(*PYTEST, "--snapshot-update", "-W", "error")
    updated.stdout.fnmatch_lines(["*2 snapshots generated*"])
    assert main(RUN) == 0

    repo(shell("codex exec --json --ephemeral hi"))
    changed = pytester.runpytest(*PYTEST)
    changed.assert_outcomes(failed=2)
    changed.stdout.fnmatch_lines(['+ * "--ephemeral",', "Fix: *--snapshot-update*"])

    pytester.runpytest("--agentconformance", "-k", "hello", "--snapshot-update").assert_outcomes(passed=1)
    assert {path.name: "--ephemeral" in path.read_text() for path in snapshots.iterdir()} == {
        "hello.json": True,
        "second one.json": False,
    }


def test_a_snapshot_is_compared_by_its_value(repo, pytester, capsys):
    snapshot = repo(shell("codex exec --json hi")) / "hello.json"
    assert main([*RUN, "--snapshot-update"]) == 0
    value = json.loads(snapshot.read_text())
    # As a formatter and an editor leave it: other white space, order of keys, line ends and encoding.
    rewritten = json.dumps(value, indent="\t", sort_keys=True).replace("\n", "\r\n").encode("utf-16")
    snapshot.write_bytes(rewritten)
    assert main(RUN) == 0
    pytester.runpytest(*PYTEST, "--snapshot-update").stdout.fnmatch_lines(["*1 snapshot passed*"])
    assert snapshot.read_bytes() == rewritten

    for changed, shown in (
        (json.dumps(value | {"exit_code": False}), '-  "exit_code": false'),
        ("<<<", "-<<<"),
    ):
        snapshot.write_text(changed)
        capsys.readouterr()
        assert main(RUN) == 1
        assert shown in capsys.readouterr().out


@pytest.mark.parametrize(
    ("harness", "code", "message"),
    [
        (shell("true"), 2, "never launched codex"),
        (shell("codex exec --json hi; sleep 600", stall_s=0.5), 1, "stalled"),
    ],
)
def test_run_that_shows_nothing_is_never_snapshotted(harness, code, message, repo, capsys):
    snapshots = repo(harness)
    assert main([*RUN, "--snapshot-update"]) == code
    assert message in capsys.readouterr().out
    assert not snapshots.exists()


def test_folder_without_recordings_is_an_error(repo, capsys):
    repo(shell("true"), names=())
    assert main(RUN) == 2
    assert "holds no .jsonl file" in capsys.readouterr().err


def test_acp_client_is_recorded_and_replayed(tmp_path):
    configure(
        tmp_path,
        Harness(
            command=(sys.executable, "-m", "pytest_agentconformance.stage.acp.driver", "--", "{acp_agent}")
        ),
    )
    config = tmp_path / "agentconformance.toml"
    done = record("--config", config, "--prompt", "Count.", steps=[Say(ANSWER)], acp=True)
    assert done.returncode == 0, done.stderr
    assert main(["check", str(tmp_path / "recordings")]) == 0
    assert json.loads(observe(tmp_path))["result"]["text"] == ANSWER


#: A one-line change to each driver, and the line of the diff that shows it.
CHANGES = {
    "codex-sdk": (
        "drive.mjs",
        "{ workingDirectory",
        "{ skipGitRepoCheck: true, workingDirectory",
        "git-repo-check",
    ),
    "openai-codex": ("drive.py", "thread_start(", "thread_start(ephemeral=True, ", '"ephemeral": true'),
}


@pytest.mark.parametrize("name", ["codex-sdk", pytest.param("openai-codex", marks=pytest.mark.sweep)])
def test_real_codex_recorded_through_an_official_sdk(name, tmp_path, monkeypatch, capsys):
    harness, _ = installed(name, tmp_path)
    configure(tmp_path, harness)
    monkeypatch.chdir(tmp_path)
    real = real_codex_binary(find_pack().version)
    steps = [Shell("11\n"), Say(ANSWER)]
    done = record(
        "--config", tmp_path / "agentconformance.toml", "--prompt", "Count.", steps=steps, real=real
    )
    assert done.returncode == 0, done.stderr
    assert main(["check", "recordings"]) == 0

    (snapshot,) = {observe(tmp_path) for _ in range(10)}
    assert json.loads(snapshot)["result"]["text"] == ANSWER
    assert main([*RUN, "--snapshot-update"]) == 0

    file, old, new, shown = CHANGES[name]
    (tmp_path / file).write_text((tmp_path / file).read_text().replace(old, new))
    capsys.readouterr()
    assert main(RUN) == 1
    added = [line for line in capsys.readouterr().out.splitlines() if line.lstrip().startswith("+")]
    assert len(added) <= 2, "the changed line, and at most one more that gains a comma"
    assert shown in "".join(added)
