"""Writing a pack's JSON with one member a line, so that the fake parses only what it needs."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from .._base.files import write_atomically


def store(path: Path, members: Mapping[str, Any], *, sections: bool = False) -> None:
    """With `sections` each member is an object, whose own members get the lines."""
    lines = (
        f"{_json(name)}:{_section(value) if sections else _json(value)}" for name, value in members.items()
    )
    write_atomically(path, "{\n" + ",\n".join(lines) + "\n}\n")


def _section(members: Mapping[str, Any]) -> str:
    return "{\n" + ",\n".join(f" {_json(name)}:{_json(value)}" for name, value in members.items()) + "\n}"


def _json(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"))
