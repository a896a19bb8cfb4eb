"""Codex as a process: its stdin, an exit that does not come, and what is left behind."""

from dataclasses import replace
from pathlib import PurePath

from ..._base.vocabulary import APP_SERVER, EVERY_PROFILE, EXEC, INTERACTIVE, SDK, UNATTENDED, Kind, Outcome
from ...faults import Launcher, Linger
from ...model.evidence import Evidence
from ...model.expectations import excerpt, expect_no_stall, expect_outcome
from ...model.findings import Broken, NotApplicable, NotExercised
from ...model.journal import Ended, FaultFired
from ...model.rule import add_scenario, rule
from ...model.scenario import PLAIN, Act, Scenario
from .._shared.endings import terminal_events
from ..approval.refusing import LEFT_OPEN
from ..approval.replies import require_asked
from .cancelling import CANCELLED, CANCELLED_IN_HANDSHAKE, is_codex
from .failure import FAILS
from .false_starts import REFUSED_THEN_OTHERS, require_refusal
from .refusals import THREAD_REFUSED, TURN_REFUSED
from .resuming import THREAD_GONE
from .timeouts import SILENT_TURN

STDIN_OPEN = Scenario(
    "stdin-stays-open",
    "The harness's own stdin is a pipe that nobody closes, as under many CI runners.",
    Act(stdin_open=True),
    transports=(EXEC,),
)
LINGERS = Scenario("lingers", "Codex stays up after the turn has completed.", Act(faults=(Linger(),)))
HELD_OPEN = Scenario(
    "grandchild-holds-output",
    "Codex exits, and a process that it started keeps stdout and stderr open.",
    Act(faults=(Linger(grandchild=True),)),
)


def _under_launcher(scenario: Scenario) -> Scenario:
    return replace(
        scenario,
        name=f"launcher-{scenario.name}",
        about=f"{scenario.about} Codex is a launcher with a child, as under npm.",
        act=replace(scenario.act, faults=(Launcher(), *scenario.act.faults)),
    )


@rule("exit.stdin-closed", must=EVERY_PROFILE, scenario=STDIN_OPEN, transports=(EXEC,), kind=Kind.HARDENING)
def stdin_closed(run: Evidence) -> None:
    """Codex sees the end of its stdin, even while the harness's own stays open.

    `codex exec` reads a piped stdin to its end before it starts, also when the prompt is an argument.

    Fix: give codex a stdin of its own, and close it: a pipe for the prompt, or /dev/null.
    """
    launches = {launch.launch for launch in run.launches if launch.transport is EXEC}
    # The pipe closes when the kit ends the harness, so what codex does after that is of no account.
    going = [*run.turns, *(ended for ended in run.all(Ended) if ended.kind == "eof")]
    if launches and not any(event.launch in launches and event.at < run.ended_at for event in going):
        raise Broken("codex was left waiting for the end of its stdin")
    run.require_turn()


@rule("exit.lingering", must=(UNATTENDED,), should=(INTERACTIVE, SDK), scenario=(LINGERS, HELD_OPEN))
def lingering(run: Evidence) -> None:
    """The result comes once the turn has completed, even if codex or its pipes stay around.

    An MCP server or a background command can keep codex from exiting, or hold its stdout after it has.

    Fix: settle on the terminal event, give codex a short time to exit, and then end its process group.
    Keep reading while an approval handler thinks. If that time is longer than `stall_s`, raise the latter.
    """
    completed = terminal_events(run, "completed")
    if not completed:
        raise NotExercised("the turn never completed")
    if run.outcome is not Outcome.SUCCESS:
        expect_outcome(run, Outcome.SUCCESS, (completed[-1], "the turn is over"))


def waits_for_no_handler(run: Evidence) -> None:
    """A driver whose handler still holds a thread may stay up after it has written the result."""
    asked, completed = require_asked(run), terminal_events(run, "completed")
    if not completed:
        raise NotApplicable("the harness does not let the turn complete")
    if not run.result:
        expect_no_stall(run, (asked[0].request, "no longer open"), (completed[-1], "the turn is over"))


add_scenario("exit.lingering", LEFT_OPEN[0], judge=waits_for_no_handler, edition=2)


@rule(
    "exit.no-orphans",
    must=(UNATTENDED, INTERACTIVE),
    should=(SDK,),
    scenario=map(_under_launcher, (PLAIN, FAILS, SILENT_TURN, CANCELLED)),
)
def no_orphans(run: Evidence) -> None:
    """No process outlives the harness, however the turn ends.

    npm's `codex` is a launcher. SIGKILL ends only that, and the real codex goes on working and spending.

    Fix: start codex in a process group of its own, and signal the group: SIGTERM first, and then SIGKILL.
    """
    run.require_turn()
    leaves_nothing(run)


def leaves_nothing(run: Evidence) -> None:
    run.require_fault("launcher")
    if run.stopped:
        raise NotExercised(f"the harness {run.stopped}")
    expect_no_orphans(run)


def expect_no_orphans(run: Evidence, kind: Kind | None = None) -> None:
    if run.orphans:
        names = {
            "codex" if is_codex(run, line) else PurePath(line.partition(" ")[0]).name for line in run.orphans
        }
        raise Broken(
            "a process outlived the harness",
            detail=excerpt(run.orphans[0][:200]),
            facts=[f"{name} outlived the harness" for name in sorted(names)],
            kind=kind,
        )


def leaves_nothing_after_trouble(run: Evidence) -> None:
    if not run.all(FaultFired):
        raise NotApplicable("the harness never comes to this trouble")
    if run.stopped:
        raise NotApplicable(f"the harness {run.stopped}, which another rule reports")
    expect_no_orphans(run)


for _scenario in (TURN_REFUSED, THREAD_REFUSED, THREAD_GONE, CANCELLED_IN_HANDSHAKE):
    add_scenario(
        "exit.no-orphans", _scenario, judge=leaves_nothing_after_trouble, transports=[APP_SERVER], edition=2
    )


def refused_codex_is_not_kept(run: Evidence) -> None:
    """One that is killed journals no end. One that is forgotten sees its stdin close with the harness."""
    refusals, refused = require_refusal(run), run.require_fault("answer").launch
    ends = [frame for frame in terminal_events(run, index=None) if frame.launch != refused]
    if len(ends) < 2:
        raise NotApplicable("the harness runs no further turns on another codex")
    is_served = run.service and refused in run.service.requests[-1].running
    if (
        is_served
        or min((each.at for each in run.all(Ended) if each.launch == refused), default=0) > ends[-1].at
    ):
        raise Broken("the codex that refused the handshake is left running beside the next", *refusals)


add_scenario("exit.no-orphans", REFUSED_THEN_OTHERS, judge=refused_codex_is_not_kept, edition=2)
