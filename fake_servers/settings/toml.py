"""Reading TOML as codex does, and writing as much of it as a trust entry needs."""

from __future__ import annotations

import json
import re
import tomllib

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from .tables import Table

_TOKEN = r'''(?s)"""(?:\\.|.)*?"{3,5}|\'\'\'.*?\'{3,5}|"(?:\\.|[^"\\\n])*"|'[^'\n]*'|#[^\n]*|.'''


def parse(text: str) -> Table:
    """Raises ValueError. Codex reads TOML 1.1, where an inline table may span lines and end in a comma."""
    text = text.removeprefix("\ufeff")
    try:
        return tomllib.loads(text)
    except tomllib.TOMLDecodeError:
        return tomllib.loads(_inline_tables_tightened(text))


def _inline_tables_tightened(text: str) -> str:
    kept: list[str] = []
    depth = 0
    for token in re.findall(_TOKEN, text):
        if depth and (token.isspace() or token.startswith("#")):
            continue
        if token == "}" and kept[-1:] == [","] and kept[-2:-1] != ["{"]:
            kept.pop()
        depth += (token == "{") - (token == "}")
        kept.append(token)
    return "".join(kept)


def inline(value: Any) -> str:
    """A value as it stands after `=`."""
    if isinstance(value, dict):
        return "{ " + ", ".join(f"{inline(key)} = {inline(member)}" for key, member in value.items()) + " }"
    if isinstance(value, list):
        return f"[{', '.join(map(inline, value))}]"
    return json.dumps(value, ensure_ascii=False) if isinstance(value, str | bool) else str(value)
