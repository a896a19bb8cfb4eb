"""`agentconformance record`."""

import argparse
import os
import re
import shutil
import sys
import time
from pathlib import Path

from .._base.errors import KitError, did_you_mean
from .._base.files import is_stream, shown
from .._base.text import counted, one_line
from ..gate.recordings.refresh import refresh
from ..model.config import Harness, load_config
from ..model.pack import find_pack
from ..stage.stand_in import StandIn
from ..stage.subject import Subject
from ..suite.checker import Options, choose_stand_in
from ..suite.regression.recorder import record
from ..suite.regression.replays import find_replays


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("-o", "--output", type=Path, metavar="FILE", help="default: a new file in the recordings folder")
    add("--prompt", default="", metavar="TEXT", help="for {prompt} and for a driver's case")
    add("--approvals", choices=["none", "allow", "deny"], help="the handler in a driver's case")
    real = parser.add_mutually_exclusive_group().add_argument
    real("--real-codex", metavar="PATH", help="the binary, or a version to fetch; default: codex on PATH")
    real("--acp", metavar="AGENT", help="stand in for this ACP agent, as `codex-acp`, and not for codex")
    add("--config", type=Path, metavar="FILE", help="default: the nearest config")
    add("--harness", metavar="NAME", help="the configured harness to run, if there are several")
    add("--refresh", action="store_true", help="make recordings anew on --real-codex, with no key")
    add(
        "command",
        nargs="*",
        metavar="-- COMMAND",
        help="a harness to run without a config; with --refresh, the files, by default the config's",
    )


def run(args: argparse.Namespace) -> int:
    if args.refresh:
        return _refresh(args)
    name, harness, root = _harness(args)
    if not args.prompt and (not args.command or any("{prompt}" in word for word in args.command)):
        raise KitError("the harness needs a prompt; give it with --prompt TEXT")
    folder = root / (harness.recordings or "recordings")
    path = args.output or folder / time.strftime("run-%Y%m%d-%H%M%S.jsonl")
    _expect_writable(path)
    subject = Subject(name, harness, root, StandIn(find_pack(), real=_real(args), relay=True))
    case = {"prompt": args.prompt} | ({"approvals": args.approvals} if args.approvals else {})
    done = record(subject, case, path, acp=bool(args.acp))
    print(
        f"Recorded {counted(len(done.recording.frames), 'frame')} in {shown(path)}; the harness exited with "
        f"{done.exit_code}. Keys, home paths and host names are scrubbed. Prompts and output are not: "
        "read the file before you share it.",
        file=sys.stderr,
    )
    return 0


def _refresh(args: argparse.Namespace) -> int:
    """One file's trouble does not stop the others."""
    if args.output or args.prompt or args.approvals or args.acp:
        raise KitError("--refresh takes only --real-codex, and files or --config and --harness")
    paths = [Path(word) for word in args.command] or _configured_recordings(args)
    stand_in = choose_stand_in(None, args.real_codex or "codex")
    version, code = stand_in.pack.version, 0
    for path in paths:
        try:
            done = refresh(path, stand_in)
        except KitError as error:
            print(f"agentconformance: {one_line(str(error))}", file=sys.stderr)
            code = code or 2
            continue
        name = one_line(shown(path))
        print(f"--- {name} (codex {one_line(done.before)})", f"+++ {name} (codex {version})", sep="\n")
        print(*done.changes or ["  codex says the same"], sep="\n")
        if done.losses:
            print(f"{name} is left as it was, because on codex {version}", *done.losses, sep="\n  ")
            code = 1
        else:
            print(f"Refreshed {name}. Replay it with `agentconformance run --rule recordings`.")
    return code


def _configured_recordings(args: argparse.Namespace) -> list[Path]:
    config = load_config(args.config)
    if args.harness and args.harness not in config.harness:
        raise KitError(f"unknown harness {args.harness!r}{did_you_mean(args.harness, config.harness)}")
    replays = find_replays(config, Options(harnesses=[args.harness] if args.harness else ()))
    if not replays:
        raise KitError(f"{config.source}: sets no `recordings`; name the files to refresh")
    return list(dict.fromkeys(replay.recording for replay in replays))


def _expect_writable(path: Path) -> None:
    """Finding out afterwards would waste a run that costs money."""
    if is_stream(path):
        return
    if path.is_dir():
        raise KitError(f"{path} is a folder; give --output a file, such as {path / 'hello.jsonl'}")
    folder = next(folder for folder in path.absolute().parents if os.path.exists(folder))
    if not folder.is_dir() or not os.access(folder, os.W_OK):
        raise KitError(
            f"{path} cannot be written, as {folder} is no writable folder; choose another --output"
        )


def _harness(args: argparse.Namespace) -> tuple[str, Harness, Path]:
    if args.command:
        if args.config or args.harness:
            raise KitError("give either a configured harness or `-- COMMAND`, not both")
        return "harness", Harness(command=args.command), Path.cwd()
    config = load_config(args.config)
    if not args.harness and len(config.harness) != 1:
        raise KitError(f"{config.source}: choose a harness with --harness{did_you_mean('', config.harness)}")
    name = args.harness or next(iter(config.harness))
    if name not in config.harness:
        raise KitError(f"unknown harness {name!r}{did_you_mean(name, config.harness)}")
    return name, config.harness[name], config.root


def _real(args: argparse.Namespace) -> Path:
    wanted = args.acp or args.real_codex or "codex"
    if found := shutil.which(wanted):
        return Path(found).absolute()
    if args.real_codex and re.fullmatch(r"\d+\.\d+\.\d+[\w.-]*", wanted):
        from ..measure.fetch import fetch_codex

        return fetch_codex(wanted)
    option = "--acp" if args.acp else "--real-codex"
    raise KitError(f"{wanted} is not an executable here or on PATH; give its path with {option}")
