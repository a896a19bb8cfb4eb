"""`agentconformance run`."""

import argparse
import re
from dataclasses import replace
from pathlib import Path

from ..checker import Checker
from ..config import Config, Harness, load_config
from ..errors import KitError
from ..reports import github
from ..reports.saving import save_reports
from ..reports.terminal import console, print_report
from ..validation import validate
from ..verdicts import Report, Verdict
from ..vocabulary import CAPABILITIES
from ._selection import add_selection, report_with_progress, selected_options


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_selection(parser)
    add = parser.add_argument
    add("--strict", action="store_true", help="fail on `warn` and on `not_exercised` too")
    add("--json", type=Path, metavar="FILE", help="write the verdicts as JSON")
    add("--junit", type=Path, metavar="FILE", help="write them as JUnit XML")
    add("--html", type=Path, metavar="FILE", help="write a self-contained HTML report")
    add("--snapshot-update", action="store_true", help="write the snapshots of replayed recordings")
    add("--keep", action="store_true", help="keep the evidence of passes too")
    add("-v", "--verbose", action="store_true", help="say why each rule does not apply")
    add("--supports", default="", metavar="A,B", help="the capabilities of COMMAND, or `all`")
    add("command", nargs="*", metavar="-- COMMAND", help="a harness to check without a config")


def run(args: argparse.Namespace) -> int:
    config = _config(args)
    results: list[Verdict] = []
    releases = selected_options(
        args, strict=args.strict, keep=args.keep, snapshot_update=args.snapshot_update
    )
    for options in releases:
        # A recording holds its own release, so it is replayed once.
        with Checker(config, replace(options, replays=options is releases[0])) as checker:
            results += report_with_progress(checker).results
    report = Report(strict=args.strict, results=tuple(results))
    with github.commands_off():
        print_report(console(), report, verbose=args.verbose)
    github.publish(report, config.source)
    save_reports(report, {"json": args.json, "junit": args.junit, "html": args.html})
    return report.exit_code


def _config(args: argparse.Namespace) -> Config:
    if not args.command:
        if args.supports:
            raise KitError(
                "--supports goes with `-- COMMAND`; a configured harness has `supports` in the config"
            )
        return load_config(args.config)
    if args.config:
        raise KitError("give either --config or `-- COMMAND`, not both")
    supports = sorted(CAPABILITIES) if args.supports == "all" else re.findall(r"[^,\s]+", args.supports)
    harness = validate(Harness, {"command": args.command, "supports": supports}, "the command line")
    return Config(harness={_name(args.command): harness}, root=Path.cwd())


def _name(command: list[str]) -> str:
    """The script's name if there is one, and otherwise the program's."""
    script = next((word for word in command[1:3] if re.fullmatch(r"[^\s{]+\.[a-z]{1,3}", word)), command[0])
    return "-".join(re.findall(r"[^\W_]+", Path(script).stem)) or "harness"
