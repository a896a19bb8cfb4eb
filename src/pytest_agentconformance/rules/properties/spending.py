"""What a turn of a session may report as its usage.

After a turn that succeeded the count is exact: the rise in the thread's running total. Exec gives no total
for a turn that fails, and a crash may lose one, so a harness may book those tokens to either turn or to
neither. After such a turn there is only a limit: nothing that was spent up to the last success counts again.
"""

import math
from collections.abc import Sequence
from dataclasses import astuple
from operator import sub

from ...model.findings import Broken
from ...model.journal import TurnStarted
from ..cost.tokens import NOTHING, Tokens, expect_usage, figures, running_totals, total_in, with_any_of
from .history import PlayedTurn


def expect_own_usage(turn: PlayedTurn, turns: Sequence[PlayedTurn]) -> bool:
    """Whether there was anything to judge."""
    if not turn.result or not turn.events("terminal") or not _total(turn).input:
        return False
    settled = turn.continues
    while settled and not (settled.succeeded and settled.thread == turn.thread):
        settled = settled.continues
    start = _total(settled) if settled else NOTHING
    totals = running_totals(turn.run)
    own = {each.thread for each in turns}
    others = [total for thread, total in totals.items() if thread not in own]
    # A harness may give figures for a thread's first turn only, and none in `turns`.
    is_due = figures(turn.result.usage) or (turn.is_alone and "session" not in turn.case)
    if is_due and turn.succeeded and _follows_directly(turn, settled, turns):
        try:
            expect_usage(turn.run, with_any_of(_less(_total(turn), start), others), result=turn.result)
        except Broken as broken:
            raise Broken(f"{turn}: {broken.message}", *turn.events("usage")[-3:]) from None
    else:
        limit = sum(others, _less(_total_before_next(turn), start))
        for name, count in figures(turn.result.usage).items():
            if not 0 <= count <= getattr(limit, name):
                message = f"{turn}: {name} is {count:.12g}, not between 0 and {getattr(limit, name)}"
                raise Broken(message, *turn.events("usage")[-1:])
    return bool(is_due)


def _total(turn: PlayedTurn) -> Tokens:
    """The thread's running total at the turn's end, if codex gave one."""
    return next(map(total_in, reversed(turn.events("usage"))), NOTHING)


def _less(end: Tokens, start: Tokens) -> Tokens:
    return Tokens(*map(sub, astuple(end), astuple(start)))


def _total_before_next(turn: PlayedTurn) -> Tokens:
    """With the side turns that follow it on its thread, which a harness may book to it."""
    run = turn.run.model_copy(update={"events": [each for each in turn.run.events if each.at < turn.until]})
    return running_totals(run).get(turn.thread or "", _total(turn))


def _follows_directly(turn: PlayedTurn, settled: PlayedTurn | None, turns: Sequence[PlayedTurn]) -> bool:
    """Whether nothing else has spent on its thread since `settled`, or with None since the thread began."""
    since = turns[settled.number if settled else 0 : turn.number]
    runs = {id(each.run): each.run for each in (*since, settled or turn)}.values()
    after = settled.attempts[-1].at if settled else -math.inf
    started = [each for run in runs for each in run.all(TurnStarted) if after < each.at < turn.until]
    is_fork = any(each.id == turn.thread and each.how == "fork" for run in runs for each in run.threads)
    is_compacted = any("compact" in each.case for each in since)
    return [each.thread for each in started].count(turn.thread or "") == 1 and not (is_fork or is_compacted)
