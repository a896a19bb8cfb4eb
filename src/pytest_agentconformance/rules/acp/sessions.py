"""The acp family, on setting a session up."""

import os
from collections.abc import Iterator

from ..._base.vocabulary import ACP, EVERY_PROFILE, INTERACTIVE, SDK, UNATTENDED, Outcome
from ...fake_servers.wire.dialects import dig
from ...faults import Answer, Edit, Wait
from ...model.evidence import Evidence
from ...model.expectations import expect_no_stall, expect_outcome
from ...model.findings import Broken, NotApplicable, NotExercised
from ...model.journal import Frame
from ...model.rule import rule
from ...model.scenario import PLAIN, Act, Turn
from .frames import PROMPT, acp_scenario

#: Where the reply to `initialize` advertises each optional method.
ADVERTISED_AS = {
    "session/load": ("loadSession",),
    "session/set_title": ("sessionCapabilities", "title"),
    "logout": ("auth", "logout"),
    **{
        f"session/{name}": ("sessionCapabilities", name)
        for name in ("close", "delete", "fork", "list", "options", "resume")
    },
}

_MINIMAL = Edit("reply:initialize", put={"/result/agentCapabilities": {}}, nth=0)
MINIMAL_AGENT = acp_scenario(
    "minimal-agent", "The agent advertises no optional method.", Act(faults=(_MINIMAL,))
)
MINIMAL_AGENT_AGAIN = acp_scenario(
    "minimal-agent-again",
    "A session is to be continued on an agent that advertises neither loading nor resuming.",
    Act(faults=(_MINIMAL,), resumes=0),
    earlier=(Act(faults=(_MINIMAL,)),),
)
SLOW_OPENING = acp_scenario(
    "slow-opening",
    "Two turns start at once, and the first `session/new` is slow.",
    Act(
        turns=(Turn(), Turn(case={"new_thread": True})),
        case={"concurrent": True},
        faults=(Wait("reply:session/new", seconds=0.5, before=True),),
    ),
)


@rule(
    "acp.session-setup",
    must=EVERY_PROFILE,
    scenario=[PLAIN, MINIMAL_AGENT, MINIMAL_AGENT_AGAIN, SLOW_OPENING],
    transports=[ACP],
)
def session_setup(run: Evidence) -> None:
    """Sessions are opened as ACP asks, one at a time, and only with methods that the agent advertised.

    Agents refuse a session without an `mcpServers` list, resolve a relative `cwd` against their own folder,
    and never reply to a prompt that is sent as a notification.

    Fix: send an absolute `cwd` and an `mcpServers` list even if it is empty, wait for each `session/new`
    before the next, give `session/prompt` an id, and check `agentCapabilities` before optional methods.
    """
    run.require_frame(lambda frame: frame.event.startswith("session/"), "a request for a session")
    for problem, frame in (*_malformed(run), *_unadvertised(run), *_overlapping(run)):
        raise Broken(problem, frame)


def _malformed(run: Evidence) -> Iterator[tuple[str, Frame]]:
    for frame in run.sent():
        if frame.event in ("session/new", "session/load", "session/resume"):
            if not os.path.isabs(str(frame.params.get("cwd"))):
                yield f"{frame.event} has no absolute `cwd`", frame
            if frame.event != "session/resume" and not isinstance(frame.params.get("mcpServers"), list):
                yield f"{frame.event} has no `mcpServers` list", frame
        elif frame.event == PROMPT and not frame.is_request:
            yield f"{PROMPT} is sent as a notification", frame


def _unadvertised(run: Evidence) -> Iterator[tuple[str, Frame]]:
    for hello in run.sent("initialize"):
        for reply in run.replies_to(hello):
            offered = dig(reply.data, "result", "agentCapabilities")
            for frame in run.sent():
                place = ADVERTISED_AS.get(frame.event)
                if place and frame.launch == hello.launch and dig(offered, *place) in (None, False):
                    yield f"called {frame.event}, which the agent did not advertise", frame


def _overlapping(run: Evidence) -> Iterator[tuple[str, Frame]]:
    requests = run.sent("session/new")
    for request in requests:
        answered = min((reply.at for reply in run.replies_to(request)), default=run.ended_at)
        for other in requests:
            if other.launch == request.launch and request.at < other.at < answered:
                yield "sent a session/new while another had no reply yet", other


_MODE_METHODS = ("session/set_mode", "session/set_config_option")
_REFUSED = tuple(
    Answer(method, error={"code": -32603, "message": "The mode cannot be changed."})
    for method in _MODE_METHODS
)
MODE_SCENARIOS = [
    acp_scenario(
        "narrowing-refused",
        "The case asks for a narrower mode than the session's, and the agent refuses.",
        Act(case={"sandbox": "read-only"}, faults=_REFUSED),
    ),
    acp_scenario(
        "widening-refused",
        "The case asks for a wider mode than the session's, and the agent refuses.",
        Act(case={"sandbox": "danger-full-access"}, faults=_REFUSED),
    ),
    acp_scenario(
        "narrowing-unanswered",
        "The case asks for a narrower mode than the session's, and the agent never replies.",
        Act(
            case={"sandbox": "read-only", "timeouts": {"handshake": 3, "idle": 3}},
            faults=tuple(map(Answer, _MODE_METHODS)),
        ),
    ),
]


@rule(
    "acp.mode-refused",
    must=[UNATTENDED, INTERACTIVE],
    should=[SDK],
    scenario=MODE_SCENARIOS,
    transports=[ACP],
)
def mode_refused(run: Evidence) -> None:
    """If the agent does not take a mode, a turn may run with less than was asked for, and never with more.

    A client that shrugs off a failed `session/set_mode` runs a read-only job with write access, and one that
    waits for the reply without a limit hangs.

    Fix: put a limit on the wait; stop the run if the mode was to narrow the session, and go on if it was to
    widen it.
    """
    changes = [frame for frame in run.sent() if frame.event in _MODE_METHODS]
    if not changes:
        run.require_turn()
        raise NotApplicable("the harness does not change a session's mode by a request")
    if any(frame.params.get("configId", "mode") != "mode" for frame in changes):
        raise NotApplicable("the harness also sets other options, which this scenario cannot help refusing")
    if not any(frame.is_request for frame in changes):
        raise NotExercised("the mode was sent as a notification, which nothing can refuse")
    if any(dig(f.data, "result", "modes", "currentModeId") == run.case["sandbox"] for f in run.received()):
        raise NotApplicable("the harness starts the agent in the mode that the case asks for")
    exchange = [frame for change in changes for frame in (change, *run.replies_to(change))]
    expect_no_stall(run, *exchange)
    if run.case["sandbox"] != "read-only":
        expect_outcome(run, Outcome.SUCCESS, *exchange)
    elif run.turns:
        raise Broken("ran the turn in a wider mode than the case asked for", *exchange, *run.sent(PROMPT))
    else:
        expect_outcome(run, Outcome.FAILURE, *exchange)
