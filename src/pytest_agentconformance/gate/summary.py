"""From the findings about one harness to what is reported of it: with evidence and timelines, and masked."""

from collections.abc import Collection, Sequence
from pathlib import Path
from typing import cast

from .._base.text import printable
from .._base.values import map_texts
from ..model.evidence import Evidence
from ..stage.subject import Subject
from ..suite.keeping import keep_evidence
from ..suite.timeline import timeline
from .comparing import harmless_differences, rules_compared
from .effects import complaint
from .findings import WORSE, Change, Comparison, Finding
from .observation import Observation

#: The old release and the new.
Sides = Sequence[tuple[Subject, Observation]]
#: A verdict is masked already, and the other fields hold only names.
_OWN_WORDS = ("harness", "rule", "scenarios", "topic", "lost", "evidence", "verdict", "direction")


def comparison_of(
    sides: Sides, findings: Sequence[Finding], used: Sequence[Change], unused: Collection[str], output: Path
) -> Comparison:
    (subject, was), (_, now) = sides
    comparison = Comparison(
        harness=subject.name,
        compared=rules_compared(was, now),
        findings=tuple(_with_runs(it, sides, output) if it.effect in WORSE else it for it in findings),
        changes=tuple(used),
        differences=tuple(harmless_differences(was, now, unused)),
    )
    masker = subject.masker
    return cast(Comparison, map_texts(comparison, lambda text: printable(masker.text(text)), _OWN_WORDS))


def _with_runs(finding: Finding, sides: Sides, output: Path) -> Finding:
    """One of its runs, as each release made it."""
    (old_subject, was), (new_subject, now) = sides
    name = next((name for name in finding.scenarios if name in was.runs and name in now.runs), None)
    if name is None or finding.timelines:
        return finding
    old, new = was.runs[name], now.runs[name]
    finding = with_timelines(finding, old, new)
    if finding.verdict:
        return finding
    kept = (keep_evidence(old, old_subject, output), keep_evidence(new, new_subject, output))
    return finding.model_copy(update={"evidence": tuple(map(str, kept))})


def with_timelines(finding: Finding, old: Evidence, new: Evidence) -> Finding:
    """The new one is marked where a rule's judge points, or else where only the new release complains."""
    known = {"", *map(complaint, old.frames)}
    marks = [(frame, "only on this release") for frame in new.frames if complaint(frame) not in known]
    judged = finding.verdict and finding.verdict.scenarios and finding.verdict.scenarios[0].timeline
    return finding.model_copy(update={"timelines": (timeline(old), judged or timeline(new, marks))})
