"""`agentconformance pack`."""

import argparse
from pathlib import Path

from .._base.errors import KitError
from ..measure.binary import find_binary
from ..measure.build import build_pack, fidelity_diffs, part_names, update_pack
from ..measure.drafts import alone
from ..measure.release import pack_folder
from ..model.pack import Pack


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("release", metavar="PATH_OR_VERSION", help="a codex binary, a version, or `latest`")
    parser.add_argument(
        "--out", type=Path, metavar="DIR", help="write DIR/VERSION (default: in the user's cache)"
    )
    parser.add_argument(
        "--only",
        action="append",
        metavar="NAME",
        help="measure only this part into the existing pack, such as a script or a probe; repeatable",
    )


def run(args: argparse.Namespace) -> int:
    for name in args.only or ():
        if name.partition(":")[0] not in part_names():
            raise KitError(f"--only {name}: a pack has no such part; there are {', '.join(part_names())}")
    version, binary = find_binary(args.release)
    folder = args.out.absolute() / version if args.out else pack_folder(version)
    if folder.exists() and not (folder / "pack.json").is_file():
        raise KitError(f"{folder}: exists and is no pack; move it, or choose another --out")
    if args.only and not folder.exists():
        raise KitError(f"{folder}: there is no pack to add to; leave out --only, or choose another --out")
    pack = Pack(folder, version)
    with alone(folder if args.only else folder.parent):
        update_pack(binary, pack, args.only) if args.only else build_pack(binary, version, folder)
    print(f"Wrote the pack for codex {version} to {folder}")
    if unknown := [name for name, answer in pack.behaviours.items() if answer == "unknown"]:
        print(f"These probes could not run, and a run that needs one is an error: {', '.join(unknown)}")
    for script, lines in fidelity_diffs(pack, args.only or part_names()).items():
        print(f"The fake differs from this release in {script}; --real-codex is exact. The first lines:")
        print(*(f"  {line[:200]}" for line in lines[:6]), sep="\n")
    print(f"Use it with `agentconformance run --codex {folder if args.out else version}`.")
    return 0
