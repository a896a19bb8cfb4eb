"""What codex hands on: a credential to the provider, variables to a command, and control to rc files."""

from __future__ import annotations

import os

from ..tables import dig
from .refusal import Refusal

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable

    from .invocation import Invocation
    from .layers import Config

CORE_VARIABLES = (
    "PATH",
    "SHELL",
    "TMPDIR",
    "TEMP",
    "TMP",
    "HOME",
    "LANG",
    "LC_ALL",
    "LC_CTYPE",
    "LOGNAME",
    "USER",
)
SECRET_PATTERNS = ("*KEY*", "*SECRET*", "*TOKEN*")
RC_FILES = (".bashrc", ".bash_profile", ".profile", ".zshrc", ".zshenv")


def credential(call: Invocation, config: Config, provider: str) -> str | None:
    table = config.get("model_providers", provider)
    if table is None:
        table = {"requires_openai_auth": provider == "openai"}
    if "env_key" in table:
        return call.env.get(table["env_key"])
    if "experimental_bearer_token" in table:
        return str(table["experimental_bearer_token"])
    wants_login = table.get("requires_openai_auth") or call.release.behaviour("login_goes_to_any_provider")
    if wants_login and (login := _login(call)):
        return login[1]
    headers = {name: call.env.get(variable) for name, variable in table.get("env_http_headers", {}).items()}
    for name, value in [*headers.items(), *table.get("http_headers", {}).items()]:
        if name.lower() == "authorization" and value:
            return str(value).removeprefix("Bearer ")
    return None


def check_login_method(call: Invocation, config: Config) -> None:
    """`exec` exits on a login of another kind than `forced_login_method`."""
    if (forced := config.get("forced_login_method")) and (login := _login(call)) and login[0] != forced:
        words = {"api": ("API key", "ChatGPT"), "chatgpt": ("ChatGPT", "an API key")}[forced]
        raise Refusal(
            "start", "{} login is required, but {} is currently being used. Logging out.".format(*words)
        )


def _login(call: Invocation) -> tuple[str, str] | None:
    """The method, `api` or `chatgpt`, and the token."""
    for variable in call.release.behaviour("key_variables", call.transport or "exec") or ():
        if key := call.env.get(variable, "").strip():
            return "api", key
    account = call.account() or {}
    by_key = account.get("OPENAI_API_KEY") and account.get("auth_mode") in (None, "apikey")
    token = account["OPENAI_API_KEY"] if by_key else dig(account, "tokens", "access_token")
    return ("api" if by_key else "chatgpt", token) if isinstance(token, str) else None


def shell_environment(call: Invocation, config: Config, features: list[str]) -> dict[str, str]:
    policy = config.get("shell_environment_policy") or {}
    filters = policy.get("filters", {})
    excluded = [*policy.get("exclude", ()), *(name for name in filters if filters[name] == "exclude")]
    included = [*policy.get("include_only", ()), *(name for name in filters if filters[name] == "include")]
    if not policy.get("ignore_default_excludes", call.release.behaviour("shell_sees_secrets")):
        excluded += SECRET_PATTERNS
    inherited = {"core": CORE_VARIABLES, "none": ()}.get(policy.get("inherit", "all"), ("*",))

    env = {
        key: value
        for key, value in call.env.items()
        if _matches(key, inherited) and not _matches(key, excluded)
    }
    env = {
        key: value for key, value in (env | policy.get("set", {})).items() if _matches(key, included or ["*"])
    }
    if "shell_snapshot" in features and policy and call.release.behaviour("snapshot_defeats_shell_policy"):
        return {**call.env, **env}
    return env


def _matches(name: str, patterns: Iterable[str]) -> bool:
    from fnmatch import fnmatchcase

    return any(fnmatchcase(name.upper(), pattern.upper()) for pattern in patterns)


def startup_code(call: Invocation, config: Config, features: list[str]) -> list[str]:
    """The rc files and hook files whose code runs outside the sandbox when a thread starts."""
    files = []
    if (
        "shell_snapshot" in features
        and "HOME" in call.env
        and call.release.behaviour("snapshot_runs_rc_files")
    ):
        files += [os.path.join(call.env["HOME"], name) for name in RC_FILES]
    if "hooks" in features and config.project_layers:
        bypassed = call.flag("dangerously-bypass-hook-trust") or config.get("bypass_hook_trust")
        if call.release.behaviour("project_hooks_run", "bypassing" if bypassed else "by default"):
            for layer in config.project_layers:
                files.append(os.path.join(os.path.dirname(layer.file), "hooks.json"))
                files += [layer.file] if layer.values.get("hooks") else []
    return [file for file in files if os.path.isfile(file)]
