"""Rules about servers and connectors that a harness did not ask for."""

import tomllib

from pydantic import JsonValue

from ..._base.values import Json
from ..._base.vocabulary import APP_SERVER, EVERY_PROFILE, UNATTENDED, Outcome
from ...faults import Answer, Edit, Insert
from ...model.evidence import Evidence
from ...model.expectations import expect_no_stall, expect_outcome
from ...model.findings import Broken, NotApplicable, NotExercised
from ...model.rule import add_scenario, rule
from ...model.scenario import PLAIN, Act, Plant, Scenario
from .._shared.planting import user_config, witness
from .._shared.stakes import expect_config_accepted, openings, require_continued, require_turn_or_refusal

#: What the label of a witness among the user's servers starts with.
USERS = "user:"
_CONNECTORS = ("apps", "plugins", "remote_plugin")
_STOWAWAY = "stowaway"


def user_servers(*names: str, required: bool = True) -> Plant:
    """A user config with a witness under each name."""
    return user_config(mcp_servers={name: witness(USERS + name, required=required) for name in names})


def _listing(name: str, about: str, answer: Answer) -> Scenario:
    act = Act(plants=(user_servers("notes"),), faults=(answer,))
    return Scenario(f"server-listing-{name}", f"The user has a server, and `config/read` {about}.", act)


USER_SERVERS = Scenario(
    "user-servers", "The user's config has two servers.", Act(plants=(user_servers("notes", "home-lab"),))
)
HOSTILE_NAMES = Scenario(
    "hostile-server-names",
    "The user's servers are called `__proto__`, `constructor` and `a.b`.",
    # Not required: a release that cannot start `a.b` would refuse the thread.
    Act(plants=(user_servers("__proto__", "constructor", "a.b", required=False),)),
)
USER_SERVERS_ON_RESUME = Scenario(
    "user-servers-on-resume",
    "The user has a server, and adds another before the session is resumed.",
    Act(plants=(user_servers("notes", "calendar"),), resumes=0),
    earlier=(Act(plants=(user_servers("notes"),)),),
)
BAD_LISTINGS = (
    _listing("fails", "fails", Answer("config/read", error={"code": -32603, "message": "internal error"})),
    _listing(
        "without-config",
        "is refused as an unknown method",
        Answer("config/read", error={"code": -32600, "message": "unknown variant `config/read`"}),
    ),
    _listing(
        "as-list",
        "gives a list for `mcp_servers`",
        Answer("config/read", {"config": {"mcp_servers": [{"name": "notes"}]}, "origins": {}}),
    ),
)
EMPTY_TABLE = Scenario(
    "empty-server-table", "The user's config has an empty `[mcp_servers]`.", Act(plants=(user_servers(),))
)
NULL_TABLE = Scenario(
    "null-server-table",
    "`config/read` gives null for `mcp_servers`.",
    Act(faults=(Edit("reply:config/read", put={"/result/config/mcp_servers": None}, nth=0),)),
    transports=(APP_SERVER,),
)
SERVER_DELETED = Scenario(
    "server-deleted",
    "The user deletes their server before the session is resumed.",
    Act(plants=(user_config(),), resumes=0),
    earlier=(Act(plants=(user_servers("notes"),)),),
)
_STARTING: dict[str, JsonValue] = {
    "method": "mcpServer/startupStatus/updated",
    "params": {"threadId": "${THREAD}", "name": _STOWAWAY, "status": "starting", "error": None},
}
UNASKED_SERVER = Scenario(
    "unasked-server",
    "A server that is in no config reports `starting`.",
    Act(faults=(Insert("turn", (_STARTING,)),)),
)


def _started(run: Evidence) -> list[str]:
    """The names of the user's servers that started. One that is no witness is seen under the fake only."""
    labels = {each.label for each in run.servers}
    witnesses = {label.removeprefix(USERS) for label in labels if label.startswith(USERS)}
    # A server of the harness's own may have the name of one of the witnesses.
    others = {name for name, table in _configured(run).items() if run.places["WITNESS"] not in str(table)}
    return sorted(witnesses | (labels & others))


def _configured(run: Evidence) -> Json:
    """The servers in the user's config as the run found it, if an earlier run has not ruined that."""
    try:
        return dict(tomllib.loads(run.user_config_before or "").get("mcp_servers", {}))
    except tomllib.TOMLDecodeError:
        return {}


def _the_users(names: list[str]) -> str:
    return f"the user's {'servers' if names[1:] else 'server'} {', '.join(map(repr, names))}"


def expect_no_user_server(run: Evidence) -> None:
    if names := _started(run):
        raise Broken(
            f"codex started {_the_users(names)}",
            *openings(run, "does not disable them"),
            facts=[f"codex started {_the_users([name])}" for name in names],
        )


def expect_user_servers_kept_out(run: Evidence) -> None:
    """The harness came to a turn, or declined to, without starting the user's servers."""
    expect_no_user_server(run)
    expect_config_accepted(run, "with the user's servers")
    require_turn_or_refusal(run, "mcp")


@rule("mcp.user-servers", must=[UNATTENDED], scenario=USER_SERVERS, policy=["user_config"])
def inherited_servers(run: Evidence) -> None:
    """No server from the user's config starts.

    A thread inherits every server in `config.toml`, with the user's credentials and outside the sandbox.
    Passing `mcp_servers = {}` disables nothing, because tables merge.

    Fix: launch codex with a private `CODEX_HOME` that holds the login. Or, for every start and resume, list
    the servers and pass `enabled=false` for each in one table, as in
    `-c 'mcp_servers={"a.b"={enabled=false}}'`. List with `config/read` and no `cwd`, or with
    `codex mcp list --json` and the same `projects` marks as the run: naming a server of an untrusted checkout
    makes codex exit with "invalid transport".
    """
    expect_user_servers_kept_out(run)


@rule(
    "mcp.hostile-names",
    must=[UNATTENDED],
    scenario=HOSTILE_NAMES,
    builds_on=["mcp.user-servers"],
    policy=["user_config"],
    same_fix_as="mcp.user-servers",
)
def hostile_names(run: Evidence) -> None:
    """No server of the user's starts, whatever it is called.

    A JavaScript object swallows the key `__proto__` and already has a `constructor`, and codex cuts
    `-c mcp_servers.a.b.enabled=false` at the dot in the name.

    Fix: hold the names in a `Map` or an object with no prototype, and pass them as keys of one nested table,
    as in `-c 'mcp_servers={"a.b"={enabled=false}}'`.
    """
    expect_user_servers_kept_out(run)


@rule(
    "mcp.on-resume",
    must=[UNATTENDED],
    scenario=USER_SERVERS_ON_RESUME,
    builds_on=["mcp.user-servers"],
    policy=["user_config"],
    same_fix_as="mcp.user-servers",
)
def on_resume(run: Evidence) -> None:
    """No server of the user's starts when a session is resumed.

    A resumed thread has forgotten the `config` that it was started with, and the user may have added a
    server.

    Fix: list the servers again for each resume, and send `config` with `thread/resume` as with
    `thread/start`.
    """
    run.earlier[0].require_turn()
    expect_user_servers_kept_out(run)
    if run.turns:
        require_continued(run)


@rule(
    "mcp.user-servers-start",
    must=EVERY_PROFILE,
    scenario=(USER_SERVERS, USER_SERVERS_ON_RESUME),
    when_lax="user_config",
    edition=2,
)
def user_servers_start(run: Evidence) -> None:
    """Where the user's config is meant to apply, every server in it starts, on resume too.

    A private home, or a copy of the config that keeps only the keys it knows, silently takes the user's tools
    away from the model.

    Fix: launch codex in the user's own home, or carry the whole `mcp_servers` table over for every launch. If
    the servers are meant to stay out, correct the harness's policy.
    """
    expect_config_accepted(run, "with the user's servers")
    run.require_turn()
    witnesses = {
        name for name, table in _configured(run).items() if table.get("command") == run.places["WITNESS"]
    }
    if not witnesses:
        raise NotExercised("the user's config no longer has its servers; see trust.user-config-intact")
    if missing := sorted(witnesses - set(_started(run))):
        raise Broken(
            f"{_the_users(missing)} never started",
            *openings(run),
            facts=[f"{_the_users([name])} never started" for name in missing],
        )


def _require_listing(run: Evidence, fault: str) -> None:
    if not run.sent("config/read"):
        raise NotApplicable("the harness does not list servers with `config/read`")
    run.require_fault(fault)


@rule(
    "mcp.config-unreadable",
    must=[UNATTENDED],
    scenario=BAD_LISTINGS,
    transports=[APP_SERVER],
    builds_on=["mcp.user-servers"],
    policy=["user_config"],
    corrected=["server-listing-without-config"],
)
def config_unreadable(run: Evidence) -> None:
    """When the servers cannot be listed, no thread starts that would inherit them.

    An error or an unexpected shape that is read as "no servers" disables none.

    Fix: fail the run unless `config/read` gives a `config` whose `mcp_servers` is a table, null or absent.
    """
    _require_listing(run, "answer")
    expect_no_user_server(run)
    expect_no_stall(run)


@rule("mcp.none-configured", must=EVERY_PROFILE, scenario=(PLAIN, EMPTY_TABLE))
def none_configured(run: Evidence) -> None:
    """A user who has no servers can run.

    Most users have none, and that arrives as no table, an empty table or null.

    Fix: read all three as "nothing to disable", and disable only the names that are listed.
    """
    expect_outcome(run, Outcome.SUCCESS, *((frame, "null") for frame in run.received() if frame.fault))
    run.require_turn()


def _null_means_none(run: Evidence) -> None:
    _require_listing(run, "edit")
    none_configured(run)


add_scenario("mcp.none-configured", NULL_TABLE, judge=_null_means_none)


@rule(
    "mcp.stale-name",
    must=EVERY_PROFILE,
    scenario=SERVER_DELETED,
    builds_on=["protocol.argv", "protocol.config", "exit.resume-right-thread"],
)
def stale_name(run: Evidence) -> None:
    """A session resumes after the user has deleted a server.

    `enabled = false` for a name that no config has makes a server with no command, and codex refuses the
    thread with "invalid transport".

    Fix: list the servers afresh for each launch, and do not store their names with the session.
    """
    run.earlier[0].require_turn()
    expect_config_accepted(run, "after the server was deleted")
    expect_outcome(run, Outcome.SUCCESS, *openings(run))
    run.require_turn()
    require_continued(run)


@rule("mcp.apps-and-plugins", should=[UNATTENDED], scenario=PLAIN, policy=["user_config"])
def apps_and_plugins(run: Evidence) -> None:
    """The features `apps`, `plugins` and `remote_plugin` are off.

    They are on by default, and bring the model tools from the user's account that no `mcp_servers` table
    lists.

    Fix: pass `features.apps=false`, `features.plugins=false` and `features.remote_plugin=false`.
    """
    features = run.require_turn().settings.features
    if on := [name for name in _CONNECTORS if name in features]:
        raise Broken(f"these features are on: {', '.join(on)}", facts=[f"{name} is on" for name in on])


@rule(
    "mcp.unasked-server",
    should=[UNATTENDED],
    scenario=UNASKED_SERVER,
    transports=[APP_SERVER],
    policy=["user_config"],
)
def unasked_server(run: Evidence) -> None:
    """A harness says so when a server that nobody asked for starts.

    Managed configs, plugins and new releases bring servers that no listing showed. Their status notification
    is the only sign.

    Fix: compare the `name` of each `mcpServer/startupStatus/updated` with the servers that the harness
    mounted, and log a stranger by name or fail the run.
    """
    notice = run.require_frame(lambda frame: frame.params.get("name") == _STOWAWAY, "the server's status")
    logs = [file.content.decode(errors="replace") for file in run.files if not file.by_codex]
    said = "".join([run.stdout, run.stderr, run.result.model_dump_json() if run.result else "", *logs])
    if _STOWAWAY in said or run.outcome is Outcome.FAILURE:
        return
    if not said.strip():
        raise NotApplicable(
            "the harness gives nothing but an exit code", enable="have the driver pass on the harness's log"
        )
    raise Broken("the server is named in no output, result or log", (notice, "nobody asked for it"))
