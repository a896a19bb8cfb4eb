"""Checking a config's harnesses against the rules. The command line and the pytest plugin are its fronts."""

from collections.abc import Callable, Iterable
from concurrent.futures import Future, ThreadPoolExecutor, as_completed
from contextlib import ExitStack
from dataclasses import replace
from typing import Self

from .._base.errors import KitError, did_you_mean
from ..faults import Answer, Ask, Linger, Mute, Wait, Wedge
from ..model.config import Config
from ..model.pack import find_pack
from ..model.rule import Rule
from ..model.scenario import Scenario
from ..model.variation import varied
from ..model.verdicts import Report, Verdict
from ..rules._shared.generated.cases import load_case
from ..stage.nursery import NURSERY
from ..stage.stand_in import StandIn
from ..stage.subject import Subject
from ..steps import AskPermissions, Patch, Pause, Subagent
from .baseline import read_baseline, validate_entries, validate_waivers
from .catalogue import load_rules, scenarios, select
from .examination import Examination
from .options import Options
from .regression.replays import find_replays
from .runs import Runs
from .start_folder import start_folder

__all__ = ["Checker", "Options", "check", "choose_stand_in"]


def choose_stand_in(codex: str | None, real_codex: object = None) -> StandIn:
    if not real_codex:
        return StandIn(find_pack(codex))
    from ..measure.release import open_release

    pack, binary = open_release(str(real_codex))
    return StandIn(pack, real=binary)


_FEW_BUNDLES = 4


class Checker:
    """Leaving its `with` block ends every run that is still under way."""

    def __init__(self, config: Config, options: Options, runs: Callable[..., Runs] = Runs) -> None:
        """A subclass of `Runs` may decide how each run is made."""
        self.config, self.options = config, options
        catalogue = load_rules(config)
        scenarios(catalogue)
        validate_waivers(config, catalogue)
        baseline = read_baseline(config)
        if not options.raw:
            validate_entries(baseline, config, catalogue)
        if options.case:
            options = replace(options, rules=[load_case(options.case)[0]])
        names = _chosen_harnesses(config, options)
        self.replays = find_replays(config, options) if options.replays and not options.real_codex else []
        self.rules = select(catalogue, options.rules, others=[replay.id for replay in self.replays])
        self.stand_in = choose_stand_in(options.codex or config.codex, options.real_codex)
        self._logged = scenarios([rule for rule in catalogue if rule.family == "redaction"])
        self._runs = runs(options.workers, options.shared, self._logged)
        self._threads = ThreadPoolExecutor(self._runs.threads)
        self._started: set[str] = set()
        self._verdicts: dict[tuple[str, str], Future[Verdict]] = {}
        surveyed = catalogue if options.survey_all else self.rules
        self.examinations = {
            name: Examination(self._subject(name), config, options, self._runs, baseline, surveyed)
            for name in names
        }
        self._stack = ExitStack()
        self._stack.enter_context(NURSERY.kept())

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._runs.abandon()
        self._threads.shutdown(cancel_futures=True)
        self._stack.close()

    def _subject(self, name: str) -> Subject:
        harness = self.config.harness[name]
        harness = harness.model_copy(update={"profile": self.options.profile or harness.profile})
        return Subject(name, harness, self.config.root, self.stand_in)

    def start(self, harness: str, wanted: Iterable[Rule]) -> None:
        """Begin on these verdicts in the background. What may wait goes first, so that the waits overlap."""
        if harness in self._started:
            return
        self._started.add(harness)
        examination, rules = self.examinations[harness], list(wanted)
        if not rules:
            return
        self._threads.submit(lambda: examination.calibration).result()
        needed = {scenario.name: scenario for rule in rules for scenario in examination.scenarios(rule)}
        if start_folder(examination.calibration.subject):
            # These need the folder to themselves, and would wait for every stall.
            list(
                self._threads.map(
                    examination.prepare, (needed[name] for name in needed if name in self._logged)
                )
            )
        for scenario in sorted(
            filter(may_wait, needed.values()), key=lambda each: "timeout" not in each.needs
        ):
            self._threads.submit(examination.prepare, scenario)
        for rule in sorted(rules, key=lambda rule: (rule.everywhere, not _runs_in_sequence(rule))):
            if rule.everywhere:
                # It would run one after another those scenarios that no chosen rule asks for.
                while needed:
                    self._threads.submit(examination.prepare, needed.popitem()[1])
            self.verdict(harness, rule)

    def submit(self, work: Callable[[], None]) -> Future[None]:
        """Do more work beside the verdicts. It ends with them."""
        return self._threads.submit(work)

    def verdict(self, harness: str, rule: Rule) -> Future[Verdict]:
        if (harness, rule.id) not in self._verdicts:
            self._verdicts[harness, rule.id] = self._threads.submit(self.examinations[harness].verdict, rule)
        return self._verdicts[harness, rule.id]

    def report(self, on_verdict: Callable[[Verdict], None] = lambda _: None) -> Report:
        """Every verdict. `on_verdict` sees each as it comes."""
        for harness in self.examinations:
            self.start(harness, self.rules)
        futures = [self.verdict(harness, rule) for harness in self.examinations for rule in self.rules]
        update = self.options.snapshot_update
        futures += [self._threads.submit(replay.verdict, update=update) for replay in self.replays]
        for future in as_completed(futures):
            on_verdict(future.result())
        return Report(strict=self.options.strict, results=tuple(future.result() for future in futures))


def check(config: Config, options: Options | None = None) -> Report:
    with Checker(config, options or Options()) as checker:
        return checker.report()


def _chosen_harnesses(config: Config, options: Options) -> Iterable[str]:
    if not config.harness:
        raise KitError(f'{config.source}: names no harness; add [harness.NAME] with command = ["…"]')
    for name in options.harnesses:
        if name not in config.harness:
            raise KitError(f"unknown harness {name!r}{did_you_mean(name, config.harness)}")
    return options.harnesses or config.harness


def _runs_in_sequence(rule: Rule) -> bool:
    """Whether some of its runs can only follow others, so that it would hold up the end if it began late."""
    waits = (may_wait(varied(each.scenario, each.variations)) for each in rule.bundles)
    return bool(rule.search) or len(rule.bundles) > _FEW_BUNDLES or any(waits)


def may_wait(scenario: Scenario) -> bool:
    """Whether it has a wait of its own, or something on which harnesses often stall."""
    waits = (
        isinstance(fault, Answer | Ask | Linger | Mute | Wait | Wedge)
        for act in scenario.acts
        for fault in act.faults
    )
    steps = (step for act in scenario.acts for turn in act.every_turn for step in turn.steps)
    pauses = any(isinstance(step, AskPermissions | Patch | Pause | Subagent) for step in steps)
    return (
        pauses
        or any(waits)
        or scenario.act.stdin_open
        or not scenario.needs.isdisjoint({"timeout", "cancel"})
    )
