"""`agentconformance gate`."""

import argparse
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from .._base.errors import KitError
from .._base.files import write_all
from .._base.text import one_line
from ..gate.changelog import changelog
from ..gate.findings import Effect, Hit, Seen, Upgrade
from ..gate.reporting import details, grave, heading, markdown, print_upgrade
from ..gate.running import gate
from ..gate.source import scan
from ..gate.team_tests import compare_tests
from ..measure.release import open_release
from ..model.config import Config, find_config
from ..model.pack import Pack, find_pack
from ..reports import github
from ..reports.terminal import console
from ..suite.catalogue import load_rules
from ..suite.checker import Options, choose_stand_in
from .selection import add_command, chosen_config, report_with_progress, workers


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--from", dest="before", required=True, metavar="A", help="the release in use: a version or a binary")
    add("--to", dest="after", required=True, metavar="B", help="the new release; `latest` is the newest")
    add("--config", type=Path, metavar="FILE", help="default: the nearest; with none, only the changelog")
    add("--harness", action="append", default=[], metavar="NAME", help="only this harness; may be repeated")
    add("--rule", action="append", default=[], metavar="GLOB", help="only these rules; may be repeated")
    add(
        "--source",
        action="append",
        default=[],
        type=Path,
        metavar="DIR",
        help="look here for what B has lost; may be repeated",
    )
    add("--tests", metavar="COMMAND", help="run the team's own tests on both releases too; a line for sh")
    add("--unused", action="append", default=[], metavar="NAME", help="a lost name that does not matter")
    add("--thorough", action="store_true", help="run every scenario on both binaries")
    add("--fake", action="store_true", help="run on the releases' packs, which needs no download")
    add("--strict", action="store_true", help="count a newly broken `should` as a break")
    add("-n", dest="workers", type=workers, metavar="N", help="runs busy at once; default: one a core")
    add("--json", type=Path, metavar="FILE", help="write the findings as JSON")
    add("--markdown", type=Path, metavar="FILE", help="write them as Markdown, for a pull request")
    add("--html", type=Path, metavar="FILE", help="write them as a page, with both releases side by side")
    add("-v", "--verbose", action="store_true", help="explain each changed behaviour")
    add_command(parser)


def run(args: argparse.Namespace) -> int:
    is_configured = args.command or args.config or args.harness or args.supports or find_config(Path.cwd())
    config = chosen_config(args) if is_configured else Config(root=Path.cwd())
    config = config.model_copy(update={"unused": (*config.unused, *args.unused)})
    # The source is read first: it takes a second, and a wrong path should not cost a whole run.
    hits, of_source = _scan(config, args)
    upgrade = _check(config, args) if config.harness or args.harness else _changelog(args)
    upgrade = upgrade.model_copy(update={"hits": tuple(hits), "seen": (*upgrade.seen, of_source)})
    upgrade = _with_tests(upgrade, config, args)
    with github.commands_off():
        print_upgrade(console(), upgrade, verbose=args.verbose)
    _publish(upgrade, config.source)
    write_all(_reports(upgrade, args))
    return upgrade.exit_code


def _reports(upgrade: Upgrade, args: argparse.Namespace) -> Iterator[tuple[Path, str]]:
    if args.json:
        yield args.json, upgrade.model_dump_json(indent=1)
    if args.markdown:
        yield args.markdown, markdown(upgrade)
    if args.html:
        from ..gate.page import render_html

        yield args.html, render_html(upgrade)


def _scan(config: Config, args: argparse.Namespace) -> tuple[list[Hit], Seen]:
    if sources := [*args.source, *(config.root / folder for folder in config.sources)]:
        return scan(sources, _pack(args.before), _pack(args.after), config.unused)
    return [], Seen(source="source", used=False, text="name the harness's code with --source DIR")


def _changelog(args: argparse.Namespace) -> Upgrade:
    old, new = _pack(args.before), _pack(args.after)
    idle = Seen(source="scenarios", used=False, text="no harness is configured")
    return Upgrade(before=old.version, after=new.version, seen=(idle,), changelog=tuple(changelog(old, new)))


def _releases(args: argparse.Namespace) -> list[Options]:
    common = Options(rules=args.rule, harnesses=args.harness, workers=args.workers, strict=args.strict)
    return [
        replace(common, codex=_pack(release).version) if args.fake else replace(common, real_codex=release)
        for release in (args.before, args.after)
    ]


def _check(config: Config, args: argparse.Namespace) -> Upgrade:
    before, after = _releases(args)
    return gate(config, before, after, report_with_progress, thorough=args.thorough)


def _with_tests(upgrade: Upgrade, config: Config, args: argparse.Namespace) -> Upgrade:
    if not args.tests:
        idle = Seen(source="tests", used=False, text="name the command that runs them with --tests")
        return upgrade.model_copy(update={"seen": (*upgrade.seen, idle)})
    old, new = (choose_stand_in(each.codex, each.real_codex) for each in _releases(args))
    console().print(f"Running the tests against {new.kind} codex {old.pack.version} and {new.pack.version}")
    comparison, seen = compare_tests(args.tests, old, new, load_rules(config), config.unused, args.strict)
    update = {"harnesses": (*upgrade.harnesses, comparison), "seen": (*upgrade.seen, seen)}
    return upgrade.model_copy(update=update | {"stand_in": new.kind})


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
    for hit in upgrade.hits:
        github.annotation(
            "error", f"{hit.name} {hit.text}", one_line(hit.quote), Path(hit.file).absolute(), hit.line
        )
    github.append_summary(markdown(upgrade))
