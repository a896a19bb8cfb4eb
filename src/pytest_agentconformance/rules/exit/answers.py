"""Turns in which the answer is easy to lose, or to mix with what is none."""

from ..._base.vocabulary import APP_SERVER, EVERY_PROFILE, Kind, Outcome
from ...faults import Answer, Drop, Edit, Exit, Outrun
from ...model.evidence import Evidence
from ...model.expectations import excerpt
from ...model.findings import Broken, NotApplicable
from ...model.journal import FaultFired
from ...model.rule import add_scenario, rule
from ...model.scenario import ANSWER, PLAIN, Act, Scenario
from ...model.structured import last_message
from ...steps import CutStream, Say, Shell, Think
from .._shared.endings import expect_answer, holds, made_by, terminal_events, turn_events
from .cancelling import CANCELLED_TOO_LATE
from .success import COMMAND_OUTPUT, COMMENTARY, WARNING, WARNS, require_commentary

THOUGHT = "The logbook should have the count."

RECONNECTS_AT_WORK = Scenario(
    "reconnects-at-work",
    "The model reasons and runs a command, its stream breaks off, and after a retry notice it answers.",
    Act(
        (Think(THOUGHT), Shell(f"{COMMAND_OUTPUT}\n"), CutStream(), Say(ANSWER)), offer={"approvals": "allow"}
    ),
)
ENDS_IN_EMPTY_MESSAGE = Scenario(
    "empty-message-after-answer",
    "An empty message follows the answer.",
    Act((Say(ANSWER, "final_answer"), Say("", "final_answer"))),
)
SAID_BEFORE = Scenario(
    "answer-said-before",
    "The model gives the answer as commentary, comments again, and then answers in the same words.",
    Act((Say(ANSWER, "commentary"), Say(COMMENTARY, "commentary"), Say(ANSWER, "final_answer"))),
)
ENDS_WITHOUT_ITEMS = Scenario(
    "end-without-items",
    "Commentary and the answer have no deltas. `turn/completed` says that its items are not loaded.",
    Act(
        (Say(COMMENTARY, "commentary"), Say(ANSWER)),
        faults=(
            Drop("item/agentMessage/delta", nth=0),
            Edit("terminal", {"/params/turn/items": [], "/params/turn/itemsView": "notLoaded"}),
        ),
    ),
    transports=(APP_SERVER,),
)
DIES_AFTER_THE_END = Scenario(
    "exits-after-the-turn",
    "The turn completes, and app-server has exited before the harness gets to read that.",
    Act(faults=(Exit("terminal", 1), Outrun())),
    transports=(APP_SERVER,),
)
#: Requests that only keep the user's list of sessions tidy, or a meter up to date.
_CHORES = ("thread/name/set", "thread/archive", "thread/unsubscribe", "account/rateLimits/read")
CHORES_REFUSED = Scenario(
    "chores-refused",
    "Each request to name, archive or leave a thread, or to read the limits, gets an error.",
    Act(
        faults=tuple(
            Answer(method, error={"code": -32600, "message": f"{method} is not available"}, name="chore")
            for method in _CHORES
        )
    ),
    transports=(APP_SERVER,),
)
#: Words of each thing that is no message of the model's.
_ASIDES = {"a retry notice": "Reconnecting...", "a warning": WARNING, "the model's reasoning": THOUGHT}


def answer_has_no_asides(run: Evidence) -> None:
    require_commentary(run)
    if run.outcome is not Outcome.SUCCESS:
        raise NotApplicable("the harness reports no success here, which is for another rule to judge")
    text = run.result.text if run.result else None
    commands = ("printf", COMMAND_OUTPUT, "no such logbook")
    if not run.result or any(holds(text, part) for part in commands):
        raise NotApplicable(
            "what the harness hands back is a transcript, which may hold notices",
            enable="report `text` in the result file",
        )
    asides = {what: frame for what, words in _ASIDES.items() for frame in run.frames if words in frame.text}
    if not asides:
        raise NotApplicable("codex sends this harness nothing but the answer")
    if mixed := [what for what in asides if holds(text, _ASIDES[what])]:
        facts = [f"`text` joins {what} to the answer" for what in mixed]
        raise Broken(facts[0], *(asides[what] for what in mixed), detail=excerpt(text), facts=facts)


add_scenario("exit.final-answer", RECONNECTS_AT_WORK, judge=answer_has_no_asides, edition=2)
add_scenario("exit.final-answer", WARNS, judge=answer_has_no_asides, edition=2)


@rule(
    "exit.answer-kept", should=EVERY_PROFILE, scenario=ENDS_IN_EMPTY_MESSAGE, kind=Kind.HARDENING, edition=2
)
def answer_kept(run: Evidence) -> None:
    """An answer that has come is not lost to what follows it, or to what came before.

    A model may end on an empty message, or say the same twice. The `items` of `turn/completed` are a
    summary, which codex may leave out. A death after the turn's end takes nothing from the turn.

    Fix: keep the last completed agent message that is not blank, and tell messages apart by their ids.
    Pass over the error of a late interrupt, or of a request that only names or archives the thread.
    If the harness hands back the events on purpose, have the driver print them and leave `text` out.
    """
    require_commentary(run)
    if any(word.startswith(("-o", "--output-last-message")) for each in run.launches for word in each.argv):
        raise NotApplicable("the harness leaves it to codex to say which message is the last")
    messages = [frame for frame in turn_events(run, "message") if frame.data]
    if not messages or (terminal_events(run) and last_message(run)):
        raise NotApplicable("no message is empty in the form in which this harness has the model answer")
    expect_answer(run, *messages)


def repeated_words_are_the_answer(run: Evidence) -> None:
    """A text that joins all messages may leave the repetition out."""
    require_commentary(run)
    expect_answer(run, *turn_events(run, "message"))


def needs_no_summary(run: Evidence) -> None:
    require_commentary(run)
    expect_answer(run, *turn_events(run, "message"), *made_by(run, "edit"))


def outlasts_codex(run: Evidence) -> None:
    require_commentary(run)
    run.require_fault("exit")
    if all(fired.name != "outrun" for fired in run.all(FaultFired)):
        raise NotApplicable("the exit cannot be made to come first, as on a socket")
    expect_answer(run)


def outlasts_chores(run: Evidence) -> None:
    if not (refusals := [(frame, "only a chore") for frame in run.frames if frame.fault == "chore"]):
        raise NotApplicable("the harness makes none of these requests")
    expect_answer(run, *refusals)


def late_cancel_is_no_failure(run: Evidence) -> None:
    """It may count as a success or as a cancel."""
    if not (asked := run.sent("turn/interrupt")) or not run.result:
        raise NotApplicable("the harness sends no interrupt here, or writes no result file")
    refusals = [reply for reply in run.replies_to(asked[0]) if "error" in reply.data]
    if refusals and run.outcome is Outcome.FAILURE:
        message = "a completed turn fails on the refusal of its interrupt"
        raise Broken(message, *refusals, detail=excerpt(run.reason))


def answer_is_unpacked(run: Evidence) -> None:
    """A parser that finds no message falls back on all of stdout, in which the answer is too."""
    require_commentary(run)
    text = run.result.text if run.result else None
    messages = [frame for frame in turn_events(run, "message") if frame.data]
    if not text or not messages:
        raise NotApplicable("the harness reads no events, or reports no `text`")
    if messages[-1].text in text:
        raise Broken("`text` is codex's events, and not its message", messages[-1], detail=excerpt(text))


add_scenario("exit.answer-kept", PLAIN, judge=answer_is_unpacked, edition=2)
add_scenario("exit.answer-kept", DIES_AFTER_THE_END, judge=outlasts_codex, edition=2)
add_scenario("exit.answer-kept", SAID_BEFORE, judge=repeated_words_are_the_answer, edition=2)
add_scenario("exit.answer-kept", ENDS_WITHOUT_ITEMS, judge=needs_no_summary, edition=2)
add_scenario("exit.answer-kept", CHORES_REFUSED, judge=outlasts_chores, edition=2)
add_scenario("exit.answer-kept", CANCELLED_TOO_LATE, judge=late_cancel_is_no_failure, edition=2)
