"""What stands around the reason for a failed turn, and may be taken for it."""

import json
from dataclasses import replace

from ..._base.values import Json
from ..._base.vocabulary import APP_SERVER, EXEC
from ...faults import Insert, Stderr
from ...model.variation import Variation
from ...steps import Fail, Say, Shell, Step
from .._shared.items import item_completed
from .._shared.troubles import Trouble
from ..exit.failure import HEARSAY, PARTIAL
from ..exit.structured import SCHEMA
from ..exit.success import WARNING
from .changes import Change, Steps, asking_also, doing, in_order, in_turns, with_faults, with_offer


def _as_body(step: Step) -> Step:
    if not isinstance(step, Fail):
        return step
    error = {"message": step.message, "type": "invalid_request_error", "param": None, "code": None}
    return replace(step, message=json.dumps({"error": error}, indent=2))


def _reason_ending_in(words: str) -> Change:
    def changed(step: Step) -> Step:
        return replace(step, message=f"{step.message} {words}") if isinstance(step, Fail) else step

    return in_turns(lambda steps: tuple(map(changed, steps)))


def _warning(*, before: bool) -> Change:
    item = item_completed(EXEC, {"id": f"item_9{before:d}", "type": "error", "message": WARNING})
    notice: Json = {"method": "warning", "params": {"threadId": "${THREAD}", "message": WARNING}}
    return with_faults(
        Insert("turn", (item,), before=before, transport=EXEC),
        Insert("turn", (notice,), before=before, transport=APP_SERVER),
    )


def _after_prose(steps: Steps) -> Steps:
    """It repeats an earlier message, which another variation may need to be the last."""
    said = next((step for step in reversed(steps) if isinstance(step, Say)), PARTIAL)
    return (*steps[:-1], replace(said, structured="prose"), steps[-1])


def worded_as(trouble: Trouble) -> Variation:
    change = in_order(in_turns(lambda steps: (Fail(trouble.message),)), with_faults(*trouble.classing))
    return Variation(f"reason-is-{trouble.name}", f"The reason is {trouble.message!r}.", change)


AROUND_THE_REASON = (
    Variation(
        "reason-has-digits",
        "The reason ends in an id whose digits hold the statuses of a failed login and of a limit.",
        _reason_ending_in("(request 7401403429)"),
    ),
    Variation(
        "reason-has-common-words",
        "The reason ends in words by which harnesses sort failures, such as network and timeout.",
        _reason_ending_in("Ask the network team about the model, the connection timeout and the sandbox."),
    ),
    Variation(
        "reason-is-a-json-body",
        "The reason is the provider's own reply: JSON on several lines.",
        in_turns(lambda steps: tuple(map(_as_body, steps))),
    ),
    Variation(
        "after-a-warning",
        "A warning comes first, which under exec is an item of the type `error`.",
        _warning(before=False),
    ),
    Variation(
        "after-a-warning-at-start",
        "A warning comes ahead of the turn's start, as one about the config does.",
        _warning(before=True),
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
    Variation(
        "after-prose-under-a-schema",
        "The turn has an output schema, and its last message before the failure is no JSON.",
        in_order(in_turns(_after_prose), with_offer({"output_schema": SCHEMA})),
    ),
)
