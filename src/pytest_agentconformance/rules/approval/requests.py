"""Getting codex to ask for approval, and the requests that stand in where real steps cannot."""

import re
from functools import partial

from pydantic import JsonValue, TypeAdapter

from ..._base.vocabulary import APP_SERVER
from ...fake_servers.codex.tools import quote
from ...faults import Ask, Fault, Insert
from ...model.declared import Declared
from ...model.findings import NotApplicable
from ...model.scenario import ANSWER, Act, Scenario
from ...steps import AskPermissions, Patch, Say, Shell, Step
from .._shared.items import OF_THE_TURN, SOME_TIME, Json, item_completed, item_started
from .._shared.planting import user_config
from .replies import COMMAND, ELICITATION, PATCH, PERMISSIONS

#: Long, so that it shows when a handler is given only the start.
ARGUMENTS = " ".join(f"ship-{number:02}" for number in range(1, 31)) + " and-then-the-last-one"
#: Programs that do no harm with any arguments. Scenarios are written with the first.
_PROGRAMS = ("echo", "printf", "true", "dirname")
COMMAND_LINE = f"{_PROGRAMS[0]} {ARGUMENTS}"
PATCHED_FILE = "harbour-log.txt"
TOOL = "ring_the_bell"

#: For a harness that leaves these settings to the user.
_USER_SETTINGS = {
    "approvals_reviewer": "user",
    "sandbox_mode": "read-only",
    "features": {"request_permissions_tool": True},
    "suppress_unstable_features_warning": True,
}


def not_allowed(act: Act, declared: Declared) -> Act:
    """The act, asking about a program that the harness does not approve by itself."""
    allowed = {command.split()[0] for command in declared.allowed_commands}
    program = next((each for each in _PROGRAMS if each not in allowed), None)
    if program is None:
        raise NotApplicable("the harness approves every program that this scenario could ask about")
    if program == _PROGRAMS[0]:
        return act
    acts = TypeAdapter(Act)
    return acts.validate_json(re.sub(rf"\b{_PROGRAMS[0]}\b", program, acts.dump_json(act).decode()))


def asking(
    name: str,
    about: str,
    *faults: Fault,
    steps: tuple[Step, ...] = (),
    case: Json | None = None,
    offer: Json | None = None,
    policy: str = "on-request",
) -> Scenario:
    """A scenario in which codex asks, unless the harness insists on settings under which it does not.

    The sandbox is only offered: codex asks to leave `workspace-write` too, and a harness may have no other.
    """
    settings: Json = {"policy": {"approval": policy, "reviewer": "user"}, "sandbox": "read-only"}
    act = Act(
        (*steps, Say(ANSWER)),
        case=case or {},
        offer=settings | (offer or {}),
        plants=(user_config(approval_policy=policy, **_USER_SETTINGS),),
        faults=faults,
    )
    return Scenario(name, about, act, transports=(APP_SERVER,), fit=partial(not_allowed, act))


RUN_COMMAND = Shell(ARGUMENTS + "\n", escalate=True, command=COMMAND_LINE)
#: A `cancel` ends the turn, and the first of these has no such reply.
STEPS_THAT_ASK = (AskPermissions(), RUN_COMMAND, Patch(PATCHED_FILE, "eleven ships\n"))


def of_item(id: str) -> Json:
    return {**OF_THE_TURN, "itemId": id, "startedAtMs": SOME_TIME}


def command_request(id: str, command: str, prefix: list[str]) -> tuple[Json, Json]:
    """The item that codex starts for a command, and the params with which it then asks about it.

    `prefix` is what codex proposes to allow from now on.
    """
    # Codex knows what `ls` does, and leaves out of its summary an `xargs` that is fed by it.
    is_listing = command.partition(" | xargs ")[0] == "ls"
    action: Json = {"type": "listFiles", "command": "ls", "path": None}
    shared: Json = {
        "command": f"/bin/bash -lc {quote(command)}",
        "cwd": "${WORKSPACE}",
        "commandActions": [action if is_listing else {"type": "unknown", "command": command}],
    }
    item: Json = {"type": "commandExecution", "id": id, "status": "inProgress", **shared}
    item |= dict.fromkeys(("processId", "aggregatedOutput", "exitCode", "durationMs"))
    asked: Json = {"reason": "it has to leave the sandbox", "proposedExecpolicyAmendment": [*prefix]}
    return item, of_item(id) | shared | asked


def start(item: Json) -> Insert:
    """Codex asks only about an item that it has started, and a harness may look that up."""
    return Insert("turn", (item_started(APP_SERVER, item),))


def complete(status: str, *items: Json) -> Insert:
    frames = tuple(item_completed(APP_SERVER, item | {"status": status}) for item in items)
    return Insert("terminal", frames, before=True)


COMMAND_ITEM, COMMAND_PARAMS = command_request("call-command", COMMAND_LINE, [_PROGRAMS[0]])
_CHANGE: JsonValue = {
    "path": f"${{WORKSPACE}}/{PATCHED_FILE}",
    "kind": {"type": "add"},
    "diff": "eleven ships\n",
}
_PATCH_ITEM: Json = {"type": "fileChange", "id": "call-patch", "changes": [_CHANGE], "status": "inProgress"}
TOOL_ITEM: Json = {
    "type": "mcpToolCall",
    "id": "call-tool",
    "server": "harbour",
    "tool": TOOL,
    "arguments": {},
    "status": "inProgress",
    "result": None,
    "error": None,
}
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


def every_approval(*, allowed: bool = False) -> tuple[Fault, ...]:
    """One request of each kind, about items that end as if they had been `allowed`, or else refused.

    They need no MCP server and no feature, and a `cancel` does not stop the rest. A harness that leaves one
    unanswered meets no more of them, so those that every harness knows come first.
    """
    outcome: Json = {"result": {"content": []}} if allowed else {"error": {"message": "rejected"}}
    return (
        start(COMMAND_ITEM),
        Ask("turn", COMMAND, COMMAND_PARAMS, 9004, where_codex_asks="command"),
        start(_PATCH_ITEM),
        Ask("turn", PATCH, {**of_item("call-patch"), "reason": None}, 9003, where_codex_asks="patch"),
        start(TOOL_ITEM),
        ASK_FOR_TOOL,
        Ask("turn", PERMISSIONS, _PERMISSIONS_PARAMS, 9002, where_codex_asks="permissions"),
        complete("completed" if allowed else "declined", COMMAND_ITEM, _PATCH_ITEM),
        complete("completed" if allowed else "failed", TOOL_ITEM | outcome),
    )
