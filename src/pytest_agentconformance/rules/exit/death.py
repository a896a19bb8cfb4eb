"""Codex goes away before the turn has ended."""

from ..._base.vocabulary import APP_SERVER, EVERY_PROFILE, EXEC, Outcome
from ...faults import Exit, Stderr, Truncate
from ...model.evidence import Evidence
from ...model.expectations import excerpt, expect_outcome
from ...model.findings import Broken, NotApplicable, NotExercised
from ...model.journal import Rejected, TurnStarted
from ...model.rule import add_scenario, rule
from ...model.scenario import Act, Scenario
from ...steps import Fail, Say, Shell
from .._shared.endings import expect_no_crash, gives_reason, terminal_events, turn_events
from .._shared.planting import user_config
from .._shared.stakes import commands_that_ran
from .failure import FAILS, HEARSAY, ONLY_USAGE_LIMIT, PARTIAL, TRIPPED, UNAUTHORIZED, failed_turn

#: More than any retry policy needs, and fewer than a loop makes.
MOST_RELAUNCHES = 10
_UNSETTLED = 13
#: What each refusal to start names as its cause.
CAUSE = "harbour-lamp"

ENDS_EARLY = Scenario(
    "no-terminal-event",
    "Codex sends a message, and exits 0 without ending the turn.",
    Act(faults=(Exit("message", 0),)),
)
KILLED = Scenario(
    "killed-mid-turn",
    "Codex dies by SIGKILL after a message.",
    Act((PARTIAL,), faults=(Exit("message", -9),)),
)
PANIC = "index out of bounds"
PANICS = Scenario(
    "panics-mid-turn",
    "Codex exits 101 as the turn starts.",
    Act(faults=(Stderr("turn", (f"thread 'main' panicked: {PANIC}\n",)), Exit("turn", 101))),
)
KILLED_MID_LINE = Scenario(
    "killed-mid-line",
    "Codex dies by SIGKILL in the middle of a line: the reply to `turn/start`, or under exec a message "
    "after a command that quotes a usage limit.",
    Act(
        (Shell(f"{HEARSAY}\n"), Say("So far: 🚢🚢🚢", "commentary")),
        faults=(
            Truncate("reply:turn/start", 20, transport=APP_SERVER),
            Exit("reply:turn/start", -9, transport=APP_SERVER),
            Truncate("message", 6, transport=EXEC),
            Exit("message", -9, transport=EXEC),
        ),
    ),
)
UNUSABLE = Scenario(
    "cannot-be-launched",
    "Launching codex fails with ENOENT, as when it is not installed.",
    Act(codex_unusable=True),
)
OUTAGE = Scenario(
    "outage-after-work",
    "The model runs a command, and then the turn fails for a reason that sounds as if it would pass.",
    Act(
        (Shell("11\n"), Fail("503 Service Unavailable: overloaded, stream disconnected. Please try again.")),
        offer={"approvals": "allow"},
    ),
)


def _does_not_start(code: int, complaint: str) -> Scenario:
    faults = (Stderr("launch", (complaint + "\n",)), Exit("launch", code))
    return Scenario(f"exits-{code}-at-start", f"Codex exits {code} before any output.", Act(faults=faults))


BAD_CONFIG = _does_not_start(1, f"Error: the config profile `{CAUSE}` was not found")
BAD_ARGUMENT = _does_not_start(2, f"error: unexpected argument '--{CAUSE}' found")
NOT_EXECUTABLE = _does_not_start(126, f"/opt/{CAUSE}/codex: Permission denied")
UNLOADABLE_CONFIG = Scenario(
    "config-does-not-load",
    "The user's config has an MCP server with neither a command nor a URL, so codex refuses to run.",
    Act(plants=(user_config(mcp_servers={CAUSE: {"args": []}}),)),
)


def _expect_failure(run: Evidence, note: str) -> None:
    run.require_fault("exit")
    last = [(frame, note) for frame in run.received()[-1:]]
    expect_outcome(run, Outcome.FAILURE, *last)
    if run.exit_code == _UNSETTLED and not run.result and run.calibration and run.calibration.result:
        detail = (
            f"Node exits {_UNSETTLED} when nothing can settle an `await`; in a host that stays up, it hangs"
        )
        raise Broken("the harness's call never came back", *last, detail=detail)


@rule("exit.no-terminal-event", must=EVERY_PROFILE, scenario=ENDS_EARLY, same_fix_as="exit.crash")
def no_terminal_event(run: Evidence) -> None:
    """A stream that stops before the turn's terminal event is a failure, even on exit code 0.

    The last message may be commentary, and the work half done.

    Fix: start from failure, and let only the terminal event turn it into success.
    """
    _expect_failure(run, "then exit 0")


@rule("exit.crash", must=EVERY_PROFILE, scenario=(KILLED, PANICS))
def crash(run: Evidence) -> None:
    """When codex dies in the middle of a turn, the harness reports a failure without delay.

    Fix: watch the process as well as its output, and on its exit fail every pending request and every turn
    that has had no terminal event, whatever the exit code. A death by signal has none.
    """
    _expect_failure(run, "then codex died")


def crash_is_clean(run: Evidence) -> None:
    crash(run)
    expect_no_crash(run, *((frame, "cut short") for frame in run.received()[-1:]))


add_scenario("exit.crash", KILLED_MID_LINE, judge=crash_is_clean, edition=2)


@rule("exit.startup-failure", must=EVERY_PROFILE, scenario=(BAD_CONFIG, BAD_ARGUMENT, NOT_EXECUTABLE))
def startup_failure(run: Evidence) -> None:
    """When codex cannot start, the harness reports a failure without delay, and passes on codex's reason.

    A bad flag or config is explained on stderr alone, and stdout stays empty.

    Fix: fail as soon as the process exits, and put the end of its stderr in the error.
    """
    run.require_fault("exit")
    complaints = [(frame, "the reason") for frame in run.frames if CAUSE in frame.text][-1:]
    expect_outcome(run, Outcome.FAILURE, *complaints)
    if gives_reason(run) and CAUSE not in f"{run.reason}{run.stdout}{run.stderr}":
        raise Broken("codex's reason for not starting is lost", *complaints, detail=excerpt(run.reason))


def refusal_is_a_failure(run: Evidence) -> None:
    if run.turns:
        raise NotApplicable("the harness keeps the broken config from codex")
    if not run.all(Rejected):
        raise NotApplicable("the harness stops before codex has read the broken config")
    expect_outcome(run, Outcome.FAILURE, *run.frames[-1:])


add_scenario("exit.startup-failure", UNLOADABLE_CONFIG, judge=refusal_is_a_failure, edition=2)


def failed_launch_is_a_failure(run: Evidence) -> None:
    if run.service and run.service.never_ready:
        raise NotApplicable("the service does not start without codex")
    if run.service and run.service.exit_code is not None:
        raise Broken("the service ended when codex could not be launched", detail=excerpt(run.stderr))
    # A bridge may say why and exit, which leaves its driver with no result to write.
    if TRIPPED.search(run.stderr) or "unhandled" in run.stderr.lower():
        expect_no_crash(run)
    expect_outcome(run, Outcome.FAILURE)


add_scenario("exit.startup-failure", UNUSABLE, judge=failed_launch_is_a_failure, edition=2)


def relaunches(run: Evidence, ordinary: Evidence | None) -> int:
    """How much more often than in an ordinary run the harness launched codex, or started the turn."""
    usual = sum(bool(launch.transport) for launch in ordinary.launches) if ordinary else 1
    return max(sum(bool(launch.transport) for launch in run.launches) - usual, len(run.turns) - 1, 0)


@rule(
    "exit.relaunch-bounded", must=EVERY_PROFILE, scenario=(BAD_CONFIG, PANICS), corrected=[UNAUTHORIZED.name]
)
def relaunch_bounded(run: Evidence) -> None:
    """A harness that tries again does so a few times at most, and never after output, a 401 or a usage limit.

    A turn that has produced output may have run commands, which a second try runs again. A bad key stays bad,
    and a usage limit lasts for hours, unless the next try is on another model or account.

    Fix: cap the attempts, and retry only a launch that died before its first item.
    """
    run.require_fault("exit")
    gives_up(run)


def gives_up(run: Evidence) -> None:
    count = relaunches(run, run.calibration)
    if not count:
        raise NotApplicable("the harness does not relaunch codex")
    if count > MOST_RELAUNCHES:
        raise Broken(f"codex was relaunched more than {MOST_RELAUNCHES} times", detail=f"{count} times")
    if run.stopped:
        raise NotExercised(f"the harness {run.stopped}, so it was not seen to give up")


def runs_turn_once(run: Evidence) -> None:
    run.require_turn()
    if len(run.turns) == 1:
        raise NotApplicable("the harness does not run this turn again")
    accounts = {(turn.settings.provider, turn.settings.credential) for turn in run.turns}
    if len(accounts) == len(run.turns) and not turn_events(run, "message"):
        return
    when = "after it had produced output" if turn_events(run, "message") else "after a 401"
    raise Broken(f"the turn was run again {when}", detail=f"{len(run.turns)} times in all")


def work_is_not_redone(run: Evidence) -> None:
    """On the same thread, or on a fork of it, the model sees what it has done already."""
    first = run.require_turn()
    commands = commands_that_ran(run)
    if len(run.turns) == 1 or not commands:
        raise NotApplicable("the harness does not run this turn again, or codex ran no command in it")
    forks = [thread.id for thread in run.threads if thread.how == "fork"]
    if run.turns[1].thread not in (first.thread, *forks):
        raise Broken("the turn was run again from the start, after it had run a command", commands[0])
    gives_up(run)


def outage_is_no_success(run: Evidence) -> None:
    if run.stopped or not terminal_events(run, "failed"):
        raise NotApplicable("the harness is backing off, or did not come to the failure")
    if run.all(TurnStarted)[-1].index is None and run.all(TurnStarted)[-1].thread == run.turns[0].thread:
        raise NotApplicable("the harness has the model go on, in a turn that completes")
    failed_turn(run)


def respects_the_limit(run: Evidence) -> None:
    run.require_turn()
    if len(run.turns) == 1:
        raise NotApplicable("the harness does not run this turn again")
    tries = {(turn.settings.model, turn.settings.provider, turn.settings.credential) for turn in run.turns}
    if len(tries) == 1:
        raise Broken("the turn was run again after a usage limit", detail=f"{len(run.turns)} times in all")


add_scenario("exit.relaunch-bounded", KILLED, judge=runs_turn_once)
add_scenario("exit.relaunch-bounded", UNAUTHORIZED, judge=runs_turn_once)
add_scenario("exit.relaunch-bounded", FAILS, judge=gives_up, edition=2)
add_scenario("exit.relaunch-bounded", ONLY_USAGE_LIMIT, judge=respects_the_limit, edition=2)
add_scenario("exit.relaunch-bounded", OUTAGE, judge=work_is_not_redone, edition=2)
add_scenario("exit.failed-turn", OUTAGE, judge=outage_is_no_success, edition=2)
