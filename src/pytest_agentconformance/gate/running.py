"""Running the harnesses on both releases."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from .._base.masker import Masker
from .._base.text import printable
from ..model.config import Config
from ..model.verdicts import Report
from ..suite.checker import Checker, Options
from .changelog import behaviour_changes
from .comparing import Observation, compare, confirmed, rules_compared
from .findings import WORSE, Comparison, Effect, Finding, Upgrade
from .used import changes_in_use

#: Takes a checker to its report, and may show progress on the way.
Reporter = Callable[[Checker], Report]


def gate(config: Config, before: Options, after: Options, report: Reporter = Checker.report) -> Upgrade:
    """Each of the options names one release, as `codex` or as `real_codex`."""
    before, after = (replace(options, raw=True, replays=False) for options in (before, after))
    with Checker(config, before) as first, Checker(config, after) as second:
        old, new = first.stand_in, second.stand_in
        was = _observe(first, report)
        now = was if old == new else _observe(second, report)
    log = behaviour_changes(old.pack, new.pack)
    comparisons = []
    for name in now:
        used = changes_in_use(was[name].runs.values(), old.pack, new.pack)
        findings = compare(was[name], now[name], [*used, *log])
        if old == new:
            findings = _without_upgrade(findings, first.examinations[name].calibration.error)
        elif rules := _rules_to_repeat(findings, now[name]):
            again = [replace(options, harnesses=[name], rules=rules) for options in (before, after)]
            was_again, now_again = (_repeat(config, each, report)[name] for each in again)
            findings = confirmed(findings, compare(was_again, now_again), now[name])
        masker = first.examinations[name].masker
        comparisons.append(
            Comparison(
                harness=name,
                compared=rules_compared(was[name], now[name]),
                findings=tuple(_masked(finding, masker) for finding in findings),
                changes=tuple(
                    change.model_copy(update={"text": masker.text(change.text)}) for change in used
                ),
            )
        )
    return Upgrade(
        before=old.pack.version,
        after=new.pack.version,
        stand_in=new.kind,
        harnesses=tuple(comparisons),
        changelog=tuple(log),
    )


def _observe(checker: Checker, report: Reporter) -> dict[str, Observation]:
    results = report(checker).results
    return {
        name: Observation(
            verdicts={verdict.rule: verdict for verdict in results if verdict.harness == name},
            runs={run.scenario: run for run in examination.evidence},
            obstacle=examination.calibration.error or examination.calibration.failure,
        )
        for name, examination in checker.examinations.items()
    }


def _repeat(config: Config, options: Options, report: Reporter) -> dict[str, Observation]:
    with Checker(config, options) as checker:
        return _observe(checker, report)


def _without_upgrade(findings: Sequence[Finding], set_up_error: str | None) -> list[Finding]:
    """A release is no worse than itself, whatever could be judged, unless the harness never reached it."""
    return [
        finding.model_copy(update={"effect": Effect.SHARED})
        if finding.effect is Effect.UNKNOWN and not set_up_error
        else finding
        for finding in findings
    ]


def _rules_to_repeat(findings: Sequence[Finding], now: Observation) -> list[str]:
    worse = [finding for finding in findings if finding.effect in WORSE]
    rules = {finding.rule for finding in worse if finding.rule}
    for name in (name for finding in worse if not finding.rule for name in finding.scenarios):
        holders = (
            rule for rule, it in now.verdicts.items() if any(each.name == name for each in it.scenarios)
        )
        rules.add(next(holders, next(iter(now.verdicts))))
    return sorted(rules)


def _masked(finding: Finding, masker: Masker) -> Finding:
    def clean(text: str) -> str:
        return printable(masker.text(text))

    return finding.model_copy(
        update={"message": clean(finding.message), "causes": tuple(map(clean, finding.causes))}
    )
