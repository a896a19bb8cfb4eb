"""The skills that codex finds in the home and in a checkout, beside those that it ships."""

from __future__ import annotations

import glob
import os
import re

from .discovery import as_recorded
from .request import result_of

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ..script import Json
    from .request import Request


def list_skills(request: Request) -> list[Json]:
    frames = as_recorded(request)
    listing = result_of(frames)["data"][0]
    like: Json = {
        key: None if key == "pluginId" else True
        for key in ("enabled", "pluginId")
        if key in listing["skills"][0]
    }
    folders = {
        "repo": [f"{listing['cwd']}/.codex", f"{listing['cwd']}/.agents"],
        "user": [request.process.call.codex_home, os.path.expanduser("~/.agents")],
    }
    found: list[Json] = []
    for scope, places in folders.items():
        paths = (path for place in places for path in glob.glob(f"{glob.escape(place)}/skills/*/SKILL.md"))
        skills = [about | {"scope": scope} | like for path in paths if (about := _front_matter(path))]
        found += sorted(skills, key=lambda skill: str(skill["name"]))
    listing["skills"] = [*found, *listing["skills"]]
    return frames


def _front_matter(path: str) -> Json | None:
    """Of YAML, only values on one line."""
    with open(path, encoding="utf-8", errors="replace") as file:
        head = file.read().partition("\n---")[0]
    about = dict(re.findall(r"""^(name|description): *["']?(.*?)["']? *$""", head, re.MULTILINE))
    named = {"name": os.path.basename(os.path.dirname(path))} | about | {"path": os.path.realpath(path)}
    return named if "description" in about else None


HANDLERS = {"skills/list": list_skills}
