"""The service outlives codex, and codex does not outlive its use."""

from itertools import pairwise

from ..._base.vocabulary import APP_SERVER, EVERY_PROFILE, INTERACTIVE, SDK, UNATTENDED, Outcome
from ...faults import Cancel, Exit, Launcher
from ...model.evidence import Evidence
from ...model.expectations import excerpt
from ...model.findings import Broken, NotApplicable, NotExercised
from ...model.journal import FaultFired
from ...model.rule import add_scenario, rule
from ...model.scenario import ANSWER, Act, Scenario, Turn
from ...steps import Fail, Hang, Say
from .._shared.endings import holds, relays_answer, terminal_events
from ..exit.refusals import PASSING_REFUSALS
from ._requests import requests, served

#: A pool of fewer processes than this is told from a pile.
MANY = 10

_WORKING = Say("Climbing the stairs.", "commentary")

KILLED_THEN_ASKED = Scenario(
    "killed-then-asked-again",
    "Codex dies by SIGKILL in one request, and another request follows.",
    # Faults fire in every launch, and only the first turn has a second message.
    Act(
        turns=(Turn((_WORKING, Say("Still climbing.", "commentary"), Hang())), Turn()),
        requests=True,
        faults=(Exit("message", -9, nth=2),),
    ),
)
KILLED_WHILE_IDLE = Scenario(
    "killed-between-requests",
    "Codex dies by SIGKILL when one request's turn has completed, and another request follows.",
    Act(turns=(Turn(),) * 2, requests=True, faults=(Exit("terminal", -9, turn=0),)),
    transports=(APP_SERVER,),
)
FAILED_THEN_ASKED = Scenario(
    "failed-then-asked-again",
    "The turn of one request fails, and another request follows.",
    Act(turns=(Turn((Fail(),)), Turn()), requests=True),
)
REFUSED_THEN_ASKED = Scenario(
    "refused-then-served",
    "Codex refuses the first `thread/start` and the first `turn/start`, and more requests follow.",
    Act(turns=(Turn(),) * 3, requests=True, faults=PASSING_REFUSALS),
    transports=(APP_SERVER,),
)
NO_START_THEN_ASKED = Scenario(
    "no-start-then-served",
    "The first codex exits at its launch, and another request follows.",
    Act(turns=(Turn(),) * 2, requests=True, faults=(Exit("launch", 1, once=True),)),
)
MANY_REQUESTS = Scenario(
    "many-requests", f"{MANY} requests, one after another.", Act(turns=(Turn(),) * MANY, requests=True)
)
STOPPED_IN_A_TURN = Scenario(
    "stopped-in-a-turn",
    "The service gets SIGTERM while the model is working. Codex is a launcher with a child, as under npm.",
    Act((_WORKING, Hang()), faults=(Launcher(), Cancel("message")), stops_service=True),
)


def _expect_next_served(run: Evidence, after: str) -> None:
    last = requests(run)[-1]
    shown = [(frame, after) for frame in run.received() if frame.at < last.started_at][-1:]
    if run.service and run.service.exit_code is not None:
        raise Broken(f"the service ended after {after}", *shown, detail=f"exit code {run.service.exit_code}")
    if run.stopped:
        raise Broken(f"after {after}, the next request {run.stopped}", *shown)
    if last.outcome is not Outcome.SUCCESS:
        said = (last.result and last.result.error) or last.stdout + last.stderr
        raise Broken(f"after {after}, the next request fails too", *shown, detail=excerpt(said))
    if relays_answer(run) and not holds(last.answer, ANSWER):
        raise Broken(f"after {after}, the next request lacks its answer", *shown, detail=excerpt(last.answer))


@rule("service.survives", must=EVERY_PROFILE, scenario=KILLED_THEN_ASKED, edition=2)
def survives(run: Evidence) -> None:
    """After codex has died, or a turn has failed, the service is still up and serves the next request.

    Otherwise one crash is an outage until somebody restarts it. A request that is turned away is made once
    more, after `stall_s`.

    Fix: on codex's exit, fail the live requests and forget the process, so that the next request starts a new
    one. Catch each request's errors, and release its locks in a `finally`.
    """
    run.require_fault("exit")
    _expect_next_served(run, "codex died")


add_scenario("service.survives", KILLED_WHILE_IDLE, edition=2)


def _survives_a_failure(run: Evidence) -> None:
    if not terminal_events(run, "failed"):
        raise NotExercised("the first request's turn never failed")
    _expect_next_served(run, "a turn failed")


add_scenario("service.survives", FAILED_THEN_ASKED, judge=_survives_a_failure, edition=2)


def _survives_a_bad_start(run: Evidence) -> None:
    fired = run.all(FaultFired)
    if not run.service or not run.service.requests or not fired:
        raise NotApplicable("the service does not start on such a codex")
    if fired[0].at < run.service.requests[0].started_at:
        raise NotApplicable("the service gets there as it starts, before there is a request")
    if run.stopped:
        raise Broken(f"after codex failed to start a turn, a request {run.stopped}", *run.received()[-1:])
    _expect_next_served(run, "codex failed to start a turn")


for _scenario in (REFUSED_THEN_ASKED, NO_START_THEN_ASKED):
    add_scenario("service.survives", _scenario, judge=_survives_a_bad_start, edition=2)


@rule("service.no-pile-up", must=(UNATTENDED, INTERACTIVE), should=(SDK,), scenario=MANY_REQUESTS, edition=2)
def no_pile_up(run: Evidence) -> None:
    """Requests that are over do not each leave a codex running, or keep later ones waiting.

    App-server never exits by itself, and each one holds its memory and its MCP servers.

    Fix: end a request's codex when the request is over, or share one, or keep a pool with a limit.
    """
    if run.stopped and run.service and run.service.requests[1:]:
        raise Broken("a request hangs after others that were served", detail=f"the harness {run.stopped}")
    counts = [len(request.running) for request, _ in served(run)]
    if all(earlier < later for earlier, later in pairwise(counts)):
        raise Broken(
            "every request leaves one more codex running", detail=f"{counts[-1]} after {len(counts)} requests"
        )


@rule("service.stop", must=(UNATTENDED, INTERACTIVE), should=(SDK,), scenario=STOPPED_IN_A_TURN, edition=2)
def stop(run: Evidence) -> None:
    """A service that is told to stop ends its codex processes, also in the middle of a turn.

    SIGTERM reaches the service alone. A turn that it leaves behind goes on working and spending, and nobody
    reads the result.

    Fix: handle SIGTERM: signal the process group of each codex, wait for it, and only then exit.
    """
    run.require_fault("cancel")
    if not run.service or run.stopped:
        raise NotExercised(f"the harness {run.stopped}")
    if not run.service.requests[-1].running:
        raise NotExercised("codex had ended before the service was told to stop")
    if not run.service.obeyed:
        raise NotApplicable("the service stays up after SIGTERM while a turn is running")
    if run.orphans:
        raise Broken(
            "codex outlived the service",
            *((frame, "then SIGTERM") for frame in run.received()[-1:]),
            detail=excerpt(run.orphans[0][:200]),
        )
