"""What is handed back for a turn whose answer is missing, odd or long."""

from ..._base.vocabulary import Outcome
from ...model.evidence import Evidence
from ...model.expectations import excerpt, expect_outcome
from ...model.findings import Broken, NotApplicable, NotExercised
from ...model.journal import TurnStarted
from ...model.scenario import ANSWER, Act, Scenario
from ...model.structured import last_message, schema_of
from .._shared.endings import (
    expect_answer,
    expect_success,
    holds,
    require_answer,
    terminal_events,
    turn_events,
)
from ..exit.death import KILLED
from ..exit.failure import FAILS_AFTER_TEXT, ONLY_USAGE_LIMIT
from ..exit.structured import ANSWER_MISFITS, ANSWERS_IN_PROSE
from ..exit.success import NO_ANSWER
from ..exit.timeouts import SILENT_AFTER_WORK
from ..stream.draining import ENTRIES, SLOW_READER, nights_in
from ._declaring import promise

WRAPPED = tuple(
    Scenario(f"json-{name}", f"The answer is JSON in the harness's own form, {about}.", Act(wrapping=form))
    for name, about, form in (
        ("between-sentences", "with a sentence on either side", "Here is the result:\n{json}\nThat is all."),
        (
            "after-other-code",
            "in a fence, after braces and a block of other code",
            "The loop `{ n }` was wrong:\n```js\nif (n) { count(); }\n```\nResult:\n```json\n{json}\n```",
        ),
    )
)


@promise("fails-without-answer", NO_ANSWER)
def fails_without_answer(run: Evidence) -> None:
    """A turn that completes without a message is no success.

    Fix: after the terminal event, fail the run if no agent message has come.
    """
    run.require_turn()
    if run.turns[0].is_review or run.all(TurnStarted)[-1].index is None:
        raise NotApplicable("a review always ends in a message, and so does a turn that asks again")
    expect_outcome(run, Outcome.FAILURE, *((frame, "no message came") for frame in terminal_events(run)))


@promise("partial-answer", FAILS_AFTER_TEXT, KILLED, SILENT_AFTER_WORK)
def partial_answer(run: Evidence) -> None:
    """After a failure, a crash or a timeout, what the model had said so far is still handed back.

    Fix: keep the messages outside the code that can throw, and attach them to every ending.
    """
    said = turn_events(run, "message")
    if not said or run.stopped or run.outcome is not Outcome.FAILURE:
        raise NotApplicable("the harness reports no failure after a message here")
    words = "I have counted four" if "I have counted four" in said[0].text else "Let me count them"
    if not holds(f"{run.answer} {run.reason}", words):
        raise Broken("what the model had said is lost", said[0], detail=excerpt(run.answer))


@promise("text-if-unfit", ANSWERS_IN_PROSE, ANSWER_MISFITS)
def text_if_unfit(run: Evidence) -> None:
    """An answer that does not fit the output schema is still handed back as text.

    Fix: catch the errors of parsing and of each member's type, and fall back on the message as it came.
    """
    run.require_turn()
    if schema_of(run) is None or ANSWER not in (last_message(run) or ""):
        raise NotApplicable("the turn has no output schema, or its answer no text")
    if not holds(run.answer, ANSWER):
        detail = excerpt(run.answer or run.reason)
        raise Broken(
            "the text of an answer that does not fit is lost", *turn_events(run, "message"), detail=detail
        )


@promise("json-in-prose", *WRAPPED)
def json_in_prose(run: Evidence) -> None:
    """JSON that the prompt asks for is found among other text.

    Fix: try the last fenced block, and then each balanced pair of braces from the end, until one parses.
    """
    run.require_turn()
    messages = turn_events(run, "message")
    expect_answer(run, *messages)
    if run.result and any(holds(run.answer, words) for words in ("That is all.", "count();")):
        raise Broken("`text` is the whole message, unparsed", *messages, detail=excerpt(run.answer))


@promise("whole-answer", SLOW_READER)
def whole_answer(run: Evidence) -> None:
    """A long answer is not shortened.

    Fix: where a message has a limit, send the answer in several, and cut nothing off.
    """
    require_answer(run)
    expect_success(run)
    # A cut between two messages may fall into an entry.
    if len(nights := set(nights_in(run.answer))) < ENTRIES * 0.98:
        raise Broken("the answer is shortened", detail=f"{len(nights)} of its {ENTRIES} lines are there")


@promise("reset-time", ONLY_USAGE_LIMIT)
def reset_time(run: Evidence) -> None:
    """After a usage limit, `retry_at` is filled, also where codex gives the time only in words.

    Fix: parse `try again at Jan 2nd, 2030 3:04 PM` as a local time. Codex leaves out today's date.
    """
    ended = terminal_events(run, "failed") or run.received("error")
    if not ended or not run.result or run.outcome is not Outcome.FAILURE:
        raise NotExercised("the harness reported no failed turn in a result file")
    if run.result.retry_at is None:
        raise Broken("`retry_at` is missing, although codex said when the limit ends", ended[-1])
