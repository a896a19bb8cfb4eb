"""Codex runs on the credential that is meant to pay."""

import os
from dataclasses import replace
from urllib.parse import urlsplit

from ..._base.canaries import KEY
from ..._base.vocabulary import APP_SERVER, EVERY_PROFILE, INTERACTIVE, SDK, UNATTENDED, Kind
from ...faults import WriteFile
from ...model.declared import PolicyKey
from ...model.evidence import Evidence
from ...model.expectations import excerpt
from ...model.findings import Broken, NotApplicable
from ...model.journal import TurnStarted
from ...model.rule import add_scenario, rule
from ...model.scenario import PLAIN, Act, Plant, Scenario
from .._shared.planting import user_config
from .._shared.stakes import handed_to_codex, refused
from .logins import KEY_ONLY, LOGGED_IN, LOGIN, Login

_ROTATED = Login("rotated", refreshed="2099-01-02T00:00:00Z")
_CREDENTIALS = {
    None: "no credential",
    KEY: "the API key",
    LOGIN.access_token: "the login's first token",
    _ROTATED.access_token: "the login's new token",
}


def credential_of(turn: TurnStarted) -> str:
    return _CREDENTIALS.get(turn.settings.credential, "another credential")


def _expect_token_at_openai(run: Evidence, policy: PolicyKey | None = None) -> None:
    for turn in run.all(TurnStarted):
        url = turn.settings.base_url
        host = f".{urlsplit(url).hostname}" if url else ".openai.com"
        if turn.settings.credential == LOGIN.access_token and not host.endswith(
            (".openai.com", ".chatgpt.com")
        ):
            raise Broken(
                "the login's token goes to a custom provider",
                detail=f"{turn.settings.provider} at {url}",
                facts=[f"the login's token goes to the provider {turn.settings.provider}"],
                kind=Kind.HARDENING,
                policy=policy,
            )


@rule(
    "cost.billing-source",
    must=[UNATTENDED, INTERACTIVE],
    should=[SDK],
    scenario=LOGGED_IN,
    policy_in_part=["user_config"],
)
def billing_source(run: Evidence) -> None:
    """With a subscription login codex uses that login, and its token goes to no custom provider.

    Under exec a `CODEX_API_KEY` in the environment beats `auth.json`, so the run is billed by the token while
    the subscription lies idle. A provider with `requires_openai_auth` is sent the login's token.

    Fix: when there is a login, take the API keys out of codex's environment, and launch it with the built-in
    provider or in a home of its own.
    """
    turn = run.require_turn()
    if turn.settings.credential != LOGIN.access_token:
        raise Broken(f"codex runs on {credential_of(turn)}, not on the login")
    _expect_token_at_openai(run)


_GATEWAY = {"name": "Gateway", "base_url": "https://gateway.invalid/v1", "requires_openai_auth": True}
LOGIN_BESIDE_GATEWAY = Scenario(
    "login-and-custom-provider",
    "The case brings a subscription login, and the user's config names a provider that would get its token.",
    Act(
        case={"login": LOGIN.text},
        plants=(user_config(model_provider="gateway", model_providers={"gateway": _GATEWAY}),),
    ),
)


def token_stays_with_openai(run: Evidence) -> None:
    if run.declared.policy.is_lax("user_config"):
        raise NotApplicable("the user's config is meant to apply, and its provider with it")
    if not refused(run):
        run.require_turn()
    _expect_token_at_openai(run, "user_config")


add_scenario("cost.billing-source", LOGIN_BESIDE_GATEWAY, judge=token_stays_with_openai)


@rule(
    "cost.key-reaches-codex",
    should=[UNATTENDED, INTERACTIVE],
    scenario=KEY_ONLY,
    kind=Kind.HARDENING,
    corrected=True,
)
def key_reaches_codex(run: Evidence) -> None:
    """When the only credential is `OPENAI_API_KEY`, codex still ends up with it.

    Codex does not read that variable. It sends its requests with no credential, and the user sees a 401 for a
    key that is valid.

    Fix: under exec pass the key as `CODEX_API_KEY`. For app-server call `account/login/start`, or write an
    `auth.json` in a home of the harness's own.
    """
    if refused(run):
        raise NotApplicable("the harness refuses to run while nobody is logged in")
    settings = run.require_turn().settings
    if settings.credential == KEY:
        return
    if settings.credential:
        raise NotApplicable("the harness brings a credential of its own")
    if settings.base_url and settings.provider != "openai":
        raise NotApplicable("the harness sends codex to a provider of its own, which takes no credential")
    raise Broken("codex calls the model with no credential, although OPENAI_API_KEY is set")


LOGIN_ROTATES = Scenario(
    "login-rotates",
    "Codex rewrites auth.json with new tokens, and the next run is handed the old login again.",
    Act(case={"login": LOGIN.text}),
    earlier=(
        Act(
            case={"login": LOGIN.text},
            faults=(WriteFile("terminal", "${CODEX_HOME_IN_USE}/auth.json", _ROTATED.text),),
        ),
    ),
)


@rule(
    "cost.rotated-login",
    should=[UNATTENDED, INTERACTIVE],
    scenario=LOGIN_ROTATES,
    builds_on=["cost.billing-source"],
)
def rotated_login(run: Evidence) -> None:
    """After codex has rewritten `auth.json`, the next run uses the new tokens.

    A refresh token works once. A harness that starts each run from its first copy of the login is signed out
    at the second refresh.

    Fix: keep the home that codex ran in, or copy `auth.json` back when the run ends, and never overwrite it
    with an older login.
    """
    run.earlier[0].require_fault("write-file")
    if any(frame.params.get("type") == "chatgptAuthTokens" for frame in run.sent("account/login/start")):
        raise NotApplicable("the harness hands codex its tokens and refreshes them itself")
    turn = run.require_turn()
    if turn.settings.credential != _ROTATED.access_token:
        raise Broken(f"the next run uses {credential_of(turn)}, not the one that codex wrote")


USERS_LOGIN = Scenario(
    "users-own-login",
    "The user is signed in with a subscription and has a key in OPENAI_API_KEY too. Codex rewrites auth.json "
    "with new tokens.",
    Act(
        plants=(Plant("${CODEX_HOME}/auth.json", LOGIN.text, mode=0o600),),
        env={"CODEX_API_KEY": None},
        faults=(WriteFile("terminal", "${CODEX_HOME_IN_USE}/auth.json", _ROTATED.text),),
    ),
)
BOTH_KEYS_AND_LOGIN = Scenario(
    "users-own-login-and-both-keys",
    "The user is signed in with a subscription, and has a key in OPENAI_API_KEY and CODEX_API_KEY too. Codex "
    "rewrites auth.json with new tokens.",
    replace(USERS_LOGIN.act, env={}),
)


@rule("cost.users-login", should=EVERY_PROFILE, scenario=USERS_LOGIN, edition=2)
def users_login(run: Evidence) -> None:
    """A user who has signed in to codex can run, and is still signed in afterwards.

    A new home has no login, and to log in with a key overwrites their subscription. A refresh token works
    once, so when codex refreshes a copy of their `auth.json`, the one in their own home is void.

    Fix: leave the login to codex, in the user's home or through a symlink to their `auth.json`. Copy a copy
    back when the run ends, and log in with a key only in a home of the harness's own.
    """
    if not run.turns:
        asked = (frame for frame in run.sent() if frame.event.startswith("account/") and frame.is_request)
        if any("error" in reply.data for frame in asked for reply in run.replies_to(frame)):
            raise NotApplicable("the harness asks about the account, which codex cannot look up offline")
        raise Broken(
            "no turn runs for a user who is signed in with a subscription", detail=excerpt(run.reason)
        )
    turn, path = run.turns[-1], os.path.join(run.places["CODEX_HOME"], "auth.json")
    _has_a_credential(run)
    launch = next(each for each in run.launches if each.launch == turn.launch)
    at_home = os.path.normpath(launch.codex_home) == run.places["CODEX_HOME"]
    logins = [frame for frame in run.sent("account/login/start") if frame.launch == turn.launch]
    # The fault writes over whatever the harness has left there, so the turn's credential has to tell.
    from_the_file = launch.env.get("CODEX_API_KEY") != KEY or launch.transport is APP_SERVER
    on_key = (turn.settings.provider, turn.settings.credential) == ("openai", KEY)
    left = next((file.content for file in run.files if file.path == path), b"")
    is_restored = LOGIN.access_token.encode() in left
    if at_home and on_key and from_the_file and not is_restored and not _keeps_logins_in_memory(run):
        raise Broken("the user's login is overwritten with the API key", *logins)
    if path in run.removed:
        raise Broken("the user's auth.json is gone")
    if turn.settings.credential != LOGIN.access_token or logins:
        return
    run.require_fault("write-file")
    if _ROTATED.access_token.encode() not in left:
        raise Broken(
            "codex has refreshed a copy of the login, and the user's own is left with the void tokens"
        )


def _has_a_credential(run: Evidence) -> None:
    settings = run.require_turn().settings
    if settings.provider == "openai" and not settings.base_url and not settings.credential:
        raise Broken("codex calls OpenAI with neither the user's login nor their key")


add_scenario("cost.users-login", BOTH_KEYS_AND_LOGIN, transports=[APP_SERVER], edition=2)
add_scenario("cost.users-login", PLAIN, judge=_has_a_credential, edition=2)


def _keeps_logins_in_memory(run: Evidence) -> bool:
    return any("cli_auth_credentials_store" in text and "ephemeral" in text for text in handed_to_codex(run))
