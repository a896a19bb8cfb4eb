"""The strategies that take arguments from users, and so check them."""

from hypothesis import strategies as st

from .._base.canaries import KEY
from .._base.errors import KitError, did_you_mean
from .._base.search import FRAGMENT
from .._base.vocabulary import CODEX_TRANSPORTS, Transport
from ..rules._shared.generated.texts import pieces, with_secret
from ..rules.redaction.outputs import MARKER
from .single_turns import GeneratedTurn, any_turn


def turns(transport: str = "app-server") -> st.SearchStrategy[GeneratedTurn]:
    """Whole, legal turns on `app-server` or `exec`: tools, retries, approvals, child threads and endings."""
    if transport not in CODEX_TRANSPORTS:
        raise KitError(f"no turns for {transport!r}{did_you_mean(transport, map(str, CODEX_TRANSPORTS))}")
    return any_turn(Transport(transport))


def secret_texts(secret: str = KEY) -> st.SearchStrategy[list[str]]:
    """A text that holds the secret, as the deltas in which it is streamed, cut inside the secret."""
    if len(secret) < FRAGMENT:
        raise KitError(f"the secret has to be at least {FRAGMENT} characters long; make one with canary()")
    return with_secret(secret, MARKER).map(lambda cut: pieces(*cut))
