"""What the fake exec works out for itself, beyond the recording scripts that it is compared on."""

import json
import shlex
import subprocess

import pytest

from pytest_agentconformance.model.journal import Gap, Rejected, ThreadOpened, TurnStarted, only
from pytest_agentconformance.steps import Fail, Say, Usage


def events_of(output):
    return [json.loads(line) for line in output.stdout]


def test_usage_is_the_running_total_of_the_resumed_thread(recorder):
    recorder.script({str(n): [Usage(input=n), Say("a")] for n in (3000, 4000, 8000)})
    first = events_of(recorder.run("exec", "--json", "[3000]"))
    second = events_of(recorder.run("exec", "--json", "resume", first[0]["thread_id"], "[4000]"))
    third = events_of(recorder.run("exec", "--json", "resume", "--last", "[8000]"))
    assert [run[-1]["usage"]["input_tokens"] for run in (first, second, third)] == [3000, 7000, 15000]


@pytest.mark.parametrize("session", ["", "no-such-name", "--last"])
def test_resuming_nothing_quietly_starts_a_thread(recorder, session):
    recorder.run("exec", "--json", "--ephemeral", "first")
    assert recorder.run("exec", "--json", "resume", session, "second").exit == 0
    assert [thread.how for thread in only(ThreadOpened, recorder.events())] == ["start", "start"]


def test_piped_input_joins_the_prompt(recorder):
    recorder.run("exec", "--json", "Look at this.", stdin="a log\n")
    assert only(TurnStarted, recorder.events())[0].prompt == "Look at this.\n\n<stdin>\na log\n</stdin>"


@pytest.mark.parametrize(("last", "code", "answer"), [(Say("two"), 0, "two"), (Fail(), 1, "")])
def test_the_last_message_of_a_completed_turn_is_printed_and_written(recorder, last, code, answer):
    recorder.script({"case": [Say("one"), last]})
    output = recorder.run("exec", "-o", "last.txt", "[case]")
    assert (output.exit, "".join(output.stdout)) == (code, answer)
    assert (recorder.stage.workspace / "last.txt").read_text() == answer


def test_a_bad_flag_is_the_harnesss_fault_and_an_unplayable_command_is_the_kits(recorder):
    assert recorder.run("exec", "--json", "--full-auto", "hello").exit == 2
    assert recorder.run("completion").exit == 1
    assert [each.what for each in only(Rejected, recorder.events())] == ["argv"]
    assert ["codex completion" in gap.message for gap in only(Gap, recorder.events())] == [True]


def test_a_plain_turn_imports_nothing_slow(recorder):
    python, *rest = shlex.split(recorder.stage.codex.read_text())[2:-1]
    command = [python, "-Ximporttime", *rest, "exec", "--json", "hello"]
    done = subprocess.run(
        command,
        env=recorder.stage.env,
        cwd=recorder.stage.workspace,
        input="",
        capture_output=True,
        text=True,
    )
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.split("\n")}
    assert "fake_servers.codex.turn" in imported
    assert not imported & {"argparse", "asyncio", "dataclasses", "hashlib", "pathlib", "subprocess", "uuid"}
