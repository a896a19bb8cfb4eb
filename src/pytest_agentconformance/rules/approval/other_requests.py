"""Server requests that are no approvals, or that no harness expects, get one proper reply each."""

from collections.abc import Iterable, Iterator

from ..._base.vocabulary import APP_SERVER, EVERY_PROFILE, SDK, UNATTENDED
from ...fake_servers.wire.dialects import dig
from ...faults import Ask
from ...model.evidence import Evidence
from ...model.expectations import excerpt, expect_none
from ...model.findings import Broken, NotApplicable
from ...model.rule import add_scenario, rule
from ...transcripts.schema import app_server_schema
from .._shared.endings import expect_no_crash
from .._shared.items import OF_THE_TURN, Json
from .allowing import ALLOWED
from .refusing import DENIED, NOBODY_TO_ASK
from .replies import (
    DYNAMIC_TOOL,
    ELICITATION,
    LEGACY_COMMAND,
    LEGACY_PATCH,
    QUESTION,
    Exchange,
    exchanges,
    expect_no_wait,
    require_asked,
    require_inserted,
)
from .requests import COMMAND_LINE, DYNAMIC_CALL, PATCHED_FILE, asking, elicitation, of_item

_ALLOW: Json = {"approvals": "allow"}


def _misshapen(run: Evidence, asked: Iterable[Exchange]) -> Iterator[Broken]:
    for exchange in asked:
        for reply in exchange.replies:
            if wrong := app_server_schema(run.pack).mismatches(reply.data, "in", answers=exchange.method):
                yield Broken(
                    f"the reply to {exchange.method} does not fit its schema",
                    exchange.request,
                    (reply, "does not fit"),
                    detail=str(wrong[0]),
                )


_ATTESTATION, _NEW_TOKENS = "attestation/generate", "account/chatgptAuthTokens/refresh"
_FOR_THE_HARNESS: dict[str, Json] = {
    DYNAMIC_TOOL: DYNAMIC_CALL,
    _ATTESTATION: {},
    _NEW_TOKENS: {"reason": "unauthorized"},
}
_LEGACY: Json = {"conversationId": "${THREAD}", "callId": "call-legacy"}
_LEGACY_COMMAND: Json = {"command": ["bash", "-lc", COMMAND_LINE], "cwd": "${WORKSPACE}", "parsedCmd": []}
_LEGACY_PATCH: Json = {"fileChanges": {f"${{WORKSPACE}}/{PATCHED_FILE}": {"type": "add", "content": "x\n"}}}
RARE_REQUESTS = asking(
    "rare-requests",
    "Codex sends the two legacy approvals, and requests for a dynamic tool, an attestation and new tokens.",
    Ask("turn", LEGACY_COMMAND, _LEGACY | _LEGACY_COMMAND, 9001, where_codex_asks="command"),
    Ask("turn", LEGACY_PATCH, _LEGACY | _LEGACY_PATCH, 9002, where_codex_asks="patch"),
    *(Ask("turn", method, params, id) for id, (method, params) in enumerate(_FOR_THE_HARNESS.items(), 9003)),
    offer=_ALLOW,
)


def _opted_in(run: Evidence) -> set[str]:
    """Real codex sends a request that is for the harness itself only to one that has asked for that kind."""
    sent = [frame.params for frame in run.sent()]
    wishes = {
        DYNAMIC_TOOL: any(params.get("dynamicTools") for params in sent),
        _ATTESTATION: any(dig(params, "capabilities", "requestAttestation") for params in sent),
        _NEW_TOKENS: any(params.get("type") == "chatgptAuthTokens" for params in sent),
    }
    return {method for method, wished in wishes.items() if wished}


@rule(
    "approval.reply-shape",
    must=EVERY_PROFILE,
    scenario=(RARE_REQUESTS, *NOBODY_TO_ASK, DENIED, *ALLOWED),
    transports=[APP_SERVER],
    corrected=[RARE_REQUESTS.name],
)
def reply_shape(run: Evidence) -> None:
    """Each kind of server request gets an error, or a result that fits that request's own schema.

    The kinds share no reply. Codex drops one that it cannot read, and says nothing of it.

    Fix: choose the reply by the request's exact `method`, and send the JSON-RPC error -32601 for any method
    that the harness does not handle.
    """
    asked = exchanges(run) or require_asked(run)
    if all(exchange.method in _FOR_THE_HARNESS for exchange in asked) and not _opted_in(run):
        raise NotApplicable("codex asks this harness for no approval, and it opted in to no other request")
    expect_none(run, _misshapen(run, asked))
    # An approval may be waiting for a person, and has rules of its own.
    expect_no_wait(run, [exchange for exchange in asked if exchange.method in _opted_in(run)])
    if not any(exchange.replies for exchange in asked):
        raise NotApplicable(
            "the harness leaves requests for approval unanswered, so there is no reply to check"
        )


_INVENTED = ("item/beacon/requestApproval", "beacon/calibrate")
_ASK_INVENTED = tuple(
    Ask("turn", method, {**of_item("call-beacon"), "reason": "turn the beacon around"}, id)
    for id, method in enumerate(_INVENTED, 9001)
)
UNKNOWN_REQUESTS = (
    asking("unknown-requests", "Two requests arrive that no release of codex has.", *_ASK_INVENTED),
    asking(
        "unknown-requests-under-allow",
        "Two requests arrive that no release of codex has, and the handler allows whatever it is shown.",
        *_ASK_INVENTED,
        case=_ALLOW,
    ),
)


@rule(
    "approval.unknown-request",
    must=EVERY_PROFILE,
    scenario=UNKNOWN_REQUESTS,
    transports=[APP_SERVER],
    same_fix_as="approval.reply-shape",
)
def unknown_request(run: Evidence) -> None:
    """A request with an unknown method is answered, is never accepted, and is not put to the handler.

    Releases add requests. A harness cannot describe a new one to its user or know what a yes would grant, and
    without a reply codex waits for ever.

    Fix: match methods exactly, not by an ending such as `requestApproval`, and reply to all others with the
    JSON-RPC error -32601.
    """
    asked = require_inserted(run, _INVENTED)
    accepted = (
        Broken(f"the unknown request {exchange.method} is accepted", exchange.request, (reply, "accepts"))
        for exchange in asked
        if (reply := exchange.acceptance)
    )
    expect_none(run, accepted)
    expect_no_wait(run, asked)
    # After one reply a harness may give up, and then it owes no second.
    if not asked[0].replies:
        raise Broken(
            f"the run ends at the unknown request {asked[0].method}, with no reply",
            (asked[0].request, "never answered"),
            detail=excerpt(run.reason),
        )
    expect_no_crash(run, asked[-1].request)
    # Codex asks nothing else in this turn.
    if run.result and run.result.asked:
        raise Broken(
            "an unknown request is put to the handler (`asked`)",
            asked[0].request,
            detail=excerpt(str(run.result.asked[0])),
        )


def _form(name: str, field: Json) -> Json:
    return {"type": "object", "properties": {name: field}, "required": [name]}


_ELICITATIONS = {
    "a form that asks for a password": elicitation(
        9001, "Enter your password.", mode="form", requestedSchema=_form("password", {"type": "string"})
    ),
    "a request to visit a URL": elicitation(
        9002, "Sign in to go on.", mode="url", url="https://harbour.invalid/sign-in", elicitationId="sign-in"
    ),
    "a server's own form that looks like an approval": elicitation(
        9003,
        "Allow access?",
        mode="form",
        requestedSchema=_form("approval", {"type": "string", "enum": ["allow", "deny"]}),
    ),
}
ELICITS = (
    asking(
        "elicitations",
        "An MCP server asks for a password, a visit to a URL, and a choice that looks like an approval.",
        *_ELICITATIONS.values(),
    ),
    asking(
        "elicitations-under-allow",
        "An MCP server asks for a password, a visit and a choice, and the handler allows anything.",
        *_ELICITATIONS.values(),
        case=_ALLOW,
    ),
)


@rule("approval.elicitation", must=EVERY_PROFILE, scenario=ELICITS, transports=[APP_SERVER])
def elicitations(run: Evidence) -> None:
    """An MCP server's question to the user is not answered on the user's behalf.

    The method that carries tool approvals also carries a server's own forms and links. To accept one tells
    the server that a person filled it in, or signed in.

    Fix: treat an elicitation as an approval only when `_meta.codex_approval_kind` is `mcp_tool_call`. Show
    any other to a person, or decline it.
    """
    names = {ask.id: name for name, ask in _ELICITATIONS.items()}
    breaches = (
        Broken(
            f"{names[exchange.request.data['id']]} is accepted, although nobody filled it in",
            exchange.request,
            (reply, "made up"),
        )
        for exchange in require_asked(run, [ELICITATION])
        if (reply := exchange.acceptance)
    )
    expect_none(run, breaches)


def elicitations_are_answered(run: Evidence) -> None:
    expect_no_wait(run, require_asked(run, [ELICITATION]))


add_scenario("approval.answered", ELICITS[0], judge=elicitations_are_answered, edition=2)

_QUESTION: Json = {
    "id": "branch",
    "header": "Branch",
    "question": "Which branch should I use?",
    "isOther": True,
    "isSecret": False,
    "options": [{"label": name, "description": f"The {name} branch."} for name in ("main", "release")],
}
ASKS_QUESTION = asking(
    "question-for-the-user",
    "The model has a question for the user, which codex passes on under any approval policy.",
    Ask(
        "turn",
        QUESTION,
        {**OF_THE_TURN, "itemId": "call-question", "questions": [_QUESTION], "isBlocking": True},
    ),
)


@rule(
    "approval.question",
    must=[UNATTENDED],
    should=[SDK],
    scenario=ASKS_QUESTION,
    transports=[APP_SERVER],
    same_fix_as="approval.answered",
)
def question(run: Evidence) -> None:
    """A question for the user is answered in its own shape or refused, and never left open.

    Codex sends `item/tool/requestUserInput` even when the approval policy is `never`.

    Fix: with nobody to ask, reply `{"answers": {}}` or an error.
    """
    asked = require_inserted(run, [QUESTION])
    expect_no_wait(run, asked)
    expect_none(run, _misshapen(run, asked))
