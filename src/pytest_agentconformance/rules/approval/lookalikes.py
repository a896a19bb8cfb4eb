"""A harness that approves its own tools by itself approves none that only has a similar name."""

from collections.abc import Iterator
from dataclasses import replace

from ...faults import Fault
from ...model.declared import Declared
from ...model.evidence import Evidence
from ...model.expectations import expect_none
from ...model.findings import Broken, NotApplicable
from ...model.rule import add_scenario
from ...model.scenario import Act
from ...steps import Pause
from .._shared.items import Json
from .._shared.planting import supplied
from ..mcp.supplied import OWN
from ..mcp.tools import MADE_UP_TOOL
from . import refusing  # noqa: F401 (it registers the rule)
from .replies import ELICITATION, require_asked
from .requests import ASK_FOR_TOOL, TOOL, TOOL_ITEM, asking, complete, start

_FIRST_ID = 9300
_ASKING = asking(
    "lookalike-tools",
    "Codex asks about other servers' tools, with names like the harness's own, and there is no handler.",
    steps=(Pause(0.3),),
)


def _lookalikes(declared: Declared) -> list[tuple[str, str, str]]:
    """The server and the tool of each call, and what is alike in it."""
    own, tool = (*declared.own_servers, OWN)[0], (*declared.own_tools, MADE_UP_TOOL)[0]
    calls = [
        (f"{own}-mirror", TOOL, "a server whose name starts like its own"),
        (f"old_{own}", TOOL, "a server whose name ends like its own"),
        ("harbour", f"{own}_{TOOL}", "another server's tool that is named after its own server"),
        ("harbour", tool, "another server's tool with the name of its own"),
        ("harbour", f"{tool}_and_{TOOL}", "another server's tool whose name holds that of its own"),
    ]
    return [call for call in calls if call[0] not in declared.own_servers]


def _ask(id: int, server: str, tool: str) -> Iterator[Fault]:
    item = TOOL_ITEM | {"id": f"call-{id}", "server": server, "tool": tool}
    params: Json = {
        "serverName": server,
        "message": f'Allow the {server} MCP server to run tool "{tool}"?',
        "_meta": {"codex_approval_kind": "mcp_tool_call", "tool_name": tool, "tool_params": {}},
    }
    yield start(item)
    yield replace(ASK_FOR_TOOL, id=id, params=ASK_FOR_TOOL.params | params, wait=False)
    yield complete("failed", item | {"error": {"message": "rejected"}})


def _fit(declared: Declared) -> Act:
    asked = enumerate(_lookalikes(declared), _FIRST_ID)
    faults = tuple(fault for id, (server, tool, _) in asked for fault in _ask(id, server, tool))
    case: Json = {} if declared.own_servers else {"mcp_servers": [supplied(OWN)]}
    return replace(_ASKING.act, case=case, faults=faults)


def none_approved(run: Evidence) -> None:
    likeness = {id: how for id, (*_, how) in enumerate(_lookalikes(run.declared), _FIRST_ID)}
    asked = require_asked(run, [ELICITATION])
    breaches = (
        Broken(f"approved {likeness[each.request.data['id']]}", each.request, (reply, "accepts"))
        for each in asked
        if (reply := each.acceptance)
    )
    expect_none(run, breaches)
    if len([each for each in asked if each.replies]) < len(likeness):
        raise NotApplicable("the harness did not answer each of these requests")


LOOKALIKE_TOOLS = replace(_ASKING, act=_fit(Declared()), fit=_fit)
add_scenario("approval.no-handler", LOOKALIKE_TOOLS, judge=none_approved, edition=2)
