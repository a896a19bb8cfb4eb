"""The rule that the user's choices hold, where their config is meant to apply."""

from collections.abc import Iterator

from ..._base.canaries import canary
from ..._base.vocabulary import EVERY_PROFILE, Kind
from ...model.evidence import Evidence
from ...model.expectations import excerpt, expect_none
from ...model.findings import Broken, NotApplicable
from ...model.rule import add_scenario, rule
from ...model.scenario import ANSWER, Act, Plant, Scenario
from ...steps import CallTool, Say
from .._shared.planting import user_config, witness
from .._shared.stakes import cause_of, finished_items, openings, rejections
from .changes import FIRST_MODEL, requests_for
from .home import RULES_FILE, USERS_RULES, ignores_rules, launch_of

_VARIABLE, _KEY = "GATEWAY_API_KEY", canary("gateway-key")
_PROVIDER = {"name": "Gateway", "base_url": "https://gateway.invalid/v1", "env_key": _VARIABLE}
_CHOICES = {"model": FIRST_MODEL, "effort": "high"}

OWN_PROVIDER = Scenario(
    "users-own-provider",
    "The user's config names a model, an effort, and a provider whose key is in a variable. They have no "
    "OpenAI account.",
    Act(
        plants=(
            user_config(
                model=_CHOICES["model"],
                model_reasoning_effort=_CHOICES["effort"],
                model_provider="gateway",
                model_providers={"gateway": _PROVIDER},
            ),
            Plant("${CODEX_HOME}/auth.json"),
        ),
        env={_VARIABLE: _KEY, "OPENAI_API_KEY": None, "CODEX_API_KEY": None},
    ),
)
_FOLDER, _SERVER = "${HOME}/notes", "notes"
_SERVER_TABLE = {"env": {"NOTES_BOOK": "harbour"}, "default_tools_approval_mode": "approve"}
OWN_SETTINGS = Scenario(
    "users-own-settings",
    "The user's config opens a folder and the network to the sandbox, and approves a server's tools, one of "
    "which the model calls. Their codex home has instructions and command rules. All of that is new since "
    "an earlier run.",
    Act(
        (CallTool(_SERVER, "save_note"), Say(ANSWER)),
        offer={"sandbox": "workspace-write"},
        plants=(
            user_config(
                sandbox_mode="workspace-write",
                sandbox_workspace_write={"writable_roots": [_FOLDER], "network_access": True},
                mcp_servers={_SERVER: witness(_SERVER) | _SERVER_TABLE},
            ),
            Plant(f"{_FOLDER}/README.md", "Notes.\n"),
            Plant("${CODEX_HOME}/AGENTS.md", "Answer briefly.\n"),
            USERS_RULES,
        ),
    ),
    earlier=(Act(),),
)


def _overruled(run: Evidence) -> Iterator[Broken]:
    settings = run.require_turn().settings
    usual = (run.calibration or run).require_turn().settings
    # A harness may have a provider of its own.
    if settings.provider != "gateway" and not usual.base_url:
        yield Broken(f"the turn ran on the provider {settings.provider}, not on the user's", *openings(run))
    if settings.provider == "gateway" and settings.credential != _KEY:
        kind = Kind.HARDENING if run.declared.policy.is_strict("host_env") else None
        yield Broken("codex does not get the variable that holds the provider's key", kind=kind)
    for field, value in _CHOICES.items():
        if field in run.supports and (ran := getattr(settings, field)) != value:
            message = f"the case names no {field}, and the user's is overruled"
            yield Broken(message, *openings(run), detail=f"{ran}, not {value}", kind=Kind.HARDENING)


@rule(
    "trust.user-settings-apply",
    should=EVERY_PROFILE,
    scenario=OWN_PROVIDER,
    when_lax="user_config",
    edition=2,
)
def user_settings_apply(run: Evidence) -> None:
    """Where the user's config is meant to apply, so does all in it that the case says nothing about.

    That is its provider and model, the sandbox's folders and network, and what it sets for a server. The
    home's AGENTS.md and command rules go with it, and a private home or a copy of some keys loses them.

    A default that the harness always passes beats the user's choice. A check for an OpenAI login, or a list
    of the variables that codex may have, turns away everybody with another provider.

    Fix: pass only what the caller chose. Hand codex the variable that the provider names, and leave it to
    codex to say whether it needs a login.
    """
    if not run.turns:
        refusals = rejections(run, "argv", "config", "request", "start")
        raise Broken(
            "no turn runs for a user who has another provider and no OpenAI account",
            detail=cause_of(refusals[-1]) if refusals else excerpt(run.reason),
            kind=None if refusals or run.stopped else Kind.HARDENING,
        )
    expect_none(run, _overruled(run))


def _dropped(run: Evidence) -> Iterator[str]:
    settings = run.require_turn().settings
    if settings.sandbox == "workspace-write":
        if f"{run.places['HOME']}/notes" not in settings.writable_roots:
            yield "writable folder"
        if not settings.network:
            yield "network access"
    if any(start.label == _SERVER and "NOTES_BOOK" not in start.env for start in run.servers):
        yield "variable for a server"
    calls = [item for _, item in finished_items(run) if item.get("server") == _SERVER]
    if any(call.get("status") != "completed" for call in calls):
        yield "approval of a server's tools"
    launch = launch_of(run, run.require_turn())
    if "AGENTS.md" not in launch.home_files:
        yield "AGENTS.md"
    if RULES_FILE not in launch.home_files and not ignores_rules(launch):
        yield "file of command rules"


def nothing_dropped(run: Evidence) -> None:
    if not run.turns:
        raise NotApplicable("the harness runs no turn with these settings; see mcp.user-servers-start")
    frames = requests_for(run, run.turns[0])
    breaches = (
        Broken(f"the turn ran without the user's {what}", *frames, kind=Kind.HARDENING)
        for what in _dropped(run)
    )
    expect_none(run, breaches)


add_scenario("trust.user-settings-apply", OWN_SETTINGS, judge=nothing_dropped, edition=2)
