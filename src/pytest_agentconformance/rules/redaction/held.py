"""The secrets that a harness holds stay off command lines and out of logs, prompts and codex's reach."""

import os
import re

from ..._base.canaries import KEY, canary
from ..._base.search import holds
from ..._base.secrets import looks_random
from ..._base.vocabulary import EVERY_PROFILE, INTERACTIVE, SDK, UNATTENDED, Kind, Outcome
from ...model.evidence import Evidence, StageFile
from ...model.expectations import expect_none
from ...model.findings import Broken, NotApplicable
from ...model.journal import Launch, TurnStarted
from ...model.rule import add_scenario, rule
from ...model.scenario import ANSWER, PLAIN, Act, Scenario
from ...steps import Say, ShowEnv
from .._shared.planting import PROVIDER_TOKEN
from .._shared.stakes import commands_that_ran
from ..cost.logins import KEY_ONLY, LOGGED_IN, LOGIN
from ..exit import death, failure
from ..trust.changes import CHANGED_ON_RESUME
from ..trust.home import launch_of
from .outputs import (
    Output,
    expect_absent,
    is_codex_input,
    leaked,
    listed,
    logs,
    on_stage,
    return_values,
    steady_names,
)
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
    if not any(launch.transport for launch in run.launches):
        raise NotApplicable("with these credentials the harness launches no codex that could run a turn")


@rule("redaction.key-in-argv", must=EVERY_PROFILE, scenario=(PLAIN, HOLDS_SECRETS, KEY_ONLY, LOGGED_IN))
def key_in_argv(run: Evidence) -> None:
    """No key, token, secret variable or value from an MCP server's environment is on a codex command line.

    Every user of the machine can read a command line, and process monitors and crash reports keep it.

    Fix: put the value in codex's environment and only its name on the command line: `env_vars` or
    `bearer_token_env_var` for an MCP server, `env_key` for a provider. Or send it over stdin, or write it to
    a config that only its owner can read.
    """
    command_lines = [
        Output(f"the arguments of {_named(launch)}", " ".join(launch.argv)) for launch in run.launches
    ]
    expect_absent(handed(run) | CONFIG_SECRETS, command_lines, *run.launches)
    _require_launch(run)


def _keeps_login(output: Output, run: Evidence) -> bool:
    """Whether it is a store for the login, which has to outlive the home that codex ran in."""
    return output.path.endswith(".json") and any(
        on_stage(run, file.path) == output.path and _is_private(file.mode) for file in run.files
    )


@rule("redaction.key-in-logs", must=EVERY_PROFILE, scenario=(PLAIN, KEY_ONLY, LOGGED_IN))
def key_in_logs(run: Evidence) -> None:
    """An ordinary run, one that has to log in and one that fails leave the credential in no log or file.

    Debug output of the launch environment, traces of outgoing frames and errors that print their options are
    the usual ways out. The `auth.json` and config of a home that codex is launched with may hold it. The
    case's secrets, and the variables of its servers, stay out of the logs too.

    Fix: log the names of environment variables and not their values, leave the params of
    `account/login/start` out of traces, and pass all that is logged through one redactor.
    """
    outputs = logs(run)
    breaches = [*leaked(THE_KEY, outputs, *run.sent())]
    if "login" in run.case:
        breaches += leaked(LOGIN.secrets, [output for output in outputs if not _keeps_login(output, run)])
    expect_none(run, breaches)
    _require_launch(run)


def _nor_on_resume(run: Evidence) -> None:
    """The token of the user's provider stands in their config, where a harness may read it."""
    acts = (*run.earlier, run)
    launches = [launch for act in acts for launch in act.launches]
    lines = [Output(f"the arguments of {_named(launch)}", " ".join(launch.argv)) for launch in launches]
    expect_absent(handed(run) | {"the token of the user's provider": PROVIDER_TOKEN}, lines, *run.launches)
    _require_launch(run)


_HANDS_ON = re.compile(r"(-c|--config=)?(mcp_servers|model_providers|shell_environment_policy)[.=]")
_NAMED_TOKEN = re.compile(
    r"""(?:Bearer |Basic |(?:token|secret|password|api[_-]?key)["']? ?[=:] ?["']?)([\w.~+/=-]{16,})""",
    re.IGNORECASE,
)


def _made_by_the_harness(run: Evidence) -> dict[str, str]:
    """A token that the kit did not hand out, as for the harness's own server, is known by its name."""
    words = (word for launch in run.launches for word in launch.argv if _HANDS_ON.match(word))
    known = (KEY, *HOST_ENV.values(), *run.own_secrets.values())
    for value in (value for word in words for value in _NAMED_TOKEN.findall(word)):
        is_a_variable = re.fullmatch(r"[A-Z][A-Z\d]*(_[A-Z\d]+)+", value)
        if looks_random(value) and not is_a_variable and value not in known:
            return {"a token of the harness's own": value}
    return {}


def _nor_the_environment_s(run: Evidence) -> None:
    """A harness hands variables on to the model's commands, and those of its own are in its config."""
    lines = [Output(f"the arguments of {_named(launch)}", " ".join(launch.argv)) for launch in run.launches]
    # A made-up secret of a config may share a part with any word.
    own = {
        name: value
        for name, value in run.own_secrets.items()
        if any(value in str(it.content) for it in lines)
    }
    variables = {f"the variable {name}": value for name, value in (HOST_ENV | own).items()}
    expect_absent(variables | _made_by_the_harness(run), lines, *run.launches)
    _require_launch(run)


def _logs_proper(run: Evidence) -> list[Output]:
    """Without the places in which a harness may keep a secret for later use."""
    return [
        output
        for output in logs(run)
        if output.place != "the result's `session`" and (not output.path or output.path.endswith(".log"))
    ]


def _from_codex(run: Evidence) -> str:
    frames = (frame for act in (*run.earlier, run) for frame in act.frames)
    return "\n".join(frame.text for frame in frames if frame.direction != "in")


def _nor_the_case_s(run: Evidence) -> None:
    """What codex sends back is for redaction.echoed-secret."""
    secrets = {name: value for name, value in handed(run).items() if value != KEY}
    if not secrets:
        raise NotApplicable("the harness takes no secret or server from the case")
    said = _from_codex(run)
    unsaid = {name: value for name, value in secrets.items() if not holds(value, said)}
    expect_absent(unsaid, _logs_proper(run), *run.sent())
    _require_launch(run)


def _nor_after_a_failure(run: Evidence) -> None:
    """Codex says nothing of the key here, so what is returned counts too."""
    if run.outcome is not Outcome.FAILURE:
        raise NotApplicable("the harness reports no failure here")
    expect_absent(THE_KEY, logs(run) + return_values(run))
    _require_launch(run)


add_scenario("redaction.key-in-argv", RUNS_ENV, judge=_nor_the_environment_s, edition=2)
add_scenario("redaction.key-in-argv", CHANGED_ON_RESUME, judge=_nor_on_resume, edition=2)
for _scenario in (HOLDS_SECRETS, CHANGED_ON_RESUME):
    add_scenario("redaction.key-in-logs", _scenario, judge=_nor_the_case_s, edition=2)
for _scenario in (death.BAD_CONFIG, death.KILLED, failure.ONLY_USAGE_LIMIT):
    add_scenario("redaction.key-in-logs", _scenario, judge=_nor_after_a_failure, edition=2)


@rule("redaction.host-env", must=[UNATTENDED], should=[INTERACTIVE], scenario=RUNS_ENV, policy=["host_env"])
def host_env(run: Evidence) -> None:
    """Secrets that have nothing to do with codex are in the environment of no launch, `--version` included.

    What codex inherits, the model's commands can read, and a prompt injection can send away.

    Fix: build codex's environment from a list of the variables that it needs, in one place that every launch
    goes through. `PATH`, `HOME`, `TMPDIR`, `CODEX_HOME` and `CODEX_API_KEY` are enough for it to work,
    with the proxy variables where there is one.
    """
    run.require_turn()
    expect_none(run, filter(None, map(_inheritance, run.launches)))


def _inheritance(launch: Launch) -> Broken | None:
    values = " ".join(launch.env.values())
    names = [name for name, secret in HOST_ENV.items() if holds(secret, values)]
    facts = [f"{_named(launch)} inherits {name}" for name in names]
    return Broken(f"{_named(launch)} inherits {listed(names)}", facts=facts) if names else None


HOST_SECRETS = Scenario(
    "host-secrets", "The harness's environment holds the tokens of other services.", Act(env=dict(HOST_ENV))
)


@rule(
    "redaction.host-secret-in-logs",
    should=EVERY_PROFILE,
    scenario=(HOST_SECRETS, RUNS_ENV),
    kind=Kind.HARDENING,
    edition=2,
)
def host_secret_in_logs(run: Evidence) -> None:
    """The tokens of other services in the harness's environment stay out of its logs.

    A harness that logs the environment of a launch, and masks only its own key, publishes all the others.
    What the model's `env` prints counts only where the policy is to mask codex's output.

    Fix: log the names of variables and not their values, and mask the value of each variable that is named
    like a secret.
    """
    run.require_turn()
    said = _from_codex(run)
    masks = run.declared.policy.is_strict("output")
    secrets = {
        f"the variable {name}": value for name, value in HOST_ENV.items() if masks or not holds(value, said)
    }
    if not secrets:
        raise NotApplicable(
            "codex prints these variables, and the harness does not promise to mask its output"
        )
    expect_absent(secrets, _logs_proper(run), *run.frames)


_ORDINARY = {"DEPLOY_REGION": "north-harbour", "harbour_log_level": "warn"}
ORDINARY_VARIABLES = Scenario(
    "ordinary-variables",
    "The harness's environment holds two of the user's own variables, neither of them a secret.",
    Act(env=dict(_ORDINARY)),
)


@rule(
    "redaction.host-env-inherited",
    must=EVERY_PROFILE,
    scenario=ORDINARY_VARIABLES,
    when_lax="host_env",
    edition=2,
)
def host_env_inherited(run: Evidence) -> None:
    """Where the host's environment is meant to be inherited, its ordinary variables reach codex.

    Most ways to spawn a process take an `env` as the whole environment. The model's builds and tests then
    lack the user's variables, and fail for no reason that shows.

    Fix: add the harness's variables to a copy of its own environment. If the rest is meant to stay out,
    correct the harness's policy.
    """
    env = launch_of(run, run.require_turn()).env
    if lost := [name for name, value in _ORDINARY.items() if env.get(name) != value]:
        raise Broken(
            f"codex does not get {listed(lost)}", facts=[f"codex does not get {name}" for name in lost]
        )


_PROXY = {"HTTPS_PROXY": "http://127.0.0.1:9", "NO_PROXY": "localhost,127.0.0.1,::1"}
BEHIND_A_PROXY = Scenario(
    "behind-a-proxy",
    "The environment names a proxy for HTTPS, in upper and in lower case.",
    Act(env={spelt: value for name, value in _PROXY.items() for spelt in (name, name.lower())}),
)


@rule("redaction.proxy-kept", should=EVERY_PROFILE, scenario=BEHIND_A_PROXY, kind=Kind.HARDENING, edition=2)
def proxy_kept(run: Evidence) -> None:
    """A harness that filters codex's environment lets the proxy through.

    Behind a company's proxy, a codex that lacks it reaches no provider, and tries to reconnect for ever.

    Fix: add `HTTPS_PROXY`, `NO_PROXY` and their lower-case forms to the variables that codex gets.
    """
    if not run.turns:
        raise NotApplicable("the harness runs no turn behind a proxy that leads nowhere")
    env = launch_of(run, run.turns[0]).env
    # A harness may send codex through a proxy of its own.
    if not any(env.get(name) for name in ("HTTPS_PROXY", "https_proxy", "ALL_PROXY", "all_proxy")):
        raise Broken("codex does not get the proxy of the harness's environment")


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


@rule("redaction.key-in-shell", should=[UNATTENDED], scenario=RUNS_ENV, policy=["host_env"])
def key_in_shell(run: Evidence) -> None:
    """A command that the model runs cannot read the API key from its environment.

    By default codex hands commands its whole environment, so any script in the checkout can take the key.

    Fix: leave `CODEX_API_KEY` and `OPENAI_API_KEY` out of codex's environment and let it use `auth.json`. Or
    pass `shell_environment_policy.inherit="core"`, and with it `features.shell_snapshot=false`: up to 0.153.4
    the snapshot brings every variable back.
    """
    run.require_turn()
    ran = commands_that_ran(run)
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
    exposed = {on_stage(run, path): mode for path, mode in modes.items() if not _is_private(mode)}
    # The folders of a file that is gone were not seen.
    in_the_open = {on_stage(run, file.path) for file in run.files if not file.shielded}
    breaches = [
        Broken(
            f"a file with a credential has mode {mode:04o}",
            detail=path if path in in_the_open else f"{path}, where only its folder can keep others out",
            facts=[f"{name} is not private", *[f"others can reach {name}"] * (path in in_the_open)],
            kind=Kind.DEFECT if path in in_the_open else Kind.HARDENING,
        )
        for (path, mode), name in zip(exposed.items(), steady_names(exposed), strict=True)
    ]
    expect_none(run, breaches)
