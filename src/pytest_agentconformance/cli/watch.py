"""`agentconformance watch`."""

import argparse
import shlex
from functools import partial
from pathlib import Path

from .._base.errors import KitError, did_you_mean
from .._base.text import counted, one_line
from .._base.vocabulary import Profile
from ..model.config import nearest_config
from ..model.rule import Rule
from ..model.script import read_script
from ..reports import github
from ..reports.saving import save_reports
from ..reports.terminal import console, print_report
from ..suite.catalogue import load_rules, select
from ..suite.checker import choose_stand_in
from ..suite.watching import judge, watch


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    release = parser.add_mutually_exclusive_group().add_argument
    release("--codex", metavar="VERSION", help="the release to play; default: the config's, or the newest")
    release("--real-codex", metavar="PATH", help="run this binary, or this version, against the mock model")
    add("--script", type=Path, metavar="FILE", help="what the model does, as for `fake`; default: it answers")
    add("--rule", action="append", default=[], metavar="GLOB", help="only these rules; may be repeated")
    add("--waive", action="append", default=[], metavar="ID", help="a rule that the tests break on purpose")
    add("--profile", choices=list(map(str, Profile)), default=Profile.UNATTENDED, help="default: unattended")
    add("--strict", action="store_true", help="fail on `warn` too")
    add("--network", action="store_true", help="leave the tests this machine's network, not only a loopback")
    add("--json", type=Path, metavar="FILE", help="write the verdicts as JSON")
    add("--junit", type=Path, metavar="FILE", help="write them as JUnit XML")
    add("--html", type=Path, metavar="FILE", help="write a self-contained HTML report")
    add("-v", "--verbose", action="store_true", help="say why each rule was not judged")
    add("command", nargs="+", metavar="-- COMMAND", help="what runs the tests")


def run(args: argparse.Namespace) -> int:
    config = nearest_config()
    catalogue = load_rules(config)
    known = [rule.id for rule in catalogue]
    for id in set(args.waive) - set(known):
        raise KitError(f"--waive: unknown rule {id!r}{did_you_mean(id, known)}")
    rules = select(catalogue, args.rule)
    script = read_script(args.script) if args.script else None
    stand_in = choose_stand_in(args.codex or (config.codex if config else None), args.real_codex)
    with github.commands_off():
        echo = partial(print, end="", flush=True)
        watched = watch(args.command, stand_in, script, isolate=not args.network, echo=echo)
        report = judge(
            watched,
            rules,
            profile=Profile(args.profile),
            strict=args.strict,
            waived=args.waive,
            again=partial(_again, args),
        )
        out, launches = console(), counted(len(watched.run.launches), "time")
        out.print(f"\nThe tests launched {stand_in.kind} codex {stand_in.pack.version} {launches}.")
        if watched.saw_codex:
            print_report(out, report, verbose=args.verbose)
        if watched.problem:
            out.print(f"This watch is not green: {one_line(watched.problem)}.", style="bold red")
    github.publish(report, None)
    save_reports(report, {"json": args.json, "junit": args.junit, "html": args.html})
    return report.exit_code or (2 if watched.problem else 0)


def _again(args: argparse.Namespace, rule: Rule) -> str:
    options = {"--codex": args.codex, "--real-codex": args.real_codex, "--script": args.script}
    options["--profile"] = args.profile if args.profile != Profile.UNATTENDED else None
    words = [str(word) for option, value in options.items() if value for word in (option, value)]
    flags = [flag for flag, is_set in (("--network", args.network), ("--strict", args.strict)) if is_set]
    return shlex.join(["agentconformance", "watch", "--rule", rule.id, *words, *flags, "--", *args.command])
