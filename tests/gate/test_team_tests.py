"""`gate --tests`."""

import shlex

import pytest

from .conftest import CLIENT

RUN = shlex.join(CLIENT)


@pytest.mark.parametrize(
    ("after", "command", "real", "words"),
    [
        ("0.177.3", f"{RUN} undo", False, "thread/rollback"),
        pytest.param(
            "0.153.4",
            f"{RUN} undo || true",
            True,
            "codex now refuses thread/rollback",
            marks=pytest.mark.sweep,
        ),
    ],
    ids=["gone", "refused and swallowed"],
)
def test_tests_that_call_a_lost_method_break(gate, after, command, real, words):
    code, printed = gate("0.148.0", after, "--tests", command, *["--fake"] * (not real), real=real)
    assert code == 1
    assert words in printed.partition("BREAKS tests::")[2]
    assert f"codex 0.148.0 → {after} breaks tests" in printed


@pytest.mark.parametrize(
    ("command", "code", "words"),
    [
        (f"{RUN} one & {RUN} two; wait", 0, "they launched codex 2 times"),
        (f"{RUN} one && codex --version | grep -q 0.148", 1, "succeeded here on the old release"),
        (f"{RUN} one; exit 3", 2, "on both releases, the tests themselves exited with 3"),
        ("true", 2, "on both releases, codex was never launched"),
        (f"codex -V | grep -q 0.177 || {RUN} one", 2, "on the new release, codex was never launched"),
    ],
    ids=["in parallel", "newly failing", "failing on both", "without codex", "skipped on the new"],
)
def test_the_exit_code_follows_what_the_tests_showed(gate, command, code, words):
    exit_code, printed = gate("0.148.0", "0.177.3", "--fake", "--tests", command)
    assert (exit_code, words in printed) == (code, True), printed
