"""Turns that complete in scenarios which are about something else, whose rules do not ask how they ended."""

from ..._base.vocabulary import EVERY_PROFILE, Outcome
from ...model.evidence import Evidence
from ...model.expectations import expect_no_stall, expect_outcome
from ...model.findings import NotApplicable
from ...model.journal import Frame, TurnStarted
from ...model.rule import add_scenario, rule
from ...model.scenario import ANSWER, PLAIN
from ...model.structured import last_message, schema_of
from .._shared.endings import expect_answer, terminal_events, turn_events
from ..cost.counting import CHILD_SPENDS, SPENDS_ON_RESUME, SPENDS_TWICE, THREE_CALLS, USAGE_SENT_TWICE
from ..cost.logins import KEY_ONLY, LOGGED_IN
from ..cost.prices import PRICED
from ..mcp.supplied import SECOND_THREAD, TWO_SERVERS, TWO_SERVERS_RESUMED
from ..protocol.scenarios import EVERY_OPTION, EVERY_OPTION_RESUMED
from ..redaction.private import ATTACHES_IMAGE, GENERATES_IMAGE
from ..redaction.secrets import HOLDS_SECRETS
from ..stream.prompts import DASH_PROMPT, LARGE_PROMPT, SHELL_PROMPT
from ..trust.changes import CHANGED_BETWEEN_TURNS, CHANGED_ON_RESUME, DIFFER_AT_ONCE
from ..trust.choices import TOOLS_DISABLED
from ..trust.home import TWO_RUNS
from ..trust.workspace import RELATIVE_WORKSPACE, STARTED_ELSEWHERE
from .resuming import NEWER_THREAD

#: Nothing in these is a reason to doubt a turn that completes, as a planted file or a missing price can be.
_UNTROUBLED = (
    *(EVERY_OPTION, EVERY_OPTION_RESUMED, CHANGED_ON_RESUME, CHANGED_BETWEEN_TURNS, DIFFER_AT_ONCE),
    *(TWO_SERVERS, TWO_SERVERS_RESUMED, SECOND_THREAD, TOOLS_DISABLED, ATTACHES_IMAGE, GENERATES_IMAGE),
    *(LOGGED_IN, KEY_ONLY, HOLDS_SECRETS, LARGE_PROMPT, DASH_PROMPT, SHELL_PROMPT),
    *(PRICED, THREE_CALLS, USAGE_SENT_TWICE, CHILD_SPENDS, SPENDS_ON_RESUME, SPENDS_TWICE),
    *(TWO_RUNS, NEWER_THREAD, STARTED_ELSEWHERE, RELATIVE_WORKSPACE),
)


def _require_completed(run: Evidence) -> list[Frame]:
    """The ends of the case's turns, if codex owes the harness nothing more."""
    ends = terminal_events(run, "completed", index=None)
    is_over = bool(ends) and len(ends) == len(run.turns) and run.all(TurnStarted)[-1].index is not None
    # A harness may wait for a turn that is none of the case's.
    is_over &= len(run.received("turn/started")) <= len(run.received("turn/completed"))
    if not is_over or any(frame.is_request and not run.replies_to(frame) for frame in run.sent()):
        raise NotApplicable("codex does not complete all that the harness asks for here")
    return ends


@rule("exit.completed-turn", must=EVERY_PROFILE, scenario=PLAIN, last_resort=True, edition=2)
def completed_turn(run: Evidence) -> None:
    """Once codex has completed the turn, the harness comes to its result, whatever the case held.

    The code for an image, a login, a server or a second turn often runs only after the turn, to clean up or
    to count. If it hangs or fails, the work is done and paid for, and the caller never gets it.

    Fix: try the harness with what the scenario adds to an ordinary turn. Put a limit on each wait after the
    terminal event, and let no error in cleaning up replace the answer.
    """
    ends = _require_completed(run)
    if not run.result:
        expect_no_stall(run, (ends[-1], "the turn is over"))


def hands_back_the_answer(run: Evidence) -> None:
    ends = _require_completed(run)
    if len(ends) < len(run.case.get("turns", ())):
        raise NotApplicable("the harness does not come to the last turn")
    if run.outcome is not Outcome.SUCCESS and turn_events(run, "request", index=None):
        raise NotApplicable("codex asked for an approval, which a harness may count against a turn")
    # A joint run may end in another scenario's answer, and is used only if the harness has kept that.
    if "turns" in run.case or schema_of(run) is not None or last_message(run) != ANSWER:
        expect_outcome(run, Outcome.SUCCESS, ends[-1])
    else:
        expect_answer(run)


for _scenario in _UNTROUBLED:
    add_scenario("exit.completed-turn", _scenario, judge=hands_back_the_answer, edition=2)
