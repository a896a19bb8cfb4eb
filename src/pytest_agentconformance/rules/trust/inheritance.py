"""The rule that the user's choice of provider and model holds, where their config is meant to apply."""

from collections.abc import Iterator

from ..._base.canaries import canary
from ..._base.vocabulary import EVERY_PROFILE, Kind
from ...model.evidence import Evidence
from ...model.expectations import excerpt, expect_none
from ...model.findings import Broken
from ...model.rule import rule
from ...model.scenario import Act, Plant, Scenario
from .._shared.planting import user_config
from .._shared.stakes import cause_of, openings, rejections
from .changes import FIRST_MODEL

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
    """Where the user's config is meant to apply, so do its provider, and its model unless the case names one.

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
