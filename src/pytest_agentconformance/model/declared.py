"""What a team declares about its harness: what it intends, and which parts of a feature it has."""

from collections.abc import Iterator
from typing import Annotated, Literal

from pydantic import Field, JsonValue, StringConstraints, field_validator

from .._base.validation import Table

PolicyKey = Literal["checkout", "user_config", "host_env", "output"]
#: The strict and the lax value of each key.
POLICY_VALUES: dict[PolicyKey, tuple[str, str]] = {
    "checkout": ("untrusted", "trusted"),
    "user_config": ("isolate", "inherit"),
    "host_env": ("filter", "inherit"),
    "output": ("mask", "relay"),
}

#: Each is the name of a rule of the family `promise`.
Promise = Literal[
    "asks-for-answer",
    "codex-path",
    "commits",
    "deadline",
    "exec-fallback",
    "fails-without-answer",
    "goes-on",
    "json-in-prose",
    "new-thread",
    "no-yes-outside",
    "no-yes-under-never",
    "other-model",
    "partial-answer",
    "pays-with-login",
    "prompt",
    "relaunch",
    "repair",
    "reset-time",
    "retry",
    "same-thread",
    "text-if-unfit",
    "whole-answer",
]
Shown = Literal[
    "commentary",
    "reasoning",
    "plan",
    "commands",
    "command-output",
    "patches",
    "tool-calls",
    "tool-results",
    "searches",
    "warnings",
    "live",
]
Shape = Literal[
    "private-key", "jwt", "bearer", "url-password", "database-url", "labelled", "github", "aws", "slack"
]

Name = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]
Price = Annotated[float, Field(ge=0, allow_inf_nan=False)]


class Policy(Table):
    """A key that is left out is neither strict nor lax."""

    checkout: Literal["untrusted", "trusted"] | None = None
    user_config: Literal["isolate", "inherit"] | None = None
    host_env: Literal["filter", "inherit"] | None = None
    output: Literal["mask", "relay"] | None = None

    def is_strict(self, key: PolicyKey) -> bool:
        return bool(getattr(self, key) == POLICY_VALUES[key][0])

    def is_lax(self, key: PolicyKey) -> bool:
        return bool(getattr(self, key) == POLICY_VALUES[key][1])


def setting(key: PolicyKey, *, lax: bool) -> str:
    """The line of `[harness.NAME.policy]` that gives a key its lax or its strict value."""
    return f'{key} = "{POLICY_VALUES[key][lax]}"'


class Rates(Table):
    """USD for a million tokens. A rate that is left out is that of `input`."""

    input: Price
    cached: Price | None = None
    cache_write: Price | None = None
    output: Price


def leaves(table: dict[str, JsonValue], *above: str) -> Iterator[tuple[tuple[str, ...], JsonValue]]:
    """Each value of a nested table, with the keys that lead to it."""
    for key, value in table.items():
        yield from leaves(value, *above, key) if isinstance(value, dict) else [((*above, key), value)]


class Declared(Table):
    policy: Policy = Policy()
    #: The commands that the harness approves by itself.
    allowed_commands: tuple[Name, ...] = ()
    #: The commands that it refuses, whatever its handler says.
    denied_commands: tuple[Name, ...] = ()
    #: The names of the MCP servers that it mounts by itself.
    own_servers: tuple[Name, ...] = ()
    #: The tools of those servers that it approves by their names.
    own_tools: tuple[Name, ...] = ()
    #: What it sets in codex's config where a case asks for nothing else, and in codex's environment.
    own_config: dict[str, JsonValue] = {}
    #: False stands for a variable that it keeps from codex.
    own_env: dict[str, str | Literal[False]] = {}
    #: The words that are on the command line of each codex that runs a turn.
    own_args: tuple[Name, ...] = ()
    #: By method, the params of a request that it sends app-server on the way to each turn.
    own_params: dict[str, dict[str, JsonValue]] = {}
    #: Words of its own that the model is told in each new thread.
    own_prompt: tuple[Name, ...] = ()
    #: What it does where a sound harness may also do otherwise.
    promises: tuple[Promise, ...] = ()
    #: What it passes on of a turn's work.
    shows: tuple[Shown, ...] = ()
    #: The secrets that it knows by their shape.
    masks: tuple[Shape, ...] = ()
    #: The fields of the result file that an ordinary turn fills.
    reports: tuple[Literal["text", "session", "usage", "cost_usd", "context_tokens"], ...] = ()
    #: Its fixed price table, by model.
    prices: dict[str, Rates] = {}
    #: The form in which its prompt tells the model to answer.
    answer: str | None = None

    @field_validator("answer")
    @classmethod
    def _has_a_place_for_the_answer(cls, form: str | None) -> str | None:
        if form is not None and "{answer}" not in form:
            raise ValueError(
                'it needs {answer} where the model\'s own words go, as in "VERDICT: ok\\n{answer}"'
            )
        return form

    @field_validator("shows")
    @classmethod
    def _shows_something(cls, shows: tuple[Shown, ...]) -> tuple[Shown, ...]:
        if set(shows) == {"live"}:
            raise ValueError('name what it shows live too, as in ["commands", "live"]')
        return shows

    @field_validator("prices", mode="before")
    @classmethod
    def _quoted_models(cls, prices: object) -> object:
        for model, rates in prices.items() if isinstance(prices, dict) else ():
            if isinstance(rates, dict) and any(isinstance(rate, dict) for rate in rates.values()):
                raise ValueError(f'put quotes around a name with a dot: "{model}.{next(iter(rates))}"')
        return prices

    @field_validator("own_config")
    @classmethod
    def _unquoted_keys(cls, config: dict[str, JsonValue]) -> dict[str, JsonValue]:
        for key in config:
            if "." in key:
                raise ValueError(f"take the quotes off {key!r}, so that its dots part a table from its key")
        return config

    @field_validator("own_env", mode="before")
    @classmethod
    def _texts_or_false(cls, env: object) -> object:
        for name, value in env.items() if isinstance(env, dict) else ():
            if not isinstance(value, str) and value is not False:
                raise ValueError(
                    f"put the value of {name} in quotes, or give false if codex is not to get it"
                )
        return env

    @property
    def declared(self) -> "Declared":
        """These fields alone, without those of a subclass."""
        return Declared(**{name: getattr(self, name) for name in Declared.model_fields})
