"""The course that a session's turns must take: each is started, on its thread, and reported as it ended."""

from collections.abc import Iterator, Sequence
from itertools import groupby

from ..._base.vocabulary import Outcome
from ...model.expectations import excerpt
from ...model.findings import Broken
from ...model.journal import Rejected
from .._shared.endings import holds
from .history import PlayedTurn, marks


def wrong_course(turns: Sequence[PlayedTurn]) -> Iterator[Broken]:
    for turn in turns:
        before = turns[: turn.number - 1]
        if not turn.was_redirected:
            yield from _wrong_outcome(turn)
            yield from _wrong_steering(turn)
        yield from _wrong_thread(turn, before) if turn.attempts else _not_started(turn, before)
    for _, group in groupby(turns, lambda turn: id(turn.run)):
        yield from _failed_as_a_whole([*group])


def _reason(turn: PlayedTurn) -> str:
    return f"{turn}: {excerpt(turn.result.error if turn.result else turn.run.reason) or 'no reason given'}"


def _wrong_outcome(turn: PlayedTurn) -> Iterator[Broken]:
    ended = turn.events("terminal")
    if turn.outcome is Outcome.SUCCESS:
        if not turn.completed:
            message = "a turn that did not complete is reported as a success"
            yield Broken(message, *((frame, "no success") for frame in ended), detail=str(turn))
    elif turn.outcome in (None, Outcome.UNSUPPORTED) or not turn.attempts:
        return
    elif not turn.may_fail:
        yield Broken(f"expected success, got {turn.outcome}", *ended, detail=_reason(turn))
    # An exit code cannot tell a cancel from a failure.
    elif turn.was_cancelled and turn.result and Outcome.CANCELLED not in (turn.outcome, turn.run.outcome):
        yield Broken(f"expected cancelled, got {turn.outcome}", *ended, detail=_reason(turn))


def _wrong_steering(turn: PlayedTurn) -> Iterator[Broken]:
    """A driver may take `steer` from the whole case only, and so send none for one of several turns."""
    if "steer" not in turn.case or not turn.succeeded or (turn.result and turn.result.error):
        return
    sent = [frame for frame in turn.run.sent("turn/steer") if turn.attempts[-1].at < frame.at < turn.until]
    taken = [each for each in sent if any("result" in reply.data for reply in turn.run.replies_to(each))]
    if len(taken) > 1:
        yield Broken("the steered text reached the model more than once", *taken, detail=str(turn))
    elif not taken and (sent or turn.is_alone):
        yield Broken("the steered text is lost", *sent, detail=str(turn))


def _failed_as_a_whole(turns: Sequence[PlayedTurn]) -> Iterator[Broken]:
    """For a run of several turns whose results do not say which one failed, as when the harness crashes."""
    run = turns[0].run
    has_cause = any(
        turn.may_fail or turn.was_redirected or turn.outcome not in (None, Outcome.SUCCESS) for turn in turns
    )
    if run.outcome is not Outcome.SUCCESS and turns[0].attempts and not has_cause:
        yield Broken(f"expected success, got {run.outcome}", detail=excerpt(run.reason))


def _not_started(turn: PlayedTurn, before: Sequence[PlayedTurn]) -> Iterator[Broken]:
    if turn.outcome is Outcome.FAILURE and not _may_give_up(turn, before):
        errors = [frame for frame in turn.run.received() if frame.is_reply and "error" in frame.data]
        yield Broken(
            "a turn is reported as failed, and was never started", *errors[-1:], detail=_reason(turn)
        )


def _may_give_up(turn: PlayedTurn, before: Sequence[PlayedTurn]) -> bool:
    """It may after two failures in a row, if the thread was never saved, or if it does not relaunch codex."""
    run = turn.run
    if len(before) >= 2 and not any(each.succeeded for each in before[-2:]):
        return True
    if any("no rollout" in rejected.message for rejected in run.all(Rejected)):
        return True
    launched_at = max((launch.at for launch in run.launches if launch.transport), default=0.0)
    lost = (each for each in before if each.run is run and (each.died or each.was_refused))
    return any(launched_at < each.attempts[-1].at for each in lost)


def _wrong_thread(turn: PlayedTurn, before: Sequence[PlayedTurn]) -> Iterator[Broken]:
    """A run that is handed no session may go on wherever it likes, as a chat bot does."""
    previous = turn.continues
    users = {each.origin for each in before if each.thread == turn.thread}
    if (previous or turn.case.get("new_thread")) and users and turn.origin not in users:
        yield Broken(
            "a turn ran on the thread of another conversation", *turn.events("turn"), detail=str(turn)
        )
    elif previous and previous.succeeded and not users and _keeps_threads(turn) and not _has_history(turn):
        message = "a turn ran on a new thread, without the session's history"
        yield Broken(message, *turn.events("turn"), detail=str(turn))


def _keeps_threads(turn: PlayedTurn) -> bool:
    """A resume has to. Within a process, a harness may give every turn a thread of its own."""
    previous = turn.continues
    return not turn.index or bool(
        previous and previous.continues and previous.continues.thread == previous.thread
    )


def _has_history(turn: PlayedTurn) -> bool:
    assert turn.continues
    if any(thread.id == turn.thread and thread.how == "fork" for thread in turn.run.threads):
        return True
    started = turn.attempts[-1]
    since = turn.continues.events("terminal")[-1].at
    told = [started.prompt, started.instructions, *(f.text for f in turn.run.sent() if f.at > since)]
    history = (turn.continues.case["prompt"], *marks(turn.continues.number))
    return any(holds(text, part) for text in told for part in history)
