"""What a run can be asked, whether from the command line or from pytest."""

import shlex
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from .._base.files import shown
from .._base.vocabulary import Profile
from ..model.config import FILE_NAME, Config
from ..model.rule import Rule


@dataclass(frozen=True)
class Options:
    #: Globs of rule ids; none means every rule.
    rules: Sequence[str] = ()
    harnesses: Sequence[str] = ()
    profile: Profile | None = None
    #: The release that the fake plays: a version, or a pack's folder.
    codex: str | None = None
    #: A binary or a version to run instead of the fake.
    real_codex: str | Path | None = None
    #: How many harness processes may be busy at once; by default two more than there are cores.
    workers: int | None = None
    seed: int = 0
    examples: int = 3
    strict: bool = False
    #: Judge only this saved case of a property rule.
    case: Path | None = None
    #: Let neither waivers nor the baseline excuse a failure.
    raw: bool = False
    #: Replay the harnesses' recordings too, and whether to write their snapshots instead of comparing.
    replays: bool = False
    snapshot_update: bool = False
    #: Whether rules that judge every run see those of the whole catalogue, or only of the chosen rules.
    survey_all: bool = True
    #: Whether rules are held to their variations too.
    variations: bool = True
    #: Whether a scenario may be passed in a run that it shares with others.
    joint: bool = True
    #: Keep the evidence of passes too.
    keep: bool = False
    #: Where evidence is kept; by default `.agentconformance` beside the config.
    output: Path | None = None
    #: The folder through which pytest-xdist's workers share their runs.
    shared: Path | None = None


def command_again(config: Config, options: Options, name: str, rule: Rule) -> str:
    """The command that reproduces a verdict."""
    harness = config.harness[name]
    is_usual = config.source in (None, Path.cwd() / FILE_NAME, Path.cwd() / "pyproject.toml")
    flags = {
        "--config": config.source and not is_usual and shown(config.source),
        "--harness": config.source and name,
        "--rule": rule.id,
        "--profile": options.profile,
        "--codex": options.codex,
        "--real-codex": options.real_codex,
        "--supports": not config.source and ",".join(harness.supports),
        "--case": options.case and shown(options.case),
        "--seed": rule.search and options.seed,
        "--examples": rule.search and options.examples != Options.examples and options.examples,
    }
    words = [str(word) for flag, value in flags.items() if value for word in (flag, value)]
    words += ["--strict"] if options.strict else []
    return shlex.join(
        ["agentconformance", "run", *words, *([] if config.source else ["--", *harness.command])]
    )
