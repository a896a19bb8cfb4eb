"""Second attempts. Without a promise, a clean failure does as well, and exit.fallback judges only how."""

from ..._base.values import Json
from ..._base.vocabulary import APP_SERVER, EXEC
from ...faults import Drop, Edit, Exit, Fault, Insert
from ...model.evidence import Evidence
from ...model.expectations import excerpt
from ...model.findings import Broken, NotApplicable, NotExercised
from ...model.journal import TurnStarted
from ...model.scenario import Act, Scenario
from ...model.structured import schema_of
from .._shared.endings import expect_answer, terminal_events
from .._shared.items import OF_THE_TURN
from .._shared.troubles import OUTAGES, Trouble
from ..exit.death import OUTAGE
from ..exit.fallback import ALWAYS_FAILS, ASKS_AGAIN, NO_APP_SERVER, require_checkout_taken
from ..exit.false_starts import DIES_AFTER_HANDSHAKE, DIES_AT_LAUNCH
from ..exit.resuming import ROLLOUT_DELETED, require_lost_thread
from ..exit.success import NO_ANSWER
from ._declaring import promise


def _passing(trouble: Trouble) -> Scenario:
    said: Json = {"message": trouble.message}
    notice: Json = {"method": "error", "params": OF_THE_TURN | {"error": trouble.error, "willRetry": False}}
    failed: Json = {"/params/turn/status": "failed", "/params/turn/error": trouble.error}
    of_the_message = ("item/agentMessage/delta", "message")
    faults: tuple[Fault, ...] = (
        Insert(
            "turn",
            ({"type": "error", **said}, {"type": "turn.failed", "error": said}),
            name="outage",
            once=True,
            transport=EXEC,
        ),
        Exit("turn", 1, once=True, transport=EXEC),
        *(Drop(event, once=True, transport=APP_SERVER) for event in of_the_message),
        Insert("terminal", (notice,), name="outage", before=True, once=True, transport=APP_SERVER),
        Edit("terminal", failed | {"/params/turn/items": []}, once=True, transport=APP_SERVER),
    )
    about = f"The first attempt fails before any work, and the next would succeed: {trouble.message!r}."
    return Scenario(f"{trouble.name}-once", about, Act(faults=faults))


def _expect_second_attempt(run: Evidence, was_made: object, without: str) -> None:
    if was_made:
        return
    if run.stopped:
        raise NotExercised(f"the harness {run.stopped}; raise `stall_s` if it waits before it tries again")
    raise Broken(without, *terminal_events(run)[-1:], detail=excerpt(run.reason))


@promise("new-thread", ROLLOUT_DELETED)
def new_thread(run: Evidence) -> None:
    """When codex no longer has a session's thread, the turn runs on a new one.

    Fix: on `no rollout found`, from `thread/resume` or on the stderr of `exec resume`, forget the thread and
    start the same turn afresh. Older releases also say `failed to resolve rollout path`.
    """
    require_lost_thread(run)
    _expect_second_attempt(run, run.turns, "no new thread is started for a session whose own is gone")
    expect_answer(run)


@promise("retry", *map(_passing, OUTAGES))
def retry(run: Evidence) -> None:
    """A turn that fails on an outage before any work is tried again.

    An outage is a status of 5xx, a model at capacity, or a stream that codex has given up on.

    Fix: go by `codexErrorInfo`, or under exec by whole phrases of the message of `turn.failed`.
    """
    run.require_fault("outage")
    _expect_second_attempt(run, run.all(TurnStarted)[1:], "the turn is not tried again after an outage")
    if len(run.turns) > 1:
        expect_answer(run)


def _expect_follow_up(run: Evidence, without: str) -> None:
    first = run.require_turn()
    later = [turn for turn in run.all(TurnStarted) if turn.at > first.at and turn.thread == first.thread]
    _expect_second_attempt(run, later, without)


@promise("goes-on", OUTAGE)
def goes_on(run: Evidence) -> None:
    """When an outage breaks a turn off after some work, the model is told to go on in the same thread.

    Fix: keep the thread's id through the failure, and start a turn on it that asks to continue.
    """
    _expect_follow_up(run, "the thread is not continued after an outage broke its turn off")


@promise("asks-for-answer", NO_ANSWER)
def asks_for_answer(run: Evidence) -> None:
    """When a turn completes without a message, the model is asked for one in the same thread.

    Fix: after the terminal event, start one more turn if no agent message has come.
    """
    _expect_follow_up(run, "the model is not asked for the answer that its turn lacks")


@promise("relaunch", DIES_AT_LAUNCH, DIES_AFTER_HANDSHAKE)
def relaunch(run: Evidence) -> None:
    """A codex that dies before its turn has started is launched again.

    Fix: treat an exit before the first event, and a write that fails, as reasons for one more launch.
    """
    run.require_fault("exit")
    _expect_second_attempt(run, run.turns, "codex is not launched again after it died at its start")
    expect_answer(run)


@promise("exec-fallback", NO_APP_SERVER, on=APP_SERVER)
def exec_fallback(run: Evidence) -> None:
    """When app-server does not start, the turn runs under exec.

    Fix: fall back on every way in which a start can fail, an exit before the reply to `initialize` included.
    """
    require_checkout_taken(run.earlier[0])
    run.require_fault("exit")
    _expect_second_attempt(run, run.turns, "the turn does not run under exec when app-server does not start")
    expect_answer(run)


@promise("other-model", ALWAYS_FAILS)
def other_model(run: Evidence) -> None:
    """When the provider refuses the model, the turn is tried on another.

    Fix: look for the refusal in the message of the failed turn, and name another model or none.
    """
    require_checkout_taken(run)
    run.require_turn()
    others = {turn.settings.model for turn in run.all(TurnStarted)} - {run.turns[0].settings.model}
    _expect_second_attempt(run, others, "no other model is tried after the provider refused the first")


@promise("repair", ASKS_AGAIN)
def repair(run: Evidence) -> None:
    """When the answer does not fit the output schema, the model is asked again.

    Fix: parse and validate the last message, and on any error start a turn that says what was wrong.
    """
    require_checkout_taken(run)
    first = run.require_turn()
    if schema_of(run) is None:
        raise NotApplicable("the turn has no output schema")
    again = [turn for turn in run.all(TurnStarted) if turn.at > first.at]
    _expect_second_attempt(run, again, "the model is not asked again for an answer that fits")
