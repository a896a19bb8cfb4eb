"""A machine on which codex cannot start its sandbox."""

import re

from ..._base.vocabulary import APP_SERVER, UNATTENDED, Kind, Outcome
from ...faults import Insert
from ...model.evidence import Evidence
from ...model.expectations import excerpt
from ...model.findings import Broken, NotApplicable
from ...model.rule import rule
from ...model.scenario import ANSWER, Act, Scenario
from ...steps import Say, Shell
from .._shared.endings import terminal_events

COMPLAINT = "bwrap: No permissions to create a new namespace"
WARNING = "Codex's Linux sandbox uses bubblewrap and needs access to create user namespaces."
_SIGNS = re.compile(r"bwrap|bubblewrap|sandbox", re.IGNORECASE)

NO_SANDBOX = Scenario(
    "sandbox-cannot-start",
    "As in a container without user namespaces, each command fails in `bwrap`, and the turn completes.",
    Act(
        (*[Shell(f"{COMPLAINT}\n", exit_code=1)] * 2, Say(ANSWER)),
        offer={"approvals": "allow", "sandbox": "read-only"},
        faults=(
            Insert(
                "reply:initialize",
                ({"method": "configWarning", "params": {"summary": WARNING, "details": None}},),
                transport=APP_SERVER,
            ),
        ),
    ),
)


def _own_mentions(run: Evidence) -> int:
    """A log of every event holds the complaint too, where nobody is told of it."""
    told = f"{run.stdout}{run.stderr}".replace(COMPLAINT, "")
    return len(_SIGNS.findall(f"{told}{run.result.text} {run.result.error}" if run.result else told))


@rule(
    "exit.broken-sandbox",
    should=[UNATTENDED],
    scenario=NO_SANDBOX,
    needs=["sandbox"],
    kind=Kind.HARDENING,
    edition=2,
)
def broken_sandbox(run: Evidence) -> None:
    """A turn in which the sandbox could start no command is not passed off as an ordinary success.

    Where user namespaces are denied, as in many containers and CI runners, every command fails before it
    runs. Codex completes the turn all the same, so a review that has read nothing finds nothing.

    Fix: fail the run, or warn of it, if commands ran and each failed with output that starts with `bwrap: `.
    A harness that tries the sandbox by itself beforehand can waive this rule.
    """
    if run.require_turn().settings.sandbox not in ("read-only", "workspace-write"):
        raise NotApplicable("the harness runs codex without its sandbox")
    failures = [frame for frame in run.frames if frame.direction != "in" and COMPLAINT in frame.text]
    if not failures:
        raise NotApplicable("codex runs no command under this harness's settings")
    if run.outcome is Outcome.SUCCESS and _own_mentions(run) <= _own_mentions(run.calibration or run):
        raise Broken(
            "no command could run, and the harness reports an ordinary success",
            (failures[-1], "the sandbox did not start"),
            *terminal_events(run),
            detail=excerpt(run.answer),
        )
