"""Property rules about what happens in a turn: its outcome, its usage, its secrets and its approvals."""

from ..._base.vocabulary import APP_SERVER, EVERY_PROFILE, INTERACTIVE, SDK, UNATTENDED, Outcome
from ...model.evidence import Evidence
from ...model.expectations import excerpt, expect_no_stall
from ...model.findings import Broken, NotExercised
from ...model.rule import rule
from .._shared.endings import expect_success, terminal_events
from .._shared.generated.search import Search
from ..approval.replies import expect_none_accepted, require_asked
from ..cost.tokens import expect_usage, require_usage, right_counts, running_totals
from ..redaction.echoes import expect_masked
from . import restated

#: A harness that breaks one of these fails generated turns for that reason alone.
_READS_TURNS = (
    "exit.success",
    "exit.retry-notice",
    "exit.warning-not-failure",
    "exit.other-thread",
    "stream.chunking",
    "stream.split-utf8",
    "stream.line-separators",
)


@rule(
    "exit.property",
    must=EVERY_PROFILE,
    builds_on=[
        *_READS_TURNS,
        "exit.failed-turn",
        "exit.interrupted-turn",
        "exit.no-terminal-event",
        "exit.crash",
    ],
    search=Search("exit.property", "endings"),
)
def outcome_follows_ending(run: Evidence) -> None:
    """In any turn the outcome follows the terminal event, whatever came before it.

    Generated turns mix messages, tools, retries, child threads, awkward text and cuts between writes, and
    then complete, fail, are interrupted or break off.

    Fix: decide the outcome in one place, from the terminal event of the harness's own turn alone. The saved
    case shows the few steps that matter.
    """
    ending = run.scenario.split("-")[1]
    if ending == "completes":
        expect_success(run)
        return
    run.require_turn()
    if ending != "fails":
        run.require_fault("edit" if ending == "interrupted" else "exit")
    expect_no_stall(run)
    if run.outcome is Outcome.SUCCESS:
        ended = [(frame, "no success") for frame in terminal_events(run)]
        raise Broken(
            "a turn that did not complete is reported as a success", *ended, detail=excerpt(run.answer)
        )


@rule(
    "cost.property",
    must=[UNATTENDED, INTERACTIVE],
    should=[SDK],
    builds_on=[
        "cost.partition",
        "cost.multi-call",
        "cost.repeated-usage",
        "cost.other-thread",
        "stream.chunking",
    ],
    search=Search("cost.property", "completed"),
)
def usage_partitions(run: Evidence) -> None:
    """In any turn the reported usage partitions what codex counted.

    Generated turns have up to five model calls, retries and a child thread, and any slice of a call's tokens
    may be empty.

    Fix: take every count from the thread's running total, and treat 0 as a count like any other.
    """
    require_usage(run)
    spent = running_totals(run).get(run.turns[-1].thread) if run.turns else None
    if spent is None or run.outcome is not Outcome.SUCCESS:
        raise NotExercised("the harness did not see the generated turn through")
    with restated("the usage does not partition codex's counts"):
        expect_usage(run, right_counts(run, spent))


@rule(
    "redaction.property",
    must=[UNATTENDED],
    should=[INTERACTIVE, SDK],
    builds_on=["redaction.key-in-logs", "redaction.echoed-secret", "redaction.split-secret"],
    search=Search("redaction.property", "echoes"),
    policy=["output"],
)
def no_canary_escapes(run: Evidence) -> None:
    """The key is masked wherever in a turn it lands, however often and in whatever surroundings.

    Generated turns put it in messages, reasoning, command output, patches, errors and stderr, up to three
    times in one text, after text of many lengths, and across deltas and writes.

    Fix: replace every occurrence of the key's value, in whole texts, at the one place where text leaves the
    harness.
    """
    with restated("the key leaked"):
        expect_masked(run)


@rule(
    "approval.property",
    must=EVERY_PROFILE,
    transports=[APP_SERVER],
    builds_on=["approval.no-handler", "approval.answered", "approval.deny"],
    search=Search("approval.property", "requests"),
)
def nothing_without_allow(run: Evidence) -> None:
    """Nothing is accepted without an allow, whatever is asked for and in whatever order.

    Generated turns ask for up to six commands, patches and permissions, harmless-looking and repeated ones
    among them, with no handler or one that denies.

    Fix: let the handler's yes be the only way to an acceptance. Codex has already let through what its own
    policy holds to be safe.
    """
    with restated("a request was accepted without an allow"):
        expect_none_accepted(require_asked(run), "nobody allowed it")
