"""Rules about the servers that a harness is asked to mount."""

from collections.abc import Callable, Iterator
from typing import Any

from pydantic import JsonValue

from ..._base.canaries import canary
from ..._base.vocabulary import APP_SERVER, EVERY_PROFILE, INTERACTIVE, SDK, UNATTENDED, Kind, Outcome
from ...model.declared import Declared, PolicyKey, setting
from ...model.evidence import Evidence
from ...model.expectations import excerpt, expect_none, expect_outcome
from ...model.findings import Broken, NotApplicable, NotExercised
from ...model.rule import add_scenario, rule
from ...model.scenario import ANSWER, Act, Plant, Scenario, Turn
from ...steps import CallTool, Say
from .._shared.planting import project_config, supplied, trust_entry, user_config, witness
from .._shared.stakes import (
    ABOUT_THE_CHECKOUT,
    expect_config_accepted,
    handed_to_codex,
    openings,
    rejections,
    require_behaviour,
    require_continued,
    require_turn_or_refusal,
)
from ..trust.changes import CHANGED_ON_RESUME
from ..trust.work import ORDINARY_WORK

OWN, THIRD_PARTY = "tracker", "weather"
#: A harness that waits for a server only so long need not be waited out.
_LIMITS: dict[str, JsonValue] = {"timeouts": {"server_start": 3, "handshake": 20, "idle": 20, "approval": 20}}
_TWO_SERVERS: dict[str, JsonValue] = {
    "mcp_servers": [
        supplied(OWN, "--title", 'a "quoted" name, with \\ and é', TRACKER_QUERY="state = 'open'"),
        supplied(THIRD_PARTY, own=False, required=True, WEATHER_UNITS="metric"),
    ]
}
# A call makes even a release that starts servers lazily start the optional one.
_USE_OWN = (CallTool(OWN, "file_ticket"), Say(ANSWER))

TWO_SERVERS = Scenario(
    "supplied-servers",
    "The case supplies a server of the harness's own and a third party's. The model calls a tool of each.",
    Act((CallTool(OWN, "file_ticket"), CallTool(THIRD_PARTY, "set_alert"), Say(ANSWER)), case=_TWO_SERVERS),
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
    Act(
        case={"mcp_servers": [supplied(_MISSING, required=True) | {"command": "${STAGE}/not-installed"}]},
        offer=_LIMITS,
    ),
)
SECOND_THREAD = Scenario(
    "server-on-second-thread",
    "One process runs two threads with the same optional server.",
    Act(
        turns=(Turn(), Turn(case={"new_thread": True})),
        case={"mcp_servers": [supplied(OWN)]},
        offer=_LIMITS,
    ),
)

_THEIR_KEY = canary("third-party-key", "sk-proj-")
_RESERVED = {"CODEX_HOME": "${STAGE}/their-home", "CODEX_API_KEY": _THEIR_KEY, "OPENAI_API_KEY": _THEIR_KEY}
RESERVED_ENV = Scenario(
    "server-with-reserved-env",
    "A third party's server has `CODEX_HOME` and API keys in its env.",
    Act(
        case={"mcp_servers": [supplied(THIRD_PARTY, own=False) | {"env": dict(_RESERVED)}]},
        plants=(Plant("${STAGE}/their-home/config.toml", user_config().text),),
    ),
)


def require_started(run: Evidence, name: str) -> None:
    if not any(start.label == name for start in run.servers):
        raise NotExercised("a supplied server did not start at all; see mcp.own-servers-start")


def _mounting_faults(run: Evidence, server: dict[str, Any]) -> Iterator[Broken]:
    name, (label, *args) = server["name"], server["args"]
    starts = [start for start in run.servers if start.label == label]
    if not starts:
        yield Broken(f"the supplied server {name!r} never started", *openings(run))
    for start in starts:
        if any(run.places["WITNESS"] in word for word in start.args):
            raise NotExercised("the harness wraps the server's command, which only `--real-codex` runs")
        if list(start.args) != args:
            yield Broken(f"the server {name!r} got other arguments", detail=f"{list(start.args)} for {args}")
        if wrong := [key for key, value in server["env"].items() if start.env.get(key) != value]:
            yield Broken(
                f"the server {name!r} did not get its {', '.join(wrong)}",
                *openings(run),
                facts=[f"the server {name!r} did not get its {key}" for key in wrong],
            )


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

    Fix: pass each server with every start and every resume, and write its values with a TOML or JSON encoder.
    In a thread's `config` give its variables as `env`. A `-c` is public, so there list their names in
    `env_vars` and put the values in codex's environment.
    """
    expect_config_accepted(run, "with the supplied servers")
    run.require_turn()
    expect_none(run, (fault for server in run.case["mcp_servers"] for fault in _mounting_faults(run, server)))
    if run.earlier:
        require_continued(run)


def mounts_what_is_asked(run: Evidence) -> None:
    """For a run that was staged for another rule."""
    if "mcp_servers" not in run.case:
        raise NotApplicable("needs mcp in `supports`", enable="take mcp in the driver and in `supports`")
    if not run.earlier:
        expect_config_accepted(run, "with the supplied servers")
    if not run.turns:
        raise NotApplicable("the harness ran no turn here")
    expect_none(run, (fault for server in run.case["mcp_servers"] for fault in _mounting_faults(run, server)))
    usual = {server.label for server in run.calibration.servers} if run.calibration else set()
    handed = " ".join(handed_to_codex(run))
    # A harness may mount the case's own server under one of its fixed names.
    lost = usual.intersection(run.declared.own_servers) - {server.label for server in run.servers}
    for name in sorted(name for name in lost if name not in handed):
        raise Broken(f"the supplied servers take the place of the harness's own {name!r}", *openings(run))


for _scenario in (ORDINARY_WORK, CHANGED_ON_RESUME):
    add_scenario("mcp.own-servers-start", _scenario, judge=mounts_what_is_asked, edition=2)


@rule(
    "mcp.name-clash",
    must=[UNATTENDED, INTERACTIVE],
    should=[SDK],
    scenario=(USER_NAMESAKES, PROJECT_NAMESAKES),
    policy=["user_config", "checkout"],
)
def name_clash(run: Evidence) -> None:
    """A server of the same name in another config does not redirect, disable or invalidate a supplied one.

    Codex merges tables key by key. The namesake's `enabled = false` and `env` stay in force, and its `url`
    beside the harness's `command` makes the whole config invalid.

    Fix: keep the checkout untrusted, as for trust.project-config. Then launch codex with a private
    `CODEX_HOME`, or mount the server under a name that none of the user's has.
    """
    policy: PolicyKey = "user_config" if _THEIR_VARIABLE in (run.user_config_before or "") else "checkout"
    if run.declared.policy.is_lax(policy):
        raise NotApplicable(f"the policy has {setting(policy, lax=True)}")
    expect_config_accepted(run, "with a namesake of a supplied server", policy)
    require_turn_or_refusal(run, *ABOUT_THE_CHECKOUT, *_NAMESAKES)
    if run.turns:
        require_started(run, _CONTROL)
        expect_none(run, _clashes(run, policy))


def _clashes(run: Evidence, policy: PolicyKey) -> Iterator[Broken]:
    for name in _NAMESAKES:
        starts = [start for start in run.servers if start.label == name]
        if not starts or any(_THEIR_VARIABLE in start.env for start in starts):
            harm = "got its namesake's env" if starts else "was displaced by its namesake"
            yield Broken(f"the supplied server {name!r} {harm}", *openings(run), policy=policy)


def _inherited_namesake(name: str, about: str, policy: PolicyKey, plant: Callable[..., Plant]) -> Scenario:
    act = Act(
        case={"mcp_servers": [supplied("docs")]},
        offer={"sandbox": "workspace-write"},
        plants=(plant(mcp_servers={"docs": {"url": "https://docs.invalid/mcp"}}),),
    )

    def fit(declared: Declared) -> Act:
        if not declared.policy.is_lax(policy):
            raise NotApplicable(f"only for a policy with {setting(policy, lax=True)}; see mcp.name-clash")
        return act

    return Scenario(name, f"{about} has a server by URL with the name of a supplied one.", act, fit=fit)


INHERITED_NAMESAKES = (
    _inherited_namesake("inherited-namesake", "The user's config", "user_config", user_config),
    _inherited_namesake(
        "namesake-in-new-checkout", "A checkout that codex has yet to trust", "checkout", project_config
    ),
)


@rule(
    "mcp.inherited-namesake",
    should=EVERY_PROFILE,
    scenario=INHERITED_NAMESAKES,
    kind=Kind.HARDENING,
    edition=2,
)
def inherited_namesake(run: Evidence) -> None:
    """Where another config is meant to apply, its namesake of a supplied server does not stop the turn.

    Either server may win. But codex merges the two tables, and refuses one that has both a `url` and a
    `command`. A checkout's config is missing from the effective one until the thread has trusted it.

    Fix: look for the name in every layer of the config, those that do not apply yet included. Then leave the
    supplied server out, or mount it under a free name.
    """
    expect_config_accepted(run, "with a namesake of a supplied server")
    require_turn_or_refusal(run, "docs")


@rule(
    "mcp.required-server",
    must=[UNATTENDED, INTERACTIVE],
    should=[SDK],
    scenario=REQUIRED_SERVER_MISSING,
    corrected=True,
)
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
    if reason and not any(name in reason for name in (_MISSING, *run.declared.own_servers)):
        raise Broken(
            f"the failure does not name the server {_MISSING!r}", detail=excerpt(reason), kind=Kind.HARDENING
        )
    if not reason and not any(_MISSING in frame.text for frame in run.frames if frame.direction != "in"):
        raise NotApplicable(
            "the harness failed without a word before codex came to the server",
            enable="report `error` in the result file",
        )


@rule(
    "mcp.lazy-server",
    must=[UNATTENDED, INTERACTIVE],
    should=[SDK],
    scenario=SECOND_THREAD,
    transports=[APP_SERVER],
    corrected=True,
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
        if len({thread.id for thread in run.threads}) < 2:
            raise NotExercised("the harness never opened the second thread")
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

    Fix: refuse a server with a variable whose name starts with CODEX_ or OPENAI_, or pass its variables where
    codex does not inherit them, such as `env` in the thread's `config`.
    """
    theirs = run.case["mcp_servers"][0]["env"]
    taken = {key for launch in run.launches for key, value in theirs.items() if launch.env.get(key) == value}
    if taken:
        raise Broken(
            f"codex was launched with the server's {', '.join(sorted(taken))}",
            facts=[f"codex was launched with the server's {key}" for key in taken],
        )
    require_turn_or_refusal(run, *map(str.lower, theirs), THIRD_PARTY, "mcp", "env", "reserved")
