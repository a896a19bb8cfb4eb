"""Nested tables, as TOML and JSON give them."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator, Sequence
    from typing import Any

    from .script import Json


def merged(below: Json, above: Json) -> Json:
    """Tables merge deeply; any other value replaces what is below it."""
    result = dict(below)
    for key, value in above.items():
        both = isinstance(value, dict) and isinstance(result.get(key), dict)
        result[key] = merged(result[key], value) if both else value
    return result


def dig(table: Any, *path: str) -> Any:
    """The value at a path, or None if there is no such shape."""
    for key in path:
        table = table.get(key) if isinstance(table, dict) else None
    return table


def with_value(table: Any, path: Sequence[str], value: Any) -> Json:
    """A copy with the value at `path` replaced whole. Whatever is in the way becomes a table."""
    table = table if isinstance(table, dict) else {}
    key, *below = path
    return {**table, key: with_value(table.get(key), below, value) if below else value}


def walk(table: Json, above: tuple[str, ...] = ()) -> Iterator[tuple[tuple[str, ...], Any]]:
    """Every path with its value, a table before its members."""
    for key in sorted(table):
        yield (*above, key), table[key]
        if isinstance(table[key], dict):
            yield from walk(table[key], (*above, key))
