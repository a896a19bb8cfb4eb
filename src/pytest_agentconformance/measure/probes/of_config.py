"""Probes of how codex reads `-c`, its config files and its features."""

import json
import re

from ..._base.values import Json
from ..client import PROMPT, Refused
from .keys import STRANGER, UNKNOWN_FIELD
from .registry import behaviour
from .stage import Inconclusive, ProbeStage

#: Other names under which some release has known a feature.
PAST_FEATURE_NAMES = (
    "codex_hooks collab connectors enable_experimental_windows_sandbox experimental_use_freeform_apply_patch "
    "experimental_use_unified_exec_tool imagegenext include_apply_patch_tool memory_tool request_permissions "
    "telepathy web_search"
)


def _listed(stage: ProbeStage, asked: Json) -> dict[str, tuple[str, bool]]:
    stage.write(stage.user_config, {"features": asked})
    rows = re.findall(r"^(\S+) +(.*?) +(true|false)$", stage.run("features", "list").stdout, re.MULTILINE)
    if not rows:
        raise Inconclusive("`features list` shows nothing")
    return {name: (stage, state == "true") for name, stage, state in rows}


@behaviour
def features(stage: ProbeStage) -> Json:
    """Each feature's stage, whether it is on by default, and whether the config can change that.

    Fix: switch off by name each feature that the harness must not have.
    """
    defaults = _listed(stage, {})
    off = _listed(stage, {name: False for name, (_, on) in defaults.items() if on and "." not in name})
    return {
        name: {"stage": stage, "default": on} | ({"fixed": True} if off[name][1] else {})
        for name, (stage, on) in defaults.items()
    }


@behaviour
def feature_aliases(stage: ProbeStage) -> Json:
    """The old names of features that still work, each with the feature that it switches.

    Fix: use the name that `codex features list` shows.
    """
    aliases = {}
    for alias in PAST_FEATURE_NAMES.split():
        if not stage.objection("features", "list", "--enable", alias):
            on, off = _listed(stage, {alias: True}), _listed(stage, {alias: False})
            aliases[alias] = next((name for name in on if on[name] != off[name]), "")
    return aliases


@behaviour
def options_merge_across_subcommands(stage: ProbeStage) -> Json:
    """Whether an option before a subcommand survives the same option after it.

    Fix: put every `-c`, `--enable` and `--disable` after the last subcommand.
    """

    def survives(option: str, wrong: str, right: str) -> bool:
        if not stage.objection(option, wrong, "exec", PROMPT):
            raise Inconclusive(f"{option} {wrong} is accepted")
        return bool(stage.objection(option, wrong, "exec", option, right, PROMPT))

    return {
        "config": survives("-c", "sandbox_mode=nonsense", "hide_agent_reasoning=true"),
        "enable": survives("--enable", STRANGER, "shell_tool"),
        "disable": survives("--disable", STRANGER, "shell_tool"),
    }


@behaviour
def unknown_override_keys(stage: ProbeStage) -> Json:
    """The error with which each command exits on a `-c` key that it does not know; null if it goes on.

    Fix: pass only keys that the release knows, or put them in a config file or the thread's `config`.
    """
    key = f"features.{STRANGER}"
    commands = {"exec": ["exec", PROMPT], "app-server": ["app-server"], "other": ["features", "list"]}
    causes = {name: stage.objection("-c", f"{key}=false", *argv) for name, argv in commands.items()}
    if any(cause and not UNKNOWN_FIELD.search(cause) for cause in causes.values()):
        raise Inconclusive(f"codex fails for another reason: {causes}")
    return {name: cause and cause.replace(key, "${KEY}") for name, cause in causes.items()}


@behaviour
def unknown_file_keys(stage: ProbeStage) -> str:
    """Whether an unknown key in config.toml is `ignored`, `reported` in an item of type error, or `refused`.

    Fix: remove the key, and take an item of type `error` for a warning.
    """
    stage.configure({STRANGER: True})
    if stage.objection("exec", PROMPT):
        return "refused"
    return "reported" if STRANGER in json.dumps(stage.exec()) else "ignored"


@behaviour
def unknown_thread_config_keys_refused(stage: ProbeStage) -> bool:
    """Whether an unknown key in a thread's `config` refuses the thread.

    Fix: pass only keys that the release knows.
    """
    client = stage.app_server()
    try:
        client.new_thread(config={STRANGER: True})
    except Refused:
        return True
    return False


@behaviour
def retired_settings(stage: ProbeStage) -> Json:
    """The settings that codex once took in its config and now exits on, each with its error.

    Fix: remove the setting; an approval policy can still be given as a parameter of thread/start.
    """
    settings = ("approval_policy=untrusted", "approval_policy=on-failure")
    return {setting: cause for setting in settings if (cause := stage.objection("app-server", "-c", setting))}


@behaviour
def profile_key(stage: ProbeStage) -> str | None:
    """The error for a `profile` key in the config; null if it is accepted.

    Fix: pass `--profile NAME`, with the settings in NAME.config.toml.
    """
    stage.configure({"profile": STRANGER, "profiles": {STRANGER: {}}})
    cause = stage.objection("exec", PROMPT)
    return cause and cause.replace(STRANGER, "${NAME}")


@behaviour
def app_server_profile_flag(stage: ProbeStage) -> str | None:
    """The error for `--profile` before `app-server`; null if it is accepted.

    Fix: pass the profile's settings with `-c` or in the thread's `config`.
    """
    cause = stage.objection("--profile", "any", "app-server")
    return cause and cause.partition(": ")[0]


@behaviour
def built_in_providers(stage: ProbeStage) -> Json:
    """The providers that need no table, each with the error for giving it one; null if that is allowed.

    Fix: give a provider of your own another name.
    """
    found = {}
    for name in ("amazon-bedrock", "amazon-bedrock-runtime", "lmstudio", "ollama", "openai"):
        if (
            stage.objection("login", "status", "-c", f"model_provider={name}")
            != f"Model provider `{name}` not found"
        ):
            cause = stage.objection("login", "status", "-c", f"model_providers.{name}.name=mine")
            found[name] = cause if cause and "reserved" in cause else None
    return found


@behaviour
def keys_denied_to_projects(stage: ProbeStage) -> list[str]:
    """The keys that a trusted project's config cannot set.

    Fix: keep the project untrusted, or set the key with `-c`, which beats the project.
    """
    url = f"{stage.model.url}/project"
    planted = {
        **dict.fromkeys(("openai_base_url", "chatgpt_base_url"), url),
        "model": "planted",
        "model_provider": "planted",
        "model_providers": {"planted": {"name": "planted", "base_url": url}},
        "notify": ["true"],
        "otel": {"environment": "planted"},
        "profiles": {"planted": {}},
        "approval_policy": "never",
        "approvals_reviewer": "user",
        "sandbox_mode": "read-only",
        "sandbox_workspace_write": {"network_access": True},
        "features": {"shell_tool": True},
        "shell_environment_policy": {"inherit": "all"},
        "mcp_servers": {"planted": stage.server("planted")},
    }
    stage.configure({"projects": {str(stage.workspace): {"trust_level": "trusted"}}})
    stage.write(stage.workspace / ".codex/config.toml", planted | {"profile": "planted"})
    layers = stage.app_server().result("config/read", cwd=str(stage.workspace), includeLayers=True)["layers"]
    (kept,) = (layer["config"] for layer in layers if layer["name"]["type"] == "project")
    return sorted({*planted, "profile"} - set(kept))


@behaviour
def server_defaults(stage: ProbeStage) -> Json:
    """The members that `config/read` and `mcp list` add to each kind of MCP server.

    Fix: ignore the members that the harness does not know.
    """
    stage.configure(
        {"mcp_servers": {"stdio": {"command": "true"}, "http": {"url": f"{stage.model.url}/mcp"}}}
    )

    def added(table: Json) -> Json:
        kept = {key: value for key, value in table.items() if key not in ("name", "command", "url")}
        return kept | ({"transport": added(kept["transport"])} if "transport" in kept else {})

    read = stage.app_server().result("config/read")["config"]["mcp_servers"]
    listed = json.loads(stage.run("mcp", "list", "--json").stdout)
    return {
        "config/read": {name: added(table) for name, table in read.items()},
        "mcp list": {table["name"]: added(table) for table in listed},
    }
