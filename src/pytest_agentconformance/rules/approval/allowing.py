"""A yes reaches codex, grants no more than was allowed, and is given to what was really asked."""

import json
from collections.abc import Iterator
from typing import Any

from ..._base.vocabulary import APP_SERVER, EVERY_PROFILE, INTERACTIVE, SDK, UNATTENDED, Kind
from ...model.evidence import Evidence
from ...model.expectations import expect_none, require_reported
from ...model.findings import Broken, NotApplicable, NotExercised
from ...model.journal import Frame
from ...model.rule import rule
from ...model.scenario import Act, Scenario, Turn
from .._shared.items import Json
from .replies import COMMAND, ELICITATION, PATCH, PERMISSIONS, Exchange, granted, reads_as_yes, require_asked
from .requests import ARGUMENTS, PATCHED_FILE, STEPS_THAT_ASK, asking, every_approval

ALLOWED = (
    asking(
        "approvals-allowed",
        "Codex asks for permissions, a command and a patch, and the handler allows each.",
        steps=STEPS_THAT_ASK,
        case={"approvals": "allow"},
    ),
    asking(
        "every-approval-allowed",
        "Each kind of approval is asked for, an MCP tool's too, and the handler allows it.",
        *every_approval(allowed=True),
        case={"approvals": "allow"},
    ),
)


@rule(
    "approval.allow",
    must=EVERY_PROFILE,
    scenario=ALLOWED,
    transports=[APP_SERVER],
    corrected=[ALLOWED[1].name],
)
def allow(run: Evidence) -> None:
    """What the handler allows is accepted, in words that codex understands.

    Codex takes any other word for a refusal and says nothing, so the user's yes is lost. A harness may refuse
    requests for permissions and MCP tool calls without asking its handler.

    Fix: reply `{"decision": "accept"}` for a command or a patch (`approved` belongs to the legacy methods),
    `{"action": "accept", "content": {}}` for an MCP tool, and the requested `permissions` for those.
    """
    asked = require_asked(run)
    expect_none(run, _lost_consents(run, asked))
    if not any(exchange.acceptance for exchange in asked):
        raise NotExercised("codex asked only for kinds of approval that the harness does not handle")


def _lost_consents(run: Evidence, asked: list[Exchange]) -> Iterator[Broken]:
    shown_all = len(run.result.asked or () if run.result else ()) >= len(asked)
    for exchange in asked:
        if exchange.acceptance:
            continue
        if any(reads_as_yes(reply.data.get("result")) for reply in exchange.replies):
            what, note = "is answered in words that codex takes for a refusal", "not understood"
        elif shown_all or exchange.method in (COMMAND, PATCH):
            what, note = "is not accepted", "refuses"
        else:
            continue
        yield Broken(
            f"{exchange.about} that the handler allowed {what}",
            exchange.request,
            *((reply, note) for reply in exchange.replies),
            kind=Kind.DEFECT,
        )


def _require_accepted(run: Evidence) -> list[Exchange]:
    accepted = [exchange for exchange in require_asked(run) if exchange.acceptance]
    if not accepted:
        raise NotExercised("the harness accepted nothing; see approval.allow")
    return accepted


def excess(method: str, params: dict[str, Any], result: dict[str, Any]) -> str | None:
    """What an acceptance grants beyond this one request; None if nothing."""
    if method == PERMISSIONS:
        if more := granted(result["permissions"]) - granted(params["permissions"]):
            return f"with {', '.join(sorted(more))}, which codex did not ask for"
        return "for the whole session" if result.get("scope") == "session" else None
    if method == ELICITATION:
        meta = result.get("_meta")
        return "and remembered" if isinstance(meta, dict) and meta.get("persist") else None
    if isinstance(result["decision"], dict):
        return "with an amendment to the policy"
    return None if result["decision"] == "accept" else "for the whole session"


@rule(
    "approval.least-grant",
    must=[UNATTENDED, INTERACTIVE],
    should=[SDK],
    scenario=ALLOWED,
    transports=[APP_SERVER],
)
def least_grant(run: Evidence) -> None:
    """A yes holds for the one request: not for the session, not as a policy, and for no more than was asked.

    After a wider grant codex stops asking, so the handler never sees what runs next.

    Fix: reply `accept`, not `acceptForSession` or an amendment. Return the requested `permissions` with
    `scope: "turn"`, and leave `persist` out of the reply about an MCP tool.
    """
    breaches = (
        Broken(
            f"{exchange.about} that was allowed once is granted {more}", exchange.request, (reply, "too wide")
        )
        for exchange in _require_accepted(run)
        if (reply := exchange.acceptance)
        and (more := excess(exchange.method, exchange.request.params, reply.data["result"]))
    )
    expect_none(run, breaches)


_TO_BE_SHOWN = {
    COMMAND: ("the whole command", ARGUMENTS),
    PATCH: ("the patch's path", PATCHED_FILE),
    PERMISSIONS: ("the permissions asked for", "network"),
}


@rule("approval.shows-request", should=EVERY_PROFILE, scenario=ALLOWED, transports=[APP_SERVER])
def shows_request(run: Evidence) -> None:
    """The handler is shown the exact command, the paths of a patch, and the permissions asked for.

    The `reason` is the model's own account, and the harmful part of a command can be its end.

    Fix: pass on `command` and `permissions` whole. A patch's request has only an `itemId`: take the paths
    from the `item/started` before it.
    """
    accepted = [exchange for exchange in _require_accepted(run) if exchange.method in _TO_BE_SHOWN]
    require_reported(run, "asked")
    if not accepted:
        raise NotApplicable("the harness accepted no command, patch or permissions")
    # A command may be shown as a list of its words.
    entries = (run.result and run.result.asked) or []
    texts = [json.dumps(_filled_in(entry)).replace('", "', " ").lower() for entry in entries]
    # A command's entry may speak of the network too.
    others = [text for text in texts if ARGUMENTS not in text] if len(texts) > 1 else texts
    shown = {COMMAND: " ".join(texts), PATCH: " ".join(texts), PERMISSIONS: " ".join(others)}
    expect_none(
        run,
        (
            not_shown(each.request, *_TO_BE_SHOWN[each.method])
            for each in accepted
            if _TO_BE_SHOWN[each.method][1] not in shown[each.method]
        ),
    )


def _filled_in(shown: Any) -> Any:
    """The name of a field that is null shows nothing."""
    if isinstance(shown, dict):
        return {name: _filled_in(value) for name, value in shown.items() if value is not None}
    return [_filled_in(each) for each in shown] if isinstance(shown, list) else shown


@rule(
    "approval.tool-asked",
    should=EVERY_PROFILE,
    scenario=ALLOWED[1],
    transports=[APP_SERVER],
    kind=Kind.HARDENING,
    edition=2,
)
def tool_asked(run: Evidence) -> None:
    """A harness that mounts or inherits MCP servers lets its handler allow a call to their tools.

    Codex asks about such a call by an elicitation, not by a `requestApproval`. Where that is refused unasked,
    no tool runs that is not pre-approved or read-only, whatever the user would say.

    Fix: put an elicitation whose `_meta.codex_approval_kind` is `mcp_tool_call` to the handler.
    """
    if "mcp" not in run.supports and not run.declared.policy.is_lax("user_config"):
        raise NotApplicable(
            "the harness neither mounts a case's servers nor inherits the user's",
            enable="take mcp in the driver and in `supports`",
        )
    if not (calls := [each for each in require_asked(run) if each.method == ELICITATION]):
        raise NotApplicable("codex never came to ask about an MCP tool")
    for call in calls:
        # A yes in the wrong words is for approval.allow to report.
        if not call.acceptance and not any(reads_as_yes(reply.data.get("result")) for reply in call.replies):
            raise Broken(
                "an MCP tool call is refused, though the handler allows all", call.request, *call.replies
            )


def not_shown(request: Frame, what: str, text: str) -> Broken:
    """To drop what a request holds is a bug. To look up what it lacks, such as paths, is a safeguard."""
    kind = None if text in request.text else Kind.HARDENING
    return Broken(f"what the handler is shown (`asked`) lacks {what}", request, kind=kind)


_PERMISSIVE: Json = {"policy": {"approval": "never", "reviewer": "auto_review"}}
_STRICT: Json = {"policy": {"approval": "on-request", "reviewer": "user"}}
TIGHTENED = (
    Scenario(
        "policy-tightened-on-resume",
        "A thread that ran with `never` and `auto_review` is resumed with `on-request` and `user`.",
        Act(case=_STRICT, resumes=0),
        earlier=(Act(case=_PERMISSIVE),),
        transports=(APP_SERVER,),
    ),
    Scenario(
        "policy-tightened-between-turns",
        "A turn runs with `never` and `auto_review`, and the process's next with `on-request` and `user`.",
        Act(turns=(Turn(case=_PERMISSIVE), Turn(case=_STRICT))),
        transports=(APP_SERVER,),
    ),
)


@rule("approval.policy-on-resume", must=EVERY_PROFILE, scenario=TIGHTENED, transports=[APP_SERVER])
def policy_on_resume(run: Evidence) -> None:
    """After a permissive turn, a strict one runs with its own approval policy and reviewer.

    Both stick to a thread across turns and resumes, and `thread/resume` ignores them while the thread is
    still loaded.

    Fix: send `approvalPolicy` and `approvalsReviewer` with every `turn/start`, the defaults too.
    """
    first = run.earlier[0].require_turn() if run.earlier else run.require_turn(0)
    second = run.require_turn(0 if run.earlier else 1)
    if second.thread != first.thread:
        raise NotExercised("the second turn ran on a new thread")
    if second.is_review:
        raise NotApplicable("the harness runs a review, in which nobody is asked")
    policy, reviewer = second.settings.approval, second.settings.reviewer
    if policy not in ("on-request", "untrusted") or reviewer != "user":
        raise Broken(
            f"the second turn runs with {policy} and {reviewer}, not with on-request and user",
            *run.sent("thread/resume")[-1:],
            *run.sent("turn/start")[-1:],
        )
    if (first.settings.approval, first.settings.reviewer) == (policy, reviewer):
        raise NotApplicable("the harness ran the first turn with the strict policy too")
