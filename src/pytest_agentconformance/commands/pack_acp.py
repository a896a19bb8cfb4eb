"""`agentconformance pack-acp`: record the real codex-acp for the fake ACP agent."""

import argparse
import sys
from pathlib import Path

from ..acp.packing.pack import pack_acp
from ..checker import choose_stand_in
from ..errors import KitError
from ..packs.pack import SHIPPED, find_pack


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("project", type=Path, help="a folder whose node_modules holds codex-acp")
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
    target = args.output or SHIPPED / "acp"
    codex = choose_stand_in(None, args.real_codex or find_pack().version)
    pack_acp(args.project, codex, target, lambda step: print(step, file=sys.stderr))
    print(f"wrote {target}")
    return 0
