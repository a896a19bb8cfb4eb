"""After a reply, a stand-in waits for the harness."""

import os
import select
import subprocess
import sys
from pathlib import Path

STAND_IN = """
import sys
from fake_servers.wire import pacing, stdio
pacing.HANDLING_TIMEOUT_S = float(sys.argv[1])
stdio.write_all(1, b"reply ")
handled = pacing.let_output_be_handled(1)
stdio.write_all(1, b"news")
sys.exit(not handled)
"""


def launch(patience):
    command = [sys.executable, "-S", "-c", STAND_IN, str(patience)]
    return subprocess.Popen(command, stdout=subprocess.PIPE, cwd=Path(__file__).parents[3])


def test_nothing_follows_a_reply_until_it_is_read():
    with launch(60) as process:
        select.select([process.stdout], [], [])
        select.select([], [], [], 0.1)
        assert os.read(process.stdout.fileno(), 100) == b"reply "
        assert (process.stdout.read(), process.wait()) == (b"news", 0)


def test_a_harness_that_does_not_read_holds_nothing_up():
    with launch(0.05) as process:
        assert (process.wait(), process.stdout.read()) == (1, b"reply news")


def test_a_harness_that_has_closed_the_pipe_is_not_waited_for():
    with launch(3600) as process:
        select.select([process.stdout], [], [])
        process.stdout.close()
        assert process.wait(60) == 1
