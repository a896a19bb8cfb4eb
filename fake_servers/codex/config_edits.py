"""The app-server methods that edit the user's config."""

from __future__ import annotations

import os
import re

from ..codex_config import toml
from ..tables import dig, merged, with_value
from ..templates import Gap

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ..script import Json
    from .process import Process

_KEY_PART = re.compile(r'"((?:[^"\\]|\\.)*)"|([^.]+)')


def edit_config(process: Process, params: Json) -> None:
    """Apply `config/value/write` or `config/batchWrite`. Unlike codex, this drops the file's comments."""
    path = process.call.user_config
    if os.path.realpath(params.get("filePath") or path) != os.path.realpath(path):
        raise Gap("the fake edits no config file but the user's")
    try:
        with open(path, encoding="utf-8") as file:
            values = toml.parse(file.read())
    except FileNotFoundError:
        values = {}
    except ValueError:
        raise Gap("the fake cannot edit a config that does not parse") from None
    for edit in params.get("edits", [params]):
        key = [re.sub(r"\\(.)", r"\1", quoted) or bare for quoted, bare in _KEY_PART.findall(edit["keyPath"])]
        value, old = edit["value"], dig(values, *key)
        if edit["mergeStrategy"] == "upsert" and isinstance(value, dict) and isinstance(old, dict):
            value = merged(old, value)
        if value is not None or old is not None:
            values = _without_nulls(with_value(values, key, value))
    text = "".join(f"{toml.inline(key)} = {toml.inline(value)}\n" for key, value in values.items())
    process.write(path, text, 0o600)


def _without_nulls(table: Json) -> Json:
    kept = {key: value for key, value in table.items() if value is not None}
    return {key: _without_nulls(value) if isinstance(value, dict) else value for key, value in kept.items()}
