"""`agentconformance init`."""

import argparse
import json
import re
from pathlib import Path

from .._base.errors import KitError
from .._base.files import read_text, shown, write_atomically
from ..model.config import FILE_NAME, find_config
from ..model.pack import find_pack
from ..model.rule import EDITION

_TEMPLATES = Path(__file__).with_name("templates")
#: For each language: the interpreter, the driver's name, and its arguments.
_LANGUAGES = {
    "python": ("{python}", "drive.py", ()),
    "node": ("node", "drive.mjs", ()),
    "shell": ("sh", "drive.sh", ("{prompt}",)),
}
_CONFIG = """\
codex = "{codex}"  # the release that the fake plays
edition = {edition}  # rules of later editions only warn

[harness.{name}]
command = {command}
profile = "unattended"  # or "interactive", or "sdk"
# Each capability that the driver passes on from the case enables more rules.
supports = []
"""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "language", nargs="?", choices=list(_LANGUAGES), help="default: what the folder suggests"
    )
    parser.add_argument("--name", help="the harness's name; default: the folder's")
    parser.add_argument("--dir", type=Path, default=Path(), help="where to write; default: here")


def run(args: argparse.Namespace) -> int:
    folder = args.dir.resolve()
    interpreter, script, arguments = _LANGUAGES[args.language or _guess_language(folder)]
    config, driver = folder / FILE_NAME, folder / script
    configured = find_config(folder)
    for path in (config, driver, *([configured] if configured and configured.parent == folder else [])):
        if path.exists():
            raise KitError(f"{shown(path)} is there already and stays as it is; move it away, or give --dir")
    name = "-".join(re.findall(r"[A-Za-z0-9_]+", args.name or folder.name)) or "mybot"
    command = json.dumps([interpreter, script, *arguments])
    write_atomically(driver, read_text(_TEMPLATES / f"{script}.txt"))
    write_atomically(
        config, _CONFIG.format(codex=find_pack().version, edition=EDITION, name=name, command=command)
    )
    print(f"Wrote {shown(config)} and {shown(driver)}.")
    print(f"{script} calls codex itself for now: make it call your harness. Then: agentconformance run")
    return 0


def _guess_language(folder: Path) -> str:
    return "node" if (folder / "package.json").exists() else "python"
