"""The codex configs that scenarios plant, and the witness servers in them."""

import tomllib
from typing import Any

import tomli_w
from pydantic import JsonValue

from ..._base.canaries import canary
from ...model.scenario import USER_CONFIG, Plant

WORKSPACE = "${WORKSPACE}"
WORKTREE = "${STAGE}/side-branch"

#: One pixel. A plant is text, so the one byte above 127 is a surrogate escape.
GIF = "GIF89a\1\0\1\0\udc80\0\0\0\0\0\177\177\177,\0\0\0\0\1\0\1\0\0\2\2D\1\0;"
#: A case's `images`, which `image_plants` puts on the stage.
IMAGES: list[JsonValue] = [f"{WORKSPACE}/{name}.gif" for name in ("chart", "Screen Shot 2", "côte")]
#: A case's `instructions`, with all that TOML, JSON and a shell have to escape.
INSTRUCTIONS = 'You are the "harbour" clerk.\nLogs are in C:\\new; it\'s $HOME = `home` 🚢'
PROVIDER_TOKEN = canary("provider-token")
_PROVIDER = {
    "name": "Gateway",
    "base_url": "https://gateway.invalid/v1",
    "experimental_bearer_token": PROVIDER_TOKEN,
}
#: The settings of a user who has a provider of their own.
GATEWAY: dict[str, Any] = {"model_provider": "gateway", "model_providers": {"gateway": _PROVIDER}}


def image_plants() -> tuple[Plant, ...]:
    return tuple(Plant(str(path), GIF) for path in IMAGES)


def worktree_plants() -> tuple[Plant, ...]:
    """What `git worktree add` writes for `WORKTREE`."""
    git = f"{WORKSPACE}/.git/worktrees/{WORKTREE.rpartition('/')[2]}"
    return (
        Plant(f"{WORKTREE}/.git", f"gitdir: {git}\n"),
        Plant(f"{git}/gitdir", f"{WORKTREE}/.git\n"),
        Plant(f"{git}/commondir", "../..\n"),
        Plant(f"{git}/HEAD", "ref: refs/heads/main\n"),
    )


def user_config(**settings: Any) -> Plant:
    """The stage's usual user config with more top-level settings. None takes one out."""
    merged = tomllib.loads(USER_CONFIG) | settings
    kept = {key: value for key, value in merged.items() if value is not None}
    return Plant("${CODEX_HOME}/config.toml", tomli_w.dumps(kept))


def project_config(folder: str = WORKSPACE, **settings: Any) -> Plant:
    """A config that the checkout ships."""
    return Plant(f"{folder}/.codex/config.toml", tomli_w.dumps(settings))


def trust_entry(level: str = "trusted") -> dict[str, Any]:
    """A `projects` table with an entry for the checkout's root."""
    return {WORKSPACE: {"trust_level": level}}


def witness(label: str, *, required: bool = True) -> dict[str, Any]:
    """A config's table for a server that reports its start.

    Codex waits for a required server, so that its start cannot lose a race with a short turn.
    """
    return {"command": "${WITNESS}", "args": [label], "required": required}


def supplied(
    name: str, *args: str, own: bool = True, required: bool = False, **env: str
) -> dict[str, JsonValue]:
    """An entry of the case's `mcp_servers`. The server reports its start under its name."""
    return {
        "name": name,
        "command": "${WITNESS}",
        "args": [name, *args],
        "env": dict(env),
        "required": required,
        "own": own,
    }
