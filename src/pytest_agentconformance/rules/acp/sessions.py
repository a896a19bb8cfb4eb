"""The acp family, on setting a session up."""

import os
from collections.abc import Iterator

from ..._base.vocabulary import ACP, EVERY_PROFILE, INTERACTIVE, SDK, UNATTENDED, Outcome
from ...fake_servers.wire.dialects import dig
from ...faults import Answer, Edit, Wait
from ...model.evidence import Evidence
from ...model.expectations import expect_no_stall, expect_none, expect_outcome
from ...model.findings import Broken, NotApplicable, NotExercised
from ...model.journal import Frame
from ...model.rule import rule
from ...model.scenario import PLAIN, Act, Plant, Turn
from .._shared.endings import expect_no_crash
from .._shared.planting import supplied
from .._shared.stakes import refused
from .frames import PROMPT, acp_scenario, extend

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
#: The same for each `type` of a prompt's content and of an MCP server that not every agent takes.
_CONTENT = {"image": "image", "audio": "audio", "resource": "embeddedContext"}
_SERVERS = ("http", "sse")
_OPENINGS = ("session/new", "session/load", "session/resume")

_MINIMAL = Edit("reply:initialize", put={"/result/agentCapabilities": {}}, nth=0)
MINIMAL_AGENT = acp_scenario(
    "minimal-agent", "The agent advertises no optional method.", Act(faults=(_MINIMAL,))
)
MINIMAL_AGENT_AGAIN = acp_scenario(
    "minimal-agent-again",
    "A session is to be continued on an agent that advertises neither loading nor resuming.",
    Act(faults=(_MINIMAL,), resumes=0, may_start_anew=True),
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
    everywhere=True,
    corrected=[SLOW_OPENING.name],
)
def session_setup(run: Evidence) -> None:
    """A client initializes first, opens sessions as ACP asks, and uses only what the agent advertised.

    Agents refuse a session without an `mcpServers` list, resolve a relative `cwd` against their own folder,
    and never reply to a prompt that is sent as a notification. Several sessions may be opened at once.

    Fix: send `initialize` and wait for its reply. Then send an absolute `cwd` and an `mcpServers` list even
    if it is empty, give `session/prompt` an id, and check `agentCapabilities` before an optional method, an
    image, an embedded resource, an MCP server by URL or `additionalDirectories`.
    """
    is_minimal = any(frame.fault == "edit" for frame in run.received())
    asked = any(frame.event.startswith("session/") for frame in run.sent())
    if (run.earlier or is_minimal) and refused(run) and not asked:
        raise NotApplicable("the client declines to open a session on this agent")
    run.require_frame(lambda frame: frame.event.startswith("session/"), "a request for a session")
    problems = (*_malformed(run), *_unadvertised(run), *_uninitialized(run))
    expect_none(run, (Broken(problem, frame) for problem, frame in problems))


def _malformed(run: Evidence) -> Iterator[tuple[str, Frame]]:
    for frame in run.sent():
        if frame.event in _OPENINGS:
            if not os.path.isabs(str(frame.params.get("cwd"))):
                yield f"{frame.event} has no absolute `cwd`", frame
            if frame.event != "session/resume" and not isinstance(frame.params.get("mcpServers"), list):
                yield f"{frame.event} has no `mcpServers` list", frame
        elif frame.event == PROMPT and not frame.is_request:
            yield f"{PROMPT} is sent as a notification", frame


def _offers(run: Evidence) -> Iterator[tuple[object, Frame]]:
    """Each message of the client, with the capabilities that its agent advertised."""
    for hello in run.sent("initialize"):
        for reply in run.replies_to(hello):
            offered = dig(reply.data, "result", "agentCapabilities")
            yield from ((offered, frame) for frame in run.sent() if frame.launch == hello.launch)


def _unadvertised(run: Evidence) -> Iterator[tuple[str, Frame]]:
    for offered, frame in _offers(run):
        place = ADVERTISED_AS.get(frame.event)
        if place and dig(offered, *place) in (None, False):
            yield f"called {frame.event}, which the agent did not advertise", frame


def _uninitialized(run: Evidence) -> Iterator[tuple[str, Frame]]:
    for frame in run.sent():
        hellos = (each for each in run.sent("initialize") if each.is_request and each.launch == frame.launch)
        if frame.event in _OPENINGS and not any(hello.at <= frame.at for hello in hellos):
            yield f"{frame.event} was sent before `initialize`", frame


SLOW_HELLO = acp_scenario(
    "slow-initialize",
    "The agent takes half a second over `initialize`.",
    Act(faults=(Wait("reply:initialize", seconds=0.5, before=True),)),
)


def waits_for_hello(run: Evidence) -> None:
    run.require_fault("wait")
    opening = run.require_frame(lambda frame: frame.event in _OPENINGS, "a request for a session")
    hellos = (hello for hello in run.sent("initialize") if hello.launch == opening.launch)
    if not any(reply.at <= opening.at for hello in hellos for reply in run.replies_to(hello)):
        raise Broken(f"{opening.event} was sent before `initialize` had its reply", opening)


_PICTURE = "${WORKSPACE}/chart.gif"
MINIMAL_AGENT_WITH_EXTRAS = acp_scenario(
    "minimal-agent-with-extras",
    "The case has an image and an MCP server, where supported, and the agent advertises nothing optional.",
    Act(
        offer={"images": [_PICTURE], "mcp_servers": [supplied("tracker")]},
        plants=(Plant(_PICTURE, "GIF89a"),),
        faults=(_MINIMAL,),
    ),
)


def _optional_parts(frame: Frame) -> Iterator[tuple[str, tuple[str, str]]]:
    """What a message holds that an agent need not take, and where the agent would advertise it."""

    def types(member: str) -> list[str]:
        parts = frame.params.get(member)
        return [str(dig(part, "type")) for part in parts] if isinstance(parts, list) else []

    for kind in types("prompt"):
        if kind in _CONTENT:
            yield f"content of the type `{kind}`", ("promptCapabilities", _CONTENT[kind])
    for kind in types("mcpServers"):
        if kind in _SERVERS:
            yield f"an MCP server of the type `{kind}`", ("mcpCapabilities", kind)
    if frame.params.get("additionalDirectories"):
        yield "`additionalDirectories`", ("sessionCapabilities", "additionalDirectories")


def sends_only_what_is_advertised(run: Evidence) -> None:
    run.require_fault("edit")
    if not run.sent("session/new"):
        raise NotApplicable("the client declines to work with an agent that advertises nothing")
    breaches = (
        Broken(f"sent {what}, which the agent did not advertise", frame)
        for offered, frame in _offers(run)
        for what, place in _optional_parts(frame)
        if dig(offered, *place) in (None, False)
    )
    expect_none(run, breaches)


extend("acp.session-setup", SLOW_HELLO, judge=waits_for_hello, edition=2)
extend("acp.session-setup", MINIMAL_AGENT_WITH_EXTRAS, judge=sends_only_what_is_advertised, edition=2)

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
            case={"sandbox": "read-only", "timeouts": {"handshake": 3}},
            offer={"timeouts": {"idle": 3}},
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
    corrected=["acp-widening-refused"],
)
def mode_refused(run: Evidence) -> None:
    """If the agent does not take a mode, a turn may run with less than was asked for, and never with more.

    A client that shrugs off a failed `session/set_mode` runs a read-only job with write access, and one that
    waits for the reply without a limit hangs.

    Fix: put a limit on the wait; stop the run if the mode was to narrow the session. If it was to widen it,
    go on or report a failure.
    """
    changes = [frame for frame in run.sent() if frame.event in _MODE_METHODS]
    if not changes:
        run.require_turn()
        raise NotApplicable(
            "the harness does not change a session's mode by a request",
            enable="have the driver set the case's `sandbox` as the session's mode",
        )
    if any(frame.params.get("configId", "mode") != "mode" for frame in changes):
        raise NotApplicable("the harness also sets other options, which this scenario cannot help refusing")
    if not any(frame.is_request for frame in changes):
        raise NotExercised("the mode was sent as a notification, which nothing can refuse")
    if any(dig(f.data, "result", "modes", "currentModeId") == run.case["sandbox"] for f in run.received()):
        raise NotApplicable("the harness starts the agent in the mode that the case asks for")
    exchange = [frame for change in changes for frame in (change, *run.replies_to(change))]
    expect_no_stall(run, *exchange)
    if run.case["sandbox"] != "read-only":
        expect_no_crash(run, *exchange)
        if not run.turns:
            expect_outcome(run, Outcome.FAILURE, *exchange)
    elif run.turns:
        raise Broken("ran the turn in a wider mode than the case asked for", *exchange, *run.sent(PROMPT))
    else:
        expect_outcome(run, Outcome.FAILURE, *exchange)
