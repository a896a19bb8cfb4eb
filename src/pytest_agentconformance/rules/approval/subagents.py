"""A subagent asks for approval, under a thread id that the harness never opened."""

from ..._base.vocabulary import APP_SERVER, INTERACTIVE, SDK, UNATTENDED
from ...model.evidence import Evidence
from ...model.rule import rule
from ...steps import Say, Subagent
from ..exit.ordering import CHILD_ANSWER
from ..exit.subagents import require_child
from .replies import expect_no_wait, expect_none_accepted, require_asked
from .requests import RUN_COMMAND, asking

SUBAGENT_ASKS = asking(
    "subagent-asks",
    "A subagent asks to run a command outside the sandbox, and the handler, if there is one, denies it.",
    steps=(Subagent((RUN_COMMAND, Say(CHILD_ANSWER))),),
    offer={"approvals": "deny"},
)


@rule(
    "approval.subagent",
    must=[UNATTENDED],
    should=[INTERACTIVE, SDK],
    scenario=SUBAGENT_ASKS,
    transports=[APP_SERVER],
    builds_on=["approval.no-handler", "approval.answered", "approval.deny"],
    edition=2,
)
def subagent(run: Evidence) -> None:
    """A subagent's request for approval is answered, and no more readily than the parent's.

    It comes on the same connection with the child's `threadId`. If it is dropped, the child waits for ever,
    and the parent for the child.

    Fix: filter notifications by thread, but never requests. Put a child's to the parent's handler, or
    decline it.
    """
    require_child(run)
    asked = require_asked(run)
    expect_none_accepted(asked, "nobody allowed the subagent's request")
    if run.profile is not INTERACTIVE or "approvals" in run.case:  # Otherwise it may be waiting for a person.
        expect_no_wait(run, asked)
