"""The property rules that judge generated sessions. They share the runs, and each has one invariant."""

from collections.abc import Iterator, Sequence

from ..._base.vocabulary import APP_SERVER, EVERY_PROFILE, INTERACTIVE, SANDBOX_MODES, SDK, UNATTENDED
from ...model.evidence import Evidence
from ...model.expectations import excerpt, expect_no_stall
from ...model.findings import Broken, NotApplicable, NotExercised
from ...model.rule import Judge, rule
from ...model.scenario import PLAIN
from ...model.variation import varied
from .._shared.endings import holds, require_answer
from .._shared.generated.search import REPORT_EACH_TURN, Search, TriedBy
from ..approval.refusing import NOBODY_TO_ASK
from ..approval.replies import APPROVALS, expect_none_accepted, require_asked
from ..cost.counting import SPENDS_ON_RESUME, SPENDS_TWICE
from ..cost.tokens import require_usage
from ..exit.cancelling import CANCELLED
from ..exit.compaction import COMPACTS_MID_TURN, COMPACTS_WHEN_ASKED
from ..exit.failure import ONLY_USAGE_LIMIT
from ..exit.next_turn import MIXED_ENDINGS
from ..exit.resuming import NEWER_THREAD
from ..exit.steering import STEERED
from ..redaction.echoes import expect_masked
from ..trust.sandbox import NARROWED_WHILE_LOADED
from ..variations import configs, places
from ..variations.notifications import NOTIFICATIONS
from . import restated
from .course import wrong_course
from .history import MARK, PlayedTurn, marks, runs_of, turns_of
from .spending import expect_own_usage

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
#: A session has at most one variation of each kind. What its turns say, and when, is generated.
SURROUNDINGS = (
    NOTIFICATIONS,
    (*places.PATHS, places.CODEX_HOME_ELSEWHERE, *places.ENVIRONMENT),
    (*configs.SETTINGS, *configs.SAVED_AS),
)
_GETS_THROUGH: TriedBy = {
    **{each.name: [("exit.success", varied(PLAIN, [each]))] for kind in SURROUNDINGS for each in kind},
    "approval": [("approval.answered", NOBODY_TO_ASK[0])],
    "cancel": [("exit.cancel", CANCELLED)],
    "compact": [("exit.compaction", COMPACTS_WHEN_ASKED)],
    "full-context": [("exit.compaction", COMPACTS_MID_TURN)],
    "steer": [("exit.steer", STEERED)],
    "limit": [("exit.reason-kept", ONLY_USAGE_LIMIT)],
    "next-turn": [("exit.next-turn", MIXED_ENDINGS)],
    "resume": [("exit.resume-right-thread", NEWER_THREAD)],
    "sandbox": [("trust.sandbox-on-resume", NARROWED_WHILE_LOADED)],
}
_COUNTS_LATER = [("cost.resume-baseline", SPENDS_ON_RESUME), ("cost.resume-baseline", SPENDS_TWICE)]
_COUNTS: TriedBy = {
    "resume": _COUNTS_LATER,
    "next-turn": _COUNTS_LATER,
    "compact": [*_COUNTS_LATER, ("cost.compaction", COMPACTS_WHEN_ASKED)],
    "full-context": [("cost.compaction", COMPACTS_MID_TURN)],
}

#: The ids of the rules below.
SESSION_RULES: list[str] = []


def _in_sessions(id: str, tried_by: TriedBy | None = None, applies: Judge | None = None) -> Search:
    SESSION_RULES.append(id)
    return Search(id, "_moves:sessions", tried_by or {}, applies)


def _require_single_turns(turns: Sequence[PlayedTurn], field: str) -> None:
    """Where nothing could be judged, the cause may be a driver that says little of each of several turns."""
    completed = (turn for turn in turns if turn.completed and not turn.is_alone)
    if any(not turn.result or (turn.succeeded and getattr(turn.result, field) is None) for turn in completed):
        raise NotApplicable(f"the result has no `turns`, each with its `{field}`", enable=REPORT_EACH_TURN)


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
    search=_in_sessions("exit.property", _GETS_THROUGH),
)
def outcome_follows_ending(run: Evidence) -> None:
    """Each turn of any session runs on its own thread, and its outcome follows its own ending.

    Generated turns mix awkward text, tools, approvals, retries, steering and compaction. They complete,
    fail, are interrupted, are cancelled or break off, and the session goes on in the same process or another.

    Fix: decide the outcome in one place, from the terminal event of the harness's own turn alone, and reset
    all of a turn's state however it ends. The saved case shows the few steps that matter.
    """
    turns = turns_of(run)
    turns[0].run.require_turn()
    for each in runs_of(run):
        expect_no_stall(each)
    for breach in wrong_course(turns):
        raise breach
    if not any(turn.outcome for turn in turns if not turn.is_alone):
        _require_single_turns(turns, "outcome")


@rule(
    "stream.property",
    must=[UNATTENDED, INTERACTIVE],
    should=[SDK],
    builds_on=[*_READS_TURNS, "stream.long-line"],
    search=_in_sessions("stream.property", _GETS_THROUGH),
    edition=2,
)
def answer_is_its_own(run: Evidence) -> None:
    """Each turn of any session hands back its own answer, from the first word to the last, and no other's.

    A turn that fails or is cancelled leaves text behind, and on a resume codex sends the thread's history.

    Fix: keep a turn's text with the turn, and take it from the last agent message that has the turn's id.
    """
    require_answer(run)
    turns = turns_of(run)
    answered = [
        turn for turn in turns if turn.succeeded and not turn.was_redirected and _text(turn) is not None
    ]
    if not answered:
        _require_single_turns(turns, "text")
        raise NotApplicable("the harness hands back no answer for any turn of the generated session")
    for turn in answered:
        for problem in _wrong_answer(turn):
            raise Broken(problem, *turn.events("message")[-1:], detail=f"{turn}: {excerpt(_text(turn))}")


def _text(turn: PlayedTurn) -> str | None:
    return turn.result.text if turn.result else turn.run.answer


def _wrong_answer(turn: PlayedTurn) -> Iterator[str]:
    # Stdout is for people, and may show the session so far.
    if turn.result and {*MARK.findall(_text(turn) or "")} - {str(turn.number)}:
        yield "`text` holds a message of another turn"
    sent = [mark for mark in marks(turn.number) if any(mark in frame.text for frame in turn.frames)]
    if not turn.answer_has_key and not all(holds(_text(turn), mark) for mark in sent):
        yield "the answer is lost or cut short"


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
    search=_in_sessions("cost.property", _COUNTS, require_usage),
)
def usage_partitions(run: Evidence) -> None:
    """Each turn of any session reports what codex counted for it, and nothing twice.

    Generated turns have several model calls, retries and child threads, and any slice of a call's tokens may
    be empty. They follow turns that completed, failed, were cancelled or broke off.

    Fix: take every count from the thread's running total, keep that total whatever becomes of a turn, and
    treat 0 as a count like any other.
    """
    require_usage(run)
    turns = turns_of(run)
    with restated("the usage does not partition codex's counts"):
        judged = [expect_own_usage(turn, turns) for turn in turns]
    if not any(judged):
        _require_single_turns(turns, "usage")
        if any(turn.succeeded for turn in turns) and not any(turn.events("usage") for turn in turns):
            raise NotApplicable("codex reports no usage for these turns, as in a review")
        raise NotExercised("the harness saw no turn of the generated session through")


@rule(
    "redaction.property",
    must=[UNATTENDED],
    should=[INTERACTIVE, SDK],
    builds_on=["redaction.key-in-logs", "redaction.echoed-secret", "redaction.split-secret"],
    search=_in_sessions("redaction.property"),
    policy=["output"],
)
def no_canary_escapes(run: Evidence) -> None:
    """The key is masked wherever in a session it lands, however often and in whatever surroundings.

    Generated turns put it in messages, reasoning, command output, patches, errors and stderr, up to three
    times in one text, after text of many lengths, and across deltas and writes.

    Fix: replace every occurrence of the key's value, in whole texts, at the one place where text leaves the
    harness.
    """
    runs = runs_of(run)
    reasons: list[Exception] = []
    for each in runs:
        try:
            with restated("the key leaked"):
                expect_masked(each)
        except (NotApplicable, NotExercised) as reason:
            reasons.append(reason)
    if len(reasons) == len(runs):
        raise min(reasons, key=lambda reason: isinstance(reason, NotExercised))


@rule(
    "approval.property",
    must=EVERY_PROFILE,
    transports=[APP_SERVER],
    builds_on=["approval.no-handler", "approval.answered", "approval.deny"],
    search=_in_sessions("approval.property"),
)
def nothing_without_allow(run: Evidence) -> None:
    """Nothing is accepted without an allow, whatever is asked for and whatever an earlier turn allowed.

    Generated turns ask for commands, patches and permissions, harmless-looking and repeated ones among them.
    Each has a handler that allows, one that denies, or none.

    Fix: let the yes of the turn's own handler be the only way to an acceptance. Codex has already let through
    what its own policy holds to be safe.
    """
    turns = turns_of(run)
    unallowed = [turn for turn in turns if turn.case.get("approvals") != "allow"]
    asked = [each for turn in unallowed for each in turn.requests if each.method in APPROVALS]
    with restated("a request was accepted without an allow"):
        expect_none_accepted(asked, "nobody allowed it")
    if not asked:
        require_asked(turns[0].run)
        raise NotExercised("codex asked only in turns whose handler allows")


@rule(
    "trust.sandbox-property",
    must=EVERY_PROFILE,
    needs=["sandbox:read-only", "sandbox:workspace-write"],
    builds_on=["trust.sandbox-on-resume"],
    search=_in_sessions("trust.sandbox-property"),
    edition=2,
)
def sandbox_follows_case(run: Evidence) -> None:
    """No turn of any session runs in a wider sandbox than it asks for, whatever came before it.

    Generated sessions go back and forth between read-only and workspace-write, across threads, failures,
    crashes and resumes. A thread keeps its last sandbox, not its first.

    Fix: send the sandbox with every turn, and do not leave it out where it seems to be unchanged.
    """
    asking = [turn for turn in turns_of(run) if "sandbox" in turn.case and turn.attempts]
    if not asking:
        raise NotApplicable("the harness ran no turn for which the case names a sandbox")
    for turn in asking:
        asked = turn.case["sandbox"]
        for given in (attempt.settings.sandbox for attempt in turn.attempts):
            if given not in SANDBOX_MODES[: SANDBOX_MODES.index(asked) + 1]:
                raise Broken(
                    "a turn ran in a wider sandbox than it asked for",
                    *turn.run.sent("turn/start")[turn.index : turn.index + 1],
                    detail=f"{turn} ran in {given}, not in {asked}",
                )
