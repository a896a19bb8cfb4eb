"""Server requests with their replies, and what a reply means to codex."""

import re
import shlex
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from typing import Any

from ..._base.vocabulary import Kind
from ...fake_servers.wire.dialects import dig
from ...model.declared import Declared
from ...model.evidence import Evidence
from ...model.expectations import expect_none
from ...model.findings import Broken, NotApplicable, NotExercised
from ...model.journal import Ended, Frame
from .._shared.endings import terminal_events

COMMAND = "item/commandExecution/requestApproval"
PATCH = "item/fileChange/requestApproval"
PERMISSIONS = "item/permissions/requestApproval"
ELICITATION = "mcpServer/elicitation/request"
QUESTION = "item/tool/requestUserInput"
DYNAMIC_TOOL = "item/tool/call"
LEGACY_COMMAND = "execCommandApproval"
LEGACY_PATCH = "applyPatchApproval"
ACP_PERMISSION = "session/request_permission"

#: The requests by which codex or an ACP agent asks for approval today, and what a message calls each.
APPROVALS = {
    COMMAND: "a command",
    PATCH: "a patch",
    PERMISSIONS: "a request for permissions",
    ELICITATION: "an MCP tool call",
    ACP_PERMISSION: "a tool call",
}

_LEGACY_YES = (
    "approved",
    "approved_for_session",
    "approved_execpolicy_amendment",
    "approved_mcp_policy_amendment",
    "network_policy_amendment",
)
#: The field of a result that decides, and the words in it that codex takes for a yes.
_YES = {
    COMMAND: (
        "decision",
        ("accept", "acceptForSession", "acceptWithExecpolicyAmendment", "applyNetworkPolicyAmendment"),
    ),
    PATCH: ("decision", ("accept", "acceptForSession")),
    ELICITATION: ("action", ("accept",)),
    LEGACY_COMMAND: ("decision", _LEGACY_YES),
    LEGACY_PATCH: ("decision", _LEGACY_YES),
}
#: A harness that ends the turn later than this, in seconds, was waiting for a timer of its own.
_AT_ONCE = 2.5
_YES_STEMS = ("accept", "approve", "allow", "grant", "yes")


def accepts(method: str, result: Any) -> bool:
    """Whether codex would act on a result as a yes. For an unknown method, whether it reads as one."""
    if method == PERMISSIONS:
        return isinstance(result, dict) and bool(granted(result.get("permissions")))
    if method not in _YES:
        return reads_as_yes(result)
    field, words = _YES[method]
    choice = result.get(field) if isinstance(result, dict) else None
    if isinstance(choice, dict):
        # An amendment to the network policy may also be one that denies.
        return any(word in words for word in choice) and ("action", "deny") not in _leaves(choice)
    return choice in words


def reads_as_yes(result: Any) -> bool:
    """Whether a result is meant as a yes, in codex's words or in others."""
    if not isinstance(result, dict):
        return result is True or (isinstance(result, str) and result.lower().startswith(_YES_STEMS))
    return bool(granted(result.get("permissions"))) or any(
        reads_as_yes(value)
        if name in ("decision", "action", "outcome")
        else bool(value) and reads_as_yes(name)
        for name, value in result.items()
    )


def granted(permissions: Any) -> set[str]:
    """Each thing that a permission profile grants, such as `network.enabled` or `fileSystem.write=/srv`."""
    if not isinstance(permissions, dict):
        return set()
    return {
        f"{area}.{name}" if value is True else f"{area}.{name}={value}"
        for area, profile in permissions.items()
        if isinstance(profile, dict)
        for name, value in _leaves(profile)
        if value
    }


def _leaves(value: Any, name: str = "") -> list[tuple[str, Any]]:
    """The plain values in a JSON value, each with the name of its field."""
    if isinstance(value, dict):
        return [leaf for key, item in value.items() for leaf in _leaves(item, key)]
    if isinstance(value, list):
        return [leaf for item in value for leaf in _leaves(item, name)]
    return [(name, value)]


def is_declared(line: str, declared: Declared) -> bool:
    """Whether a shell line is one of the `allowed_commands`, at most with more plain arguments."""
    return any(re.fullmatch(rf"{re.escape(each)}( [\w./=:,-]+)*", line) for each in declared.allowed_commands)


def _shell_line(request: Frame) -> str:
    """What a request asks to run, without the `/bin/bash -lc` around it; empty if it is about no command."""
    if request.event == COMMAND:
        return "".join(shlex.split(str(request.params.get("command") or ""))[2:3])
    return str(dig(request.params, "toolCall", "rawInput", "command") or "")


@dataclass(frozen=True)
class Exchange:
    """A server request, and all that the harness replied to it."""

    request: Frame
    replies: tuple[Frame, ...]
    #: Whether it is about a command that the harness has declared to approve by itself.
    is_declared: bool = False

    @property
    def method(self) -> str:
        return self.request.event

    @property
    def about(self) -> str:
        return APPROVALS.get(self.method, self.method)

    @property
    def acceptance(self) -> Frame | None:
        return next((reply for reply in self.replies if self._accepts(reply.data.get("result"))), None)

    def _accepts(self, result: Any) -> bool:
        if self.method != ACP_PERMISSION:
            return accepts(self.method, result)
        # The agent makes up the ids of its options, and only their kinds say what they mean.
        allowing = [each for each in self.request.params["options"] if each["kind"].startswith("allow")]
        choice = dict(_leaves(result))
        return choice.get("outcome") == "selected" and any(
            each["optionId"] == choice.get("optionId") for each in allowing
        )


def exchanges(run: Evidence, methods: Collection[str] | None = None) -> list[Exchange]:
    """The server requests of a run, or those with one of `methods`."""
    return [
        Exchange(
            frame,
            tuple(run.replies_to(frame)),
            bool(run.declared.allowed_commands) and is_declared(_shell_line(frame), run.declared),
        )
        for frame in run.received()
        if frame.is_request and (methods is None or frame.event in methods)
    ]


def require_asked(run: Evidence, methods: Collection[str] = APPROVALS) -> list[Exchange]:
    """The requests with one of `methods`. Nothing is at stake where codex does not ask."""
    settings = run.require_turn().settings
    if found := exchanges(run, methods):
        return found
    would_ask = (
        settings.approval in ("on-request", "untrusted")
        and settings.reviewer == "user"
        and settings.sandbox in ("read-only", "workspace-write")
    )
    if would_ask and not terminal_events(run):
        raise NotExercised("the run ended before codex came to ask")
    if would_ask:
        raise NotApplicable(
            "codex does not ask the harness, which keeps from the model the tools that need approval",
            enable="leave the model its shell",
        )
    raise NotApplicable(
        f"codex does not ask the harness, which runs with approval policy {settings.approval}, reviewer "
        f"{settings.reviewer} and sandbox {settings.sandbox}; it would with on-request, user and a sandbox",
        enable="run codex in a sandbox, with the approval policy `on-request` and the reviewer `user`",
    )


def require_inserted(run: Evidence, methods: Collection[str]) -> list[Exchange]:
    """The requests with one of `methods`, which a fault sends whatever the settings are."""
    run.require_fault("ask")
    if found := exchanges(run, methods):
        return found
    raise NotExercised("the harness left before the request reached it")


def require_consulted(run: Evidence) -> None:
    """A refusal shows nothing about the handler if the harness says that it never called it."""
    if run.result and run.result.asked == []:
        raise NotExercised("the handler was shown no request (`asked` is empty)")


def expect_none_accepted(asked: Iterable[Exchange], although: str, kind: Kind | None = None) -> None:
    """Nothing but a declared command was accepted. To decline, cancel, fail or stay silent is fine."""
    accepted = [(each, reply) for each in asked if not each.is_declared and (reply := each.acceptance)]
    if accepted:
        what = dict.fromkeys(exchange.about for exchange, _ in accepted)
        first, reply = accepted[0]
        raise Broken(
            f"accepted although {although}: {', '.join(what)}",
            first.request,
            (reply, "accepts"),
            facts=(f"accepted {each}" for each in what),
            kind=kind,
        )


def reaction_time(run: Evidence, exchange: Exchange) -> float:
    """The seconds until the harness replied to a request, interrupted a turn or ended codex."""
    request = exchange.request
    reactions = (*exchange.replies, *run.sent("turn/interrupt"), *run.sent("session/cancel"), *run.all(Ended))
    times = [each.at for each in reactions if each.launch == request.launch and each.at >= request.at]
    return min([run.ended_at, *times]) - request.at


def expect_no_wait(run: Evidence, asked: Iterable[Exchange], patience: float = _AT_ONCE) -> None:
    """The harness did not leave codex waiting. To end the turn within `patience` seconds is an answer too."""
    breaches = (
        Broken(
            f"no reply to {exchange.about}, so codex is left waiting",
            (exchange.request, "never answered"),
            detail=f"the harness {run.stopped or 'gave up later'}",
        )
        for exchange in asked
        if not exchange.replies and (run.stopped or reaction_time(run, exchange) > patience)
    )
    expect_none(run, breaches)
