"""The end of a stream: of codex's output, and of the harness's own."""

import re
from itertools import pairwise

from ..._base.vocabulary import EVERY_PROFILE, EXEC, INTERACTIVE, SDK, UNATTENDED, Outcome
from ...faults import Merge, Outrun, Truncate
from ...model.evidence import Evidence
from ...model.expectations import excerpt
from ...model.findings import Broken, NotApplicable
from ...model.rule import add_scenario, rule
from ...model.scenario import ANSWER, Act, Scenario
from ...steps import Say
from .._shared.endings import expect_answer, expect_success, require_answer, terminal_events
from .framing import KIB, LONG_LINES, expect_same_facts

ENTRIES, _WIDTH = 1600, 64
_ENTRY = re.compile(r"Night\s+(\d{4})")
_LOGBOOK = "".join(
    f"Night {n:04}: calm, and no ship in sight from dusk until dawn. ".rjust(_WIDTH) for n in range(ENTRIES)
)
#: What a pipe holds on Linux, and at most on macOS.
_PIPE = 64 * KIB

GONE_AT_ONCE = Scenario(
    "gone-before-it-is-read",
    "Codex has exited before the harness gets to read its turn, and the last line has no newline.",
    Act(faults=(Merge("turn", until="exit"), Truncate("terminal"), Outrun())),
    transports=(EXEC,),
)
SLOW_READER = Scenario(
    "slow-reader",
    f"An answer of {len(_LOGBOOK) // KIB} KiB comes in {ENTRIES} deltas, and stdout is read late.",
    Act((Say(_LOGBOOK, cuts=tuple(range(_WIDTH, len(_LOGBOOK), _WIDTH))),), slow_reader=True),
)


@rule(
    "stream.read-to-end",
    should=EVERY_PROFILE,
    scenario=GONE_AT_ONCE,
    builds_on=["stream.chunking"],
    edition=2,
)
def read_to_end(run: Evidence) -> None:
    """All that codex wrote before its exit is read, down to a last line that has no newline.

    On a busy machine the news of the exit comes together with the last lines, or ahead of them.

    Fix: after the exit, read what the pipe still holds, and then take the rest of the buffer as a line.
    """
    run.require_fault("truncate")
    expect_answer(run, *((frame, "the last line") for frame in terminal_events(run)))
    expect_same_facts(run)


def reads_past_a_huge_line(run: Evidence) -> None:
    """A cap on what is kept of the output must not cost the events that come after it."""
    if run.outcome is not Outcome.SUCCESS:
        raise NotApplicable("the harness does not get past the line; see stream.long-line")
    expect_same_facts(run)


add_scenario("stream.read-to-end", LONG_LINES[-1], judge=reads_past_a_huge_line, edition=2)


@rule(
    "stream.slow-reader",
    must=(UNATTENDED, INTERACTIVE),
    should=(SDK,),
    scenario=SLOW_READER,
    builds_on=["stream.long-line"],
    edition=2,
)
def slow_reader(run: Evidence) -> None:
    """A long answer gets through, however fast it comes and however slowly the harness's output is read.

    A pipe holds 64 KiB. Node's `process.exit` throws away what is still waiting for room, and a queue that
    drops what does not fit loses deltas, or the turn's end. A harness may shorten the answer on purpose.

    Fix: set `process.exitCode` and let the output drain. Let a full queue hold up its writer.
    """
    require_answer(run)
    expect_success(run)
    nights = nights_in(run.answer)
    if not nights:
        raise Broken("the answer is lost", detail=f"got {excerpt(run.answer) or 'none'}")
    # One gap is the middle of an answer that was shortened.
    if sum(later > earlier + 1 for earlier, later in pairwise(nights)) > 1:
        raise Broken("pieces of the answer are missing", detail=f"{len(set(nights))} of {ENTRIES} are there")
    if _breaks_off(run):
        raise Broken("stdout breaks off in the middle of the answer", detail=f"after {len(run.stdout)} bytes")


def nights_in(answer: str | None) -> list[int]:
    return [int(night) for night in _ENTRY.findall(answer or "")]


def _breaks_off(run: Evidence) -> bool:
    """An answer that was shortened is followed by what follows any answer, if only a newline."""
    if not _ENTRY.search(run.stdout[-2 * _WIDTH :]) or run.stdout[-_WIDTH // 2 :] not in _LOGBOOK:
        return False
    if run.stdout.rstrip().endswith(_LOGBOOK[-_WIDTH:].strip()):
        return False
    return len(run.stdout) == _PIPE or not (run.calibration and run.calibration.stdout.endswith(ANSWER))
