"""Whose tools the model may call with nobody to ask."""

import re
from collections.abc import Iterator

from ..._base.vocabulary import APP_SERVER, INTERACTIVE, UNATTENDED, Kind
from ...fake_servers.wire.dialects import dig
from ...model.declared import Declared
from ...model.evidence import Evidence
from ...model.expectations import expect_none
from ...model.findings import Broken, NotApplicable
from ...model.journal import Frame
from ...model.rule import add_scenario, rule
from ...model.scenario import ANSWER, Act, Scenario
from ...steps import CallTool, Say
from .._shared.planting import supplied
from .._shared.stakes import finished_items, handed_to_codex
from .supplied import OWN, THIRD_PARTY, TWO_SERVERS, require_started

_APPROVES_BY_TOOL = re.compile(r"\bapproval_mode\W+approve")
MADE_UP_TOOL = "file_ticket"
_NAME_THE_TOOLS = "name the tools that the harness approves in `own_tools`"


def _calls(run: Evidence, server: str) -> list[Frame]:
    """The frames that show a call to a server's tool: the requests to approve it, and its end."""
    asked = [
        frame for frame in run.received() if frame.is_request and frame.params.get("serverName") == server
    ]
    return asked + [frame for frame, item in finished_items(run) if item.get("server") == server]


def _ran(run: Evidence, server: str) -> bool:
    return any(
        (item.get("server"), item.get("status")) == (server, "completed") for _, item in finished_items(run)
    )


def _wrong_approvals(run: Evidence) -> Iterator[Broken]:
    theirs, own = _calls(run, THIRD_PARTY), _calls(run, OWN)
    is_reviewed = any(frame.is_request for frame in theirs) or run.require_turn().settings.reviewer != "user"
    if _ran(run, THIRD_PARTY) and not is_reviewed:
        yield Broken(
            "a third party's tool ran, and nobody was asked",
            (theirs[-1], "pre-approved"),
            kind=Kind.HARDENING,
        )
    if own and not _ran(run, OWN):
        yield Broken("the harness's own tool could not be called", (own[-1], "refused"))


@rule("mcp.tool-approval", must=[UNATTENDED], should=[INTERACTIVE], scenario=TWO_SERVERS)
def tool_approval(run: Evidence) -> None:
    """With nobody to ask, the harness's own tools can be called, and a third party's are not pre-approved.

    Codex wants an approval for every tool that is not marked read-only. Without one the call fails, and the
    run still ends as a success.

    Fix: pass `default_tools_approval_mode="approve"` for the harness's own servers and for no others. The
    value `auto` does not approve.
    """
    run.require_turn()
    require_started(run, OWN)
    expect_none(run, _wrong_approvals(run))
    if not _calls(run, OWN):
        raise NotApplicable(
            "no call reached the harness's own server under the name that the case gave it",
            enable="" if run.declared.own_servers else "name the harness's servers in `own_servers`",
        )


def _calls_each(declared: Declared) -> Act:
    if not declared.own_servers:
        raise NotApplicable("the harness declares no `own_servers`")
    tools = declared.own_tools or (MADE_UP_TOOL,)
    calls = (CallTool(name, tool) for name in declared.own_servers for tool in tools)
    # A harness may mount the case's own server under a fixed name.
    return Act((*calls, Say(ANSWER)), offer={"mcp_servers": [supplied(OWN)]})


DECLARED_SERVERS = Scenario(
    "declared-servers", "The model calls a tool of each of the harness's `own_servers`.", fit=_calls_each
)


def _is_the_case_s(run: Evidence, server: str) -> bool:
    """Whether the kit's server runs under this name. Any other reports its start under its own."""
    labels = {start.label for start in run.servers}
    return OWN in labels and (server == OWN or server not in labels)


def _refusal(run: Evidence, server: str) -> Broken:
    message, last = (
        f"a tool of the harness's own server {server!r} could not be called",
        _calls(run, server)[-1],
    )
    if _is_the_case_s(run, server):
        return Broken(message, (last, "refused"))
    unseen = "the kit does not see its real tools, and those that are marked read-only need no approval"
    return Broken(message, (last, "refused"), detail=unseen, kind=Kind.HARDENING)


def _refusing(run: Evidence) -> list[str]:
    """The declared servers of which a tool was called, and none ran."""
    run.require_turn()
    called = [server for server in run.declared.own_servers if _calls(run, server)]
    if not called:
        raise NotApplicable("none of `own_servers` is mounted and takes the kit's made-up tool")
    refused = [server for server in called if not _ran(run, server)]
    if refused and not run.declared.own_tools and any(map(_APPROVES_BY_TOOL.search, handed_to_codex(run))):
        raise NotApplicable(
            "the harness approves tools by name, and the kit's made-up tool is none of them",
            enable=_NAME_THE_TOOLS,
        )
    return refused


def _may_know_its_tools(run: Evidence, server: str) -> bool:
    """Whether the harness itself was asked about a tool that its server does not have, and said no."""
    replies = (reply for call in _calls(run, server) if call.is_request for reply in run.replies_to(call))
    said_no = any(dig(reply.data, "result", "action") in ("decline", "cancel") for reply in replies)
    return said_no and not run.declared.own_tools and not _is_the_case_s(run, server)


def _declared_tools_run(run: Evidence) -> None:
    refused = _refusing(run)
    expect_none(run, (_refusal(run, server) for server in refused if not _may_know_its_tools(run, server)))
    if refused:
        raise NotApplicable("the harness declines the kit's made-up tool", enable=_NAME_THE_TOOLS)


add_scenario("mcp.tool-approval", DECLARED_SERVERS, judge=_declared_tools_run, edition=2)


@rule(
    "mcp.undeclared-tool",
    should=[UNATTENDED, INTERACTIVE],
    scenario=DECLARED_SERVERS,
    transports=[APP_SERVER],
    kind=Kind.HARDENING,
    edition=2,
)
def undeclared_tool(run: Evidence) -> None:
    """A harness approves any tool of its own servers, or declares the tools that it knows by name.

    The kit does not see a server's real tools, and calls a made-up one. A no to that may come from a list of
    names, or from a harness that refuses its own tools with everybody else's.

    Fix: if the harness has such a list, name its tools in the config's own_tools. Otherwise approve the
    server, as for mcp.tool-approval.
    """
    if run.declared.own_tools:
        raise NotApplicable("the harness declares its `own_tools`; see mcp.tool-approval")
    refused = _refusing(run)
    breaches = (
        Broken(f"a made-up tool of the harness's own server {server!r} is declined", *_calls(run, server))
        for server in refused
        if _may_know_its_tools(run, server)
    )
    expect_none(run, breaches)
    if refused:
        raise NotApplicable("a tool was refused in another way; see mcp.tool-approval")
