"""The arguments that choose harnesses, rules and a release, which several commands share."""

import argparse
import re
from dataclasses import replace
from pathlib import Path
from typing import Any

from .._base.errors import KitError
from .._base.validation import validate
from .._base.vocabulary import CAPABILITIES, Profile
from ..model.config import Config, Harness, load_config
from ..model.pack import find_pack
from ..model.verdicts import Report
from ..reports.terminal import console, progress
from ..stage.network import can_isolate
from ..suite.checker import Checker, Options


def whole_number(least: int) -> Any:
    def parse(text: str) -> int:
        if not text.isdecimal() or int(text) < least:
            raise argparse.ArgumentTypeError(f"expected a whole number of at least {least}, got {text!r}")
        return int(text)

    return parse


def workers(text: str) -> int | None:
    return None if text == "auto" else int(whole_number(0)(text))


def add_selection(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "--config",
        type=Path,
        metavar="FILE",
        help="default: the nearest agentconformance.toml or pyproject.toml",
    )
    add("--harness", action="append", default=[], metavar="NAME", help="only this harness; may be repeated")
    add("--rule", action="append", default=[], metavar="GLOB", help="only these rules; may be repeated")
    add("--profile", choices=list(map(str, Profile)), help="instead of each harness's own")
    add(
        "--codex",
        action="append",
        default=[],
        metavar="VERSION",
        help="the release that the fake plays, by default the config's or the newest; `run` takes several",
    )
    add(
        "--real-codex",
        metavar="PATH",
        help="run this binary, or this version, against the mock model",
    )
    add("-n", dest="workers", type=workers, metavar="N", help="runs busy at once; default: one a core")
    add("--seed", type=int, default=Options.seed, metavar="N", help="of the property rules")
    add(
        "--examples",
        type=whole_number(1),
        default=Options.examples,
        metavar="N",
        help="for each property rule",
    )


def add_command(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--supports", default="", metavar="A,B", help="the capabilities of COMMAND, or `all`")
    add("command", nargs="*", metavar="-- COMMAND", help="a harness to check without a config")


def chosen_config(args: argparse.Namespace) -> Config:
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


def selected_options(args: argparse.Namespace, **more: Any) -> list[Options]:
    """The options for each release that was asked for."""
    common = Options(
        rules=args.rule,
        harnesses=args.harness,
        profile=Profile(args.profile) if args.profile else None,
        workers=args.workers,
        seed=args.seed,
        examples=args.examples,
        **more,
    )
    for version in args.codex:
        find_pack(version)
    fakes = [replace(common, codex=version) for version in dict.fromkeys(args.codex)]
    return [*fakes, *([replace(common, real_codex=args.real_codex)] if args.real_codex else [])] or [common]


def report_with_progress(checker: Checker) -> Report:
    out, stand_in = console(), checker.stand_in
    out.print(
        f"Checking {', '.join(checker.examinations)} against {stand_in.kind} codex {stand_in.pack.version}"
    )
    if not can_isolate():
        out.print("No network namespace can be made here, so only proxy variables keep runs on loopback.")
    with progress(out, len(checker.examinations) * len(checker.rules) + len(checker.replays)) as on_verdict:
        return checker.report(on_verdict)
