"""Which limit a turn has met, and when it ends."""

import re
import time

from .messages import Json, dig

_IN_MESSAGE = re.compile(r"usage limit.* again at (?:(\w+ \d+)\w\w, (\d+) )?(\d+:\d+ [AP]M)")
_CAUSES = {
    "limit": "hit your usage limit|^Quota exceeded",
    "login": "status 401|token could not be refreshed",
    "context": "ran out of room",
    "outage": r"\b5\d\d Service|is at capacity|^stream disconnected",
    "timeout": "^timed out",
}


class Limits:
    def __init__(self) -> None:
        self.windows: list[Json] = []

    def take_update(self, params: Json) -> None:
        windows = (dig(params, "rateLimits", name) for name in ("primary", "secondary"))
        self.windows = [window for window in windows if dig(window, "resetsAt")]

    def causes(self, reason: str) -> dict[str, bool]:
        """By codex's reason for a failed turn, and never by its log."""
        return {name: bool(re.search(words, reason)) for name, words in _CAUSES.items()}

    def retry_at(self, error: str) -> float | None:
        """When the last of the full windows is reset. Exec has no windows, but only codex's words."""
        if not (said := _IN_MESSAGE.search(error)):
            return None
        return max((window["resetsAt"] for window in self.binding()), default=None) or self.as_said(said)

    def binding(self) -> list[Json]:
        return [window for window in self.windows if window.get("usedPercent", 0) >= 100]

    def as_said(self, said: re.Match[str]) -> float:
        """Codex writes the local time, and leaves today's date out."""
        day = f"{said[1]} {said[2]}" if said[1] else time.strftime("%b %d %Y")
        return time.mktime(time.strptime(f"{day} {said[3]}", "%b %d %Y %I:%M %p"))
