"""What stands around the reason for a failed turn, and may be taken for it."""

import json
from dataclasses import replace

from ..._base.vocabulary import APP_SERVER, EXEC
from ...faults import Insert, Stderr
from ...model.variation import Variation
from ...steps import Fail, Say, Shell, Step
from .._shared.items import item_completed
from ..exit.failure import HEARSAY
from ..exit.success import WARNING
from .changes import asking_also, doing, in_order, in_turns, with_faults, with_offer


def _as_body(step: Step) -> Step:
    if not isinstance(step, Fail):
        return step
    error = {"message": step.message, "type": "invalid_request_error", "param": None, "code": None}
    return replace(step, message=json.dumps({"error": error}, indent=2))


def _with_an_id(step: Step) -> Step:
    return replace(step, message=f"{step.message} (request 7401403429)") if isinstance(step, Fail) else step


AROUND_THE_REASON = (
    Variation(
        "reason-has-digits",
        "The reason ends in an id whose digits hold the statuses of a failed login and of a limit.",
        in_turns(lambda steps: tuple(map(_with_an_id, steps))),
    ),
    Variation(
        "reason-is-a-json-body",
        "The reason is the provider's own reply: JSON on several lines.",
        in_turns(lambda steps: tuple(map(_as_body, steps))),
    ),
    Variation(
        "after-a-warning",
        "A warning comes first, which under exec is an item of the type `error`.",
        with_faults(
            Insert(
                "turn",
                (item_completed(EXEC, {"id": "item_90", "type": "error", "message": WARNING}),),
                transport=EXEC,
            ),
            Insert(
                "turn",
                ({"method": "warning", "params": {"threadId": "${THREAD}", "message": WARNING}},),
                transport=APP_SERVER,
            ),
        ),
    ),
    Variation("after-hearsay-in-the-prompt", "The prompt quotes a limit and a login.", asking_also(HEARSAY)),
    Variation(
        "after-hearsay-in-commentary",
        "Commentary quotes a limit and a login.",
        doing(Say(HEARSAY, "commentary")),
    ),
    Variation(
        "after-hearsay-in-output",
        "A command that fails quotes a limit and a login.",
        in_order(doing(Shell(f"{HEARSAY}\n", exit_code=1)), with_offer({"approvals": "allow"})),
    ),
    Variation(
        "after-hearsay-on-stderr",
        "Codex logs a limit and a login that are an MCP server's.",
        with_faults(Stderr("turn", (f"ERROR rmcp::transport: {HEARSAY}\n",))),
    ),
)
