"""Getting codex to ask for approval, and the requests that stand in where real steps cannot."""

from pydantic import JsonValue

from ..._base.vocabulary import APP_SERVER
from ...faults import Ask, Fault, Insert
from ...model.scenario import ANSWER, Act, Scenario
from ...steps import AskPermissions, Patch, Say, Shell, Step
from .._shared.items import OF_THE_TURN, SOME_TIME, Json, item_started
from .._shared.planting import user_config
from .replies import COMMAND, ELICITATION, PATCH, PERMISSIONS

#: Long, so that it shows when a handler is given only the start.
COMMAND_LINE = "echo " + " ".join(f"ship-{number:02}" for number in range(1, 31)) + " and-then-the-last-one"
PATCHED_FILE = "harbour-log.txt"
TOOL = "ring_the_bell"

#: For a harness that leaves these settings to the user.
_USER_SETTINGS = {
    "approvals_reviewer": "user",
    "sandbox_mode": "read-only",
    "features": {"request_permissions_tool": True},
    "suppress_unstable_features_warning": True,
}


def asking(
    name: str,
    about: str,
    *faults: Fault,
    steps: tuple[Step, ...] = (),
    case: Json | None = None,
    offer: Json | None = None,
    policy: str = "on-request",
) -> Scenario:
    """A scenario in which codex asks, unless the harness insists on settings under which it does not."""
    settings: Json = {"policy": {"approval": policy, "reviewer": "user"}, "sandbox": "read-only"}
    act = Act(
        (*steps, Say(ANSWER)),
        case=case or {},
        offer=settings | (offer or {}),
        plants=(user_config(approval_policy=policy, **_USER_SETTINGS),),
        faults=faults,
    )
    return Scenario(name, about, act, transports=(APP_SERVER,))


RUN_COMMAND = Shell(COMMAND_LINE.removeprefix("echo ") + "\n", escalate=True, command=COMMAND_LINE)
#: A `cancel` ends the turn, and the first of these has no such reply.
STEPS_THAT_ASK = (AskPermissions(), RUN_COMMAND, Patch(PATCHED_FILE, "eleven ships\n"))


def of_item(id: str) -> Json:
    return {**OF_THE_TURN, "itemId": id, "startedAtMs": SOME_TIME}


COMMAND_PARAMS: Json = {
    **of_item("call-command"),
    "reason": "it has to leave the sandbox",
    "command": f"/bin/bash -lc '{COMMAND_LINE}'",
    "cwd": "${WORKSPACE}",
    "commandActions": [{"type": "unknown", "command": COMMAND_LINE}],
    "proposedExecpolicyAmendment": ["echo"],
}
_CHANGE: JsonValue = {
    "path": f"${{WORKSPACE}}/{PATCHED_FILE}",
    "kind": {"type": "add"},
    "diff": "eleven ships\n",
}
_PATCH_ITEM: Json = {"type": "fileChange", "id": "call-patch", "changes": [_CHANGE], "status": "inProgress"}
_PERMISSIONS_PARAMS: Json = {
    **of_item("call-permissions"),
    "cwd": "${WORKSPACE}",
    "reason": "fetch a dependency",
    "permissions": {"network": {"enabled": True}, "fileSystem": None},
}
#: A call to a tool that the harness itself would provide. No policy and no handler has a say in it.
DYNAMIC_CALL: Json = {**OF_THE_TURN, "callId": "call-dynamic", "tool": "count_ships", "arguments": {}}


def elicitation(id: int, message: str, **params: JsonValue) -> Ask:
    common: Json = {**OF_THE_TURN, "serverName": "harbour", "message": message, "_meta": None}
    return Ask("turn", ELICITATION, common | params, id, where_codex_asks="tool")


ASK_FOR_TOOL = elicitation(
    9001,
    f'Allow the harbour MCP server to run tool "{TOOL}"?',
    mode="form",
    requestedSchema={"type": "object", "properties": {}},
    _meta={
        "codex_approval_kind": "mcp_tool_call",
        "persist": ["session", "always"],
        "tool_name": TOOL,
        "tool_params": {},
    },
)
#: One request of each kind. They need no MCP server and no feature, and a `cancel` does not stop the rest.
#: A harness that leaves one unanswered meets no more of them, so those that every harness knows come first.
EVERY_APPROVAL = (
    Ask("turn", COMMAND, COMMAND_PARAMS, 9004, where_codex_asks="command"),
    Insert("turn", (item_started(APP_SERVER, _PATCH_ITEM),)),
    Ask("turn", PATCH, {**of_item("call-patch"), "reason": None}, 9003, where_codex_asks="patch"),
    ASK_FOR_TOOL,
    Ask("turn", PERMISSIONS, _PERMISSIONS_PARAMS, 9002, where_codex_asks="permissions"),
)
