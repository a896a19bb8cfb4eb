"""The acp family, on what ends a turn."""

from ..._base.vocabulary import ACP, EVERY_PROFILE, Kind, Outcome
from ...fake_servers.wire.dialects import dig
from ...faults import Cancel, Edit, Insert, Play
from ...model.evidence import Evidence
from ...model.expectations import excerpt, expect_no_stall, expect_outcome
from ...model.findings import Broken, NotApplicable, NotExercised
from ...model.journal import Ended, Frame
from ...model.rule import rule
from ...model.scenario import ANSWER, Act
from ...steps import Fail, Pause, Say, Shell
from ..approval.requests import RUN_COMMAND
from ..exit.cancelling import CANCELLED, codex_outlived, require_cancel
from .frames import (
    CANCEL,
    PROMPT,
    acp_scenario,
    asking_on_acp,
    choice,
    notification,
    prompts,
    require_ending,
    require_permission_requests,
)

STOPS = [
    acp_scenario(
        f"stops-with-{reason.replace('_', '-')}",
        f"After a message, the reply to the prompt has the stop reason `{reason}`.",
        Act(faults=(Edit("terminal", put={"/result/stopReason": reason}),)),
    )
    for reason in ("cancelled", "refusal", "max_tokens")
]
PROMPT_FAILS = acp_scenario(
    "prompt-fails",
    "After a message the account's usage limit is hit, and the prompt gets an error reply.",
    Act((Say("Let me start with the logs."), Shell("ok\n"), Fail(cause="usage-limit"))),
)


@rule(
    "acp.stop-reason",
    must=EVERY_PROFILE,
    scenario=[*STOPS, PROMPT_FAILS],
    transports=[ACP],
    corrected=[each.name for each in STOPS],
)
def stop_reason(run: Evidence) -> None:
    """Only the stop reason `end_turn` is a success.

    A reply to `session/prompt` says that the turn is over, not that the work was done. A client that goes
    idle on any reply presents a refusal or a cut-off answer as finished.

    Fix: report success for `end_turn` alone, and treat every other stop reason and an error reply as an
    ending that the user has to see.
    """
    ending = require_ending(run)
    expect_no_stall(run, ending)
    if run.outcome is Outcome.SUCCESS:
        if _ended_well_later(run, ending):
            raise NotApplicable("the client prompts the session again, and that turn ends with `end_turn`")
        how = (
            "an error" if "error" in ending.data else f"the stop reason {ending.data['result']['stopReason']}"
        )
        raise Broken(f"reported success for a turn that ended with {how}", (ending, "not a success"))


def _ended_well_later(run: Evidence, ending: Frame) -> bool:
    session = prompts(run)[0].params["sessionId"]
    later = (
        each for each in run.sent(PROMPT) if each.at > ending.at and each.params.get("sessionId") == session
    )
    replies = (reply for prompt in later for reply in run.replies_to(prompt))
    return any(dig(reply.data, "result", "stopReason") == "end_turn" for reply in replies)


_LOOKALIKES = (
    notification("_codex/stream_error", message="Reconnecting... 1/5"),
    notification("_codex/task_complete"),
    notification("_session/compaction_completed", status="completed"),
)
FALSE_ENDINGS = acp_scenario(
    "false-endings",
    "Before the answer, a tool call fails and notifications with `error` and `complete` in their names come.",
    Act(
        (Shell("no such file\n", exit_code=3), Pause(0.5), Say(ANSWER)),
        faults=(Insert("usage", lines=_LOOKALIKES),),
    ),
)


@rule(
    "acp.not-a-status",
    must=EVERY_PROFILE,
    scenario=FALSE_ENDINGS,
    transports=[ACP],
    builds_on=["exit.success"],
)
def not_a_status(run: Evidence) -> None:
    """No notification ends a turn or fails it, whatever it is called.

    Tool calls fail all the time in turns that succeed, and agents name their own notifications as they like.

    Fix: let the reply to `session/prompt` alone decide when a turn is over and how it went.
    """
    run.require_turn()
    failed = run.require_frame(lambda frame: '"status":"failed"' in frame.text, "the failed tool call")
    marks = [(frame, "not a status") for frame in run.frames if frame is failed or frame.fault]
    expect_outcome(run, Outcome.SUCCESS, *marks)
    endings = run.replies_to(prompts(run)[0])
    if not endings or endings[0].at > run.ended_at or endings[0].data["result"]["stopReason"] != "end_turn":
        raise Broken("reported success before the turn was over", *marks, detail=excerpt(run.answer))


GATEWAY_TIMEOUT = acp_scenario(
    "gateway-timeout",
    "The prompt gets a gateway's timeout error, and the agent's updates go on.",
    Act(
        (Say("This will take a while."),),
        faults=(
            Edit(
                "terminal",
                put={
                    "/error": {"code": -32603, "message": "504 Gateway Timeout: upstream request timed out"}
                },
                remove=("/result",),
                name="gateway-timeout",
            ),
            Play("terminal", steps=(Shell("deployed\n"), Say("Still working."))),
        ),
    ),
)


@rule(
    "acp.slow-prompt",
    must=EVERY_PROFILE,
    scenario=GATEWAY_TIMEOUT,
    transports=[ACP],
    kind=Kind.HARDENING,
    corrected=True,
)
def slow_prompt(run: Evidence) -> None:
    """A prompt that times out on the way is not sent again while the agent is still working on it.

    A gateway gives up on the reply and the agent goes on. A retry, in that session or a new one, does the
    work twice in one checkout. ACP itself allows a new prompt after any reply, so this is a safeguard.

    Fix: keep following the session's updates or report a failure; cancel the session before any retry.
    """
    run.require_fault("gateway-timeout")
    timeout = require_ending(run)
    first, *repeated = prompts(run)
    # A session that the prompt is not sent to again, such as one for a title, repeats no work.
    elsewhere = {frame.params["sessionId"] for frame in repeated}
    opened = [
        frame
        for frame in run.sent("session/new")
        if frame.at > timeout.at
        and any(dig(reply.data, "result", "sessionId") in elsewhere for reply in run.replies_to(frame))
    ]
    for again in sorted([*repeated, *opened], key=lambda frame: frame.at):
        if not _stopped_before(run, first, again):
            what = "opened a second session" if again in opened else "sent the prompt again"
            raise Broken(f"{what} while the agent was still working", (timeout, "the turn goes on"), again)


def _stopped_before(run: Evidence, prompt: Frame, later: Frame) -> bool:
    """Whether the harness had cancelled the prompt's session, closed it or ended its agent."""
    stops = [
        frame
        for frame in (*run.sent(CANCEL), *run.sent("session/close"))
        if frame.params.get("sessionId") == prompt.params["sessionId"]
    ]
    # An agent that is killed outright journals no end, and no later sign of life either.
    gone = later.launch != prompt.launch and all(
        event.at < later.at
        for event in run.all(Ended)
        if event.launch == prompt.launch and event.kind != "exit"
    )
    return gone or any(prompt.at < stop.at < later.at for stop in stops)


CANCELLED_WHILE_ASKING = asking_on_acp(
    "cancelled-while-asking",
    "The harness is cancelled while a permission request waits for a handler that never answers.",
    Act(
        (RUN_COMMAND, Say(ANSWER)),
        case={"approvals": "ignore"},
        faults=(Cancel("request"),),
    ),
)


@rule(
    "acp.cancel",
    must=EVERY_PROFILE,
    scenario=[CANCELLED, CANCELLED_WHILE_ASKING],
    transports=[ACP],
    corrected=True,
)
def cancel(run: Evidence) -> None:
    """Cancelling sends `session/cancel`, and answers each open permission request with `cancelled`.

    An agent behind a socket or a sandbox outlives its client, and one that waits for a permission waits for
    ever. ACP lets a client end its agent instead, so where that works the notification is only a safeguard.
    `session/close` cancels too.

    Fix: send the notification `session/cancel`, then reply `{"outcome": {"outcome": "cancelled"}}` to every
    `session/request_permission` that is still open.
    """
    prompt = prompts(run)[0]
    asked = require_permission_requests(run) if run.scenario == CANCELLED_WHILE_ASKING.name else []
    cancelled_at = require_cancel(run)
    stops = [*(frame for frame in run.sent(CANCEL) if not frame.is_request), *run.sent("session/close")]
    told = [frame.at for frame in stops if frame.params.get("sessionId") == prompt.params["sessionId"]]
    if not told:
        raise Broken(
            "cancelled, and sent no `session/cancel` notification for the session",
            prompt,
            kind=None if run.stopped or codex_outlived(run) or run.sent(CANCEL) else Kind.HARDENING,
        )
    for request in asked:
        replies = run.replies_to(request)
        if not replies:
            raise Broken("cancelled, and left a permission request unanswered", (request, "never answered"))
        if choice(request, replies[0]) != "cancelled" and replies[0].at > min(told):
            raise Broken(
                "cancelled, and did not answer a permission request with `cancelled`", request, *replies
            )
    if asked and all(run.replies_to(request)[0].at < cancelled_at for request in asked):
        raise NotExercised("the client had answered the permission request before the cancel")
