"""Cutting codex's output into lines."""

from ..._base.vocabulary import EVERY_PROFILE, Kind, Outcome
from ...faults import Chunk, Merge, Stderr
from ...model.evidence import Evidence
from ...model.findings import Broken, NotApplicable, NotExercised
from ...model.journal import FaultFired
from ...model.result import Result
from ...model.rule import add_scenario, rule
from ...model.scenario import ANSWER, Act, Scenario
from ...steps import Say
from .._shared.endings import expect_answer, expect_no_crash, expect_success, require_answer, turn_events

KIB, MIB = 2**10, 2**20
#: Sixteen characters, so that sizes come out even.
FILLER = "one more ship.. "
MULTI_BYTE = "Elf Schiffe, señor: 十一隻の船 🚢 gezählt."
SEPARATED = "Eleven\u2028ships\u2029were\u0085counted."

LONG_LINES = tuple(
    Scenario(name, f"A message makes one line of {about}.", Act((Say(FILLER, repeat=size // len(FILLER)),)))
    for name, about, size in (("long-line", "70 KiB", 70 * KIB), ("huge-line", "12 MiB", 12 * MIB))
)
SPLIT_CHARACTERS = Scenario(
    "split-characters",
    "Every multi-byte character is split across two writes.",
    Act((Say(MULTI_BYTE),), faults=(Chunk(),)),
)
RAW_SEPARATORS = Scenario(
    "line-separators", "The answer holds U+2028, U+2029 and U+0085, unescaped.", Act((Say(SEPARATED),))
)
LEGACY_LOCALE = Scenario(
    "legacy-locale",
    "The locale's encoding is not UTF-8, and Python does not make up for that. The answer is not all ASCII.",
    Act(
        (Say(f"{ANSWER} {MULTI_BYTE}"),),
        # The harness's own stdout is left able to take the answer.
        env={"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONIOENCODING": "utf-8"},
    ),
)
SMALL_WRITES = Scenario(
    "small-writes", "Lines come in pieces of 1 to 211 bytes.", Act(faults=(Chunk((1, 7, 64, 2, 211, 33)),))
)
ONE_WRITE = Scenario("one-write", "All lines of the turn come in one write.", Act(faults=(Merge("turn"),)))
STDERR_FLOOD = Scenario(
    "stderr-flood",
    "Codex writes 4 MiB to stderr, with no newline, as the turn starts.",
    Act(faults=(Stderr("turn", (FILLER,), repeat=4 * MIB // len(FILLER)),)),
)
STDERR_NOT_UTF8 = Scenario(
    "stderr-is-no-utf8",
    "A line on stderr is in Latin-1, as from a wrapper script, and more lines follow than a pipe holds.",
    Act(
        faults=(
            Stderr("turn", ("sh: Warnung: ungültige Locale\n",), latin_1=True, name="latin-1"),
            Stderr("turn", (FILLER * 64 + "\n",), repeat=160),
        )
    ),
)


@rule("stream.long-line", must=EVERY_PROFILE, scenario=LONG_LINES)
def long_line(run: Evidence) -> None:
    """A line of any length is read.

    One event holds a whole message, diff or image. Lines of 12 MiB occur, and the line readers of asyncio
    and Go stop at 64 KiB.

    Fix: raise or remove the reader's limit, or cut the bytes at newlines yourself.
    """
    line = run.require_frame(
        lambda frame: frame.direction == "out" and len(frame.text) > 64 * KIB, "the line"
    )
    # A harness may shorten so long an answer, but not drop it.
    expect_answer(run, (line, f"{len(line.text) // KIB} KiB"), answer=FILLER * 2)


@rule("stream.split-utf8", must=EVERY_PROFILE, scenario=SPLIT_CHARACTERS)
def split_utf8(run: Evidence) -> None:
    """A character that is split across two reads arrives whole.

    Fix: decode whole lines, or use a decoder that keeps state, such as Node's `setEncoding("utf8")`.
    """
    run.require_fault("chunk")
    expect_answer(run, *turn_events(run, "message"), answer=MULTI_BYTE)
    require_answer(run)


@rule(
    "stream.locale",
    should=EVERY_PROFILE,
    scenario=LEGACY_LOCALE,
    kind=Kind.HARDENING,
    builds_on=["stream.split-utf8"],
    edition=2,
)
def locale(run: Evidence) -> None:
    """Codex's output is read as UTF-8, whatever the locale.

    Python's `text=True` and `open` take the locale's encoding, which on Windows and older servers is another.

    Fix: name the encoding for every pipe and file that codex writes, or read bytes.
    """
    if "UnicodeEncodeError" in run.stderr:
        raise NotApplicable("what fails in this locale is a write, which may be the driver's")
    expect_answer(run, *turn_events(run, "message"), answer=MULTI_BYTE)


@rule("stream.line-separators", must=EVERY_PROFILE, scenario=RAW_SEPARATORS)
def line_separators(run: Evidence) -> None:
    """Only a newline ends a line.

    Codex writes U+2028, U+2029 and U+0085 unescaped. Python's `str.splitlines` cuts at all three, and the
    `readline` of Node 24 at the first two.

    Fix: split at the byte 0x0A and nowhere else.
    """
    line = run.require_frame(lambda frame: SEPARATED in frame.text, "a raw line separator")
    expect_answer(run, (line, "one line"), answer=SEPARATED)
    require_answer(run)


def _facts(result: Result | None) -> set[str]:
    """The fields that a result can only have filled from codex's events."""
    if not result:
        return set()
    counted = result.usage and (result.usage.input or result.usage.output)
    return {name for name, value in (("session", result.session), ("usage", counted)) if value}


@rule("stream.chunking", must=EVERY_PROFILE, scenario=(SMALL_WRITES, ONE_WRITE))
def chunking(run: Evidence) -> None:
    """The result does not depend on how the output is cut into reads.

    A read may hold part of a line, or many lines. A harness that takes the answer from the file of `-o` can
    lose events and still succeed, so a session and a usage that it reports otherwise must be there too.

    Fix: keep a buffer, take every complete line from it, and leave the rest for the next read.
    """
    if not run.all(FaultFired):
        raise NotExercised("the run never came to the writes at stake")
    expect_answer(run)
    expect_same_facts(run)


def expect_same_facts(run: Evidence) -> None:
    if run.calibration and (lost := _facts(run.calibration.result) - _facts(run.result)):
        fields = " and ".join(f"`{name}`" for name in sorted(lost))
        raise Broken(
            f"the result lacks the {fields} that it has after an ordinary turn",
            facts=[f"`{name}` is lost" for name in sorted(lost)],
            formerly=f"the result lacks the {fields} that it has when lines come one by one",
        )


@rule("stream.stderr-flood", must=EVERY_PROFILE, scenario=STDERR_FLOOD)
def stderr_flood(run: Evidence) -> None:
    """Any amount of stderr is drained while the turn runs.

    A pipe holds 64 KiB. Once it is full, codex blocks until somebody reads it.

    Fix: read stderr alongside stdout, in blocks and not in lines, and keep only its end. Replace bytes that
    are no UTF-8.
    """
    run.require_fault("stderr")
    expect_success(run)


def drains_any_bytes(run: Evidence) -> None:
    """A harness may fail on such bytes, but a reader that dies of them unnoticed leaves codex blocked."""
    run.require_fault("latin-1")
    expect_no_crash(run, *((frame, "no UTF-8") for frame in run.frames if frame.fault == "latin-1"))
    if run.outcome is Outcome.SUCCESS:
        expect_answer(run)


add_scenario("stream.stderr-flood", STDERR_NOT_UTF8, judge=drains_any_bytes, edition=2)
