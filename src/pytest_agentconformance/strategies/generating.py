"""The kit's generators as Hypothesis strategies."""

from collections.abc import Callable
from functools import cache
from typing import TypeVar

from hypothesis import strategies as st

from .._base.canaries import KEY
from .._base.errors import KitError, did_you_mean
from .._base.vocabulary import CODEX_TRANSPORTS, Transport
from ..rules._shared.generated import texts as text_generators
from ..rules._shared.generated import turns as turn_generators
from ..rules._shared.generated.choices import Choices
from ..rules._shared.generated.turns import GeneratedTurn
from ..rules.redaction.outputs import MARKER
from ..rules.redaction.search import FRAGMENT
from ..steps import Usage

T = TypeVar("T")


@cache
def _upto(most: int) -> st.SearchStrategy[int]:
    return st.integers(0, most)


@st.composite
def _generated(draw: st.DrawFn, generate: Callable[[Choices], T]) -> T:
    return generate(Choices(lambda most: draw(_upto(most))))


def turns(transport: str = "app-server") -> st.SearchStrategy[GeneratedTurn]:
    """Whole, legal turns on `app-server` or `exec`: tools, retries, approvals, child threads and endings."""
    if transport not in CODEX_TRANSPORTS:
        raise KitError(f"no turns for {transport!r}{did_you_mean(transport, map(str, CODEX_TRANSPORTS))}")
    return _generated(lambda choices: turn_generators.turn(choices, Transport(transport)))


def usages() -> st.SearchStrategy[Usage]:
    """The tokens of a model call, as codex counts them."""
    return _generated(turn_generators.usage)


def texts() -> st.SearchStrategy[str]:
    """Text with awkward Unicode, line breaks and what looks like an event."""
    return _generated(text_generators.text)


def secret_texts(secret: str = KEY) -> st.SearchStrategy[list[str]]:
    """A text that holds the secret, as the deltas in which it is streamed, cut inside the secret."""
    if len(secret) < FRAGMENT:
        raise KitError(f"the secret has to be at least {FRAGMENT} characters long; make one with canary()")

    def generate(choices: Choices) -> list[str]:
        whole = text_generators.with_secret(choices, secret, MARKER)
        return text_generators.pieces(whole, text_generators.cuts_in_secret(choices, whole, secret))

    return _generated(generate)
