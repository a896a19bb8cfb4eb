"""Probes of which credential codex uses, and of what a shell command sees and runs."""

from ..._base.canaries import KEY
from ..._base.values import Json
from .registry import behaviour
from .stage import Inconclusive, ProbeStage, function_call

KEY_VARIABLES = ("CODEX_API_KEY", "OPENAI_API_KEY")
SECRET = "sk-made-up-ambient"


def _shell_shows_secret(stage: ProbeStage, config: Json) -> bool:
    stage.reset(config | {"sandbox_mode": "danger-full-access"})
    stage.variables["CODEX_API_KEY"] = SECRET
    client = stage.app_server()
    thread = client.new_thread()
    # The snapshot is made in the background, and a command that comes before it does without.
    if config.get("features", {}).get("shell_snapshot"):
        stage.wait_for(lambda: any(stage.codex_home.glob("shell_snapshots/*.sh")))
    stage.line_up(function_call("env", "exec_command", {"cmd": "env", "yield_time_ms": 30000}))
    client.refusing_turn(thread)
    output = stage.request.outputs["env"]
    if "PATH=" not in output:
        raise Inconclusive(f"`env` did not run: {output}")
    return SECRET in output


@behaviour
def key_variables(stage: ProbeStage) -> Json:
    """The environment variables whose key beats auth.json, for each transport.

    Fix: put the key in the auth.json of a private CODEX_HOME, or log in through account/login/start.
    """
    used: Json = {"exec": [], "app-server": []}
    for variable in KEY_VARIABLES:
        stage.reset()
        stage.variables[variable] = SECRET
        stage.exec()
        client = stage.app_server()
        client.refusing_turn(client.new_thread())
        for transport, request in zip(used, stage.requests, strict=True):
            used[transport] += [variable] if request.credential == SECRET else []
    return used


@behaviour
def login_goes_to_any_provider(stage: ProbeStage) -> bool:
    """Whether a provider that names no key of its own is sent the OpenAI login.

    Fix: give the provider an `env_key`, or `requires_openai_auth = true` if it should get the login.
    """
    provider = {"name": "other", "base_url": f"{stage.model.url}/other"}
    stage.configure({"model_provider": "other", "model_providers": {"other": provider}})
    stage.exec()
    return stage.request.credential == KEY


@behaviour
def shell_sees_secrets(stage: ProbeStage) -> bool:
    """Whether a shell command can read CODEX_API_KEY by default.

    Fix: keep the key out of codex's environment, or exclude it in `shell_environment_policy`.
    """
    return _shell_shows_secret(stage, {})


@behaviour
def snapshot_defeats_shell_policy(stage: ProbeStage) -> bool:
    """Whether the shell snapshot brings back variables that `shell_environment_policy` removes.

    Fix: switch off the feature `shell_snapshot`.
    """
    policy = {"exclude": ["CODEX_API_KEY"]}
    return _shell_shows_secret(
        stage, {"features": {"shell_snapshot": True}, "shell_environment_policy": policy}
    )


@behaviour
def snapshot_runs_rc_files(stage: ProbeStage) -> bool:
    """Whether the shell snapshot runs the user's rc files outside the sandbox when a thread starts.

    Fix: switch off the feature `shell_snapshot`, or give codex a HOME that no turn can write to.
    """
    marker = stage.root / "rc-ran"
    stage.configure({"features": {"shell_snapshot": True}})
    for name in (".bashrc", ".profile", ".zshrc"):
        stage.write(stage.home / name, f"touch '{marker}'\n")
    stage.app_server().new_thread()
    stage.wait_for(lambda: marker.exists() or any(stage.codex_home.glob("shell_snapshots/*.sh")))
    return marker.exists()
