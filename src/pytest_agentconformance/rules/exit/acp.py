"""The exit family, as far as ACP can express it. The agent stands where codex does."""

from dataclasses import replace

from ..._base.values import Json
from ..._base.vocabulary import Outcome
from ...faults import Answer, Cancel, Play, Postpone
from ...model.evidence import Evidence
from ...model.expectations import excerpt
from ...model.findings import Broken, NotApplicable, NotExercised
from ...model.rule import RULES
from ...model.scenario import PLAIN, Act
from ...steps import Hang, Shell
from .._shared.endings import (
    expect_answer,
    expect_last_word,
    expect_no_crash,
    expect_success,
    gives_reason,
    require_answer,
    terminal_events,
)
from ..acp import permissions
from ..acp.frames import CANCEL, acp_scenario, asking_on_acp, extend, on_acp
from ..acp.turns import CANCELLED_WHILE_ASKING, PROMPT_FAILS
from . import (
    aftermath,
    cancelling,
    concurrency,
    death,
    failure,
    follow_up,
    leftovers,
    next_turn,
    open_requests,
    ordering,
    processes,
    resuming,
    success,
    timeouts,
)

_REOPENING = ("session/load", "session/resume")

extend("exit.success", PLAIN)
extend("exit.final-answer", success.COMMENTS_THEN_ANSWERS)
# The real bridge reports most failed turns as `end_turn`, which no client could tell from a success.
extend("exit.failed-turn", PROMPT_FAILS)
extend("exit.reason-kept", failure.USAGE_LIMIT, failure.UNAUTHORIZED)
extend("exit.no-terminal-event", death.ENDS_EARLY)
extend("exit.crash", death.KILLED, death.PANICS)
extend("exit.startup-failure", death.BAD_CONFIG, death.BAD_ARGUMENT, death.NOT_EXECUTABLE)
extend("exit.relaunch-bounded", death.BAD_CONFIG, death.PANICS)
extend("exit.relaunch-bounded", death.KILLED, judge=death.runs_turn_once)
extend("exit.lingering", processes.LINGERS, processes.HELD_OPEN)
extend(
    "exit.no-orphans", *(check.scenario for check in RULES["exit.no-orphans"].checks if check.edition == 1)
)
extend("exit.wedged", on_acp(leftovers.WEDGED_AT_THE_END), edition=2)
extend("exit.wedged", leftovers.WEDGED_AND_CANCELLED, judge=leftovers.wedged_codex_is_cancelled, edition=2)
extend("exit.leftovers", leftovers.HELPER_STAYS, processes.HELD_OPEN, processes.LINGERS, edition=2)
extend("exit.own-words", death.PANICS, judge=aftermath.last_words_are_kept, edition=2)
extend("exit.session-kept", death.KILLED, cancelling.CANCELLED, timeouts.SILENT_TURN, edition=2)
extend("exit.wedged", on_acp(leftovers.WEDGED_IN_THE_TURN), judge=leftovers.wedged_codex_times_out, edition=2)
extend("exit.cancel", cancelling.CANCELLED)
extend("exit.cancel-early", on_acp(cancelling.CANCELLED_IN_HANDSHAKE))
extend(
    "exit.cancel-early", cancelling.CANCELLED_WHILE_OPENING, judge=cancelling.cancel_is_not_lost, edition=2
)
extend("exit.timeout", timeouts.SILENT_START, timeouts.SILENT_TURN)
extend("exit.busy-not-idle", timeouts.BUSY)
extend("exit.concurrent", on_acp(concurrency.INTERLEAVED))
extend("exit.shared-server-death", on_acp(concurrency.SERVER_DIES))
extend("exit.own-words", death.BAD_CONFIG, judge=aftermath.complaint_is_quoted, edition=2)
extend("exit.next-turn", cancelling.CANCELLED_THEN_OTHERS, judge=next_turn.outlives_cancel, edition=2)
extend("exit.next-turn", on_acp(next_turn.DIES_BETWEEN_TURNS), judge=next_turn.notices_death, edition=2)
extend("exit.follow-up", PLAIN, judge=follow_up.can_be_continued, edition=2)
extend("exit.follow-up", cancelling.CANCELLED_THEN_OTHERS, judge=follow_up.outlasts_cancel, edition=2)

KILLED_WHILE_ASKING = asking_on_acp(
    "killed-while-asking",
    "The agent asks to run a command, and dies by SIGKILL before it has an answer.",
    replace(open_requests.KILLED_WHILE_ASKING.act, plants=()),
)
ASKS_AFTER_CANCEL = asking_on_acp(
    "asks-after-cancel",
    "A permission request crosses `session/cancel`, and the agent ends the turn only once it has an answer.",
    Act(
        (failure.PARTIAL, Hang()),
        offer={"approvals": "ignore", "sandbox": "read-only"},
        faults=(Cancel("message"), replace(permissions.ask(9000), on=f"got:{CANCEL}")),
    ),
)
extend("exit.open-request", KILLED_WHILE_ASKING, edition=2)
extend(
    "exit.open-request",
    CANCELLED_WHILE_ASKING,
    ASKS_AFTER_CANCEL,
    judge=open_requests.cancel_gets_past_request,
    edition=2,
)
extend(
    "exit.open-request",
    permissions.UNHANDLED,
    permissions.HANDLER_THROWS,
    judge=open_requests.request_is_no_ending,
    edition=2,
)


def goes_on_after_notice(run: Evidence) -> None:
    notice = run.require_frame(lambda frame: '"willRetry":true' in frame.text, "a retry notice")
    expect_success(run, (notice, "not terminal"))


def goes_on_after_warning(run: Evidence) -> None:
    run.require_fault("stderr")
    expect_success(run, *((frame, "only a warning") for frame in run.frames if frame.fault))


extend("exit.retry-notice", success.RECONNECTS, judge=goes_on_after_notice)
extend("exit.warning-not-failure", success.WARNS, judge=goes_on_after_warning)

STRAGGLERS = acp_scenario(
    "stragglers",
    "An update overtakes the reply to `session/new`, and a tool call comes after the reply to the prompt.",
    Act(faults=(Postpone("reply:session/new", until="session/update"), Play("terminal", (Shell("late\n"),)))),
)
extend("exit.event-order", STRAGGLERS, judge=ordering.event_order)


def history_is_no_answer(run: Evidence) -> None:
    require_answer(run)
    if not run.sent("session/load"):
        raise NotApplicable("the harness does not load sessions, so no history is replayed")
    replayed = [(frame, "history") for frame in run.received() if frame.at < run.require_turn().at]
    history = [mark for mark in replayed if "agent_message_chunk" in mark[0].text]
    expect_answer(run, *history)
    expect_last_word(run, run.earlier[0].case["prompt"], *history)


def continues_own_session(run: Evidence) -> None:
    """A client may also continue a session by quoting its history to a new one."""
    own = run.earlier[0].require_turn()
    if not any(
        turn.thread != own.thread and run.earlier[0].case["prompt"] in turn.prompt for turn in run.turns
    ):
        resuming.resume_right_thread(run)


extend("exit.final-answer", resuming.NEWER_THREAD, judge=history_is_no_answer)
extend("exit.resume-right-thread", resuming.NEWER_THREAD, judge=continues_own_session)

SESSION_GONE = acp_scenario(
    "session-gone",
    "A session is continued, and the agent no longer has it.",
    Act(
        resumes=0,
        faults=tuple(
            Answer(method, error={"code": -32002, "message": "Session not found"}) for method in _REOPENING
        ),
    ),
    earlier=(Act(),),
)


def survives_refusal(run: Evidence) -> None:
    if not any(run.sent(method) for method in _REOPENING):
        raise NotApplicable("the harness neither loads nor resumes sessions")
    refusals = [(frame, "the refusal") for frame in run.frames if frame.fault]
    if not refusals:
        raise NotExercised("the agent never came to refuse the session")
    expect_no_crash(run, *refusals)
    if run.outcome is Outcome.SUCCESS and not terminal_events(run, "completed"):
        raise Broken("the harness reported success, and no turn completed", *refusals)


extend("exit.resume-refused", SESSION_GONE, judge=survives_refusal)

_INTERNAL: Json = {"code": -32603, "message": "Internal error", "data": {"details": resuming.NO_ROLLOUT}}
SESSION_GONE_IN_DATA = acp_scenario(
    "session-gone-as-internal-error",
    "A session is continued, and the agent refuses with an internal error that has the cause in its `data`.",
    Act(resumes=0, faults=tuple(Answer(method, error=_INTERNAL) for method in _REOPENING)),
    earlier=(Act(),),
)


def refusal_keeps_its_cause(run: Evidence) -> None:
    survives_refusal(run)
    if not run.turns and gives_reason(run) and "no rollout" not in f"{run.reason} {run.stderr}":
        refusals = [(frame, "the refusal") for frame in run.frames if frame.fault]
        raise Broken("the failure does not give the agent's reason", *refusals, detail=excerpt(run.reason))


extend("exit.resume-refused", SESSION_GONE_IN_DATA, judge=refusal_keeps_its_cause, edition=2)
