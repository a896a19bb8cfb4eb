"""Judging many variations of a scenario in one run, and finding the ones to blame if that run goes wrong.

The first run has them all. If the rule holds there, it holds for each. If not, the scenario is run with none,
as a control: what goes wrong there too is no variation's doing. Then the list is halved for as long as a part
goes wrong. Where both halves hold, it takes several variations together, and one after another is left out
for as long as the rest still go wrong.

Runs are shared by name, so rules that hold the same variations go down the same halves at no extra cost.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

from .._base.text import splices
from .._base.vocabulary import Status
from ..faults import Insert, Play
from ..model.scenario import Scenario
from ..model.variation import Variation, varied
from ..model.verdicts import ScenarioVerdict
from .applicability import why_not_check
from .calibration import Calibration

_WRONG = (Status.FAIL, Status.ERROR)


def takes_variation(scenario: Scenario, variation: Variation, calibration: Calibration) -> bool:
    """Whether it can be put to the harness, and a failure would not be the doing of the kit's config."""
    run, harness = calibration.run, calibration.subject.harness
    changed = variation.change(scenario)
    old, new = scenario.act, changed.act
    adds_frames = any(isinstance(fault, Insert | Play) and fault not in old.faults for fault in new.faults)
    is_renamed = replace(changed.layout, codex_home=scenario.layout.codex_home) != scenario.layout
    words = (*harness.command, *harness.env.values(), *(harness.service.command if harness.service else ()))
    return not (
        run is None
        or run.transport not in variation.transports
        or (adds_frames and not any(frame.data for frame in run.received()))
        or (new.env.keys() - old.env.keys()) & harness.env.keys()
        or (is_renamed and splices(words, "{workspace}"))
        or (new.case.get("prompt") != old.case.get("prompt") and splices(words, "{prompt}"))
        or why_not_check(changed, calibration)
    )


class Bisection:
    def __init__(self, scenario: Scenario, attempt: Callable[[Scenario, bool], ScenarioVerdict]) -> None:
        """`attempt` judges a scenario: on its shared run, or if told so, on a new one."""
        self._scenario = scenario
        self._attempt = attempt

    def verdicts(self, variations: Sequence[Variation]) -> list[ScenarioVerdict]:
        """One for each variation, and each set that goes wrong only together. None if the control does."""
        if not variations:
            return []
        packed = self._judge(variations)
        if packed.status is not Status.PASS:
            control = self._judge(()).status
            if control in _WRONG or (control is not Status.PASS and packed.status not in _WRONG):
                return []
        return list(self._sort_out(variations, packed))

    def _judge(self, variations: Sequence[Variation], *, anew: bool = False) -> ScenarioVerdict:
        verdict = self._attempt(varied(self._scenario, variations), anew)
        if verdict.status is Status.NOT_EXERCISED:
            # The rule's own scenarios have exercised it, and a harness may decline an awkward case.
            return verdict.model_copy(update={"status": Status.NOT_APPLICABLE})
        return verdict

    def _sort_out(self, group: Sequence[Variation], verdict: ScenarioVerdict) -> Iterator[ScenarioVerdict]:
        if len(group) == 1:
            yield verdict
        elif verdict.status is Status.PASS:
            for scenario in (varied(self._scenario, [variation]) for variation in group):
                yield verdict.model_copy(update={"name": scenario.name, "synthetic": scenario.synthetic})
        else:
            halves = group[: len(group) // 2], group[len(group) // 2 :]
            parts = [part for half in halves for part in self._sort_out(half, self._judge(half))]
            yield from parts
            if verdict.status in _WRONG and not any(part.status in _WRONG for part in parts):
                yield from self._together(group)

    def _together(self, group: Sequence[Variation]) -> Iterator[ScenarioVerdict]:
        """A run that went wrong by chance looks the same, so it has to go wrong once more."""
        if (verdict := self._judge(group, anew=True)).status not in _WRONG:
            return
        for variation in tuple(group):
            rest = [other for other in group if other is not variation]
            if (without := self._judge(rest)).status in _WRONG:
                group, verdict = rest, without
        yield verdict
