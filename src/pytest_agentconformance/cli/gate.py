"""`agentconformance gate`."""

import argparse
from dataclasses import replace
from pathlib import Path

from .._base.errors import KitError
from .._base.files import write_atomically
from ..gate.changelog import changelog
from ..gate.findings import Effect, Upgrade
from ..gate.reporting import details, grave, heading, markdown, print_upgrade
from ..gate.running import gate
from ..measure.release import open_release
from ..model.config import Config, find_config
from ..model.pack import Pack, find_pack
from ..reports import github
from ..reports.terminal import console
from ..suite.checker import Options
from .selection import add_command, chosen_config, report_with_progress, workers


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--from", dest="before", required=True, metavar="A", help="the release in use: a version or a binary")
    add("--to", dest="after", required=True, metavar="B", help="the new release; `latest` is the newest")
    add("--config", type=Path, metavar="FILE", help="default: the nearest; with none, only the changelog")
    add("--harness", action="append", default=[], metavar="NAME", help="only this harness; may be repeated")
    add("--rule", action="append", default=[], metavar="GLOB", help="only these rules; may be repeated")
    add("--fake", action="store_true", help="run on the releases' packs, which needs no download")
    add("--strict", action="store_true", help="count a newly broken `should` as a break")
    add("-n", dest="workers", type=workers, metavar="N", help="harnesses busy at once; default: one a core")
    add("--json", type=Path, metavar="FILE", help="write the findings as JSON")
    add("--markdown", type=Path, metavar="FILE", help="write them as Markdown, for a pull request")
    add("-v", "--verbose", action="store_true", help="explain each changed behaviour")
    add_command(parser)


def run(args: argparse.Namespace) -> int:
    is_configured = args.command or args.config or args.harness or args.supports or find_config(Path.cwd())
    config = chosen_config(args) if is_configured else None
    if config and (config.harness or args.harness):
        upgrade = _check(config, args)
    else:
        old, new = _pack(args.before), _pack(args.after)
        upgrade = Upgrade(before=old.version, after=new.version, changelog=tuple(changelog(old, new)))
    with github.commands_off():
        print_upgrade(console(), upgrade, verbose=args.verbose)
    _publish(upgrade, config.source if config else None)
    if args.json:
        write_atomically(args.json, upgrade.model_dump_json(indent=1))
    if args.markdown:
        write_atomically(args.markdown, markdown(upgrade))
    return upgrade.exit_code


def _check(config: Config, args: argparse.Namespace) -> Upgrade:
    common = Options(rules=args.rule, harnesses=args.harness, workers=args.workers, strict=args.strict)
    before, after = (
        replace(common, codex=_pack(release).version) if args.fake else replace(common, real_codex=release)
        for release in (args.before, args.after)
    )
    return gate(config, before, after, report_with_progress)


def _pack(release: str) -> Pack:
    """A release that has a pack is not fetched."""
    try:
        return find_pack(release)
    except KitError:
        return open_release(release)[0]


def _publish(upgrade: Upgrade, config: Path | None) -> None:
    for comparison in upgrade.harnesses:
        for finding in grave(comparison):
            level = "warning" if finding.effect is Effect.WEAKENS else "error"
            github.annotation(level, heading(comparison.harness, finding), details(finding), config)
    github.append_summary(markdown(upgrade))
