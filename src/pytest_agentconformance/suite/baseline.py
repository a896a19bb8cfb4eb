"""Known failures: the config's waivers, and the baseline file."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

import tomli_w
from pydantic import Field

from .._base.errors import KitError, did_you_mean
from .._base.files import write_atomically
from .._base.validation import validate
from .._base.vocabulary import Status
from ..model.config import Config, Reason, Table, read_toml
from ..model.rule import Rule
from ..model.verdicts import ScenarioVerdict

FORMAT = 1
BREACHES = (Status.FAIL, Status.WARN)


class Entry(Table):
    harness: str
    rule: str
    scenario: str
    fingerprint: str
    reason: Reason
    #: For a generated scenario: the saved case that replays it, relative to the baseline.
    case: str | None = None


class Baseline(Table):
    format: Annotated[int, Field(ge=1, le=FORMAT)]
    known: tuple[Entry, ...] = ()


def baseline_path(config: Config) -> Path:
    return config.root / config.baseline


def read_baseline(config: Config) -> tuple[Entry, ...]:
    """A command given without a config has no baseline."""
    path = baseline_path(config)
    return validate(Baseline, read_toml(path), path).known if config.source and path.exists() else ()


def write_baseline(config: Config, entries: Sequence[Entry]) -> None:
    ordered = sorted(entries, key=lambda entry: (entry.harness, entry.rule, entry.scenario))
    tables = (f"\n[[known]]\n{tomli_w.dumps(entry.model_dump(exclude_none=True))}" for entry in ordered)
    heading = "# Known failures, written by `agentconformance baseline`. Edit the reasons freely.\n"
    write_atomically(baseline_path(config), f"{heading}format = {FORMAT}\n{''.join(tables)}")


def validate_waivers(config: Config, rules: Sequence[Rule]) -> None:
    ids = [rule.id for rule in rules]
    for name, harness in config.harness.items():
        for id in harness.waive:
            if id not in ids:
                raise KitError(
                    f"{config.source}: harness.{name}.waive: unknown rule {id!r}{did_you_mean(id, ids)}"
                )


def mismatch(entry: Entry, config: Config, rules: Sequence[Rule]) -> str | None:
    """Why an entry can match nothing, if so."""
    by_id = {rule.id: rule for rule in rules}
    if entry.harness not in config.harness:
        return f"unknown harness {entry.harness!r}{did_you_mean(entry.harness, config.harness)}"
    if entry.rule not in by_id:
        return f"unknown rule {entry.rule!r}{did_you_mean(entry.rule, by_id)}"
    names = {check.scenario.name for check in by_id[entry.rule].checks}
    if entry.scenario not in names and not entry.case:
        return f"{entry.rule} has no scenario {entry.scenario!r}{did_you_mean(entry.scenario, names)}"
    return None


def validate_entries(entries: Sequence[Entry], config: Config, rules: Sequence[Rule]) -> None:
    for number, entry in enumerate(entries, 1):
        if problem := mismatch(entry, config, rules):
            raise KitError(f"{baseline_path(config)}: entry {number}: {problem}")


def excuse(verdict: ScenarioVerdict, waiver: str | None, entries: Sequence[Entry]) -> ScenarioVerdict:
    """A scenario's verdict in the light of its rule's waiver and baseline entries."""

    def becomes(status: Status, message: str) -> ScenarioVerdict:
        return verdict.model_copy(update={"status": status, "message": message})

    own = [entry for entry in entries if entry.scenario == verdict.name]
    if verdict.status not in BREACHES:
        if own and verdict.status is Status.PASS:
            return becomes(Status.FAIL, "passes now, but is in the baseline; run `agentconformance baseline`")
        return verdict
    if waiver:
        return becomes(Status.KNOWN, f"waived ({waiver}): {verdict.message}")
    for entry in own:
        if entry.fingerprint == verdict.fingerprint:
            return becomes(Status.KNOWN, f"in the baseline ({entry.reason}): {verdict.message}")
    return (
        becomes(Status.FAIL, f"fails differently from its baseline entry: {verdict.message}")
        if own
        else verdict
    )
