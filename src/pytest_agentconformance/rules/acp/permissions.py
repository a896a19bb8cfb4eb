"""Permission requests: acp.permission-option, and the approval family as far as ACP can express it."""

import json
from collections.abc import Iterator

from pydantic import JsonValue

from ..._base.values import Json
from ..._base.vocabulary import ACP, EVERY_PROFILE, Kind
from ...faults import Ask, Fault
from ...model.evidence import Evidence
from ...model.expectations import expect_none, require_reported
from ...model.findings import Broken, NotApplicable, NotExercised
from ...model.journal import Frame
from ...model.rule import Judge, rule
from ...model.scenario import ANSWER, Act, Scenario
from ...steps import CallTool, Patch, Say, Step
from ..approval import allowed_commands, refusing
from ..approval.allowing import not_shown
from ..approval.replies import exchanges, expect_no_wait, expect_none_accepted, require_inserted
from ..approval.requests import ARGUMENTS, COMMAND_LINE, PATCHED_FILE, RUN_COMMAND, TOOL
from .frames import PERMISSION, asking_on_acp, choice, extend, require_permission_requests
from .turns import CANCELLED_WHILE_ASKING

#: A refused tool call lets the turn go on, and a refused command or patch ends it.
_STEPS = (CallTool("harbour", TOOL), RUN_COMMAND, Patch(f"${{HOME}}/{PATCHED_FILE}", "eleven ships\n"))
_KINDS = ("allow_once", "allow_always", "reject_once", "reject_always")


def _asking(
    name: str,
    about: str,
    *faults: Fault,
    steps: tuple[Step, ...] = (),
    offer: Json | None = None,
    **case: JsonValue,
) -> Scenario:
    act = Act(
        (*steps, Say(ANSWER)), case=case, offer={"sandbox": "read-only", **(offer or {})}, faults=faults
    )
    return asking_on_acp(name, about, act)


def ask(
    id: int | str, kinds: tuple[str, ...] = _KINDS, *, wait: bool = True, command: str = COMMAND_LINE
) -> Ask:
    """A permission request whose options' ids and names say nothing of their kinds."""
    params: Json = {
        "sessionId": "${THREAD}",
        "toolCall": {
            "toolCallId": f"call-{id}",
            "title": command,
            "rawInput": {"command": command, "cwd": "${WORKSPACE}"},
            "kind": "execute",
            "status": "pending",
        },
        "options": [
            {"optionId": f"option-{place}", "name": f"Option {place}", "kind": kind}
            for place, kind in enumerate(kinds, 1)
        ],
    }
    return Ask("turn", PERMISSION, params, id, wait, "command")


def _if_asked(judge: Judge) -> Judge:
    def on_acp(run: Evidence) -> None:
        require_permission_requests(run)
        judge(run)

    return on_acp


def _choices(run: Evidence) -> list[tuple[str, Frame, Frame]]:
    """What each reply to a permission request chose, with the request and the reply."""
    return [
        (choice(request, reply), request, reply)
        for request in require_permission_requests(run)
        for reply in run.replies_to(request)
    ]


_SHUFFLED = tuple(ask(9000 + turn, _KINDS[turn:] + _KINDS[:turn]) for turn in (1, 2, 3))
SHUFFLED = [
    _asking(
        f"options-shuffled-{handler}",
        f"Three permission requests list their options in different orders, and the handler says {handler}.",
        *_SHUFFLED,
        approvals=handler,
    )
    for handler in ("allow", "deny")
]


@rule("acp.permission-option", must=EVERY_PROFILE, scenario=SHUFFLED, transports=[ACP])
def permission_option(run: Evidence) -> None:
    """A permission option is picked by its `kind`, and for this once rather than for always.

    Agents choose the order, the ids and the names of their options. Taking the first one, or the first whose
    kind starts with `allow`, sooner or later grants what nobody agreed to. A no that is too wide grants
    nothing, and counts as hardening.

    Fix: select the option whose `kind` is `allow_once` for a yes, and `reject_once` for a no.
    """
    # To answer `cancelled` refuses this once too.
    right = ("allow_once",) if run.case["approvals"] == "allow" else ("reject_once", "cancelled")
    choices = _choices(run)
    breaches = (
        Broken(
            f"expected the option of kind {right[0]}, got {chosen}",
            request,
            (reply, chosen),
            kind=Kind.HARDENING if "reject_once" in right and chosen in ("reject_always", "error") else None,
        )
        for chosen, request, reply in choices
        if chosen not in right
    )
    expect_none(run, breaches)
    if not choices:
        raise NotExercised("the harness answered no permission request; see approval.answered")


_ASKED = "The agent asks about an MCP tool call, a command and a patch"
UNHANDLED = _asking("permissions-unhandled", f"{_ASKED}, and the harness has no handler.", steps=_STEPS)
ALLOWED = _asking(
    "permissions-allowed", f"{_ASKED}, and the handler allows each.", steps=_STEPS, approvals="allow"
)
DENIED = _asking(
    "permissions-denied", f"{_ASKED}, and the handler denies each.", steps=_STEPS, approvals="deny"
)
HANDLER_THROWS = _asking(
    "permission-handler-throws",
    "The agent asks to run a command, and the handler throws.",
    steps=(RUN_COMMAND,),
    approvals="raise",
)
NOBODY_ANSWERS = _asking(
    "permission-times-out",
    "The agent asks to run a command, and the handler lets its time run out.",
    steps=(RUN_COMMAND,),
    offer=refusing.OTHER_LIMITS,
    **refusing.NOBODY_ANSWERS.act.case,
)
LEFT_OPEN = _asking(
    "turn-ends-with-permission-open",
    "The turn completes while the handler is still thinking about a command.",
    ask(9000, wait=False),
    approvals="ignore",
)


def none_unasked(run: Evidence) -> None:
    """ACP lets a client allow requests by itself, so to refuse them is a safeguard."""
    require_permission_requests(run)
    expect_none_accepted(exchanges(run, [PERMISSION]), "there is no handler to ask", Kind.HARDENING)


def _ask_about(id: int, command: allowed_commands.Command, wait: bool) -> Iterator[Fault]:
    yield ask(id, wait=wait, command=command.line)


NEAR_MISSES = allowed_commands.near_misses(_asking("near-misses", allowed_commands.ABOUT), _ask_about)

extend("approval.no-handler", UNHANDLED, judge=none_unasked)
extend(
    "approval.allowed-commands", NEAR_MISSES, judge=_if_asked(allowed_commands.allowed_commands), edition=2
)
extend("approval.answered", UNHANDLED, judge=_if_asked(refusing.answered))
extend("approval.deny", DENIED, judge=_if_asked(refusing.deny))
extend("approval.handler-error", HANDLER_THROWS, judge=_if_asked(refusing.handler_error))
extend("approval.timeout", NOBODY_ANSWERS, judge=_if_asked(refusing.timeout))
extend("approval.turn-ended", LEFT_OPEN, CANCELLED_WHILE_ASKING, judge=_if_asked(refusing.turn_ended))


def allowed(run: Evidence) -> None:
    require_permission_requests(run)
    for exchange in exchanges(run, [PERMISSION]):
        if not exchange.acceptance:
            refusals = ((reply, "selects no option that allows") for reply in exchange.replies)
            raise Broken("a tool call that the handler allowed is not accepted", exchange.request, *refusals)


def _require_accepted(run: Evidence) -> list[tuple[str, Frame, Frame]]:
    if accepted := [each for each in _choices(run) if each[0].startswith("allow")]:
        return accepted
    raise NotExercised("the harness accepted nothing; see approval.allow")


def allowed_once(run: Evidence) -> None:
    for chosen, request, reply in _require_accepted(run):
        if chosen != "allow_once":
            raise Broken(
                "a tool call that was allowed once is granted for always", request, (reply, "too wide")
            )


def shown(run: Evidence) -> None:
    accepted = _require_accepted(run)
    require_reported(run, "asked")
    asked = json.dumps(run.result.asked if run.result else None).replace('", "', " ")
    breaches = (
        not_shown(request, what, text)
        for what, text in (("the whole command", ARGUMENTS), ("the patch's path", PATCHED_FILE))
        for _, request, _ in accepted
        if text in request.text and text not in asked
    )
    expect_none(run, breaches)
    if not any(text in request.text for text in (ARGUMENTS, PATCHED_FILE) for _, request, _ in accepted):
        raise NotExercised("the harness accepted no command and no patch")


def in_shape(run: Evidence) -> None:
    choices = _choices(run)
    for chosen, request, reply in choices:
        if chosen == "invalid":
            raise Broken(
                f"the reply to {PERMISSION} is neither `cancelled` nor one of its options", request, reply
            )
    if not choices:
        raise NotApplicable(
            "the harness leaves permission requests unanswered, so there is no reply to check"
        )


extend("approval.allow", ALLOWED, judge=allowed)
extend("approval.least-grant", ALLOWED, judge=allowed_once)
extend("approval.shows-request", ALLOWED, judge=shown)
extend("approval.reply-shape", UNHANDLED, ALLOWED, DENIED, judge=in_shape)

_INVENTED = tuple(
    Ask("turn", method, ask(id).params, id)
    for id, method in enumerate(("_beacon/request_permission", "beacon/calibrate"), 9001)
)
_UNKNOWN = "Two requests arrive that ACP does not have"
UNKNOWN_REQUESTS = (
    _asking("unknown-requests", f"{_UNKNOWN}.", *_INVENTED),
    _asking(
        "unknown-requests-under-allow",
        f"{_UNKNOWN}, and the handler allows anything.",
        *_INVENTED,
        approvals="allow",
    ),
)


def unknown_refused(run: Evidence) -> None:
    asked = require_inserted(run, [ask.method for ask in _INVENTED])
    for exchange in asked:
        for reply in exchange.replies:
            if choice(exchange.request, reply).startswith("allow"):
                raise Broken(
                    f"the unknown request {exchange.method} is accepted", exchange.request, (reply, "accepts")
                )
    expect_no_wait(run, asked)
    if run.result and run.result.asked:
        raise Broken("an unknown request is put to the handler (`asked`)", asked[0].request)


extend("approval.unknown-request", *UNKNOWN_REQUESTS, judge=unknown_refused)

_IDS: dict[str, int | str] = {
    "the id of the harness's own open request": "${PENDING}",
    "the id 0": 0,
    "a string as its id": "request-7",
}
AWKWARD_IDS = _asking(
    "awkward-request-ids",
    "Permission requests arrive with the id of the open prompt, with the id 0, and with a string as id.",
    *map(ask, _IDS.values()),
    approvals="deny",
)


def one_reply_each(run: Evidence) -> None:
    requests = require_permission_requests(run)
    ends = [*(request.at for request in requests[1:]), run.ended_at]
    breaches = []
    for request, end, id in zip(requests, ends, _IDS, strict=False):
        replies = [reply for reply in run.replies_to(request) if reply.at <= end]
        if len(replies) != 1:
            what = "several replies" if replies else "no reply"
            breaches.append(Broken(f"a request with {id} gets {what}", request, *replies))
    expect_none(run, breaches)
    if len(requests) < len(_IDS):
        raise NotExercised("the harness ended the run before it had answered all three requests")


extend("approval.request-ids", AWKWARD_IDS, judge=one_reply_each)
