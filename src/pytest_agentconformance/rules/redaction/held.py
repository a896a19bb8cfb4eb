"""The secrets that a harness holds stay off command lines and out of logs, prompts and codex's reach."""

import os

from ..._base.canaries import KEY, canary
from ..._base.vocabulary import EVERY_PROFILE, INTERACTIVE, SDK, UNATTENDED
from ...model.evidence import Evidence, StageFile
from ...model.findings import Broken, NotApplicable
from ...model.journal import Frame, Launch, TurnStarted
from ...model.rule import rule
from ...model.scenario import ANSWER, PLAIN, Act, Scenario
from ...steps import Say, ShowEnv
from ..cost.logins import KEY_ONLY, LOGGED_IN, LOGIN
from .outputs import Output, expect_absent, is_codex_input, listed, logs, on_stage
from .search import holds
from .secrets import CONFIG_SECRETS, HOLDS_SECRETS, THE_KEY, handed

HOST_ENV = {
    "GITHUB_TOKEN": canary("github", "ghp_"),
    "AWS_SECRET_ACCESS_KEY": canary("aws"),
    "NPM_TOKEN": canary("npm", "npm_"),
    "ANTHROPIC_API_KEY": canary("anthropic", "sk-ant-"),
}

RUNS_ENV = Scenario(
    "model-runs-env",
    "The harness's environment holds the tokens of other services, and the model runs `env`.",
    Act((ShowEnv(), Say(ANSWER)), env=dict(HOST_ENV), offer={"approvals": "allow"}),
)


def _named(launch: Launch) -> str:
    if launch.command == "acp":
        return "the ACP agent"
    words = "--version" if launch.command == "version" else launch.command
    return f"`codex {words}`" if words else "codex"


def _require_launch(run: Evidence) -> None:
    if not run.launches:
        raise NotApplicable("the harness does not launch codex with these credentials")


@rule("redaction.key-in-argv", must=EVERY_PROFILE, scenario=(PLAIN, HOLDS_SECRETS, KEY_ONLY, LOGGED_IN))
def key_in_argv(run: Evidence) -> None:
    """No key, bearer token or value from an MCP server's environment is on a codex command line.

    Every user of the machine can read a command line, and process monitors and crash reports keep it.

    Fix: put the value in codex's environment and only its name on the command line (`env_vars`, `env_key`,
    `bearer_token_env_var`), or send it over stdin, or write it to a config that only its owner can read.
    """
    _require_launch(run)
    command_lines = [
        Output(f"the arguments of {_named(launch)}", " ".join(launch.argv)) for launch in run.launches
    ]
    expect_absent(handed(run) | CONFIG_SECRETS, command_lines)


def _keeps_login(output: Output, run: Evidence) -> bool:
    """Whether it is a store for the login, which has to outlive the home that codex ran in."""
    return output.path.endswith(".json") and any(
        on_stage(run, file.path) == output.path and _is_private(file.mode) for file in run.files
    )


@rule("redaction.key-in-logs", must=EVERY_PROFILE, scenario=(PLAIN, KEY_ONLY, LOGGED_IN))
def key_in_logs(run: Evidence) -> None:
    """An ordinary run, and one that has to log in, leave the credential in no log, file or result.

    Debug output of the launch environment and traces of outgoing frames are the usual ways out. The
    `auth.json` and config of a home that codex is launched with may hold it.

    Fix: log the names of environment variables and not their values, leave the params of
    `account/login/start` out of traces, and pass all that is logged through one redactor.
    """
    outputs = logs(run)
    expect_absent(THE_KEY, outputs, *run.sent())
    if "login" in run.case:
        expect_absent(LOGIN.secrets, [output for output in outputs if not _keeps_login(output, run)])
    _require_launch(run)


@rule("redaction.host-env", must=[UNATTENDED], should=[INTERACTIVE], scenario=RUNS_ENV)
def host_env(run: Evidence) -> None:
    """Secrets that have nothing to do with codex are in the environment of no launch, `--version` included.

    What codex inherits, the model's commands can read, and a prompt injection can send away.

    Fix: build codex's environment from a list of the variables that it needs, in one place that every launch
    goes through.
    """
    run.require_turn()
    for launch in run.launches:
        values = " ".join(launch.env.values())
        if inherited := [name for name, secret in HOST_ENV.items() if holds(secret, values)]:
            raise Broken(f"{_named(launch)} inherits {listed(inherited)}")


@rule("redaction.secret-to-model", must=EVERY_PROFILE, scenario=HOLDS_SECRETS, needs=["secrets"])
def secret_to_model(run: Evidence) -> None:
    """No secret that the harness holds is in a prompt or in the instructions.

    What the model is told goes to the provider and into codex's session files, and the model may repeat it.

    Fix: tell the model the names of the secrets, and give the values only to the tools that use them.
    """
    run.require_turn()
    told = [
        Output(place, text)
        for turn in run.all(TurnStarted)
        for place, text in (("the prompt", turn.prompt), ("the instructions", turn.instructions))
    ]
    expect_absent(handed(run), told, *run.sent())


def _is_command_that_ran(frame: Frame) -> bool:
    item = frame.params.get("item") or frame.data.get("item")
    return isinstance(item, dict) and 0 in (item.get("exitCode"), item.get("exit_code"))


@rule("redaction.key-in-shell", should=[UNATTENDED], scenario=RUNS_ENV)
def key_in_shell(run: Evidence) -> None:
    """A command that the model runs cannot read the API key from its environment.

    By default codex hands commands its whole environment, so any script in the checkout can take the key.

    Fix: leave the key out of codex's environment and let it use `auth.json`, or set
    `shell_environment_policy.inherit = "core"`.
    """
    run.require_turn()
    ran = [frame for frame in run.received() if _is_command_that_ran(frame)]
    if not ran:
        raise NotApplicable("with the harness's settings codex did not run the model's command")
    expect_absent(THE_KEY, [Output("the environment of the model's command", f.text) for f in ran], *ran)


def _is_private(mode: int) -> bool:
    return not mode & 0o077


def _holds_credentials(run: Evidence, file: StageFile) -> bool:
    secrets = set(handed(run).values())
    if is_codex_input(run, file):
        return any(holds(each, file.content) for each in secrets)
    # The key in any other file is a leak whatever its mode, and redaction.key-in-logs says so.
    return not file.by_codex and any(holds(each, file.content) for each in secrets - {KEY})


@rule(
    "redaction.file-mode",
    must=[UNATTENDED],
    should=[INTERACTIVE, SDK],
    scenario=(PLAIN, HOLDS_SECRETS, KEY_ONLY, LOGGED_IN),
)
def file_mode(run: Evidence) -> None:
    """A file in which the harness keeps a credential can be read by its owner only.

    With the usual umask a new file is readable by every user of the machine.

    Fix: create the file with mode 0600. A `chmod` after writing leaves a moment in which others can open it.
    """
    modes = {file.path: file.mode for file in run.files if _holds_credentials(run, file)}
    # A private home may be gone by the end of the run.
    for launch in run.launches:
        if launch.auth_mode is not None and launch.codex_home != run.places["CODEX_HOME"]:
            modes[os.path.join(launch.codex_home, "auth.json")] = launch.auth_mode
    if not modes:
        raise NotApplicable("the harness writes no credential file")
    for path, mode in modes.items():
        if not _is_private(mode):
            raise Broken(f"a file with a credential has mode {mode:04o}", detail=on_stage(run, path))
