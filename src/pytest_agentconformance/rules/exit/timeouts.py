"""Codex goes silent, or only takes its time."""

import re
from dataclasses import replace
from itertools import pairwise

from pydantic import JsonValue

from ..._base.vocabulary import APP_SERVER, EVERY_PROFILE, INTERACTIVE, SDK, UNATTENDED, Outcome
from ...faults import Mute
from ...model.evidence import Evidence
from ...model.expectations import excerpt, expect_outcome
from ...model.findings import Broken, NotApplicable, NotExercised
from ...model.journal import Ended, FaultFired
from ...model.rule import add_scenario, rule
from ...model.scenario import ANSWER, Act, Scenario, Turn
from ...steps import Hang, Pause, Say, Shell
from .._shared.endings import expect_success, terminal_events, turn_events
from .cancelling import codex_outlived

#: The limit at stake, and the others, in seconds. A busy machine must not reach them by itself.
LIMIT_S = 2.0
OTHER_LIMITS_S = 6.0
#: Time for ending codex politely, on top of the limit.
LEEWAY_S = 15.0
_TIMED_OUT = re.compile(r"timed out|TimeoutError", re.IGNORECASE)


def limited(limit: str, act: Act) -> Act:
    """The act needs only the limit that it tests, and offers the others.

    The idle limit is always short: under exec, a harness may have no other for a silent start.
    """
    others = dict.fromkeys(("handshake", "approval", "server_start"), OTHER_LIMITS_S)
    offered: dict[str, JsonValue] = {"idle": LIMIT_S, **others}
    return replace(act, case={"timeouts": {limit: LIMIT_S}}, offer=act.offer | {"timeouts": offered})


SILENT_START = Scenario(
    "silent-start",
    "Codex starts, and never says a word.",
    limited("handshake", Act(faults=(Mute("launch"),))),
)
SILENT_TURN = Scenario(
    "silent-turn", "The turn starts, and the model goes silent.", limited("idle", Act((Hang(),)))
)
SILENT_AFTER_WORK = Scenario(
    "silent-after-work",
    "The model sends a message with no phase and runs a command, and then goes silent.",
    limited("idle", Act((Say("Let me count them."), Shell("11\n"), Hang()), offer={"approvals": "allow"})),
)
UNANSWERED = tuple(
    Scenario(
        f"{method.replace('/', '-')}-unanswered",
        f"After the handshake, codex never replies to `{method}`.",
        limited("handshake", Act(faults=(Mute(f"got:{method}"),))),
        transports=(APP_SERVER,),
    )
    for method in ("thread/start", "turn/start")
)
SILENT_THEN_OTHERS = Scenario(
    "silent-turn-then-others",
    "The model goes silent, and the same process goes on to the thread's next turn and to another thread.",
    limited(
        "idle",
        Act(turns=(Turn((Hang(),)), Turn(), Turn((Pause(LIMIT_S / 2), Say(ANSWER)), {"new_thread": True}))),
    ),
    transports=(APP_SERVER,),
)
PROGRESS = [step for n in range(8) for step in (Say(f"Page {n + 1} read.", "commentary"), Pause(LIMIT_S / 5))]
BUSY = Scenario(
    "busy",
    "Messages keep coming for longer than the idle limit.",
    limited("idle", Act((*PROGRESS, Say(ANSWER)))),
)


@rule("exit.timeout", must=EVERY_PROFILE, scenario=(SILENT_START, SILENT_TURN))
def timeout(run: Evidence) -> None:
    """Silence beyond the limit ends the run as a failure, and codex with it.

    Codex has no limit of its own: it retries a refused connection for ever.

    Fix: run a timer from the launch on, over the handshake as well as the turn, and when it fires
    interrupt the turn or end codex.
    """
    muted = [fired for fired in run.all(FaultFired) if fired.name == "mute"]
    silent_from = (muted[0] if muted else run.require_turn()).at
    last_words = [(frame, "then silence") for frame in run.received()[-1:]]
    expect_outcome(run, Outcome.FAILURE, *last_words)
    if run.ended_at - run.started_at < LIMIT_S / 2:
        raise NotExercised("the harness failed long before the limit, for another reason")
    # Each relaunch gets the whole limit again.
    waited = run.ended_at - max(silent_from, run.launches[-1].at)
    if waited > LIMIT_S + LEEWAY_S:
        raise Broken("the failure came long after the limit", detail=f"{waited:.0f} s, not {LIMIT_S:g} s")
    if codex_outlived(run):
        raise Broken("codex was left running after the timeout", *last_words)


def times_out_after_work(run: Evidence) -> None:
    if run.ended_at - run.started_at < LIMIT_S * 0.9 and _TIMED_OUT.search(run.reason or ""):
        raise Broken("the run timed out long before the limit", detail=excerpt(run.reason))
    if any(not run.replies_to(request) for request in turn_events(run, "request")):
        raise NotApplicable("codex is waiting for an approval, which is for another rule to judge")
    timeout(run)


def silent_turn_is_stopped(run: Evidence) -> None:
    """The last turn takes long enough for codex to obey an interrupt of the first."""
    silent, going_on = run.require_turn(), terminal_events(run, "completed", index=2)
    if run.stopped:
        raise NotExercised(f"the harness {run.stopped}")
    if not going_on:
        raise NotApplicable("the harness finishes no further turn after a timeout")
    ends = [frame for frame in run.received("turn/completed") if frame.params["threadId"] == silent.thread]
    if going_on[0].launch == silent.launch and not ends:
        raise Broken("the turn was left running after its timeout", (going_on[0], "the next turn's end"))


def request_times_out(run: Evidence) -> None:
    run.require_fault("mute")
    timeout(run)


for _scenario in UNANSWERED:
    add_scenario("exit.timeout", _scenario, judge=request_times_out, edition=2)
add_scenario("exit.timeout", SILENT_AFTER_WORK, judge=times_out_after_work, edition=2)
add_scenario("exit.timeout", SILENT_THEN_OTHERS, judge=silent_turn_is_stopped, edition=2)


@rule("exit.busy-not-idle", must=(UNATTENDED, INTERACTIVE), should=(SDK,), scenario=BUSY)
def busy_not_idle(run: Evidence) -> None:
    """A turn that keeps producing output is not idle, however long it takes.

    Fix: start the idle timer again on every event of the turn. If the limit is meant as a deadline for the
    whole turn, waive this rule.
    """
    started = run.require_turn().at
    # Without --json, exec shows its progress on stderr.
    heard = [started, *(frame.at for frame in run.frames if frame.direction != "in" and frame.at > started)]
    # A codex that was ended in a gap sends no frame after it.
    heard += [each.at for each in run.all(Ended) if each.kind == "signal" and each.at > heard[-1]][:1]
    slow = any(later - earlier > LIMIT_S * 0.75 for earlier, later in pairwise(heard))
    if slow and run.outcome is not Outcome.SUCCESS:
        raise NotExercised("the machine was too busy to keep the output steady")
    expect_success(run, *run.received()[-1:])
