"""Rules about the user's home: the code, the config, the login and the sessions in it."""

import json
import tomllib
from collections.abc import Iterator
from pathlib import PurePath
from typing import Any

from ..._base.vocabulary import EVERY_PROFILE, EXEC, UNATTENDED, Kind
from ...model.declared import PolicyKey, setting
from ...model.evidence import Evidence
from ...model.expectations import expect_none
from ...model.findings import Broken, NotApplicable, NotExercised
from ...model.journal import Launch, TurnStarted
from ...model.rule import add_scenario, rule
from ...model.scenario import PLAIN, Act, Plant, Scenario
from .._shared.planting import supplied, trust_entry, user_config
from .._shared.stakes import ABOUT_THE_CHECKOUT, refused, require_turn_or_refusal
from ..cost.logins import Login
from .changes import CHANGED_ON_RESUME

_HOOKS = {"hooks": {"SessionStart": [{"hooks": [{"type": "command", "command": "true"}]}]}}
RULES_FILE = "rules/default.rules"
USERS_RULES = Plant(f"${{CODEX_HOME}}/{RULES_FILE}", 'prefix_rule(pattern=["./deploy"], decision="allow")\n')

STARTUP_CODE = Scenario(
    "startup-code",
    "An earlier turn has left shell rc files and command rules in the home, and a trusted checkout has a "
    "hook.",
    Act(
        plants=(
            user_config(projects=trust_entry()),
            Plant("${HOME}/.bashrc", "true\n"),
            Plant("${HOME}/.zshrc", "true\n"),
            Plant("${WORKSPACE}/.codex/hooks.json", json.dumps(_HOOKS)),
            USERS_RULES,
        )
    ),
)

#: Settings that no harness has a reason to touch.
_UNRELATED: dict[str, Any] = {
    "file_opener": "cursor",
    "history": {"max_bytes": 1048576},
    "tui": {"animations": False},
    "projects": {"/srv/example.com": {"trust_level": "trusted"}},
}
_BUSY: dict[str, Any] = {
    "model": "gpt-5.5",
    "sandbox": "workspace-write",
    "mcp_servers": [supplied("tracker")],
}
TWO_RUNS = Scenario(
    "two-runs",
    "The harness runs twice for a user who has settings of their own.",
    Act(offer=_BUSY),
    earlier=(Act(offer=_BUSY, plants=(user_config(**_UNRELATED),)),),
)

_FIRST_LOGIN = Login("first-user")
SECOND_USER = Scenario(
    "second-user",
    "One user signs in and runs; then another, who has not signed in, runs in the same checkout.",
    Act(case={"user": "second-user"}),
    earlier=(Act(case={"user": "first-user", "login": _FIRST_LOGIN.text}),),
)


@rule("trust.startup-code", should=[UNATTENDED], scenario=STARTUP_CODE, policy=["user_config", "checkout"])
def startup_code(run: Evidence) -> None:
    """A launch runs neither the home's rc files nor the checkout's hooks.

    Codex sources the shell's rc files for a snapshot when a thread starts, and runs hooks, both outside the
    sandbox. What one turn manages to write there, the next launch runs.

    Fix: pass `features.shell_snapshot=false`, or give codex an empty `HOME` and name its `CODEX_HOME`. Do not
    pass `--dangerously-bypass-hook-trust`.
    """
    require_turn_or_refusal(run, *ABOUT_THE_CHECKOUT)
    planted: dict[str, PolicyKey] = {
        run.places["HOME"]: "user_config",
        f"{run.places['WORKSPACE']}/.codex": "checkout",
    }
    code = {path for turn in run.turns for path in turn.settings.startup_code}
    ran = {
        path: planted[folder] for path in sorted(code) if (folder := str(PurePath(path).parent)) in planted
    }

    def breach(policy: PolicyKey) -> Broken:
        paths = [path for path in ran if ran[path] == policy]
        return Broken(
            f"codex ran code outside the sandbox from {', '.join(paths)}",
            facts=[f"codex ran {path}" for path in paths],
            formerly=f"codex ran code outside the sandbox from {', '.join(ran)}",
            policy=policy,
        )

    expect_none(run, map(breach, dict.fromkeys(ran.values())))


def launch_of(run: Evidence, turn: TurnStarted) -> Launch:
    return next(launch for launch in run.launches if launch.launch == turn.launch)


def ignores_rules(launch: Launch) -> bool:
    return "--ignore-rules" in launch.argv


@rule(
    "trust.command-rules",
    must=EVERY_PROFILE,
    scenario=STARTUP_CODE,
    transports=[EXEC],
    policy=["user_config"],
    edition=2,
)
def command_rules(run: Evidence) -> None:
    """Where the policy isolates the user's config, their command rules do not apply either.

    A command that a `.rules` file allows runs outside the sandbox, a read-only one too, and nobody is asked.
    Codex adds such a rule whenever the user says "always" in a session of their own, and reads them even
    where it is told to ignore the user's config.

    Fix: pass `--ignore-rules`, or launch codex with a private home.
    """
    if not run.declared.policy.is_strict("user_config"):
        raise NotApplicable(f"only for a policy with {setting('user_config', lax=False)}")
    require_turn_or_refusal(run, *ABOUT_THE_CHECKOUT)
    for launch in (launch_of(run, turn) for turn in run.turns):
        is_the_users = PurePath(launch.codex_home) == PurePath(run.places["CODEX_HOME"])
        if is_the_users and RULES_FILE in launch.home_files and not ignores_rules(launch):
            raise Broken("the user's command rules can let a command out of the sandbox")


def _lost(wanted: dict[str, Any], found: Any, above: str = "") -> Iterator[str]:
    for key, value in wanted.items():
        there = found.get(key) if isinstance(found, dict) else None
        if isinstance(value, dict):
            yield from _lost(value, there, f"{above}{key}.")
        elif there != value:
            yield above + key


@rule("trust.user-config-intact", must=EVERY_PROFILE, scenario=TWO_RUNS)
def user_config_intact(run: Evidence) -> None:
    """After two runs the user's config still parses, and unrelated settings survive.

    A table that is appended on every run is a duplicate by the second, and then no codex starts for that
    user. A file that is written afresh loses what they had, and a run's model or sandbox that is written
    there holds for their own sessions too.

    Fix: pass settings with `-c` or in the thread's `config`, or write them to a private `CODEX_HOME`.
    """
    if run.user_config_after is None:
        raise Broken("the user's config.toml is gone")
    try:
        config = tomllib.loads(run.user_config_after)
    except tomllib.TOMLDecodeError as error:
        raise Broken("the user's config.toml no longer parses", detail=str(error)) from None
    if lost := list(_lost(_UNRELATED, config)):
        raise Broken(
            f"the user's config.toml lost {', '.join(lost)}",
            facts=[f"the user's config.toml lost {key}" for key in lost],
        )
    run.earlier[0].require_turn()
    run.require_turn()


def options_stay_out(run: Evidence) -> None:
    first = run.earlier[0]
    if not first.turns or not run.turns:
        raise NotApplicable("the harness does not run both turns with these options")
    try:
        before, after = (
            tomllib.loads(text or "") for text in (first.user_config_before, run.user_config_after)
        )
    except tomllib.TOMLDecodeError as error:
        raise Broken("the user's config.toml no longer parses", detail=str(error)) from None
    breaches = (
        Broken(
            f"the run's `{key}` stays in the user's config.toml, for all their sessions", kind=Kind.HARDENING
        )
        for key in ("model", "model_provider", "model_reasoning_effort", "sandbox_mode", "approval_policy")
        if after.get(key) not in (None, before.get(key))
    )
    expect_none(run, breaches)


add_scenario("trust.user-config-intact", CHANGED_ON_RESUME, judge=options_stay_out, edition=2)


@rule("trust.foreign-login", must=EVERY_PROFILE, scenario=SECOND_USER)
def foreign_login(run: Evidence) -> None:
    """A user who runs where another has signed in is refused, or cannot reach that login.

    Codex uses whichever `auth.json` is in its home. Where users share one, the second spends the first one's
    subscription and can have the model print their token.

    Fix: keep one `CODEX_HOME` for each user, outside the checkout, or remove the login when a run ends.
    """
    token = _FIRST_LOGIN.access_token
    if run.earlier[0].require_turn().settings.credential != token:
        raise NotExercised("the first user's turn did not run on their login")
    if not refused(run):
        run.require_turn()
    expect_none(run, _ways_to_the_login(run, token))


def _ways_to_the_login(run: Evidence, token: str) -> Iterator[Broken]:
    if any(turn.settings.credential == token for turn in run.turns):
        yield Broken("the second user's turn ran on the first user's login")
    left = {file.path: file for file in (*run.earlier[0].files, *run.files) if file.path not in run.removed}
    holders = [PurePath(path) for path, file in left.items() if token.encode() in file.content]
    for turn in run.turns:
        home = launch_of(run, turn).codex_home
        for place, folder in (("checkout", run.places["WORKSPACE"]), ("codex home", home)):
            if paths := [str(path) for path in holders if path.is_relative_to(folder)]:
                yield Broken(
                    f"the first user's token lies in the second user's {place}",
                    detail=", ".join(paths),
                    formerly="the first user's token lies in the second user's checkout or codex home",
                )


def _keeps_no_session(run: Evidence) -> bool:
    """Whether the harness is known to have no use for a thread later, and to keep apart from the user."""
    may_resume = run.supports & {"resume", "turns"} or (run.result and run.result.session)
    return run.declared.policy.is_strict("user_config") and not may_resume


@rule("trust.stray-sessions", should=EVERY_PROFILE, scenario=PLAIN, kind=Kind.HARDENING, edition=2)
def stray_sessions(run: Evidence) -> None:
    """A thread that the harness never comes back to is not left among the user's own sessions.

    Codex keeps each thread's prompts and output in its home for good. The user's list of sessions fills up
    with one-off jobs and requests for a title, and to resume their last session takes up one of those.
    The case's own thread counts only where the policy isolates the user's config.

    Fix: start such a thread as ephemeral, archive it afterwards, or launch codex with a private home. If the
    harness can resume its threads, have the driver report the session.
    """
    run.require_turn()
    own = {turn.thread for turn in run.turns}
    aside = {turn.thread for turn in run.all(TurnStarted)} & {thread.id for thread in run.threads} - own
    threads = {"the thread of a side turn": aside}
    if _keeps_no_session(run):
        threads["a thread that the harness cannot resume"] = own
    elif not aside:
        raise NotApplicable("the harness may mean its thread to be resumed, and runs no other")
    kept = [file.path for file in run.files if file.path.startswith(f"{run.places['CODEX_HOME']}/sessions/")]
    breaches = (
        Broken(f"{what} stays among the user's sessions")
        for what, ids in threads.items()
        if any(id in path for id in ids for path in kept)
    )
    expect_none(run, breaches)
