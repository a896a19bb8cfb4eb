"""An upgrade as one HTML page, on which each break shows both releases side by side."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

from .._base.vocabulary import Kind
from ..reports.html import render_page
from . import reporting
from .findings import Effect, Finding, Upgrade

#: The page's class for each effect.
_COLOURS = dict(zip(Effect, ("fail", "error", "warn", "not_exercised", "known", "pass"), strict=True))


@dataclass(frozen=True)
class Article:
    id: str
    harness: str
    family: str
    finding: Finding


def _entries(upgrade: Upgrade) -> Iterator[Article]:
    findings = [(each.harness, finding) for each in upgrade.harnesses for finding in each.findings]
    taken: Counter[str] = Counter()
    for harness, finding in sorted(findings, key=lambda pair: list(Effect).index(pair[1].effect)):
        name = "-".join([harness, *(finding.rule or next(iter(finding.scenarios), "set-up")).split()])
        taken[name] += 1
        family = finding.rule.partition(".")[0] if finding.rule else "effects"
        yield Article(f"{name}-{taken[name]}", harness, family, finding)


def render_html(upgrade: Upgrade) -> str:
    entries = list(_entries(upgrade))
    return render_page(
        "gate.html.jinja",
        upgrade=upgrade,
        conclusion=reporting.conclusion(upgrade),
        seen_title=reporting.SEEN,
        seen=reporting.seen(upgrade),
        entries=entries,
        hits=reporting.by_name(upgrade.hits),
        fix_of=reporting.fix_of,
        differences=reporting.differences,
        topics=reporting.by_topic(upgrade.changelog),
        kinds=list(Kind),
        effects=list(Effect),
        families=sorted({entry.family for entry in entries}) + ["source"] * bool(upgrade.hits),
        colours=_COLOURS,
    )
