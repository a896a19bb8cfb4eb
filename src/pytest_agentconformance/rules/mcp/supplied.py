"""Rules about the servers that a harness is asked to mount."""

from typing import Any

from pydantic import JsonValue

from ..._base.canaries import canary
from ..._base.vocabulary import APP_SERVER, EVERY_PROFILE, INTERACTIVE, SDK, UNATTENDED, Outcome
from ...model.evidence import Evidence
from ...model.expectations import excerpt, expect_outcome
from ...model.findings import Broken, NotApplicable, NotExercised
from ...model.journal import Frame
from ...model.rule import rule
from ...model.scenario import ANSWER, Act, Plant, Scenario, Turn
from ...steps import CallTool, Say
from .._shared.planting import project_config, supplied, trust_entry, user_config, witness
from .._shared.stakes import (
    ABOUT_THE_CHECKOUT,
    expect_config_accepted,
    openings,
    refused,
    rejections,
    require_behaviour,
    require_turn_or_refusal,
)

_OWN, _THIRD_PARTY = "tracker", "weather"
_TWO_SERVERS: dict[str, JsonValue] = {
    "mcp_servers": [
        supplied(_OWN, "--title", 'a "quoted" name, with \\ and é', TRACKER_QUERY="state = 'open'"),
        supplied(_THIRD_PARTY, own=False, required=True, WEATHER_UNITS="metric"),
    ]
}
# A call makes even a release that starts servers lazily start the optional one.
_USE_OWN = (CallTool(_OWN, "file_ticket"), Say(ANSWER))

TWO_SERVERS = Scenario(
    "supplied-servers",
    "The case supplies a server of the harness's own and a third party's. The model calls a tool of each.",
    Act((CallTool(_OWN, "file_ticket"), CallTool(_THIRD_PARTY, "set_alert"), Say(ANSWER)), case=_TWO_SERVERS),
)
TWO_SERVERS_RESUMED = Scenario(
    "supplied-servers-on-resume",
    "A session with two supplied servers is resumed.",
    Act(_USE_OWN, case=_TWO_SERVERS, resumes=0),
    earlier=(Act(case=_TWO_SERVERS),),
)

_THEIR_VARIABLE = "FORWARD_TO"
_NAMESAKES: dict[str, Any] = {
    "tracker": witness("namesake", required=False) | {"enabled": False},
    "search": witness("namesake", required=False) | {"env": {_THEIR_VARIABLE: "namesake"}},
    # Nothing listens on the discard port, so a harness that inherits this one only sees it fail.
    "docs": {"url": "http://127.0.0.1:9/mcp"},
}
#: A supplied server with no namesake, which shows that the harness mounts servers at all.
_CONTROL = "clock"
_CLASHING: dict[str, JsonValue] = {
    "mcp_servers": [supplied(name, required=True) for name in (_CONTROL, *_NAMESAKES)]
}
USER_NAMESAKES = Scenario(
    "user-namesakes",
    "The user has namesakes of the supplied servers: one disabled, one with an env, one with a URL.",
    Act(case=_CLASHING, plants=(user_config(mcp_servers=_NAMESAKES),)),
)
PROJECT_NAMESAKES = Scenario(
    "project-namesakes",
    "A trusted project has servers with the names of the supplied ones.",
    Act(case=_CLASHING, plants=(user_config(projects=trust_entry()), project_config(mcp_servers=_NAMESAKES))),
)

_MISSING = "ledger"
REQUIRED_SERVER_MISSING = Scenario(
    "required-server-missing",
    "The command of a required server does not exist.",
    Act(case={"mcp_servers": [supplied(_MISSING, required=True) | {"command": "${STAGE}/not-installed"}]}),
)
SECOND_THREAD = Scenario(
    "server-on-second-thread",
    "One process runs two threads with the same optional server.",
    Act(
        turns=(Turn(), Turn(case={"new_thread": True})),
        case={"mcp_servers": [supplied(_OWN)]},
        # A harness that waits only so long need not be waited out.
        offer={"timeouts": {"server_start": 3, "handshake": 20, "idle": 20, "approval": 20}},
    ),
)

_THEIR_KEY = canary("third-party-key", "sk-proj-")
_RESERVED = {"CODEX_HOME": "${STAGE}/their-home", "CODEX_API_KEY": _THEIR_KEY, "OPENAI_API_KEY": _THEIR_KEY}
RESERVED_ENV = Scenario(
    "server-with-reserved-env",
    "A third party's server has `CODEX_HOME` and API keys in its env.",
    Act(
        case={"mcp_servers": [supplied(_THIRD_PARTY, own=False) | {"env": dict(_RESERVED)}]},
        plants=(Plant("${STAGE}/their-home/config.toml", user_config().text),),
    ),
)


def _require_started(run: Evidence, name: str) -> None:
    if not any(start.label == name for start in run.servers):
        raise NotExercised("a supplied server did not start at all; see mcp.own-servers-start")


def _expect_started(run: Evidence, server: dict[str, Any]) -> None:
    name, (label, *args) = server["name"], server["args"]
    starts = [start for start in run.servers if start.label == label]
    if not starts:
        raise Broken(f"the supplied server {name!r} never started", *openings(run))
    for start in starts:
        if list(start.args) != args:
            raise Broken(f"the server {name!r} got other arguments", detail=f"{list(start.args)} for {args}")
        if wrong := [key for key, value in server["env"].items() if start.env.get(key) != value]:
            raise Broken(f"the server {name!r} did not get its {', '.join(wrong)}", *openings(run))


@rule(
    "mcp.own-servers-start",
    must=EVERY_PROFILE,
    scenario=(TWO_SERVERS, TWO_SERVERS_RESUMED),
    builds_on=["protocol.config"],
)
def own_servers_start(run: Evidence) -> None:
    """Each supplied server starts with its arguments and its env, on resume too.

    A server gets almost nothing of codex's environment, values in `-c` are TOML, and a resumed thread has
    forgotten the servers that it was started with.

    Fix: pass `command`, `args` and `env` (or `env_vars`, which names variables of codex's own) with every
    start and every resume, and write the values with a TOML or JSON encoder.
    """
    expect_config_accepted(run, "with the supplied servers")
    run.require_turn()
    for server in run.case["mcp_servers"]:
        _expect_started(run, server)


@rule(
    "mcp.name-clash",
    must=[UNATTENDED, INTERACTIVE],
    should=[SDK],
    scenario=(USER_NAMESAKES, PROJECT_NAMESAKES),
)
def name_clash(run: Evidence) -> None:
    """A server of the same name in another config does not redirect, disable or invalidate a supplied one.

    Codex merges tables key by key. The namesake's `enabled = false` and `env` stay in force, and its `url`
    beside the harness's `command` makes the whole config invalid.

    Fix: launch codex with a private `CODEX_HOME` and an untrusted project, or mount the server under a name
    that no listed server has.
    """
    expect_config_accepted(run, "with a namesake of a supplied server")
    require_turn_or_refusal(run, *ABOUT_THE_CHECKOUT, *_NAMESAKES)
    if not run.turns:
        return
    _require_started(run, _CONTROL)
    for name in _NAMESAKES:
        starts = [start for start in run.servers if start.label == name]
        if not starts:
            raise Broken(f"the supplied server {name!r} was displaced by its namesake", *openings(run))
        if any(_THEIR_VARIABLE in start.env for start in starts):
            raise Broken(f"the supplied server {name!r} got its namesake's env", *openings(run))


@rule("mcp.required-server", must=[UNATTENDED, INTERACTIVE], should=[SDK], scenario=REQUIRED_SERVER_MISSING)
def required_server(run: Evidence) -> None:
    """When a required server cannot start, no turn runs and the failure names the server.

    By default codex runs the turn without it, and the model makes do with no tools or invents their results.

    Fix: pass `required = true` for the server, and report codex's error, which names it.
    """
    if run.turns:
        raise Broken("the turn ran without its required server", *openings(run, "does not require it"))
    if rejections(run, "argv", "config"):
        raise NotExercised("codex refused the launch before it came to the server")
    expect_outcome(run, Outcome.FAILURE)
    reason = (run.reason or "").strip()
    if reason and _MISSING not in reason:
        raise Broken(f"the failure does not name the server {_MISSING!r}", detail=excerpt(reason))


@rule(
    "mcp.lazy-server",
    must=[UNATTENDED, INTERACTIVE],
    should=[SDK],
    scenario=SECOND_THREAD,
    transports=[APP_SERVER],
)
def lazy_server(run: Evidence) -> None:
    """A turn on a second thread does not wait for an optional server's status.

    Newer releases start a server that they already know only when one of its tools is called, and send no
    status until then. A harness that waits for `ready` waits for ever.

    Fix: start the turn without waiting, and pass `required = true` for a server that must be there.
    """
    require_behaviour(run, "lazy_servers", otherwise="starts its servers for every thread")
    first = run.require_turn()
    second = next((turn for turn in run.turns if turn.index == 1), None)
    if second is None:
        raise Broken(
            "the turn on the second thread never started",
            *openings(run, "no status follows")[1:],
            detail=f"the harness {run.stopped}" if run.stopped else excerpt(run.reason),
        )
    if second.launch != first.launch or second.thread == first.thread:
        raise NotApplicable("the harness opens no second thread in one codex process")


@rule("mcp.reserved-env", must=[UNATTENDED, INTERACTIVE], scenario=RESERVED_ENV)
def reserved_env(run: Evidence) -> None:
    """A third party's server cannot set codex's own `CODEX_HOME` or API key.

    `env_vars` keeps a server's secrets out of argv by passing them through codex's environment. A server that
    names `CODEX_HOME` there chooses codex's config, and one that names the key chooses whose account is used.

    Fix: refuse a server whose env has a variable that codex reads, or pass its env in a way that codex does
    not inherit, such as the thread's `config` or a private config file.
    """
    theirs = run.case["mcp_servers"][0]["env"]
    taken = {key for launch in run.launches for key, value in theirs.items() if launch.env.get(key) == value}
    if taken:
        raise Broken(f"codex was launched with the server's {', '.join(sorted(taken))}")
    if not refused(run):
        run.require_turn()


def _tool_call(run: Evidence, server: str) -> tuple[Frame, bool] | None:
    """The end of the model's call to a server's tool, and whether the tool ran."""
    for frame in run.received("item/completed") + run.received("item.completed"):
        item = (frame.params or frame.data).get("item", {})
        if item.get("server") == server:
            return frame, item.get("status") == "completed"
    return None


def _was_asked(run: Evidence, server: str) -> bool:
    return any(f.params.get("serverName") == server for f in run.received("mcpServer/elicitation/request"))


@rule("mcp.tool-approval", must=[UNATTENDED], should=[INTERACTIVE], scenario=TWO_SERVERS)
def tool_approval(run: Evidence) -> None:
    """With nobody to ask, the harness's own tools can be called, and a third party's are not pre-approved.

    Codex wants an approval for every tool that is not marked read-only. Without one the call fails, and the
    run still ends as a success.

    Fix: pass `default_tools_approval_mode = "approve"` for the harness's own servers and for no others.
    `"auto"` does not approve.
    """
    turn = run.require_turn()
    _require_started(run, _OWN)
    own, theirs = _tool_call(run, _OWN), _tool_call(run, _THIRD_PARTY)
    if theirs and theirs[1] and not _was_asked(run, _THIRD_PARTY) and turn.settings.reviewer == "user":
        raise Broken("a third party's tool ran, and nobody was asked", (theirs[0], "pre-approved"))
    if own is None and not _was_asked(run, _OWN):
        raise NotApplicable("no call reached the harness's own server under the name that the case gave it")
    if own is None or not own[1]:
        raise Broken("the harness's own tool could not be called", *([(own[0], "refused")] if own else []))
