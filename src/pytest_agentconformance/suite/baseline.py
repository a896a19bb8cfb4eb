"""Known failures: the config's waivers, and the baseline file."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

import tomli_w
from pydantic import Field

from .._base.errors import KitError, did_you_mean
from .._base.files import write_atomically
from .._base.validation import Table, validate
from .._base.vocabulary import Kind, Status
from ..model.config import Config, Reason, read_toml
from ..model.rule import Rule
from ..model.scenario import PLAIN
from ..model.variation import JOINER
from ..model.verdicts import BREACHES, ScenarioVerdict
from .survey import ALL_SCENARIOS

FORMAT = 2


class Entry(Table):
    harness: str
    rule: str
    scenario: str
    fingerprint: str
    reason: Reason
    #: What went wrong. An entry of format 1 has none, and stands for any failure with its fingerprint.
    facts: tuple[str, ...] | None = None
    #: For a generated scenario: the saved case that replays it, relative to the baseline.
    case: str | None = None

    def covers(self, verdict: ScenarioVerdict) -> bool:
        if self.facts is None:
            return self.fingerprint == verdict.fingerprint
        return verdict.fingerprint is not None and {*verdict.facts} <= {*self.facts}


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
    heading += "# Comments are lost when it writes the file again.\n"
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
    names |= {ALL_SCENARIOS} if by_id[entry.rule].everywhere else set()
    base, *parts = entry.scenario.split(JOINER)
    for bundle in by_id[entry.rule].bundles:
        known = [variation.name for variation in bundle.variations]
        if parts and base == bundle.scenario.name and {*parts} <= {*known}:
            return None
        names |= {f"{bundle.scenario.name}{JOINER}{name}" for name in known}
    if entry.scenario not in names and not entry.case:
        return f"{entry.rule} has no scenario {entry.scenario!r}{did_you_mean(entry.scenario, names)}"
    return None


def validate_entries(entries: Sequence[Entry], config: Config, rules: Sequence[Rule]) -> None:
    for number, entry in enumerate(entries, 1):
        if problem := mismatch(entry, config, rules):
            raise KitError(f"{baseline_path(config)}: entry {number}: {problem}")


def may_be_known(rule: str, scenario: str) -> bool:
    """No baseline makes a harness green whose ordinary turn does not work."""
    return (rule, scenario) != ("exit.success", PLAIN.name)


def excuse(
    verdict: ScenarioVerdict, rule: Rule, waiver: str | None, entries: Sequence[Entry]
) -> ScenarioVerdict:
    """A scenario's verdict in the light of its rule's waiver and baseline entries."""

    def becomes(status: Status, message: str, **more: object) -> ScenarioVerdict:
        return verdict.model_copy(update={"status": status, "message": message, **more})

    def noted(what: str) -> tuple[str, ...]:
        return (*verdict.notes, f"{rule.id} [{verdict.name}] {what}; run `agentconformance baseline`")

    own = [entry for entry in entries if entry.scenario == verdict.name]
    if verdict.status not in BREACHES:
        if not own or verdict.status is not Status.PASS:
            return verdict
        if rule.was_corrected(verdict.name) and all(entry.facts is None for entry in own):
            return becomes(Status.PASS, "", notes=noted("is in the baseline, and the corrected rule passes"))
        stale = "passes now, but is in the baseline; run `agentconformance baseline`"
        return becomes(Status.FAIL, stale, kind=Kind.HARDENING)
    if waiver:
        return becomes(Status.KNOWN, f"waived ({waiver}): {verdict.message}")
    if not own:
        return verdict
    if not may_be_known(rule.id, verdict.name):
        return becomes(verdict.status, f"no baseline excuses an ordinary turn: {verdict.message}")
    for entry in own:
        if entry.covers(verdict):
            milder = set(entry.facts or ()) > {*verdict.facts}
            notes = noted("is milder than its baseline entry") if milder else verdict.notes
            return becomes(Status.KNOWN, f"in the baseline ({entry.reason}): {verdict.message}", notes=notes)
    known = {fact for entry in own for fact in entry.facts or ()}
    new = f" (new: {'; '.join(fact for fact in verdict.facts if fact not in known)})"
    news = new if known and verdict.fingerprint in {entry.fingerprint for entry in own} else ""
    return becomes(Status.FAIL, f"fails differently from its baseline entry{news}: {verdict.message}")
