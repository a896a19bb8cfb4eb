"""`agentconformance run`."""

import argparse
from dataclasses import replace
from pathlib import Path

from ..model.verdicts import Report, Verdict
from ..reports import github
from ..reports.saving import save_reports
from ..reports.terminal import console, print_report
from ..suite.checker import Checker
from .selection import add_command, add_selection, chosen_config, report_with_progress, selected_options


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_selection(parser)
    add = parser.add_argument
    add("--strict", action="store_true", help="fail on `warn` and on `not_exercised` too")
    add("--json", type=Path, metavar="FILE", help="write the verdicts as JSON")
    add("--junit", type=Path, metavar="FILE", help="write them as JUnit XML")
    add("--html", type=Path, metavar="FILE", help="write a self-contained HTML report")
    add("--case", type=Path, metavar="FILE", help="replay a case that a property rule saved")
    add("--snapshot-update", action="store_true", help="write the snapshots of replayed recordings")
    add("--keep", action="store_true", help="keep the evidence of passes too")
    add("-v", "--verbose", action="store_true", help="say why each rule does not apply")
    add_command(parser)


def run(args: argparse.Namespace) -> int:
    config = chosen_config(args)
    results: list[Verdict] = []
    releases = selected_options(
        args, strict=args.strict, keep=args.keep, case=args.case, snapshot_update=args.snapshot_update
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
