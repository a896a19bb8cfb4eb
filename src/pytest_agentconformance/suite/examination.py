"""One harness against one release: from a rule to its verdict."""

import threading
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property, partial
from pathlib import Path

from .._base.errors import KitError
from .._base.vocabulary import Status
from ..model.config import Config
from ..model.evidence import Evidence
from ..model.findings import NotExercised
from ..model.rule import RULES, Bundle, Check, Judge, Rule, Trial
from ..model.scenario import PLAIN, Scenario
from ..model.verdicts import ScenarioVerdict, Verdict, worst
from ..rules._shared.generated.cases import edition_of, load_case
from ..stage.subject import Subject
from .applicability import Obstacle, judged_without_calibration, why_not_check, why_not_rule
from .assessment import assess
from .baseline import Entry, baseline_path
from .calibration import Calibration, calibrate
from .grading import Grading
from .joining import JointRuns
from .keeping import harness_folder, keep_evidence, output_folder
from .options import Options, command_again
from .runs import Runs
from .survey import SURVEY_EDITION, sum_up
from .variations import Bisection, takes_variation

_BUILT_IN = __name__.partition(".")[0]


class Examination:
    def __init__(
        self,
        subject: Subject,
        config: Config,
        options: Options,
        runs: Runs,
        baseline: Sequence[Entry],
        surveyed: Sequence[Rule],
    ) -> None:
        """A rule that judges every run sees those of the `surveyed` rules."""
        self.name = subject.name
        self.masker = subject.masker
        self._subject = subject
        self._config = config
        self._options = options
        self._runs = runs
        self._baseline = [entry for entry in baseline if entry.harness == subject.name]
        self._grading = Grading(subject.harness, config.edition, options, self._baseline)
        self._surveyed = surveyed
        self._output = options.output or output_folder(config.root)
        self._calibration: Calibration | None = None
        self._kept: dict[tuple[str, float], str] = {}
        self._varied: set[str] = set()
        self._broken: dict[str, bool] = {}
        self._calibrating = threading.Lock()

    @property
    def calibration(self) -> Calibration:
        with self._calibrating:
            self._calibration = self._calibration or calibrate(self._subject, self._runs)
            return self._calibration

    @property
    def evidence(self) -> list[Evidence]:
        """The runs of fixed scenarios so far."""
        return [run for run in self._runs.of(self._subject) if run.scenario not in self._varied]

    def scenarios(self, rule: Rule) -> list[Scenario]:
        """The scenarios that the rule's verdict will need."""
        own = self._own_scenarios(rule)
        return [*own, *self._other_scenarios(rule)] if own and rule.everywhere else own

    def _own_scenarios(self, rule: Rule) -> list[Scenario]:
        calibration, declared = self.calibration, self._subject.harness.declared
        if calibration.error or calibration.failure or why_not_rule(rule, calibration):
            return []
        scenarios = (check.scenario for check in self._checks(rule))
        return [each.fitted(declared) for each in scenarios if not why_not_check(each, calibration)]

    def _other_scenarios(self, rule: Rule) -> list[Scenario]:
        own = {check.scenario.name for check in self._checks(rule)}
        return [scenario for name, scenario in self._surveyed_scenarios.items() if name not in own]

    @cached_property
    def _surveyed_scenarios(self) -> dict[str, Scenario]:
        return {each.name: each for other in self._surveyed for each in self._own_scenarios(other)}

    @cached_property
    def _joint_runs(self) -> JointRuns | None:
        calibration = self.calibration
        if not calibration.run or calibration.failure or self._options.keep or not self._options.joint:
            return None
        names = {check.scenario.name for rule in RULES.values() for check in self._checks(rule)}
        return JointRuns(self._runs, calibration, calibration.run, names)

    def _joint_run(self, scenario: Scenario, judge: Judge | None = None) -> Evidence | None:
        # A judge of the user's own may count on all that its scenario leaves out.
        is_built_in = not judge or getattr(judge, "func", judge).__module__.partition(".")[0] == _BUILT_IN
        return self._joint_runs.seen_by(scenario) if self._joint_runs and is_built_in else None

    def prepare(self, scenario: Scenario) -> None:
        """Run a scenario ahead of the rules that will ask for it. They report what goes wrong."""
        self._runs.cores.begin_task()
        with suppress(KitError, NotExercised):
            if not self._joint_run(scenario):
                self._runs.shared(self.calibration.subject, scenario)

    def verdict(self, rule: Rule) -> Verdict:
        self._runs.cores.begin_task()
        calibration = self.calibration
        if error := calibration.error or self._unexplained_failure():
            kept = self._keep(calibration.run) if calibration.run else None
            return self._row(
                rule, [ScenarioVerdict(name=PLAIN.name, status=Status.ERROR, message=error, evidence=kept)]
            )
        if obstacle := why_not_rule(rule, calibration) or self._broken_foundation(rule):
            status = self._grading.pinned(obstacle.status, rule.edition)
            return self._row(rule, [], obstacle._replace(status=status))
        found = [(self._assess(rule, each.scenario, each.judge), each.edition) for each in self._checks(rule)]
        found += [(verdict, edition_of(verdict.case)) for verdict in self._search(rule)]
        found += [(verdict, SURVEY_EDITION) for verdict in self._survey(rule, [each for each, _ in found])]
        if self._options.variations and any(each.status is Status.PASS for each, _ in found):
            found += [(each, bundle.edition) for bundle in rule.bundles for each in self._vary(rule, bundle)]
        grade = partial(self._grading.graded, works=not calibration.failure)
        return self._row(
            rule, [grade(verdict, rule, max(rule.edition, edition)) for verdict, edition in found]
        )

    def _checks(self, rule: Rule) -> list[Check]:
        transport = self.calibration.run and self.calibration.run.transport
        checks = [check for check in rule.checks if transport is None or transport in check.transports]
        return [c for c in checks if c.scenario is PLAIN][:1] if self.calibration.failure else checks

    def _assess(self, rule: Rule, scenario: Scenario, judge: Judge) -> ScenarioVerdict:
        return self._cleared(rule, scenario, judge) or self._attempt(rule, scenario, judge, shared=True)

    def _cleared(self, rule: Rule, scenario: Scenario, judge: Judge) -> ScenarioVerdict | None:
        """The verdict on a joint run, unless the scenario has to be run alone."""
        if not (run := self._joint_run(scenario, judge)):
            return None
        verdict = assess(self._in_context(run), judge, rule, synthetic=scenario.synthetic)
        return verdict if verdict.status in (Status.PASS, Status.NOT_APPLICABLE) else None

    def _attempt(
        self, rule: Rule, scenario: Scenario, judge: Judge, *, shared: bool = False, generated: bool = False
    ) -> ScenarioVerdict:
        blank = partial(ScenarioVerdict, name=scenario.name, synthetic=scenario.synthetic)
        if obstacle := why_not_check(scenario, self.calibration):
            return blank(status=obstacle.status, message=obstacle.message, enable=obstacle.enable)
        scenario = scenario.fitted(self._subject.harness.declared)
        try:
            obtain = partial(self._runs.shared, generated=generated) if shared else self._runs.fresh
            run = obtain(self.calibration.subject, scenario)
        except NotExercised as reason:
            return blank(status=Status.NOT_EXERCISED, message=str(reason))
        except KitError as error:
            return blank(status=Status.ERROR, message=str(error))
        verdict = assess(self._in_context(run), judge, rule, synthetic=scenario.synthetic)
        keep = self._options.keep or verdict.status in (Status.FAIL, Status.ERROR, Status.NOT_EXERCISED)
        # A baseline holds facts masked, so they are masked before they are compared with it.
        facts = self.masker.value(verdict.facts)
        return verdict.model_copy(update={"evidence": self._keep(run) if keep else None, "facts": facts})

    def _vary(self, rule: Rule, bundle: Bundle) -> list[ScenarioVerdict]:
        calibration = self.calibration
        transport = calibration.run.transport if calibration.run else None
        if calibration.failure or transport not in bundle.transports:
            return []
        if why_not_check(bundle.scenario, calibration):
            return []
        scenario = bundle.scenario.fitted(self._subject.harness.declared)

        def attempt(each: Scenario, anew: bool) -> ScenarioVerdict:
            self._varied |= {each.name} - {scenario.name}
            return self._attempt(rule, each, bundle.judge, shared=not anew)

        taken = [each for each in bundle.variations if takes_variation(scenario, each, calibration)]
        return Bisection(scenario, attempt).verdicts(taken)

    def _in_context(self, run: Evidence) -> Evidence:
        # A harness is not told its profile, so a shared run serves every one.
        calibration = None if run is self.calibration.run else self.calibration.run
        return run.model_copy(update={"calibration": calibration, "profile": self._subject.harness.profile})

    def _survey(self, rule: Rule, own: Sequence[ScenarioVerdict]) -> list[ScenarioVerdict]:
        found = []
        for scenario in self._other_scenarios(rule) if rule.everywhere else ():
            # The scenario's own rules report a run that cannot be made.
            with suppress(KitError, NotExercised):
                found += self._surveyed_in(rule, scenario)
        return sum_up(found, own)

    def _surveyed_in(self, rule: Rule, scenario: Scenario) -> list[ScenarioVerdict]:
        def judged(run: Evidence) -> list[ScenarioVerdict]:
            acts = map(self._in_context, (*run.earlier, run))
            return [assess(act, rule.judge, rule, synthetic=scenario.synthetic) for act in acts]

        if run := self._joint_run(scenario, rule.judge):
            found = judged(run)
            if all(verdict.status not in (Status.FAIL, Status.ERROR) for verdict in found):
                return found
        run = self._runs.shared(self.calibration.subject, scenario)
        found = judged(run)
        failed = [verdict for verdict in found if verdict.status is Status.FAIL]
        if failed and rule.last_resort and self._is_explained(scenario):
            return []
        return [verdict.model_copy(update={"evidence": self._keep(run)}) for verdict in failed] or found

    def _is_explained(self, scenario: Scenario) -> bool:
        """Whether one of the scenario's own rules says what went wrong, even one that does not apply.

        A finding that hangs on a policy is about what was planted, and says nothing of how the run ended.
        """
        verdicts = (
            self._assess(rule, check.scenario, check.judge)
            for rule in RULES.values()
            for check in self._checks(rule)
            if check.scenario.name == scenario.name
        )
        return any(each.status is Status.FAIL and not each.policy for each in verdicts)

    def _keep(self, run: Evidence) -> str:
        name, started_at = run.scenario, run.started_at
        if (name, started_at) not in self._kept:
            self._kept[name, started_at] = str(keep_evidence(run, self._subject, self._output))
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
            attempt=partial(self._attempt, rule),
            share=partial(self._attempt, rule, shared=True, generated=True),
            stumbles=self._stumbles,
            takes=lambda variation: takes_variation(PLAIN, variation, self.calibration),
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

    def _stumbles(self, id: str, scenario: Scenario) -> bool:
        if why_not_check(scenario, self.calibration):
            return False
        rule = RULES[id]
        judge = next((check.judge for check in self._checks(rule) if check.scenario is scenario), rule.judge)
        return self._assess(rule, scenario, judge).status is not Status.PASS

    def _replay(self, case: Path, rule: Rule) -> ScenarioVerdict:
        try:
            verdict = self._attempt(rule, load_case(case)[1], rule.judge)
        except KitError as error:
            return ScenarioVerdict(name=case.stem, status=Status.ERROR, message=str(error))
        again = command_again(self._config, replace(self._options, case=case), self.name, rule)
        return verdict.model_copy(update={"case": str(case), "again": again})

    def _is_broken(self, rule: Rule) -> bool:
        """By its own judge, since the others are for special cases on which no rule builds.

        Only the pinned edition counts: a newer scenario may not switch an older rule off.
        """
        if why_not_rule(rule, self.calibration):
            return False
        if rule.id not in self._broken:
            own = (check for check in self._checks(rule) if check.judge is rule.judge)
            checks = (check for check in own if not self._grading.is_newer(check.edition))
            verdicts = (self._assess(rule, each.scenario, each.judge) for each in checks)
            self._broken[rule.id] = any(verdict.status is Status.FAIL for verdict in verdicts)
        return self._broken[rule.id]

    def _broken_foundation(self, rule: Rule) -> Obstacle | None:
        for foundation in (RULES[id] for id in rule.builds_on if id in RULES):
            if self._is_broken(foundation):
                own = Obstacle(f"it builds on {foundation.id}, which is broken", status=Status.NOT_EXERCISED)
                return self._broken_foundation(foundation) or own
        return None

    def _unexplained_failure(self) -> str | None:
        """Why nothing can be judged, if the ordinary turn went wrong without breaking a rule."""
        failure = self.calibration.failure
        if failure and not any(
            self._is_broken(rule) for rule in RULES.values() if judged_without_calibration(rule)
        ):
            return f"nothing can be judged, because {failure}"
        return None

    def _row(
        self, rule: Rule, scenarios: Sequence[ScenarioVerdict], obstacle: Obstacle | None = None
    ) -> Verdict:
        """A rule with no scenario to go by has an `obstacle`."""
        message, enable, status = obstacle or Obstacle("")
        status = worst([status, *(each.status for each in scenarios)])
        message = next((each.message for each in scenarios if each.status is status), message)
        waiver = self._grading.waiver(rule)
        if waiver and self._options.strict and status is Status.NOT_EXERCISED:
            status, message = Status.KNOWN, f"waived ({waiver}): not exercised: {message}"
        changes = {enable, *(each.enable for each in scenarios)} - {""}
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
            same_fix_as=rule.same_fix_as,
            enable=tuple(sorted(changes)) if status is Status.NOT_APPLICABLE else (),
            policy=self._subject.harness.policy.model_dump(exclude_none=True),
            ordinary_turn=self.calibration.failure,
        )
        return row.masked(self.masker)

    def _again(self, rule: Rule) -> str:
        return command_again(self._config, self._options, self.name, rule)
