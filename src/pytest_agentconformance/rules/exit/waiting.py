"""Codex is silent because it waits for a command, or for the harness itself."""

from ..._base.vocabulary import APP_SERVER, CODEX_TRANSPORTS, INTERACTIVE, UNATTENDED, Kind, Outcome
from ...faults import Fault, Insert, Wait
from ...model.evidence import Evidence
from ...model.expectations import excerpt
from ...model.findings import Broken, NotApplicable, NotExercised
from ...model.journal import Ended
from ...model.rule import add_scenario, rule
from ...model.scenario import Act, Scenario
from .._shared.endings import made_by, terminal_events
from .._shared.items import command_frames
from ..approval.replies import require_asked
from ..approval.requests import RUN_COMMAND, asking
from .timeouts import LIMIT_S, OTHER_LIMITS_S, limited

_WAIT_S = LIMIT_S * 1.5


def _command(part: int) -> list[Fault]:
    """The start, or the end, on each transport."""
    return [
        Insert("turn", (command_frames(on, "item_90")[part],), name="command", transport=on)
        for on in CODEX_TRANSPORTS
    ]


QUIET_COMMAND = Scenario(
    "quiet-command",
    "A command runs for longer than the idle limit, and prints nothing.",
    limited("idle", Act(faults=(*_command(0), Wait("turn", _WAIT_S), *_command(1)))),
)
SLOW_HANDLER = asking(
    "slow-approval",
    "An approval stays open for longer than the idle limit, and within its own.",
    steps=(RUN_COMMAND,),
    case={"approvals": "ignore", "timeouts": {"idle": LIMIT_S, "approval": _WAIT_S}},
    offer={"timeouts": {"handshake": OTHER_LIMITS_S}},
)


@rule(
    "exit.waiting-not-idle",
    should=(UNATTENDED, INTERACTIVE),
    scenario=QUIET_COMMAND,
    kind=Kind.HARDENING,
    builds_on=["exit.busy-not-idle"],
    edition=2,
)
def waiting_not_idle(run: Evidence) -> None:
    """The idle limit does not end a turn that is waiting for a command or for an approval.

    A build can be quiet for many minutes, and a person can take longer. A limit that is short enough to
    notice a stalled model kills such a turn in the middle of its work.

    Fix: stop the idle timer while a tool's item or a server request is open, and give those their own limits.
    """
    if not any(frame.data for frame in run.received()):
        raise NotApplicable("without `--json`, codex does not say when a command is running")
    if any(turn.is_review for turn in run.turns):
        raise NotApplicable("a review has two turn ids, and the added command may not bear that of its items")
    started = made_by(run, "command")[0]
    if run.outcome is not Outcome.SUCCESS:
        if run.ended_at - started.at < LIMIT_S * 0.9 or terminal_events(run, "failed"):
            raise NotExercised("the harness failed for another reason than the command's silence")
        message = "the turn was given up while its command was running"
        raise Broken(message, (started, "still running"), detail=excerpt(run.reason))


def _interrupted_by(run: Evidence, moment: float) -> bool:
    """Whether the harness had set about ending the turn, or codex, by then."""
    endings = [*run.sent("turn/interrupt"), *(each for each in run.all(Ended) if each.kind == "signal")]
    return any(each.at < moment for each in endings)


def waits_for_handler(run: Evidence) -> None:
    asked = require_asked(run)[0].request
    if _interrupted_by(run, asked.at + (LIMIT_S + _WAIT_S) / 2) and not _interrupted_by(
        run, asked.at + LIMIT_S / 2
    ):
        raise Broken("the turn was given up while its approval was open", asked, detail=excerpt(run.reason))


add_scenario(
    "exit.waiting-not-idle", SLOW_HANDLER, judge=waits_for_handler, transports=[APP_SERVER], edition=2
)
