"""What a run can be asked, whether from the command line or from pytest."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from .._base.vocabulary import Profile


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
    #: How many harness processes may be busy at once; by default one for each core.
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
