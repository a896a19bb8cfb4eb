"""`agentconformance pack-acp`: record the real codex-acp for the fake ACP agent."""

import argparse
from pathlib import Path

from .._base.errors import KitError
from ..measure.acp.pack import find_modules, pack_acp
from ..measure.fetch import to_stderr
from ..model.pack import SHIPPED, find_pack
from ..suite.checker import choose_stand_in


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "project", type=Path, metavar="FOLDER", help="a folder whose node_modules holds codex-acp"
    )
    parser.add_argument(
        "--real-codex", metavar="PATH_OR_VERSION", help="the codex to run it on; default: the newest pack's"
    )
    parser.add_argument(
        "--output",
        type=Path,
        metavar="DIR",
        help="a new folder; default: the one that the fake ACP agent plays",
    )


def run(args: argparse.Namespace) -> int:
    if args.output and args.output.exists():
        raise KitError(f"{args.output}: exists already; name a new folder")
    modules = find_modules(args.project)
    target = args.output or SHIPPED / "acp"
    codex = choose_stand_in(None, args.real_codex or find_pack().version)
    pack_acp(modules, codex, target, to_stderr)
    print(f"wrote {target}")
    return 0
