"""The less usual forms of a request for approval. They come ahead of the scenario's own."""

from ..._base.values import Json
from ..._base.vocabulary import APP_SERVER
from ...faults import Ask, Fault
from ...model.variation import Variation
from ..approval.replies import COMMAND, PATCH, PERMISSIONS
from ..approval.requests import RUN_COMMAND, command_request, complete, of_item, start
from .changes import doing, in_order, with_case, with_faults


def _asking(name: str, about: str, *faults: Fault) -> Variation:
    return Variation(name, about, with_faults(*faults), (APP_SERVER,))


def _command(id: int, params: Json, *, wait: bool = True) -> Ask:
    return Ask("turn", COMMAND, params, id, "all" if wait else False, "command")


_NORTH, _SOUTH, _SCRIPT = (
    command_request(f"call-{name}", f"./signal {name}", ["./signal"]) for name in ("north", "south", "script")
)
_HOST: Json = {
    "reason": 'Network access to "charts.invalid" is blocked by policy.',
    "networkApprovalContext": {"host": "charts.invalid", "protocol": "https"},
    "proposedNetworkPolicyAmendments": [{"host": "charts.invalid", "action": "allow"}],
}
_CHANGES: Json = {
    "type": "fileChange",
    "id": "call-tidy",
    "status": "inProgress",
    "changes": [
        {"path": "${HOME}/old.txt", "kind": {"type": "delete"}, "diff": ""},
        {"path": "${HOME}/a.txt", "kind": {"type": "update", "move_path": "${HOME}/b.txt"}, "diff": ""},
    ],
}
_FOLDERS: Json = {"network": None, "fileSystem": {"read": None, "write": ["${HOME}/charts"]}}

FORMS = (
    _asking(
        "two-requests-at-once",
        "Two commands wait for their approval at the same time.",
        start(_NORTH[0]),
        start(_SOUTH[0]),
        _command(9201, _NORTH[1], wait=False),
        _command(9202, _SOUTH[1]),
        complete("declined", _NORTH[0], _SOUTH[0]),
    ),
    _asking(
        "two-requests-for-one-item",
        "One command is asked about twice, each time with an `approvalId` and with no reason.",
        start(_SCRIPT[0]),
        *(_command(id, _SCRIPT[1] | {"approvalId": f"part-{id}", "reason": None}) for id in (9203, 9204)),
        complete("declined", _SCRIPT[0]),
    ),
    _asking(
        "request-without-command",
        "A request for a command's approval is about a host, and has neither a command nor an item.",
        _command(9205, of_item("network-charts") | _HOST),
    ),
    _asking(
        "request-for-a-folder",
        "A patch that deletes and moves files asks for its whole folder, and permissions name one too.",
        start(_CHANGES),
        Ask("turn", PATCH, of_item("call-tidy") | {"grantRoot": "${HOME}"}, 9206, where_codex_asks="patch"),
        complete("declined", _CHANGES),
        Ask(
            "turn",
            PERMISSIONS,
            of_item("call-folders") | {"cwd": "${WORKSPACE}", "reason": None, "permissions": _FOLDERS},
            9207,
            where_codex_asks="permissions",
        ),
    ),
)
ALLOWED_EACH_TURN = Variation(
    "command-allowed",
    "In each turn codex asks to run a command, and the handler allows it.",
    in_order(doing(RUN_COMMAND), with_case({"approvals": "allow"})),
    (APP_SERVER,),
)
