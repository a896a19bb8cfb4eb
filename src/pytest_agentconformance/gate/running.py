"""Running the harnesses on both releases."""

from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial

from ..model.config import Config
from ..model.scenario import Scenario
from ..model.verdicts import Report
from ..suite.checker import Checker, Options
from ..suite.cores import cores
from ..suite.examination import Examination
from ..suite.keeping import output_folder
from .changelog import behaviour_changes
from .comparing import compare, confirmed
from .coverage import of_effects, of_recordings, of_scenarios
from .findings import WORSE, Comparison, Effect, Finding, Seen, Upgrade
from .observation import OWN_SCENARIOS, Observation
from .plan import RunPlan, on_the_old_release, to_repeat
from .recordings.recorded import Recorded, recordings_of
from .summary import comparison_of
from .used import changes_in_use

#: Takes a checker to its report, and may show progress on the way.
Reporter = Callable[[Checker], Report]


def gate(
    config: Config,
    before: Options,
    after: Options,
    report: Reporter = Checker.report,
    *,
    thorough: bool = False,
) -> Upgrade:
    """Each of the options names one release, as `codex` or as `real_codex`."""
    plan, old_plan = RunPlan(thorough), RunPlan(thorough)
    before, after = (
        replace(options, raw=True, replays=False, joint=False, survey_all=not options.rules)
        for options in (before, after)
    )
    with old_plan.checker(config, before) as first, plan.checker(config, after) as second:
        old, new = first.stand_in, second.stand_in
        recorded = {name: recordings_of(config, name) for name in second.examinations}
        observe = partial(_observe, report=report, recorded=recorded)
        now = observe(second)
        old_plan.wanted = on_the_old_release(plan, now)
        was = now if old == new else observe(first)

    def again(options: Options, name: str, findings: Sequence[Finding]) -> Observation:
        repeat = RunPlan(thorough=True, wanted=to_repeat(findings, now[name]))
        with repeat.checker(config, replace(options, harnesses=[name])) as checker:
            return observe(checker, report=Checker.report)[name]

    log = behaviour_changes(old.pack, new.pack)
    comparisons: list[Comparison] = []
    seen: list[Seen] = []
    for name, examination in second.examinations.items():
        used = changes_in_use(was[name].runs.values(), old.pack, new.pack)
        findings = compare(was[name], now[name], [*used, *log], config.unused)
        if old == new:
            findings = _without_upgrade(findings, examination.calibration.error)
        elif any(finding.effect in WORSE for finding in findings):
            twice = compare(again(before, name, findings), again(after, name, findings), unused=config.unused)
            findings = confirmed(findings, twice, now[name])
        with ThreadPoolExecutor(after.workers or cores()) as threads:
            resent = list(threads.map(lambda each: each.compared(old, new, config.unused), recorded[name]))
        findings = [*(finding for found, _ in resent for finding in found), *findings]
        subject = examination.calibration.subject
        sides = [(replace(subject, stand_in=old), was[name]), (subject, now[name])]
        comparisons.append(comparison_of(sides, findings, used, config.unused, output_folder(config.root)))
        played = {scenario for harness, scenario in plan.played if harness == name}
        seen += [
            of_scenarios(name, now[name], new, played, bool(after.rules)),
            of_effects(name, was[name], now[name]),
            of_recordings(name, len(resent), [note for _, notes in resent for note in notes], new),
        ]
    return Upgrade(
        before=old.pack.version,
        after=new.pack.version,
        stand_in=new.kind,
        harnesses=tuple(comparisons),
        seen=tuple(seen),
        changelog=tuple(log),
    )


def _observe(
    checker: Checker, report: Reporter, recorded: Mapping[str, Sequence[Recorded]]
) -> dict[str, Observation]:
    def prepare(examination: Examination, extra: Scenario | Recorded) -> None:
        calibration = examination.calibration
        if not calibration.error and not calibration.failure:
            supports = calibration.subject.harness.supports
            examination.prepare(extra if isinstance(extra, Scenario) else extra.with_harness(supports))

    def extras(name: str) -> list[Scenario | Recorded]:
        return [*OWN_SCENARIOS, *(each for each in recorded[name] if each.resend.output.turns)]

    unjudged = [
        checker.submit(partial(prepare, examination, extra))
        for name, examination in checker.examinations.items()
        for extra in extras(name)
    ]
    results = report(checker).results
    for future in unjudged:
        future.result()
    return {
        name: Observation(
            verdicts={verdict.rule: verdict for verdict in results if verdict.harness == name},
            runs={run.scenario: run for run in examination.evidence},
            obstacle=examination.calibration.error or examination.calibration.failure,
        )
        for name, examination in checker.examinations.items()
    }


def _without_upgrade(findings: Sequence[Finding], set_up_error: str | None) -> list[Finding]:
    """A release is no worse than itself, whatever could be judged, unless the harness never reached it."""
    return [
        finding.model_copy(update={"effect": Effect.SHARED})
        if finding.effect is Effect.UNKNOWN and not set_up_error
        else finding
        for finding in findings
    ]
