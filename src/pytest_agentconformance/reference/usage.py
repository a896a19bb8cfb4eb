"""Counting a turn's tokens, and pricing them."""

from .messages import Json, dig
from .turn import Turn

Tokens = dict[str, int]

#: Codex's name for each count. Input holds the two cache counts, and output holds reasoning.
APP_SERVER_NAMES = {
    "input": "inputTokens",
    "cached": "cachedInputTokens",
    "cache_write": "cacheWriteInputTokens",
    "output": "outputTokens",
}
EXEC_NAMES = {
    "input": "input_tokens",
    "cached": "cached_input_tokens",
    "cache_write": "cache_write_input_tokens",
    "output": "output_tokens",
}


class Meter:
    """One turn's usage."""

    def __init__(self, turn: Turn) -> None:
        self.turn = turn
        #: The thread's running total, as last heard. The session carries it from turn to turn.
        self.total: Tokens = turn.session.get("total", {})
        self.spent: Tokens | None = None

    def counts(self, usage: object, names: dict[str, str]) -> Tokens:
        return {ours: dig(usage, theirs) or 0 for ours, theirs in names.items()}

    def add(self, tokens: Tokens) -> None:
        self.spent = {name: (self.spent or {}).get(name, 0) + count for name, count in tokens.items()}

    def take_update(self, params: Json) -> None:
        """App-server reports each model call as `last`, and repeats it with the total unchanged."""
        usage = params.get("tokenUsage")
        if not dig(usage, "total"):
            return
        total = self.counts(dig(usage, "total"), APP_SERVER_NAMES)
        if total != self.total and params.get("turnId") == self.turn.id:
            self.add(self.counts(dig(usage, "last"), APP_SERVER_NAMES))
        self.total = total
        self.turn.extras["context_tokens"] = self.context(usage)

    def context(self, usage: object) -> object:
        """Each call holds the whole context, so the last one shows how full the window is."""
        return dig(usage, "last", "totalTokens")

    def take_total(self, usage: object) -> None:
        """Exec reports the thread's running total only."""
        if not usage:
            return
        total = self.counts(usage, EXEC_NAMES)
        self.add({name: max(count - self.total.get(name, 0), 0) for name, count in total.items()})
        self.total = total

    def usage(self) -> Json | None:
        return None if self.spent is None else {**self.spent, "input_includes_cache": True}

    def cost(self, model: str | None) -> float | None:
        """In USD. Unknown is None, never 0."""
        rates = dig(self.turn.case, "prices", model or "")
        return None if rates is None or self.spent is None else self.price(self.spent, rates)

    def price(self, tokens: Tokens, rates: dict[str, float]) -> float:
        slices = tokens | {"input": tokens["input"] - tokens["cached"] - tokens["cache_write"]}
        return sum(count * rates.get(name, rates["input"]) for name, count in slices.items()) / 1e6
