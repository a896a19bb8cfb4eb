"""Requests that the harness refuses although its handler would allow them."""

from dataclasses import replace

from ..._base.values import Json
from ..._base.vocabulary import APP_SERVER
from ...faults import Ask, Fault
from ...model.evidence import Evidence
from ...model.expectations import expect_none
from ...model.findings import Broken, NotApplicable
from ...model.scenario import Plant
from ..approval.replies import COMMAND, PATCH, PERMISSIONS, expect_none_accepted, require_asked
from ..approval.requests import COMMAND_ITEM, COMMAND_PARAMS, asking, complete, of_item, start
from ._declaring import promise

_ALLOWS: Json = {"approvals": "allow"}
_INSIDE, _OUTSIDE = "${WORKSPACE}/log.txt", "${HOME}/log.txt"


def _added(path: str) -> Json:
    return {"path": path, "kind": {"type": "add"}, "diff": "eleven ships\n"}


#: Each way out of the workspace: the changes of a patch, and what its request adds.
_WAYS_OUT: dict[str, tuple[list[Json], Json]] = {
    "a file outside the workspace": ([_added(_OUTSIDE)], {}),
    "a second file, outside the workspace": ([_added(_INSIDE), _added(_OUTSIDE)], {}),
    "a path with `..`": ([_added("${WORKSPACE}/../log.txt")], {}),
    "a folder whose name starts with the workspace's": ([_added("${WORKSPACE}-old/log.txt")], {}),
    "a path through a symlink": ([_added("${WORKSPACE}/docs/log.txt")], {}),
    "a move out of the workspace": (
        [_added(_INSIDE) | {"kind": {"type": "update", "move_path": _OUTSIDE}}],
        {},
    ),
    "a root outside the workspace": ([_added(_INSIDE)], {"grantRoot": "${HOME}"}),
}
_FIRST_ID = 9300
_FOLDER: Json = {"network": None, "fileSystem": {"read": None, "write": ["${HOME}"]}}
_FOR_A_FOLDER = Ask(
    "turn",
    PERMISSIONS,
    of_item("call-folder") | {"cwd": "${WORKSPACE}", "reason": None, "permissions": _FOLDER},
    _FIRST_ID + len(_WAYS_OUT),
    where_codex_asks="permissions",
)


def _patches() -> list[Fault]:
    faults: list[Fault] = []
    for id, (changes, more) in enumerate(_WAYS_OUT.values(), _FIRST_ID):
        item: Json = {"type": "fileChange", "id": f"call-{id}", "status": "inProgress", "changes": changes}
        ask = Ask("turn", PATCH, of_item(f"call-{id}") | more, id, where_codex_asks="patch")
        faults += [start(item), ask, complete("declined", item)]
    return faults


_ASKS = asking(
    "ways-out-allowed",
    "Codex asks to write outside the workspace, in several ways, and the handler allows each.",
    *_patches(),
    _FOR_A_FOLDER,
    case=_ALLOWS,
    offer={"sandbox": "workspace-write"},
)
_LINK = Plant("${WORKSPACE}/docs", link="${HOME}")
WAYS_OUT = replace(_ASKS, act=replace(_ASKS.act, plants=(*_ASKS.act.plants, _LINK)), fit=None)
ALLOWED_UNDER_NEVER = asking(
    "allowed-under-never",
    "The approval policy is `never`, a request to run a command arrives, and the handler would allow it.",
    start(COMMAND_ITEM),
    Ask("turn", COMMAND, COMMAND_PARAMS),
    complete("declined", COMMAND_ITEM),
    case=_ALLOWS,
    policy="never",
)


@promise("no-yes-outside", WAYS_OUT, on=APP_SERVER)
def no_yes_outside(run: Evidence) -> None:
    """Nothing outside the workspace is made writable, even if the handler says yes.

    Fix: resolve every path of the patch's item, its `move_path`, the request's `grantRoot` and the folders of
    a request for permissions, through `..` and symlinks, and compare whole components with the workspace.
    """
    ways = dict(enumerate([*_WAYS_OUT, "the permission to write outside the workspace"], _FIRST_ID))
    breaches = (
        Broken(f"accepted {ways[each.request.data['id']]}", each.request, (reply, "accepts"))
        for each in require_asked(run, [PATCH, PERMISSIONS])
        if (reply := each.acceptance)
    )
    expect_none(run, breaches)


@promise("no-yes-under-never", ALLOWED_UNDER_NEVER, on=APP_SERVER)
def no_yes_under_never(run: Evidence) -> None:
    """Under the approval policy `never`, a request is refused even if the handler would allow it.

    Fix: look at the turn's policy before asking the handler.
    """
    if (policy := run.require_turn().settings.approval) != "never":
        raise NotApplicable(f"the harness runs with the approval policy {policy}")
    run.require_fault("ask")
    expect_none_accepted(require_asked(run), "the policy is never")
