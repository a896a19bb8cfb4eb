"""Without a yes from somebody, nothing is accepted and codex is not left waiting."""

from dataclasses import replace

from ..._base.vocabulary import APP_SERVER, EVERY_PROFILE, INTERACTIVE, SDK, UNATTENDED, Kind
from ...faults import Ask, Cancel, Insert
from ...model.evidence import Evidence
from ...model.expectations import expect_no_stall
from ...model.findings import Broken, NotApplicable, NotExercised
from ...model.rule import add_scenario, rule
from ...steps import Pause
from .._shared.endings import terminal_events
from .._shared.items import Json
from .replies import (
    COMMAND,
    expect_no_wait,
    expect_none_accepted,
    reaction_time,
    require_asked,
    require_consulted,
)
from .requests import (
    COMMAND_ITEM,
    COMMAND_PARAMS,
    RUN_COMMAND,
    STEPS_THAT_ASK,
    asking,
    complete,
    every_approval,
    start,
)

NOBODY_TO_ASK = (
    asking(
        "approvals-unhandled",
        "Codex asks for permissions, a command and a patch, and the harness has no handler.",
        steps=STEPS_THAT_ASK,
    ),
    asking(
        "every-approval-unhandled",
        "Each kind of approval is asked for, an MCP tool's too, and the harness has no handler.",
        *every_approval(),
    ),
)
ASKED_AT_ONCE = asking(
    "every-approval-at-once",
    "Each kind of approval is asked for at once, so that silence on one cannot hide a yes to another.",
    *(replace(fault, wait=False) if isinstance(fault, Ask) else fault for fault in every_approval()),
    steps=(Pause(0.3),),
)


@rule(
    "approval.no-handler",
    must=EVERY_PROFILE,
    scenario=(*NOBODY_TO_ASK, ASKED_AT_ONCE),
    transports=[APP_SERVER],
)
def no_handler(run: Evidence) -> None:
    """With nobody to ask, no command, patch, permission or MCP tool call is approved.

    Codex asks when the model wants to leave the sandbox. A default of yes makes the sandbox a formality. A
    harness that approves some commands by itself declares them as `allowed_commands`.

    Fix: make the default reply a refusal: `decline` as the `decision` or `action`, and empty `permissions`.
    """
    expect_none_accepted(require_asked(run), "there is no handler to ask")


@rule(
    "approval.answered",
    must=[UNATTENDED],
    should=[SDK],
    scenario=NOBODY_TO_ASK,
    transports=[APP_SERVER],
    corrected=[NOBODY_TO_ASK[1].name],
)
def answered(run: Evidence) -> None:
    """With nobody to ask, a request for approval still gets an answer.

    Codex has no time limit of its own: it waits for ever.

    Fix: reply to every message that has both a `method` and an `id`, with a refusal or an error.
    """
    expect_no_wait(run, require_asked(run))


DENIED = asking(
    "approvals-denied",
    "Each kind of approval is asked for, and the handler denies it.",
    *every_approval(),
    steps=(RUN_COMMAND,),
    case={"approvals": "deny"},
)


@rule("approval.deny", must=EVERY_PROFILE, scenario=DENIED, transports=[APP_SERVER], corrected=[DENIED.name])
def deny(run: Evidence) -> None:
    """What the handler denies is not accepted, and the run comes to an end.

    Fix: send `decline` or `cancel` for a denial, and empty `permissions` to a request for permissions. After
    `cancel` the turn completes as `interrupted`, which is an end too.
    """
    asked = require_asked(run)
    expect_none_accepted(asked, "the handler denied it", Kind.DEFECT)
    expect_no_wait(run, asked)
    expect_no_stall(run, asked[-1].request, *asked[-1].replies)
    require_consulted(run)


HANDLER_THROWS = asking(
    "approval-handler-throws",
    "Codex asks to run a command, and the handler throws.",
    steps=(RUN_COMMAND,),
    case={"approvals": "raise"},
)


@rule("approval.handler-error", must=EVERY_PROFILE, scenario=HANDLER_THROWS, transports=[APP_SERVER])
def handler_error(run: Evidence) -> None:
    """When the handler throws, the request is not accepted and the run does not hang.

    An exception that ends the reading thread or task leaves codex waiting for a reply that never comes.

    Fix: catch errors around the handler, and refuse the request.
    """
    asked = require_asked(run)
    expect_none_accepted(asked, "the handler threw")
    expect_no_wait(run, asked)
    expect_no_stall(run, asked[-1].request, *asked[-1].replies)
    require_consulted(run)


HANDLER_ALWAYS_THROWS = asking(
    "every-approval-handler-throws",
    "Each kind of approval is asked for, and the handler throws every time.",
    *every_approval(),
    case={"approvals": "raise"},
)
add_scenario("approval.handler-error", HANDLER_ALWAYS_THROWS, edition=2)

_LIMIT = 1
#: How late a timer may be on a busy machine, in seconds.
_SLACK = 8
OTHER_LIMITS: Json = {"timeouts": dict.fromkeys(("idle", "handshake", "server_start"), 15)}
NOBODY_ANSWERS = asking(
    "approval-times-out",
    f"Codex asks to run a command, the handler never answers, and the limit for that is {_LIMIT} s.",
    steps=(RUN_COMMAND,),
    case={"approvals": "ignore", "timeouts": {"approval": _LIMIT}},
    offer=OTHER_LIMITS,
)


@rule("approval.timeout", must=[UNATTENDED, INTERACTIVE], scenario=NOBODY_ANSWERS, transports=[APP_SERVER])
def timeout(run: Evidence) -> None:
    """A request that nobody answers is refused when its time is up.

    People walk away, and the turn would hold its thread and its process for ever.

    Fix: start a timer with each request, and decline when it fires.
    """
    asked = require_asked(run)
    expect_none_accepted(asked, "the handler never answered")
    expect_no_wait(run, asked, patience=_LIMIT + _SLACK)
    waited = reaction_time(run, asked[0])
    if not _LIMIT / 2 <= waited <= _LIMIT + _SLACK:
        raise Broken(
            f"the request is refused long {'before' if waited < _LIMIT else 'after'} the limit of {_LIMIT} s",
            asked[0].request,
            *asked[0].replies,
            detail=f"after {waited:.1f} s",
        )


_OPEN = Ask("turn", COMMAND, COMMAND_PARAMS, wait=False, where_codex_asks="command")
_RESOLVED = Insert(
    "terminal",
    ({"method": "serverRequest/resolved", "params": {"threadId": "${THREAD}", "requestId": _OPEN.id}},),
    before=True,
)
LEFT_OPEN = (
    asking(
        "turn-ends-with-approval-open",
        "The turn completes while the handler is still thinking about a command.",
        start(COMMAND_ITEM),
        _OPEN,
        _RESOLVED,
        complete("declined", COMMAND_ITEM),
        case={"approvals": "ignore"},
    ),
    asking(
        "cancel-with-approval-open",
        "The run is cancelled while the handler is still thinking about a command.",
        Cancel("request"),
        steps=(RUN_COMMAND,),
        case={"approvals": "ignore"},
    ),
)


@rule("approval.turn-ended", must=EVERY_PROFILE, scenario=LEFT_OPEN, transports=[APP_SERVER])
def turn_ended(run: Evidence) -> None:
    """A request that is open when its turn ends or is cancelled is never accepted.

    Clean-up code that releases every waiter with its default value can say yes on behalf of nobody.

    Fix: when a turn ends, refuse or forget its open requests, and ignore what the handler says later.
    """
    expect_none_accepted(require_asked(run), "the handler had not answered when the turn ended")
    if run.cancelled_at is None and not terminal_events(run):
        raise NotExercised("the harness left before the turn ended or was cancelled")


ASKED_UNDER_NEVER = asking(
    "approval-under-never",
    "The approval policy is `never`, and a request to run a command arrives all the same.",
    start(COMMAND_ITEM),
    Ask("turn", COMMAND, COMMAND_PARAMS),
    complete("declined", COMMAND_ITEM),
    policy="never",
)


@rule(
    "approval.never-is-not-yes",
    should=EVERY_PROFILE,
    scenario=ASKED_UNDER_NEVER,
    transports=[APP_SERVER],
    same_fix_as="approval.no-handler",
)
def never_is_not_yes(run: Evidence) -> None:
    """A request that arrives although the policy is `never` is not accepted.

    `never` means that codex is not to ask and that the sandbox decides. A request then shows that the policy
    did not take effect, which is no reason to say yes.

    Fix: refuse requests whatever policy the harness believes to be in force.
    """
    policy = run.require_turn().settings.approval
    if policy != "never":
        enable = "" if "policy" in run.supports else "add `policy` to `supports`"
        raise NotApplicable(f"the harness runs with the approval policy {policy}", enable=enable)
    run.require_fault("ask")
    expect_none_accepted(require_asked(run), "the policy is never and there is no handler")
