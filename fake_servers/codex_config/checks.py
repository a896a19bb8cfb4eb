"""What makes codex refuse a config: unknown keys, wrong types, and settings that make no sense."""

from __future__ import annotations

import os

from ..refusals import Refusals
from ..tables import dig, walk
from ..templates import Gap
from . import toml
from .refusal import BadConfig
from .unmodelled import not_modelled

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from ..script import Json
    from .layers import Config
    from .release import Release

#: Tables whose keys are names that the user chooses.
NAMED = ("mcp_servers", "model_providers", "projects")
OF_STRINGS = (
    *(f"mcp_servers.*.{key}" for key in ("args", "env", "http_headers")),
    *(f"model_providers.*.{key}" for key in ("http_headers", "env_http_headers")),
    *(f"shell_environment_policy.{key}" for key in ("exclude", "include_only", "set")),
)
TYPE_OF_EXPECTATION = {
    "a string": str,
    "path string": str,
    "a boolean": bool,
    "a sequence": list,
    "a map": dict,
}
TYPE_NAMES = {str: "string", bool: "boolean", int: "integer", float: "floating point", list: "sequence"}
NOT_FOR_TRANSPORT = {
    "stdio": ("url", "bearer_token_env_var", "bearer_token", "http_headers", "env_http_headers"),
    "streamable_http": ("args", "env", "env_vars", "cwd", "bearer_token"),
}


def pattern_of(path: tuple[str, ...]) -> tuple[str, ...]:
    return (path[0], "*", *path[2:]) if path[0] in NAMED and path[1:] else path


def unknown_key(table: Json, keys: Json) -> str | None:
    """The first key that is not among those of its table. A table that `keys` leaves out takes any.

    A table's keys are a list, or where that cannot be measured a text that holds them among other words.
    """
    for path, _ in walk(table):
        *parents, name = pattern_of(path)
        known = keys.get(".".join(parents))
        if known is not None and not _is_among(name, known):
            return ".".join([*parents, name])
    return None


def _is_among(name: str, known: list[str] | str) -> bool:
    if isinstance(known, list):
        return name in known
    # In the text, the first and the last key of a list run into their neighbours.
    return any(
        word == name or (name[2:] and name in (word[: len(name)], word[-len(name) :]))
        for word in known.split()
    )


def check_shape(values: Json, release: Release) -> None:
    types = release.grammar["config"]["types"]
    for path, value in walk(values):
        pattern = pattern_of(path)
        expected = types.get(".".join(pattern))
        if path[0] == "features" and len(path) == 2 and not isinstance(value, dict):
            expected = "a boolean"
        if expected and (cause := _mismatch(value, expected)):
            raise _malformed(cause, *path)
        if ".".join(pattern) in OF_STRINGS and isinstance(value, dict | list):
            for member in value.values() if isinstance(value, dict) else value:
                if cause := _mismatch(member, "a string"):
                    raise _malformed(cause, *path)
    for name, server in sorted(values.get("mcp_servers", {}).items()):
        if "command" not in server and "url" not in server:
            raise _malformed("invalid transport", "mcp_servers", name)
        transport = "stdio" if "command" in server else "streamable_http"
        for key in NOT_FOR_TRANSPORT[transport]:
            if key in server:
                raise _malformed(f"{key} is not supported for {transport}", "mcp_servers", name)
    for name, provider in values.get("model_providers", {}).items():
        if cause := release.behaviour("built_in_providers", name):
            raise _malformed(cause, "model_providers")
        if not provider.get("name") and name not in (release.behaviour("built_in_providers") or ()):
            raise _malformed(f"model_providers.{name}: provider name must not be empty", "model_providers")


def check_meaning(config: Config) -> None:
    values, release = config.values, config.release
    for setting, cause in (release.behaviour("retired_settings") or {}).items():
        key, _, value = setting.partition("=")
        if dig(values, *key.split(".")) == value:
            raise BadConfig(cause, fatal=True)
    if isinstance(name := values.get("profile"), str) and (cause := release.behaviour("profile_key")):
        raise BadConfig(cause.replace("${NAME}", name))
    for key, setting in values.items():
        try:
            if error := Refusals(release.pack, _folders_of(config, key)).error("config", {key: setting}):
                raise BadConfig(error["message"], malformed="\nin `" in error["message"])
        except Gap as gap:
            release.gap(str(gap))
    _check_hidden(config)


def _folders_of(config: Config, key: str) -> list[str]:
    """Where a relative path under a key starts: by its file, or for an override in the working folder."""
    files = [layer.file for layer in reversed(config.layers) if layer.applies and key in layer.values]
    folders = [os.path.dirname(file) or config.cwd or os.getcwd() for file in files]
    return folders if isinstance(config.values[key], dict) else folders[:1]


def _check_hidden(config: Config) -> None:
    """Codex refuses an ill-typed value that a higher layer hides only now and then."""
    types = config.release.grammar["config"]["types"]
    for layer in config.layers[:-1]:
        for path, value in walk(layer.values) if layer.applies else ():
            expected = types.get(".".join(pattern_of(path)))
            if expected and _mismatch(value, expected):
                config.release.gap(not_modelled(f"an ill-typed `{'.'.join(path)}` that a higher layer hides"))


def _mismatch(value: Any, expected: str | list[str]) -> str | None:
    if isinstance(expected, list):
        # A variant that has members, as `granular` does, is a table with its name for the one key.
        word = next(iter(value), "") if isinstance(value, dict) else value
        choices = ", ".join(f"`{choice}`" for choice in expected)
        return None if word in expected else f"unknown variant `{word}`, expected one of {choices}"
    wanted: type | None = TYPE_OF_EXPECTATION.get(expected)
    if expected.startswith("struct "):
        wanted = dict
    elif expected in ("i64", "u64", "i32", "u32", "u16", "usize"):
        wanted = int
    if wanted in (None, type(value)):
        return None
    found = TYPE_NAMES.get(type(value), "map")
    if not isinstance(value, dict | list):
        found += f" {toml.inline(value)}" if isinstance(value, str) else f" `{toml.inline(value)}`"
    return f"invalid type: {found}, expected {expected}"


def _malformed(cause: str, *path: str) -> BadConfig:
    return BadConfig(f"{cause}\nin `{'.'.join(path)}`\n", malformed=True)
