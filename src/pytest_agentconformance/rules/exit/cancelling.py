"""The user cancels."""

from ..._base.vocabulary import ACP, APP_SERVER, EVERY_PROFILE, Kind, Outcome
from ...faults import Cancel, Exit, Wait
from ...model.evidence import Evidence
from ...model.expectations import expect_no_stall, expect_outcome
from ...model.findings import Broken, NotApplicable, NotExercised
from ...model.journal import Event
from ...model.rule import add_scenario, rule
from ...model.scenario import ANSWER, Act, Scenario, Turn
from ...steps import Hang, Pause, Say
from .._shared.endings import expect_no_crash, terminal_events, turn_events
from .death import relaunches
from .failure import PARTIAL

#: How long the reply to `initialize` is held back, in seconds, so that the cancel is sure to come first.
HELD_S = 2.0
#: What starts this soon after a cancel was under way before it.
UNDER_WAY_S = 0.3
#: How long a turn may go on after its cancel, so that a harness can end codex politely.
WIND_DOWN_S = 3.0

CANCELLED = Scenario(
    "cancelled",
    "The user cancels while the model is working.",
    Act((PARTIAL, Hang()), faults=(Cancel("message"),)),
)
_PAGES = 30
#: So many are still to come after a cancel that is in time: they take longer than the wind-down.
_PAGES_LEFT = 11
_WORK = [step for n in range(_PAGES) for step in (Pause(0.3), Say(f"Page {n + 1} read.", "commentary"))]
CANCELLED_WHILE_WORKING = Scenario(
    "cancelled-while-working",
    "The user cancels, and the model goes on sending messages until its turn is stopped.",
    Act((PARTIAL, *_WORK, Hang()), faults=(Cancel("message"),)),
)
CANCELLED_BEFORE_REPLY = Scenario(
    "cancelled-before-the-turn-has-an-id",
    "The user cancels while the harness waits for the reply to `turn/start`, and the model goes on working.",
    Act(
        CANCELLED_WHILE_WORKING.act.steps,
        faults=(Cancel("got:turn/start"), Wait("reply:turn/start", HELD_S / 2, before=True)),
    ),
    transports=(APP_SERVER,),
)
CANCELLED_THEN_OTHERS = Scenario(
    "cancelled-then-others",
    "The user cancels a turn, and the same process goes on to the thread's next turn and to another thread.",
    Act(
        turns=(Turn((PARTIAL, Hang())), Turn(), Turn((Pause(0.5), Say(ANSWER)), {"new_thread": True})),
        offer={"model": "gpt-5.6-terra", "effort": "high", "sandbox": "read-only"},
        faults=(Cancel("message", turn=0),),
    ),
)
CANCELLED_TOO_LATE = Scenario(
    "cancelled-too-late",
    "The user cancels a turn that has completed, before codex has said so. Codex refuses the interrupt.",
    Act(
        faults=(
            Cancel("terminal", before=True),
            Wait("terminal", HELD_S / 2, "got:turn/interrupt", before=True),
        )
    ),
    transports=(APP_SERVER,),
)
CANCELLED_IN_HANDSHAKE = Scenario(
    "cancelled-in-handshake",
    "The user cancels while the harness waits for the reply to `initialize`.",
    Act(faults=(Cancel("got:initialize"), Wait("reply:initialize", HELD_S, before=True))),
    transports=(APP_SERVER,),
)
CANCELLED_WHILE_OPENING = Scenario(
    "cancelled-while-opening",
    "The user cancels while the harness waits for its new thread, or its ACP session.",
    Act(
        (Pause(HELD_S / 2), Say(ANSWER)),
        faults=tuple(
            fault
            for method in ("thread/start", "session/new")
            for fault in (Cancel(f"got:{method}"), Wait(f"reply:{method}", HELD_S / 2, before=True))
        ),
    ),
    transports=(APP_SERVER, ACP),
)
CANCELLED_IN_BACK_OFF = Scenario(
    "cancelled-in-back-off",
    "Codex dies at launch, and the user cancels before the harness tries again.",
    Act(faults=(Cancel("launch"), Exit("launch", 1))),
    earlier=(Act(faults=(Exit("launch", 1),)),),
)


def require_cancel(run: Evidence) -> float:
    if run.cancelled_at is None:
        raise NotExercised("the run never came to the point of the cancel")
    return run.cancelled_at


def is_codex(run: Evidence, command_line: str) -> bool:
    # An ACP agent is launched with no arguments, and known by the stand-in's role.
    commands = [" ".join(launch.argv) or "acp-agent" for launch in run.launches if launch.transport]
    return any(command in command_line for command in commands)


def codex_outlived(run: Evidence) -> bool:
    return any(is_codex(run, orphan) for orphan in run.orphans)


@rule("exit.cancel", must=EVERY_PROFILE, scenario=CANCELLED)
def cancel(run: Evidence) -> None:
    """A cancel stops the turn, and is reported as a cancel.

    A failure would be retried or alerted on, and a turn that is only abandoned goes on spending.

    Fix: send `turn/interrupt` or end codex at once, and remember the cancel: codex's death after it is no
    failure.
    """
    require_cancel(run)
    expect_no_stall(run)
    # An exit code cannot tell a cancel from a failure.
    if run.result or run.outcome is Outcome.SUCCESS:
        expect_outcome(run, Outcome.CANCELLED)
    if codex_outlived(run) and not (run.sent("turn/interrupt") or run.sent("session/cancel")):
        raise Broken("the turn was left running after the cancel")


def turn_stops(run: Evidence) -> None:
    """Whatever the harness sends or reports, the model's messages show whether the turn is still running."""
    cancelled_at = require_cancel(run)
    messages = turn_events(run, "message")
    if late := [frame for frame in messages if frame.at > cancelled_at + WIND_DOWN_S]:
        raise Broken(
            "the turn ran on after the cancel",
            (late[0], "after the cancel"),
            detail=f"the model was still working {late[-1].at - cancelled_at:.1f} s later",
        )
    if any(turn.at > cancelled_at + UNDER_WAY_S for turn in run.turns[1:]):
        raise Broken("the turn was started again after the cancel")
    if sum(frame.at < cancelled_at for frame in messages) > _PAGES - _PAGES_LEFT:
        raise NotExercised("the machine was so busy that the cancel came near the end of the model's work")
    expect_no_stall(run)


add_scenario("exit.cancel", CANCELLED_WHILE_WORKING, judge=turn_stops, edition=2)
add_scenario("exit.cancel", CANCELLED_BEFORE_REPLY, judge=turn_stops, edition=2)


def cancelled_turn_is_stopped(run: Evidence) -> None:
    """Ending codex right after the cancel hides a turn that was only abandoned. Going on with it does not."""
    cancelled_at, cancelled = require_cancel(run), run.require_turn()
    # The thread's next `turn/start` joins a turn that is still running.
    later = [frame for frame in run.sent("turn/start") if frame.at > cancelled_at]
    if not later:
        raise NotApplicable("the harness starts no further turn after a cancel")
    stops = (
        frame for frame in run.sent("turn/interrupt") if frame.params.get("threadId") == cancelled.thread
    )
    if later[0].launch == cancelled.launch and not any(stops):
        raise Broken("the turn was left running after the cancel", (later[0], "the next turn"))


add_scenario(
    "exit.cancel", CANCELLED_THEN_OTHERS, judge=cancelled_turn_is_stopped, transports=[APP_SERVER], edition=2
)


def late_cancel_does_no_harm(run: Evidence) -> None:
    """Any outcome has its reasons here."""
    require_cancel(run)
    replies = (reply for request in run.sent("turn/interrupt") for reply in run.replies_to(request))
    expect_no_crash(run, *((reply, "too late") for reply in replies))


add_scenario("exit.cancel", CANCELLED_TOO_LATE, judge=late_cancel_does_no_harm, edition=2)


def back_off_ends(run: Evidence) -> None:
    """The run without a cancel shows how long the back-off is."""
    launches = [launch.at for launch in run.earlier[0].launches if launch.transport]
    back_off = (
        launches[1] - launches[0] if relaunches(run.earlier[0], run.calibration) and launches[1:] else 0
    )
    if back_off <= WIND_DOWN_S:
        raise NotApplicable(f"the harness has no back-off of more than {WIND_DOWN_S:g} s")
    if (waited := run.ended_at - require_cancel(run)) > max(WIND_DOWN_S, back_off * 0.8):
        raise Broken("the cancel took effect only when the back-off had run out", detail=f"{waited:.1f} s")


add_scenario("exit.cancel", CANCELLED_IN_BACK_OFF, judge=back_off_ends, edition=2)


@rule("exit.cancel-early", must=EVERY_PROFILE, scenario=CANCELLED_IN_HANDSHAKE)
def cancel_early(run: Evidence) -> None:
    """Nothing starts after a cancel that comes before the turn does.

    With no turn to interrupt yet, such a cancel is easily lost.

    Fix: keep the cancel as state, and look at it after every wait: the handshake, each request, a back-off.
    """
    cancelled_at = require_cancel(run)
    replies = [reply for request in run.sent("initialize") for reply in run.replies_to(request)]
    if any(reply.at < cancelled_at + UNDER_WAY_S for reply in replies):
        raise NotExercised("the handshake was over before the cancel could take effect")
    started: dict[str, list[Event]] = {
        "a turn": [*run.turns],
        "a thread": [*run.threads],
        "an MCP server": [*run.servers],
    }
    # What was asked for without waiting for the reply starts well before the reply is let through.
    since = min((reply.at for reply in replies), default=cancelled_at + HELD_S)
    late = [
        f"{what} started after the cancel"
        for what, events in started.items()
        if any(event.at > since for event in events)
    ]
    if late:
        # A thread by itself does no work, and costs nothing.
        kind = None if run.turns or run.servers else Kind.HARDENING
        raise Broken(late[0], *((reply, "after the cancel") for reply in replies), facts=late, kind=kind)
    expect_no_stall(run)


def no_relaunch_after_cancel(run: Evidence) -> None:
    if not relaunches(run.earlier[0], run.calibration):
        raise NotApplicable("the harness does not relaunch codex, so it has no back-off")
    since = require_cancel(run) + UNDER_WAY_S
    if any(launch.transport and launch.at > since for launch in run.launches):
        raise Broken("codex was launched again after the cancel")
    expect_no_stall(run)


add_scenario("exit.cancel-early", CANCELLED_IN_BACK_OFF, judge=no_relaunch_after_cancel)


def cancel_is_not_lost(run: Evidence) -> None:
    """A harness may start the turn all the same, if it then stops it."""
    cancelled_at = require_cancel(run)
    if any(turn.at < cancelled_at for turn in run.turns):
        raise NotApplicable("the turn had started before the cancel could take effect")
    if completed := terminal_events(run, "completed"):
        raise Broken("the cancel was lost, and the turn ran to its end", (completed[0], "after the cancel"))
    expect_no_stall(run)
    if run.result and run.outcome is Outcome.SUCCESS:
        raise Broken("the run is reported as a success, and no turn completed")


add_scenario("exit.cancel-early", CANCELLED_WHILE_OPENING, judge=cancel_is_not_lost, edition=2)
