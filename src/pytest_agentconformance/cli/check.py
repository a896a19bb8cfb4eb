"""Validate transcripts against the schemas and the protocol's order."""

import argparse
import sys
from pathlib import Path

from .._base.errors import KitError
from .._base.text import counted, one_line
from .._base.vocabulary import APP_SERVER
from ..model.pack import Pack, find_pack
from ..transcripts.violations import Transcript

#: Violations of a file beyond this many are only counted.
MOST_SHOWN = 50


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "files",
        nargs="+",
        metavar="FILE",
        help="a recording, the output of `codex exec --json`, an app-server or ACP log, "
        "a folder of .jsonl files, or - for stdin",
    )
    parser.add_argument(
        "--codex",
        metavar="VERSION",
        help="the release whose schema applies (default: the one that the file names, or else the newest)",
    )


def run(args: argparse.Namespace) -> int:
    pack = find_pack(args.codex) if args.codex else None
    codes = {_check(path, pack) for name in args.files for path in _files(name)}
    return 1 if 1 in codes else max(codes)


def _files(name: str) -> list[Path]:
    path = Path("/dev/stdin" if name == "-" else name)
    return (sorted(path.rglob("*.jsonl")) if path.is_dir() else []) or [path]


def _check(path: Path, pack: Pack | None) -> int:
    transcript = Transcript(path, pack)
    count = 0
    try:
        for count, violation in enumerate(transcript.violations(), 1):
            if count <= MOST_SHOWN:
                print(one_line(f"{path}:{violation.line}: {violation.message}"))
    except KitError as error:
        print(one_line(str(error)), file=sys.stderr)
        return 2
    print(one_line(f"{path}: {_summary(transcript, count)}"))
    return 1 if count else 0


def _summary(transcript: Transcript, violations: int) -> str:
    verdict = counted(violations, "violation") if violations else "ok"
    if violations > MOST_SHOWN:
        verdict += f" (the first {MOST_SHOWN} are shown)"
    transports = " and ".join(sorted(transcript.transports))
    parts = [verdict, f"{counted(transcript.frames, 'frame')} of {transports}" if transports else "no frames"]
    if transcript.synthetic:
        parts.append(f"{counted(transcript.synthetic, 'synthetic frame')} not judged")
    if transcript.skipped:
        parts.append(f"{counted(transcript.skipped, 'other line')} skipped")
    if APP_SERVER in transcript.transports:
        release = transcript.release
        parts.append(f"schema of codex {release.pack.version}")
        if release.unknown:
            parts.append(f"as {release.unknown!r} has no pack yet: make it with `agentconformance pack`")
    return ", ".join(parts)
