"""`-c KEY=VALUE` and a thread's `config`, which make up the top layer."""

from __future__ import annotations

from ..tables import dig, walk, with_value
from . import toml
from .refusal import Refusal

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable
    from typing import Any

    from ..script import Json

    Override = tuple[str, Any]


def parse_override(text: str) -> Override:
    key, equals, value = (part.strip() for part in text.partition("="))
    if not equals or not key:
        cause = "Empty key in override" if equals else "Invalid override (missing '=')"
        raise Refusal("argv", f"Error parsing -c overrides: {cause}: {text}")
    # No TOML value starts with any other letter, so the full parser need not be imported to say so.
    if value[:1].isalpha() and not value.startswith(("true", "false", "inf", "nan")):
        return key, value.strip("\"'")
    try:
        return key, toml.parse_value(value)
    except ValueError:
        return key, value.strip("\"'")


def from_json(value: Any) -> Any:
    """TOML has no null, and codex puts an empty string in its place."""
    if isinstance(value, dict):
        return {key: from_json(member) for key, member in value.items()}
    if isinstance(value, list):
        return [from_json(member) for member in value]
    return "" if value is None else value


def as_layer(overrides: Iterable[Override]) -> Json:
    """A key is split on every dot and keeps its quotes, and a later value replaces an earlier one whole."""
    layer: Json = {}
    for key, value in overrides:
        layer = with_value(layer, key.split("."), value)
    return layer


def is_lost(override: Override, values: Json) -> bool:
    """Whether any of what an override asks for is missing from a config."""
    leaves = (leaf for leaf in walk(as_layer([override])) if not isinstance(leaf[1], dict))
    return any(dig(values, *path) != value for path, value in leaves)


def why_void(key: str) -> str | None:
    """Why a key does not name the setting that it seems to."""
    parts = key.split(".")
    if any(part.startswith(('"', "'")) for part in parts):
        return "codex keeps the quotes in a key and splits it on every dot"
    if parts[0] == "projects" and len(parts) > 3:
        return "codex splits a key on every dot, those in the path too"
    return None
