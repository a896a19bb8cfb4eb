"""Whatever a harness does, the kit names the cause and leaves nothing behind."""

import signal

import psutil
import pytest

from pytest_agentconformance.stage import process
from tests.support.project import CAREFUL, ONE_TURN
from tests.support.tools import real_codex_binary
from tests.support.waiting import eventually

QUICK = "stall_s = 2"


def processes_of(project):
    """Every live process whose environment points at one of the project's stages."""
    found = []
    for each in psutil.process_iter(["environ", "status", "cmdline"]):
        stand_in = (each.info["environ"] or {}).get("AGENTCONFORMANCE_CODEX", "")
        if stand_in.startswith(str(project.temp)) and each.info["status"] != psutil.STATUS_ZOMBIE:
            found.append(" ".join(each.info["cmdline"]))
    return found


def assert_nothing_left(project):
    assert processes_of(project) == []
    assert list(project.temp.iterdir()) == []


@pytest.mark.parametrize(
    ("command", "said"),
    [
        (["true"], "codex was never launched: the harness exited with 0"),
        (["sh", "-c", "echo no token >&2; exit 3"], "exited with 3, saying 'no token'"),
        (["no-such-program"], "the command 'no-such-program' does not exist"),
        (["node drive.mjs"], "give each argument as a word of its own"),
        (["./notes.txt"], "is not executable"),
        (["codex", "--version"], "never launched for a turn, only with `--version`"),
    ],
)
def test_a_command_that_runs_no_turn_is_an_error(project, command, said):
    project.write("notes.txt", "")
    ran = project.kit("run", "--", *command)
    assert (ran.code, ran.output.count(said)) == (2, 1), ran.output
    assert_nothing_left(project)


def test_a_refused_flag_is_one_red(project):
    ran, statuses = project.statuses("--", "codex", "exec", "--json", "--full-auto", "{prompt}")
    assert ran.code == 1
    assert {rule for rule, status in statuses.items() if status in ("fail", "warn", "error")} == {
        "protocol.argv"
    }
    assert statuses["exit.success"] == statuses["exit.failed-turn"] == "not_exercised"
    assert "--full-auto" in ran.output


@pytest.mark.parametrize(
    ("ending", "more", "said"),
    [
        ("import time; time.sleep(600)", QUICK, "stalled"),
        ("while True: pass", "timeout_s = 6", "`timeout_s` ran out"),
    ],
)
def test_a_harness_that_hangs_is_ended(project, ending, more, said):
    project.harness(ONE_TURN + ending, more)
    ran, statuses = project.statuses("--rule", "exit.success", "--rule", "exit.crash")
    assert statuses == {"exit.success": "fail", "exit.crash": "not_exercised"}
    assert said in ran.output
    assert_nothing_left(project)


def test_a_harness_that_floods_its_output_is_ended(project, monkeypatch):
    monkeypatch.setattr(process, "OUTPUT_LIMIT", 2**23)
    ran = project.kit("run", "--", "yes")
    assert (ran.code, ran.output.count("flooded its output with more than 8 MiB")) == (2, 1), ran.output
    assert_nothing_left(project)


def test_a_harness_that_floods_codex_is_ended(project, monkeypatch):
    monkeypatch.setattr(process, "JOURNAL_LIMIT", 2**20)
    ran = project.kit("run", "--rule", "exit.success", "--", "sh", "-c", "yes | codex app-server")
    assert "flooded codex" in ran.output
    assert_nothing_left(project)


def test_a_temp_folder_that_cannot_be_used_is_named(project, monkeypatch):
    monkeypatch.setattr("tempfile.tempdir", str(project.temp / "missing"))
    ran = project.kit("run", "--", "true")
    assert (ran.code, "point TMPDIR at" in ran.output) == (2, True)


def test_silent_work_is_no_stall(project):
    work = "import time\nwhile time.process_time() < 2.5: pass\n"
    project.harness(work + CAREFUL, QUICK)
    assert project.statuses("--rule", "exit.success")[1] == {"exit.success": "pass"}


@pytest.mark.parametrize(
    ("content", "said"),
    [
        ("", "it is empty"),
        ('{"outcome": "success"', "is not JSON (line 1, column 22"),
        ("[]", "expected a table of keys and values"),
        ('{"outcome": "ok"}', "outcome: Input should be 'success'"),
        ('{"text": "hi"}', "outcome: is missing"),
        ('{"outcome": "success", "format": 2}', "has format 2"),
        ("[" * 100_000, "nested too deeply"),
    ],
    ids=lambda value: value[:24],
)
def test_a_broken_result_file_is_an_error(project, content, said):
    project.harness(ONE_TURN + f"open(case['result_path'], 'w').write({content!r})")
    ran = project.kit("run", "--rule", "exit.*")
    assert (ran.code, said in ran.output) == (2, True), ran.output


def test_a_result_file_from_powershell_is_read(project):
    result = "json.dumps({'outcome': 'success', 'text': answer}) + '\\r\\n'"
    project.harness(ONE_TURN + f"open(case['result_path'], 'w', encoding='utf-16').write({result})")
    assert project.kit("run", "--rule", "exit.success").code == 0


def test_evidence_of_a_failure_is_kept_where_the_message_says(project):
    project.harness(ONE_TURN + "open('log.txt', 'w').write('mine'); sys.exit('gave up')")
    ran = project.kit("run", "--rule", "exit.success")
    folder = project.root / ran.output.partition("Evidence: ")[2].splitlines()[0]
    assert (folder / "stderr.txt").read_text() == "gave up\n"
    assert (folder / "stage/workspace/log.txt").read_text() == "mine"
    assert "turn.completed" in (folder / "journal.jsonl").read_text()
    assert_nothing_left(project)


WAITS_WITH_CODEX_UP = """
import os, subprocess, time
subprocess.Popen(["codex", "app-server"], stdin=subprocess.PIPE, start_new_session=True)
if not os.fork():
    os.setsid()
    if os.fork():
        os._exit(0)
    os.execvp("sleep", ["sleep", "601"])
time.sleep(600)
"""


@pytest.mark.parametrize("front", [("pytest_agentconformance", "run"), ("pytest", "--agentconformance")])
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
def test_no_process_outlives_the_kit(project, front, number):
    project.harness(WAITS_WITH_CODEX_UP, "stall_s = 600")
    kit = project.start(*front, preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL))
    eventually(lambda: "sleep 601" in processes_of(project))
    kit.send_signal(number)
    assert "Traceback" not in kit.communicate()[0]
    if number == signal.SIGINT:
        assert_nothing_left(project)
    else:
        eventually(lambda: not processes_of(project))


def test_a_bundled_codex_is_named_as_the_cause(project):
    bundled = real_codex_binary("0.177.3")
    ran = project.kit("run", "--", bundled, "--version")
    assert (ran.code, "The official SDKs run a bundled codex" in ran.output) == (2, True)
