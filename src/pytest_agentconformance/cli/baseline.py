"""`agentconformance baseline`."""

import argparse
from collections.abc import Iterator
from pathlib import Path

from .._base.errors import KitError
from .._base.files import shown, write_atomically
from .._base.text import counted, one_line
from .._base.vocabulary import Status
from ..model.config import Config, load_config
from ..model.verdicts import BREACHES, Report, ScenarioVerdict, Verdict
from ..reports.terminal import console, print_report
from ..suite.baseline import Entry, baseline_path, may_be_known, mismatch, read_baseline, write_baseline
from ..suite.catalogue import load_rules
from ..suite.checker import Checker
from ..suite.keeping import locked, output_folder
from .selection import add_selection, report_with_progress, selected_options


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_selection(parser)
    parser.add_argument(
        "--reason", metavar="TEXT", help="for new entries; default: each failure's own message"
    )


def run(args: argparse.Namespace) -> int:
    config = load_config(args.config)
    at_start = read_baseline(config)
    options, *others = selected_options(args, raw=True)
    if others:
        raise KitError("a baseline is taken on one release; give one --codex or --real-codex")
    with Checker(config, options) as checker:
        report = report_with_progress(checker)
    if report.unexercised or any(each.status is Status.ERROR for v in report.results for each in v.scenarios):
        print_report(console(), report)
        raise KitError("not everything could be judged, so the baseline is left as it was")
    for harness, why in _not_working(report, config).items():
        print_report(console(), report)
        raise KitError(
            f"an ordinary turn of {harness} does not work, so the baseline is left as it was: {why}"
        )
    rules = load_rules(config)
    # Only what was there at the start can be called stale: the config may have changed since.
    stale = {entry: cause for entry in at_start if (cause := mismatch(entry, config, rules))}
    is_full = not args.rule and not args.harness
    # Another `baseline` may have written the file while this one ran.
    with locked(output_folder(config.root)):
        old = read_baseline(config)
        new = list(_entries(report, config, old, (args.reason or "").strip()))
        kept = [entry for entry in old if not _was_judged(entry, report) and not (is_full and entry in stale)]
        write_baseline(config, [*kept, *new])
    before, after = {_identity(entry) for entry in old}, {_identity(entry) for entry in (*kept, *new)}
    for entry in old:
        name = f"{entry.harness}::{entry.rule} [{entry.scenario}]"
        if _identity(entry) not in after:
            print(one_line(f"removed {name}: {stale.get(entry, 'judged anew')}; its reason: {entry.reason}"))
        elif entry in stale:
            print(one_line(f"kept {name}: {stale[entry]}; a run without --rule and --harness removes it"))
    added, removed = len(after - before), len(before - after)
    known = counted(len(kept) + len(new), "known failure")
    print(f"{shown(baseline_path(config))}: {known} ({added} added, {removed} removed)")
    return 0


def _identity(entry: Entry) -> tuple[str, ...]:
    return entry.harness, entry.rule, entry.scenario, entry.fingerprint


def _not_working(report: Report, config: Config) -> dict[str, str]:
    return report.not_working | {
        verdict.harness: scenario.message
        for verdict in report.results
        if verdict.rule not in config.harness[verdict.harness].waive
        for scenario in verdict.scenarios
        if scenario.status in BREACHES and not may_be_known(verdict.rule, scenario.name)
    }


def _was_judged(entry: Entry, report: Report) -> bool:
    """An entry whose scenario was not reached this time keeps its place and its reason."""
    return any(
        scenario.status in (Status.PASS, *BREACHES) and (scenario.name == entry.scenario)
        for verdict in report.results
        if (verdict.harness, verdict.rule) == (entry.harness, entry.rule)
        for scenario in verdict.scenarios
    )


def _entries(report: Report, config: Config, old: tuple[Entry, ...], reason: str) -> Iterator[Entry]:
    for verdict in report.results:
        if verdict.rule in config.harness[verdict.harness].waive:
            continue
        for scenario in verdict.scenarios:
            if scenario.status in BREACHES and scenario.fingerprint:
                yield Entry(
                    harness=verdict.harness,
                    rule=verdict.rule,
                    scenario=scenario.name,
                    fingerprint=scenario.fingerprint,
                    reason=_old_reason(old, config, verdict, scenario)
                    or reason
                    or one_line(scenario.message),
                    facts=scenario.facts,
                    case=_saved_case(config, verdict, scenario),
                )


def _old_reason(old: tuple[Entry, ...], config: Config, verdict: Verdict, scenario: ScenarioVerdict) -> str:
    """What people wrote about this failure, even if the harness had another name then."""
    same = [
        entry
        for entry in old
        if (entry.rule, entry.scenario) == (verdict.rule, scenario.name)
        and (entry.fingerprint == scenario.fingerprint or entry.covers(scenario))
    ]
    own = [entry for entry in same if entry.harness == verdict.harness]
    return next((entry.reason for entry in own + [e for e in same if e.harness not in config.harness]), "")


def _saved_case(config: Config, verdict: Verdict, scenario: ScenarioVerdict) -> str | None:
    """A generated scenario is copied beside the baseline, so that its entry depends on no seed."""
    if not scenario.case:
        return None
    name = f"agentconformance-cases/{verdict.harness}/{verdict.rule}-{scenario.fingerprint}.jsonl"
    write_atomically(baseline_path(config).parent / name, Path(scenario.case).read_bytes())
    return name
