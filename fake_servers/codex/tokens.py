"""A thread's token counts, kept as codex keeps them."""

from __future__ import annotations

from ..templates import ABSENT

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ..script import Json

COUNTS = ("input", "cached", "cache_write", "output", "reasoning", "all")


class Tokens:
    """`last` is the latest model call, or None before the first, and `total` is the thread's whole life."""

    def __init__(self, last: Json | None = None, total: Json | None = None) -> None:
        self.last = last
        self.total = total or dict.fromkeys(COUNTS, 0)

    def spend(self, usage: Json) -> None:
        spent = usage | {"all": usage["input"] + usage["output"]}
        self.last = {count: spent[count] for count in COUNTS}
        self.total = {count: self.total[count] + spent[count] for count in COUNTS}

    def overflow(self, window: int) -> None:
        """Codex forgets the parts, and keeps only that the window is full."""
        self.last = dict.fromkeys(COUNTS, 0) | {"all": max(window - self.total["all"], 0)}
        self.total = dict.fromkeys(COUNTS, 0) | {"all": window}

    def shrink(self, left: int) -> None:
        """A compaction leaves the total alone, and gives its estimate of what is left as the last call."""
        self.last = dict.fromkeys(COUNTS, 0) | {"all": left}

    @property
    def uncached(self) -> int:
        """What codex shows as the tokens used."""
        return int(max(self.total["input"] - self.total["cached"], 0) + self.total["output"])

    def slots(self) -> Json:
        slots: Json = {f"TOTAL_{count.upper()}": self.total[count] for count in COUNTS}
        slots |= {f"LAST_{count.upper()}": self.last[count] if self.last else ABSENT for count in COUNTS}
        return slots | {"TOKENS_USED": f"{self.uncached:,}" if self.last else ABSENT}
