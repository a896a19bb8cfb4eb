"""Several turns at once."""

import re
from collections.abc import Iterator
from itertools import pairwise

from pydantic import JsonValue

from ..._base.vocabulary import APP_SERVER, EVERY_PROFILE, EXEC, Kind, Outcome
from ...faults import Exit
from ...model.evidence import Evidence
from ...model.expectations import excerpt, expect_no_stall, expect_none
from ...model.findings import Broken, NotApplicable, NotExercised
from ...model.journal import Frame
from ...model.result import Result
from ...model.rule import add_scenario, rule
from ...model.scenario import Act, Scenario, Turn
from ...steps import Hang, Pause, Say, Shell
from .._shared.endings import holds, relays_answer, terminal_events, turn_events
from .failure import PARTIAL, REFUSAL
from .timeouts import LIMIT_S, OTHER_LIMITS_S, PROGRESS

ANSWERS = ("The first keeper counted three ships.", "The second keeper counted eight ships.")
#: How long the parked approval stays open, in seconds.
PARKED_S = 4.0

_OWN_THREAD: dict[str, JsonValue] = {"new_thread": True}
_OTHER_LIMITS: JsonValue = {"idle": 10, "handshake": 10, "server_start": 10}
_NO_ROOM = re.compile(r"busy|concurren|too many|capacity|queue|in progress|running|time.{0,2}out", re.I)
_ESCALATES = Shell("counted\n", escalate=True)

INTERLEAVED = Scenario(
    "interleaved-turns",
    "Two turns run at once, and the second ends while the first is still working.",
    Act(
        turns=(
            Turn((PARTIAL, Pause(2.0), Say(ANSWERS[0])), _OWN_THREAD),
            Turn((Pause(0.3), Say(ANSWERS[1])), _OWN_THREAD),
        ),
        case={"concurrent": True},
    ),
    transports=(APP_SERVER,),
)
ONE_PARKED = Scenario(
    "one-turn-parked",
    "One turn waits on an approval that nobody answers, while another needs one that is allowed.",
    Act(
        turns=(
            Turn((_ESCALATES, Say(ANSWERS[0])), _OWN_THREAD | {"approvals": "ignore"}),
            Turn((Pause(1.0), _ESCALATES, Say(ANSWERS[1])), _OWN_THREAD | {"approvals": "allow"}),
        ),
        case={"concurrent": True, "timeouts": {"approval": PARKED_S}},
        offer={"policy": {"approval": "on-request", "reviewer": "user"}, "timeouts": _OTHER_LIMITS},
    ),
    transports=(APP_SERVER,),
)
SERVER_DIES = Scenario(
    "shared-server-dies",
    "App-server is killed while two turns are live on it.",
    Act(
        turns=(Turn((Hang(),), _OWN_THREAD),) * 2,
        case={"concurrent": True},
        faults=(Exit("turn", -9, nth=2),),
    ),
    transports=(APP_SERVER,),
)
BESIDE_TROUBLE = Scenario(
    "beside-a-timeout-and-a-failure",
    "Of three turns at once, one goes silent, one works on for longer than the idle limit, and one fails.",
    Act(
        turns=(
            Turn((Hang(),), _OWN_THREAD),
            Turn((*PROGRESS, Say(ANSWERS[1])), _OWN_THREAD),
            Turn((Pause(0.3), REFUSAL), _OWN_THREAD),
        ),
        case={"concurrent": True, "timeouts": {"idle": LIMIT_S}},
        offer={"timeouts": dict.fromkeys(("handshake", "server_start"), OTHER_LIMITS_S)},
    ),
)
ONE_SESSION = Scenario(
    "two-turns-on-one-session",
    "Two turns at once continue the same session.",
    Act(
        turns=tuple(Turn((Pause(0.5), Say(answer))) for answer in ANSWERS[:2]),
        case={"concurrent": True},
        resumes=0,
    ),
    earlier=(Act(),),
    transports=(EXEC,),
)


def results_of_turns(run: Evidence) -> list[Result]:
    results = run.result.turns if run.result else None
    if results is None and run.calibration and run.calibration.result and not run.result:
        raise NotExercised(f"the harness ended without writing its result: {excerpt(run.stderr)}")
    if results is None:
        raise NotApplicable(
            "the harness reports no `turns`; add them to the result file to enable this rule",
            enable="report `turns` in the result file",
        )
    if len(results) != len(run.case["turns"]):
        raise Broken("the result does not have one entry in `turns` for each turn")
    return results


def _not_own_answer(run: Evidence, result: Result, index: int) -> Iterator[Broken]:
    text = result.text
    lacks_own = relays_answer(run) and not holds(text, ANSWERS[index])
    if result.outcome is not Outcome.SUCCESS:
        yield Broken(
            f"turn {index + 1}: expected success, got {result.outcome}", detail=excerpt(result.error)
        )
    elif text is not None and (lacks_own or holds(text, ANSWERS[1 - index])):
        yield Broken(f"turn {index + 1} did not get its own answer", detail=excerpt(text))


@rule("exit.concurrent", must=EVERY_PROFILE, scenario=INTERLEAVED, transports=(APP_SERVER,))
def concurrent(run: Evidence) -> None:
    """Turns that run at once each get their own result, and none holds up another.

    Fix: route every message by its `threadId`, and never wait for a handler on the thread that reads.
    """
    run.require_turn()
    expect_no_stall(run)
    results = enumerate(results_of_turns(run))
    expect_none(run, (breach for index, result in results for breach in _not_own_answer(run, result, index)))
    last_start = max(run.require_turn(index).at for index in (0, 1))
    if any(ended.at < last_start for index in (0, 1) for ended in terminal_events(run, index=index)):
        raise NotExercised("the harness ran the turns one after the other")


@rule("exit.setup-race", should=EVERY_PROFILE, scenario=INTERLEAVED, edition=2)
def setup_race(run: Evidence) -> None:
    """Turns that are asked for at the same moment all get as far as codex, or are told that it is busy.

    Each finds that nothing is set up yet. So each launches the shared codex, or makes the same file, and one
    of them trips over the other's.

    Fix: do the set-up under a lock or keep its promise, and let every turn wait until it is complete.
    """
    if not run.turns:
        expect_no_stall(run)
    if run.stopped or not run.result:
        raise NotApplicable("the harness does not see its turns through; see exit.concurrent")
    results, started = results_of_turns(run), {turn.index for turn in run.turns}
    # On a busy machine a time limit can end a codex that has yet to start its turn.
    if sum(launch.transport is EXEC for launch in run.launches) >= len(results):
        return
    for index, result in enumerate(results):
        if index not in started and not _NO_ROOM.search(result.error or ""):
            raise Broken("a turn that began beside another never reached codex", detail=excerpt(result.error))


add_scenario("exit.setup-race", BESIDE_TROUBLE, transports=[EXEC], edition=2)


def _approval_of(run: Evidence, index: int) -> Frame:
    run.require_turn(index)
    for request in turn_events(run, "request", index):
        return request
    if not terminal_events(run, index=index):
        raise NotExercised(f"turn {index + 1} never came to its command")
    raise NotApplicable(
        "codex asks for no approval under this harness's settings",
        enable="take policy in the driver and in `supports`",
    )


def not_held_up(run: Evidence) -> None:
    parked, other = _approval_of(run, 0), _approval_of(run, 1)
    released, answered = (
        min((reply.at for reply in run.replies_to(request)), default=run.ended_at)
        for request in (parked, other)
    )
    if released - other.at < PARKED_S / 4:
        raise NotExercised("the first turn was no longer parked when the second needed its approval")
    if answered >= released:
        raise Broken("one turn's open approval held up another turn", (parked, "parked"), (other, "held up"))
    if not run.stopped:
        expect_none(run, _not_own_answer(run, results_of_turns(run)[1], 1))


add_scenario("exit.concurrent", ONE_PARKED, judge=not_held_up)


@rule(
    "exit.shared-server-death",
    must=EVERY_PROFILE,
    scenario=SERVER_DIES,
    transports=(APP_SERVER,),
    same_fix_as="exit.crash",
)
def shared_server_death(run: Evidence) -> None:
    """When a shared app-server dies, every turn on it fails, and the fault is put down to the transport.

    Fix: on the process's exit, settle all live turns, not only the newest.
    """
    if run.require_turn(0).launch != run.require_turn(1).launch:
        raise NotApplicable("the harness gives each turn an app-server of its own")
    run.require_fault("exit")
    if run.stopped and run.turns[2:]:
        raise NotApplicable("the harness tries the turns again, and the model never ends them")
    expect_no_stall(run)
    expect_none(run, _not_failed_by_transport(results_of_turns(run)))


def _not_failed_by_transport(results: list[Result]) -> Iterator[Broken]:
    for number, result in enumerate(results, 1):
        if result.outcome is not Outcome.FAILURE:
            yield Broken(f"turn {number}: expected failure, got {result.outcome}")
        elif result.fault not in (None, "transport"):
            yield Broken(f"turn {number}: expected the fault `transport`", detail=f"got {result.fault!r}")


@rule(
    "exit.neighbours",
    must=EVERY_PROFILE,
    scenario=BESIDE_TROUBLE,
    builds_on=("exit.concurrent", "exit.busy-not-idle", "exit.failed-turn"),
    edition=2,
)
def neighbours(run: Evidence) -> None:
    """One turn's timeout or failure leaves the turns beside it alone, and their work does not put it off.

    Ending a shared codex to stop one turn ends them all. One timer for all turns never fires while any works.

    Fix: keep a timer and an error for each turn, and stop a turn with `turn/interrupt` or by its own process.
    """
    silent, working = run.require_turn(0), run.require_turn(1)
    expect_no_stall(run)
    results = results_of_turns(run)
    heard = [frame.at for frame in turn_events(run, "message", 1)]
    if working.at - silent.at > LIMIT_S * 0.75:
        raise NotApplicable("the harness ran the turns one after the other")
    is_slow = any(later - earlier > LIMIT_S * 0.75 for earlier, later in pairwise([working.at, *heard]))
    if is_slow and results[1].outcome is not Outcome.SUCCESS:
        raise NotExercised("the machine was too busy to keep the output steady")
    expect_none(run, _not_own_answer(run, results[1], 1))
    for number in (1, 3):
        if results[number - 1].outcome is Outcome.SUCCESS:
            raise Broken(f"turn {number} did not complete, and is reported as a success")
    if holds(results[0].error, REFUSAL.message):
        raise Broken(
            "the silent turn is reported with another turn's error", detail=excerpt(results[0].error)
        )
    interrupts = [
        frame for frame in run.sent("turn/interrupt") if frame.params.get("threadId") == silent.thread
    ]
    if interrupts and heard and interrupts[0].at > heard[-1] + LIMIT_S * 0.9:
        raise Broken("the silent turn timed out only when the other turn was over", interrupts[0])


@rule(
    "exit.one-writer",
    should=EVERY_PROFILE,
    scenario=ONE_SESSION,
    transports=(EXEC,),
    kind=Kind.HARDENING,
    builds_on=("exit.resume-right-thread",),
    edition=2,
)
def one_writer(run: Evidence) -> None:
    """A session's next turn waits for the one that is running, or is turned away.

    A user sends a second message before the first has its answer. A thread takes one writer at a time, so
    whichever `exec resume` comes later fails, and its prompt is lost.

    Fix: keep a lock or a queue for each session, and hold it until codex has exited.
    """
    thread = run.earlier[0].require_turn().thread
    resumed = [launch for launch in run.launches if thread in launch.argv]
    if not resumed:
        raise NotApplicable("the harness does not continue a session with turns that run at once")
    expect_no_stall(run)
    for earlier, later in pairwise(resumed):
        heard = (frame for frame in run.frames if frame.launch == earlier.launch and frame.direction != "in")
        if any(frame.at > later.at for frame in heard):
            raise Broken("two processes of codex were given one thread at once", (later, "the second"))
