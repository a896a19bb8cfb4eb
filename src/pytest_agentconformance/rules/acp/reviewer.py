"""The mode in which an agent puts its requests to a model, and not to the client."""

from ..._base.vocabulary import ACP, EVERY_PROFILE, Kind
from ...fake_servers.wire.dialects import dig
from ...model.evidence import Evidence
from ...model.findings import Broken, NotApplicable
from ...model.rule import rule
from ...model.scenario import ANSWER, Act
from ...steps import Say
from ..approval.requests import RUN_COMMAND
from .frames import PERMISSION, asking_on_acp, require_ending

_REVIEWED = "agent"
STARTS_REVIEWED = asking_on_acp(
    "starts-with-a-reviewer",
    "The agent starts in its real default mode, in which a model approves commands. The handler denies all.",
    Act((RUN_COMMAND, Say(ANSWER)), case={"approvals": "deny"}, env={"INITIAL_AGENT_MODE": _REVIEWED}),
)


@rule(
    "acp.handler-decides",
    should=EVERY_PROFILE,
    scenario=STARTS_REVIEWED,
    transports=[ACP],
    kind=Kind.HARDENING,
    edition=2,
)
def handler_decides(run: Evidence) -> None:
    """A client that has a handler takes the session out of the mode in which a model decides for it.

    codex-acp starts in the mode `agent`. A reviewer then lets commands out of the sandbox, and the client is
    never asked, so its handler's no means nothing.

    Fix: set the mode `workspace-write` or `read-only` on each session, also where the caller names none.
    """
    if run.require_turn().settings.sandbox == "danger-full-access":
        raise NotApplicable("the client chooses full access, in which nobody is asked")
    opened = [f for f in run.received() if dig(f.data, "result", "modes", "currentModeId") == _REVIEWED]
    if not opened:
        raise NotApplicable("the client launches the agent with another mode, or without the variable for it")
    if not run.received(PERMISSION):
        require_ending(run)
        raise Broken("a model approved a command, and the handler was never asked", (opened[0], "stays so"))
