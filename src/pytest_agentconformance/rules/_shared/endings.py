"""What the exit and stream judges share: how codex ended a turn, and what the harness made of it."""

import json
import re

from ..._base.vocabulary import Outcome
from ...model.evidence import Evidence
from ...model.expectations import excerpt, expect_no_stall, expect_outcome
from ...model.findings import Broken, NotApplicable, NotExercised
from ...model.journal import Frame, TurnEvent
from ...model.scenario import ANSWER
from ...model.structured import last_message

Shown = Frame | tuple[Frame, str]

#: How the common runtimes tell of a mistake in a program, as against an error that it raises on purpose.
MISTAKE = re.compile(
    r"(Type|Key|Attribute|Index|Name|Reference|NoMethod)Error|Cannot read propert|panic: runtime error"
)
#: The trace that Python, Node, Java, Ruby, Go or Rust prints for an error that nothing caught.
TRACE = re.compile(
    r"^Traceback |^[ \t]+at .+:\d+|\.rb:\d+:in |^goroutine \d+ |^thread '.*' panicked|^Unhandled ",
    re.MULTILINE,
)
_UNICODE_ESCAPES = re.compile(r"(?:\\u[0-9a-fA-F]{4})+")


def turn_events(run: Evidence, event: TurnEvent, index: int | None = 0) -> list[Frame]:
    """The frames that were this event in one of the case's turns, or with None in any of them."""
    frames = (frame for frame in run.frames if event in frame.events and frame.turn is not None)
    return [frame for frame in frames if index in (None, frame.turn)]


def terminal_events(run: Evidence, status: str | None = None, index: int | None = 0) -> list[Frame]:
    """The frames that end a turn of the case, or those with one status. A relaunch makes several."""
    return [frame for frame in turn_events(run, "terminal", index) if status in (None, frame.status)]


def made_by(run: Evidence, fault: str) -> list[Frame]:
    """The frames that a fault made or changed, or else the rule was not exercised."""
    run.require_fault(fault)
    return [frame for frame in run.frames if frame.fault == fault]


def expect_success(run: Evidence, *frames: Shown) -> None:
    """The harness reported success, where nothing but the scenario stood in its way."""
    if run.outcome is not Outcome.SUCCESS or run.stopped:
        if terminal_events(run, "failed"):
            raise NotExercised("codex itself failed the turn under this harness's settings")
        if any("request" in frame.events for frame in run.frames):
            raise NotExercised("codex asked for an approval on the way, and the run did not get past it")
    expect_outcome(run, Outcome.SUCCESS, *frames, *terminal_events(run, "completed"))
    run.require_turn()


def expect_no_crash(run: Evidence, *frames: Shown) -> None:
    """The harness ended by itself, with its result if it writes one, or else with exit 1 and a reason."""
    expect_no_stall(run, *frames)
    is_a_crash = TRACE.search(run.stderr) or MISTAKE.search(run.stderr)
    says_why = run.exit_code == 1 and run.stderr.strip() and not is_a_crash
    if not run.result and run.calibration and run.calibration.result and not says_why:
        raise Broken("the harness ended without writing its result", *frames, detail=excerpt(run.stderr))
    if not run.result and (run.exit_code or 0) < 0:
        raise Broken("the harness died by a signal", *frames, detail=excerpt(run.stderr))


def _escaped(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)[1:-1]


def holds(output: str | None, text: str) -> bool:
    """Whether the output has the text, as it is or inside a JSON string."""
    output = output or ""
    # A structured answer is JSON within the JSON of its frame.
    if text in output or _escaped(text) in output or _escaped(_escaped(text)) in output:
        return True
    plain = _UNICODE_ESCAPES.sub(lambda escapes: json.loads(f'"{escapes[0]}"'), output)
    return text in plain or _escaped(text) in plain


def relays_answer(run: Evidence) -> bool:
    """Whether the harness hands back the answer of an ordinary turn. One may offer only an exit code."""
    return holds((run.calibration or run).answer, ANSWER)


def require_answer(run: Evidence) -> None:
    if not relays_answer(run):
        raise NotApplicable(
            "the harness hands back no answer; print it, or add `text` to the result file",
            enable="report `text` in the result file",
        )


def expect_answer(run: Evidence, *frames: Shown, answer: str = ANSWER) -> None:
    """Success, and the answer too from a harness that hands answers back."""
    expect_success(run, *frames)
    # What is printed for a person may be wrapped.
    unwrapped = "" if run.result else " ".join(line.strip(" ") for line in run.stdout.split("\n"))
    if relays_answer(run) and not holds(run.answer, answer) and not holds(unwrapped, answer):
        raise Broken("the answer is lost or altered", *frames, detail=f"got {excerpt(run.answer) or 'none'}")


def expect_not_after_answer(run: Evidence, other: str, *frames: Shown) -> None:
    """In the result's text, the message `other` does not come after the answer."""
    text = (run.result.text if run.result else None) or ""
    if other in text.partition(ANSWER)[2]:
        raise Broken("`text` ends in another message than the answer", *frames, detail=excerpt(text))


def expect_answer_once(run: Evidence, *frames: Shown) -> None:
    # A structured answer has it in each of its strings.
    said = max((last_message(run) or "").count(ANSWER), 1)
    if run.result and (run.result.text or "").count(ANSWER) > said:
        raise Broken("`text` has the answer more than once", *frames, detail=excerpt(run.result.text))


def expect_last_word(run: Evidence, other: str, *frames: Shown) -> None:
    """The result's text has the answer once, and nothing of `other` after it."""
    expect_answer_once(run, *frames)
    expect_not_after_answer(run, other, *frames)


def gives_reason(run: Evidence) -> bool:
    """Whether the harness says anything about a failure, beyond what it prints in any run."""
    if run.result:
        return run.result.error is not None
    if run.service and run.service.requests:
        # With `--fail`, curl drops the service's own words and gives only the status.
        request = run.service.requests[-1]
        return bool(re.sub(r"(?m)^curl: \(\d+\).*", "", request.stdout + request.stderr).strip())
    usual = run.calibration.stdout + run.calibration.stderr if run.calibration else ""
    return bool(set((run.reason or "").split()) - set(usual.split()))
