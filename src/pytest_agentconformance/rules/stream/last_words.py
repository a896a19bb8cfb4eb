"""How much of codex's stderr goes into an error."""

from ..._base.vocabulary import INTERACTIVE, UNATTENDED, Kind, Outcome
from ...faults import Exit, Stderr
from ...model.evidence import Evidence
from ...model.expectations import excerpt
from ...model.findings import Broken, NotApplicable
from ...model.rule import add_scenario, rule
from ...model.scenario import Act, Scenario
from ..exit.death import PANIC, crash
from ..exit.failure import PARTIAL
from ..exit.structured import SCHEMA
from .framing import FILLER, KIB, MIB

_LOG_LINE = f"DEBUG codex_core::client: {FILLER * 64}\n"
#: An error may be as long as the most generous of common limits, with some words of the harness's own.
_LONGEST_ERROR = MIB + 64 * KIB

PANICS_AFTER_FLOOD = Scenario(
    "panics-after-a-flood",
    "After a message, codex logs 1.25 MiB on stderr, panics and exits 101.",
    Act(
        (PARTIAL,),
        offer={"output_schema": SCHEMA},
        faults=(
            Stderr(
                "message",
                (_LOG_LINE, f"thread 'main' panicked: {PANIC}\n"),
                repeat=1280 * KIB // len(_LOG_LINE),
            ),
            Exit("message", 101),
        ),
    ),
)


@rule(
    "stream.stderr-tail",
    should=(UNATTENDED, INTERACTIVE),
    scenario=PANICS_AFTER_FLOOD,
    kind=Kind.HARDENING,
    builds_on=["stream.stderr-flood"],
    edition=2,
)
def stderr_tail(run: Evidence) -> None:
    """An error that quotes a long stderr quotes its end, and not megabytes of it.

    Stderr grows for as long as codex runs, fast under `RUST_LOG`, and the cause of a death comes last. A chat
    message or a row of a database cannot hold it all.

    Fix: as stderr comes in, keep only its last few KiB.
    """
    run.require_fault("stderr")
    error = (run.result and run.result.error) or ""
    if run.outcome is not Outcome.FAILURE or not (FILLER.strip() in error or PANIC in error):
        raise NotApplicable("the result has no `error` that quotes stderr")
    if len(error) > _LONGEST_ERROR:
        raise Broken("`error` holds more than 1 MiB of stderr", detail=f"{len(error) // KIB} KiB")
    if PANIC not in error:
        raise Broken("`error` quotes codex's log, and not the end of it", detail=excerpt(error))


def crash_is_no_answer(run: Evidence) -> None:
    """Under a schema the commentary is JSON that fits, and that path often has code of its own."""
    if run.stopped:
        raise NotApplicable("the harness stalls; see stream.stderr-flood")
    crash(run)


add_scenario("exit.crash", PANICS_AFTER_FLOOD, judge=crash_is_no_answer, edition=2)
