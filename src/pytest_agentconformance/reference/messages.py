"""Reading what codex sends without trusting its shape, which changes from release to release."""

import json
from typing import Any

Json = dict[str, Any]


def parse(line: bytes) -> Json | None:
    """A line's JSON object; None for a banner, a blank line or any other junk."""
    try:
        message = json.loads(line.decode(errors="replace"))
    except ValueError:
        return None
    return message if isinstance(message, dict) else None


def dig(value: Any, *keys: str) -> Any:
    """The value under nested keys; None if the path leads nowhere."""
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value
