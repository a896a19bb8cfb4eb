"""One harness against one release: from a rule to its verdict."""

import threading
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path

from .._base.errors import KitError
from .._base.vocabulary import Status
from ..model.config import Config
from ..model.evidence import Evidence
from ..model.findings import NotExercised
from ..model.rule import RULES, Check, Judge, Rule, Trial
from ..model.scenario import PLAIN, Scenario
from ..model.verdicts import ScenarioVerdict, Verdict, worst
from ..rules._shared.generated.cases import load_case
from ..stage.subject import Subject
from .again import command_again
from .applicability import judged_without_calibration, why_not_check, why_not_rule
from .assessment import assess
from .baseline import BREACHES, Entry, baseline_path, excuse
from .calibration import Calibration, calibrate
from .keeping import harness_folder, keep_evidence, output_folder
from .masking import Mask
from .options import Options
from .runs import Runs


class Examination:
    def __init__(
        self, subject: Subject, config: Config, options: Options, runs: Runs, baseline: Sequence[Entry]
    ) -> None:
        self.name = subject.name
        self.mask = Mask(subject.passed_env)
        self._subject = subject
        self._config = config
        self._options = options
        self._runs = runs
        self._baseline = [entry for entry in baseline if entry.harness == subject.name]
        self._output = options.output or output_folder(config.root)
        self._calibration: Calibration | None = None
        self._kept: dict[tuple[str, float], str] = {}
        self._calibrating = threading.Lock()

    @property
    def calibration(self) -> Calibration:
        with self._calibrating:
            self._calibration = self._calibration or calibrate(self._subject, self._runs)
            return self._calibration

    @property
    def evidence(self) -> list[Evidence]:
        """The runs of fixed scenarios so far."""
        return self._runs.of(self._subject)

    def scenarios(self, rule: Rule) -> list[Scenario]:
        """The scenarios that the rule's verdict will need."""
        calibration = self.calibration
        if calibration.error or calibration.failure or why_not_rule(rule, calibration):
            return []
        return [
            check.scenario for check in self._checks(rule) if not why_not_check(check.scenario, calibration)
        ]

    def prepare(self, scenario: Scenario) -> None:
        """Run a scenario ahead of the rules that will ask for it. They report what goes wrong."""
        with suppress(KitError, NotExercised):
            self._runs.shared(self.calibration.subject, scenario)

    def verdict(self, rule: Rule) -> Verdict:
        calibration = self.calibration
        if error := calibration.error or self._unexplained_failure():
            kept = self._keep(calibration.run) if calibration.run else None
            return self._row(
                rule, [ScenarioVerdict(name=PLAIN.name, status=Status.ERROR, message=error, evidence=kept)]
            )
        if obstacle := why_not_rule(rule, calibration) or self._broken_foundation(rule):
            status, message = obstacle
            return self._row(rule, [], self._pinned(status, rule.edition), message)
        found = [
            self._graded(self._assess(check), rule, max(rule.edition, check.edition))
            for check in self._checks(rule)
        ]
        found += [self._graded(verdict, rule, rule.edition) for verdict in self._search(rule)]
        return self._row(rule, found)

    def _checks(self, rule: Rule) -> list[Check]:
        transport = self.calibration.run and self.calibration.run.transport
        checks = [check for check in rule.checks if transport is None or transport in check.transports]
        return [c for c in checks if c.scenario is PLAIN][:1] if self.calibration.failure else checks

    def _assess(self, check: Check) -> ScenarioVerdict:
        return self._attempt(check.scenario, check.judge, shared=True)

    def _attempt(self, scenario: Scenario, judge: Judge, *, shared: bool = False) -> ScenarioVerdict:
        blank = partial(ScenarioVerdict, name=scenario.name, synthetic=scenario.synthetic)
        if reason := why_not_check(scenario, self.calibration):
            return blank(status=Status.NOT_APPLICABLE, message=reason)
        try:
            run = (self._runs.shared if shared else self._runs.fresh)(self.calibration.subject, scenario)
        except NotExercised as reason:
            return blank(status=Status.NOT_EXERCISED, message=str(reason))
        except KitError as error:
            return blank(status=Status.ERROR, message=str(error))
        # A harness is not told its profile, so a shared run serves every one.
        calibration = None if run is self.calibration.run else self.calibration.run
        run = run.model_copy(update={"calibration": calibration, "profile": self._subject.harness.profile})
        verdict = assess(run, judge)
        keep = self._options.keep or verdict.status in (Status.FAIL, Status.ERROR, Status.NOT_EXERCISED)
        return verdict.model_copy(
            update={"synthetic": scenario.synthetic, "evidence": self._keep(run) if keep else None}
        )

    def _keep(self, run: Evidence) -> str:
        name, started_at = run.scenario, run.started_at
        if (name, started_at) not in self._kept:
            self._kept[name, started_at] = str(keep_evidence(run, self._subject, self._output, self.mask))
        return self._kept[name, started_at]

    def _search(self, rule: Rule) -> Sequence[ScenarioVerdict]:
        run = self.calibration.run
        if rule.search is None or run is None:
            return ()
        if self._options.case:
            return [self._replay(self._options.case, rule)]
        folder = baseline_path(self._config).parent
        saved = [self._replay(folder / e.case, rule) for e in self._baseline if e.case and e.rule == rule.id]
        trial = Trial(
            attempt=self._attempt,
            calibration=run,
            pack=self._subject.stand_in.pack,
            seed=self._options.seed,
            examples=self._options.examples,
            keep=harness_folder(self._output, self._subject),
            again=self._again(rule),
        )
        known = {verdict.fingerprint for verdict in saved if verdict.fingerprint}
        return [
            *saved,
            *(found for found in rule.search(trial, rule.judge) if found.fingerprint not in known),
        ]

    def _replay(self, case: Path, rule: Rule) -> ScenarioVerdict:
        try:
            verdict = self._attempt(load_case(case)[1], rule.judge)
        except KitError as error:
            return ScenarioVerdict(name=case.stem, status=Status.ERROR, message=str(error))
        again = command_again(self._config, replace(self._options, case=case), self.name, rule)
        return verdict.model_copy(update={"case": str(case), "again": again})

    def _is_broken(self, rule: Rule) -> bool:
        if why_not_rule(rule, self.calibration):
            return False
        return any(self._assess(check).status is Status.FAIL for check in self._checks(rule))

    def _broken_foundation(self, rule: Rule) -> tuple[Status, str] | None:
        for foundation in (RULES[id] for id in rule.builds_on if id in RULES):
            if self._is_broken(foundation):
                deeper = self._broken_foundation(foundation)
                return deeper or (Status.NOT_EXERCISED, f"it builds on {foundation.id}, which is broken")
        return None

    def _unexplained_failure(self) -> str | None:
        """An ordinary turn that went wrong without breaking a rule must not leave the run green."""
        failure = self.calibration.failure
        if failure and not any(
            self._is_broken(rule) for rule in RULES.values() if judged_without_calibration(rule)
        ):
            return f"nothing can be judged, because {failure}"
        return None

    def _pinned(self, status: Status, edition: int) -> Status:
        """What is newer than the config's edition cannot turn a run red."""
        reds = (Status.FAIL, Status.ERROR, *([Status.NOT_EXERCISED] if self._options.strict else []))
        is_newer = self._config.edition is not None and edition > self._config.edition
        return Status.WARN if is_newer and status in reds else status

    def _graded(self, verdict: ScenarioVerdict, rule: Rule, edition: int) -> ScenarioVerdict:
        status = verdict.status
        if (
            status in BREACHES
            and rule.level(self._subject.harness.profile) == "should"
            and not self._options.strict
        ):
            status = Status.WARN
        verdict = verdict.model_copy(update={"status": self._pinned(status, edition)})
        if self._options.raw:
            return verdict
        entries = [entry for entry in self._baseline if entry.rule == rule.id]
        return excuse(verdict, self._subject.harness.waive.get(rule.id), entries)

    def _row(
        self,
        rule: Rule,
        scenarios: Sequence[ScenarioVerdict],
        status: Status = Status.NOT_APPLICABLE,
        message: str = "",
    ) -> Verdict:
        """`status` and `message` are those of a rule with no scenario to go by."""
        status = worst([status, *(each.status for each in scenarios)])
        message = next((each.message for each in scenarios if each.status is status), message)
        waiver = None if self._options.raw else self._subject.harness.waive.get(rule.id)
        if waiver and self._options.strict and status is Status.NOT_EXERCISED:
            status, message = Status.KNOWN, f"waived ({waiver}): not exercised: {message}"
        run, stand_in = self.calibration.run, self._subject.stand_in
        row = Verdict(
            harness=self.name,
            rule=rule.id,
            codex=stand_in.pack.version,
            stand_in=stand_in.kind,
            status=status,
            message=message,
            scenarios=tuple(scenarios),
            transport=run.transport if run else None,
            fix=rule.fix,
            again=self._again(rule),
        )
        return self.mask.verdict(row)

    def _again(self, rule: Rule) -> str:
        return command_again(self._config, self._options, self.name, rule)
