"""The command that reproduces a verdict."""

import shlex
from pathlib import Path

from .._base.files import shown
from ..model.config import FILE_NAME, Config
from ..model.rule import Rule
from .options import Options


def command_again(config: Config, options: Options, name: str, rule: Rule) -> str:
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
