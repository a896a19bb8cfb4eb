"""What is left of codex when it does not go by itself, or when the harness is ended from outside."""

from signal import SIGTERM

from ..._base.vocabulary import APP_SERVER, EVERY_PROFILE, EXEC, INTERACTIVE, UNATTENDED, Kind, Outcome
from ...fake_servers.wire.faulty import OUTLASTED
from ...faults import Cancel, Launcher, Linger, Wedge
from ...model.evidence import Evidence
from ...model.expectations import expect_outcome
from ...model.findings import Broken, NotApplicable, NotExercised
from ...model.journal import FaultFired
from ...model.rule import add_scenario, rule
from ...model.scenario import Act, Scenario
from ...steps import Hang
from .._shared.endings import Shown, expect_success, terminal_events
from .cancelling import is_codex, require_cancel
from .false_starts import HANDSHAKE_REFUSED, require_refusal
from .processes import HELD_OPEN, LINGERS, expect_no_orphans
from .timeouts import LIMIT_S, OTHER_LIMITS_S, limited

_WEDGED = "codex wedges: it says and reads no more, and only SIGKILL ends it. It has a launcher, as in npm."
#: More than a pipe holds, and less than an argument does.
_LONG_PROMPT = "No ships came. " * 7000

WEDGED_AT_THE_END = Scenario(
    "wedged-at-the-end",
    f"The turn completes, and {_WEDGED}",
    Act(faults=(Launcher(), Wedge("terminal"))),
    transports=(APP_SERVER,),
)
WEDGED_AND_CANCELLED = Scenario(
    "wedged-and-cancelled",
    f"The turn starts, the user cancels, and {_WEDGED}",
    Act((Hang(),), faults=(Launcher(), Wedge("turn"), Cancel("turn"))),
)
WEDGED_IN_THE_TURN = Scenario(
    "wedged-in-the-turn",
    f"The turn starts under an idle limit, and {_WEDGED}",
    limited("idle", Act((Hang(),), faults=(Launcher(), Wedge("turn")))),
)
WEDGED_IN_A_REQUEST = Scenario(
    "wedged-in-a-request",
    f"Under time limits, `turn/start` is more than a pipe holds. Just before it, {_WEDGED}",
    Act(
        (Hang(),),
        case={"prompt": _LONG_PROMPT, "timeouts": {"idle": LIMIT_S, "handshake": LIMIT_S}},
        offer={"timeouts": {"server_start": OTHER_LIMITS_S}},
        faults=(Launcher(), Wedge("reply:thread/start")),
    ),
    transports=(APP_SERVER,),
)
WEDGED_AT_LAUNCH = Scenario(
    "wedged-at-launch",
    f"Under an idle limit, the prompt is more than a pipe holds. At its launch, {_WEDGED}",
    Act(
        case={"prompt": _LONG_PROMPT, "timeouts": {"idle": LIMIT_S}},
        offer={"timeouts": {"handshake": LIMIT_S}},
        faults=(Launcher(), Wedge("launch")),
    ),
    transports=(EXEC,),
)
WEDGED_IN_THE_HANDSHAKE = Scenario(
    "wedged-in-the-handshake",
    f"Under a limit for the handshake, at its launch, {_WEDGED}",
    limited("handshake", Act(faults=(Launcher(), Wedge("launch")))),
    transports=(APP_SERVER,),
)
HELPER_STAYS = Scenario(
    "helper-stays",
    "Codex exits, and a process that it started stays, with none of its pipes.",
    Act(faults=(Linger(grandchild=True, holds_output=False),)),
)
TERMINATED = Scenario(
    "harness-terminated",
    "While the model is working, the harness's process group gets SIGTERM, as from `timeout` or a CI runner.",
    Act((Hang(),), faults=(Cancel("turn", "SIGTERM"),)),
)
KILLED = Scenario(
    "harness-killed",
    "While the model is working, the harness's process group gets SIGKILL.",
    Act((Hang(),), faults=(Cancel("turn", "SIGKILL"),)),
)


def _expect_nothing_left(run: Evidence, kind: Kind | None = None) -> None:
    if run.service and not run.service.obeyed:
        raise NotApplicable("the service stays up after SIGTERM, so what it would leave is unknown")
    expect_no_orphans(run, kind)


def _with_signal(run: Evidence, message: str, *frames: Shown, kind: Kind | None = None) -> Broken:
    """To leave out SIGTERM too is worse than to leave out SIGKILL, which a baseline should tell apart."""
    heard = (fired.name for fired in run.all(FaultFired))
    unsent = [] if OUTLASTED.format(SIGTERM.value) in heard else ["codex was not even sent SIGTERM"]
    return Broken(message, *frames, detail="".join(unsent), facts=[message, *unsent], kind=kind)


def _expect_killed(run: Evidence) -> None:
    """The launcher waits for its child, so it is left only by a harness that sends no SIGKILL at all.

    It takes a codex that outlasts SIGTERM to be left at all, so this is a safeguard, where a hang is a fault.
    """
    # The launcher and its child have one command line. Real codex, under that child, has another.
    left = max((run.orphans.count(orphan) for orphan in run.orphans if is_codex(run, orphan)), default=0)
    if left > sum(bool(launch.transport) for launch in run.launches) and not run.service:
        message = "the wedged codex was never killed, and outlived the harness with its launcher"
        raise _with_signal(run, message, kind=Kind.HARDENING)
    _expect_nothing_left(run, Kind.HARDENING)


def _expect_end(run: Evidence) -> list[Shown]:
    """The harness came to an end by itself, after these frames."""
    run.require_fault("wedge")
    last_words: list[Shown] = [(frame, "then codex wedged") for frame in run.received()[-1:]]
    if run.stopped:
        raise _with_signal(run, f"the harness {run.stopped}", *last_words)
    return last_words


@rule(
    "exit.wedged", should=EVERY_PROFILE, scenario=WEDGED_AT_THE_END, builds_on=["exit.no-orphans"], edition=2
)
def wedged(run: Evidence) -> None:
    """A codex that has stopped responding is killed, and does not hold up the result.

    It answers neither a request nor `turn/interrupt`, and outlasts the end of its stdin and SIGTERM. Node's
    `child.killed` says only that a signal was sent.

    Fix: put a limit on every write and request, and on every wait for codex to go. After SIGTERM and a few
    seconds, send its process group SIGKILL, whether or not the launcher is still there.
    """
    expect_success(run, *_expect_end(run))
    _expect_killed(run)


def wedged_codex_is_cancelled(run: Evidence) -> None:
    require_cancel(run)
    _expect_end(run)
    _expect_killed(run)


def wedged_codex_times_out(run: Evidence) -> None:
    expect_outcome(run, Outcome.FAILURE, *_expect_end(run))
    _expect_killed(run)


add_scenario("exit.wedged", WEDGED_AND_CANCELLED, judge=wedged_codex_is_cancelled, edition=2)
add_scenario("exit.wedged", WEDGED_IN_THE_TURN, judge=wedged_codex_times_out, edition=2)
add_scenario("exit.wedged", WEDGED_IN_THE_HANDSHAKE, judge=wedged_codex_times_out, edition=2)
add_scenario("exit.wedged", WEDGED_AT_LAUNCH, judge=wedged_codex_times_out, edition=2)
add_scenario("exit.wedged", WEDGED_IN_A_REQUEST, judge=wedged_codex_times_out, edition=2)


@rule(
    "exit.leftovers",
    should=(UNATTENDED, INTERACTIVE),
    scenario=(HELPER_STAYS, HELD_OPEN, LINGERS),
    builds_on=["exit.no-orphans"],
    same_fix_as="exit.lingering",
    edition=2,
)
def leftovers(run: Evidence) -> None:
    """After a good turn or a refused handshake, neither codex nor what it has started is left running.

    Helpers that outlive each run pile up until the machine has no memory left.

    Fix: end codex's process group after every run, and not only after a cancel or a timeout.
    """
    if not terminal_events(run, "completed"):
        raise NotExercised("the turn never completed")
    if run.stopped and run.result and not run.service:
        raise Broken("what is left of codex keeps the harness from exiting", kind=Kind.HARDENING)
    if run.stopped:
        raise NotApplicable("the harness waits for what is left; see exit.lingering")
    _expect_nothing_left(run, Kind.HARDENING)


def refused_codex_is_ended(run: Evidence) -> None:
    require_refusal(run)
    if run.stopped or run.service:
        raise NotApplicable("the harness was not seen to its end")
    expect_no_orphans(run, Kind.HARDENING)


add_scenario("exit.leftovers", HANDSHAKE_REFUSED, judge=refused_codex_is_ended, edition=2)


@rule(
    "exit.terminated",
    should=(UNATTENDED, INTERACTIVE),
    scenario=(TERMINATED, KILLED),
    kind=Kind.HARDENING,
    builds_on=["exit.no-orphans"],
    edition=2,
)
def terminated(run: Evidence) -> None:
    """A harness that is ended from outside takes codex with it.

    A codex in a process group of its own does not get the signal. Exec then works on, and app-server on a
    socket stays for good and holds its threads, so that no later run can resume them.

    Fix: handle SIGTERM like a cancel. Against SIGKILL, tie exec, or a codex on a socket, to the harness's
    life, with `PR_SET_PDEATHSIG` or with a watchdog that kills it when a pipe from the harness closes.
    """
    require_cancel(run)
    if run.stopped:
        raise NotApplicable("the harness stays up after SIGTERM while a turn is running")
    if not all(is_codex(run, orphan) for orphan in run.orphans):
        raise NotApplicable("a process of the harness's own is left too, which may yet end codex")
    _expect_nothing_left(run)
