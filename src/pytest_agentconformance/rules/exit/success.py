"""Turns that complete, however bumpy the way."""

from ..._base.vocabulary import APP_SERVER, EVERY_PROFILE, EXEC, INTERACTIVE, SDK, UNATTENDED, Outcome
from ...faults import Insert, Stderr
from ...model.evidence import Evidence
from ...model.expectations import excerpt, expect_outcome
from ...model.findings import Broken, NotApplicable, NotExercised
from ...model.journal import Frame, Rejected
from ...model.rule import add_scenario, rule
from ...model.scenario import ANSWER, PLAIN, Act, Scenario
from ...model.structured import schema_of
from ...steps import CutStream, Say, Shell, Think
from .._shared.endings import (
    expect_answer,
    expect_last_word,
    expect_no_crash,
    expect_success,
    holds,
    made_by,
    require_answer,
    terminal_events,
    turn_events,
)

COMMENTARY = "I will look in the logbook first."
LATER_COMMENTARY = "That is enough to go on."
LAST_DELTA = "counted eleven ships."
COMMAND_OUTPUT = "11 entries"
WARNING = "The list of skills is out of date."
OTHER_VALUES = " (if it needs certain values in its structured answer, give them as `answer` in the config)"

COMMENTS_THEN_ANSWERS = Scenario(
    "comments-then-answers",
    "Commentary, a command, and then the answer, first as deltas and then whole.",
    Act(
        (
            Say(COMMENTARY, "commentary"),
            Shell(f"{COMMAND_OUTPUT}\n"),
            Say(ANSWER, "final_answer", cuts=(4, ANSWER.index(LAST_DELTA))),
        ),
        offer={"approvals": "allow"},
    ),
)
COMMENTS_TWICE = Scenario(
    "comments-twice-then-answers",
    "Commentary comes before a command and after it, right ahead of the answer.",
    Act(
        (
            Say(COMMENTARY, "commentary"),
            Shell(f"{COMMAND_OUTPUT}\n"),
            Say(LATER_COMMENTARY, "commentary"),
            Say(ANSWER, "final_answer"),
        ),
        offer={"approvals": "allow"},
    ),
)
NO_ANSWER = Scenario(
    "no-answer",
    "The model only reasons, and the turn completes without a message.",
    Act((Think("It is done."),)),
)
COMMAND_FAILS = Scenario(
    "command-fails-then-answers",
    "A command exits 3, and then the turn completes.",
    Act((Shell("no such logbook\n", exit_code=3), Say(ANSWER)), offer={"approvals": "allow"}),
)
RECONNECTS = Scenario(
    "reconnects-then-answers",
    "The model's stream breaks off, codex gives a retry notice, and the turn completes.",
    Act((CutStream(), Say(ANSWER))),
)
WARNS = Scenario(
    "warns-then-answers",
    "A warning, ERROR on stderr and a command that exits 3, and then the turn completes.",
    Act(
        (Shell("no such logbook\n", exit_code=3), Say(ANSWER)),
        offer={"approvals": "allow"},
        faults=(
            Stderr("turn", (f"ERROR codex_core::skills: {WARNING}\n",)),
            Insert(
                "turn",
                ({"type": "item.completed", "item": {"id": "item_90", "type": "error", "message": WARNING}},),
                name="warning",
                transport=EXEC,
            ),
            Insert(
                "turn",
                ({"method": "warning", "params": {"threadId": "${THREAD}", "message": WARNING}},),
                name="warning",
                transport=APP_SERVER,
            ),
        ),
    ),
)


@rule("exit.success", must=EVERY_PROFILE, scenario=PLAIN)
def success(run: Evidence) -> None:
    """An ordinary turn is reported as a success, with its answer.

    Most other rules mean nothing until this one holds.

    Fix: exit 0 or report `success` once the turn completes. A result's `text` is the agent's last message.
    """
    if not run.turns and (refusals := run.all(Rejected)):
        raise NotExercised(f"codex refused to run the turn: {refusals[-1].message}")
    is_structured = schema_of(run) is not None
    try:
        expect_outcome(run, Outcome.SUCCESS, *terminal_events(run))
    except Broken as broken:
        broken.detail += OTHER_VALUES * is_structured
        raise
    if not run.turns:
        raise Broken("the harness reported success without running a turn")
    if not run.result or (text := run.result.text) is None:
        return
    # Of a structured answer, a harness may hand back any member, or words of its own.
    if not (holds(text, ANSWER) or (is_structured and (text or run.result.structured))):
        raise Broken("`text` does not hold the answer", detail=f"got {excerpt(text) or 'none'}")


def require_commentary(run: Evidence) -> None:
    require_answer(run)
    if any(turn.is_review for turn in run.turns):
        raise NotApplicable("in a review, codex sends no message but the answer")


@rule("exit.final-answer", must=(UNATTENDED, INTERACTIVE), should=(SDK,), scenario=COMMENTS_THEN_ANSWERS)
def final_answer(run: Evidence) -> None:
    """The text that is handed back is the turn's answer, once and without its commentary.

    A turn has several agent messages, and app-server sends each twice: as deltas, and then whole. Stdout, or
    a text that shows the turn's commands too, is a transcript for people, and only has to hold the answer.

    Fix: take the last completed agent message, and let it replace its deltas instead of adding to them.
    If the harness offers only a transcript, have the driver print it and leave `text` out.
    """
    require_commentary(run)
    run.require_frame(lambda frame: COMMENTARY in frame.text, "the commentary")
    messages = [frame for frame in run.received() if COMMENTARY in frame.text or LAST_DELTA in frame.text]
    # Stdout may be a log that shows each delta on a line of its own.
    expect_answer(run, *messages, answer=ANSWER if run.result else LAST_DELTA)
    expect_last_word(run, COMMENTARY, *messages)


def answer_stands_alone(run: Evidence) -> None:
    require_commentary(run)
    text = run.result.text if run.result else None
    if not run.result or holds(text, COMMAND_OUTPUT):
        raise NotApplicable(
            "what the harness hands back is a transcript, which may hold commentary",
            enable="report `text` in the result file",
        )
    messages = turn_events(run, "message")
    expect_answer(run, *messages)
    if joined := [said for said in (COMMENTARY, LATER_COMMENTARY) if holds(text, said)]:
        raise Broken(
            "`text` joins commentary to the answer",
            *messages,
            detail=excerpt(text),
            facts=[f"`text` holds the commentary {said!r}" for said in joined],
        )


add_scenario("exit.final-answer", COMMENTS_TWICE, judge=answer_stands_alone, edition=2)


def makes_up_no_answer(run: Evidence) -> None:
    """It may call such a turn a success or a failure."""
    require_commentary(run)
    run.require_turn()
    expect_no_crash(run, *((frame, "no message came") for frame in terminal_events(run)))
    usual = run.calibration.result if run.calibration else None
    if run.result and run.outcome is Outcome.SUCCESS and usual and (usual.text or "").strip() == ANSWER:
        text = run.result.text or ""
        is_output = any(frame.data and frame.text in text for frame in run.received())
        if is_output or run.case["prompt"] in text or text.strip() in ("None", "null", "undefined"):
            raise Broken("`text` passes something else off as the answer", detail=excerpt(text))


add_scenario("exit.final-answer", NO_ANSWER, judge=makes_up_no_answer, edition=2)


def is_retry_notice(frame: Frame) -> bool:
    if frame.direction == "err":  # where exec puts it without --json
        return "Reconnecting..." in frame.text
    return frame.event == "error" and (frame.params.get("willRetry") is True or "type" in frame.data)


@rule("exit.retry-notice", must=EVERY_PROFILE, scenario=RECONNECTS)
def retry_notice(run: Evidence) -> None:
    """A reconnect notice is not the end of a turn.

    Codex sends it as an `error` event, and then carries on.

    Fix: let the terminal event decide the outcome, and treat `error` events, items and stderr as progress.
    """
    notice = run.require_frame(is_retry_notice, "a retry notice")
    expect_success(run, (notice, "not terminal"))


@rule("exit.warning-not-failure", must=EVERY_PROFILE, scenario=WARNS, same_fix_as="exit.retry-notice")
def warning_not_failure(run: Evidence) -> None:
    """A turn that completes is a success, whatever went wrong inside it.

    Healthy runs have items of type `error`, ERROR lines on stderr and commands that fail.

    Fix: let the terminal event decide the outcome. Do not search stderr or items for signs of trouble.
    """
    expect_success(run, *((frame, "only a warning") for frame in made_by(run, "warning")))


def survives_failed_command(run: Evidence) -> None:
    expect_success(run)
    if not any("no such logbook" in frame.text for frame in run.frames):
        raise NotApplicable("codex runs no command under this harness's settings")


add_scenario("exit.warning-not-failure", COMMAND_FAILS, judge=survives_failed_command, edition=2)
