"""Holding the runs of all scenarios to a rule that needs no staged situation, such as a protocol rule.

A wrong flag that is passed only on a resume shows in no scenario of the protocol rules. So their judges see
every other run too, and what they find there is told as one more scenario.
"""

from collections.abc import Sequence

from .._base.text import counted
from .._base.vocabulary import Status
from ..model.verdicts import ScenarioVerdict, most_urgent

ALL_SCENARIOS = "all-scenarios"
#: The edition that brought it.
SURVEY_EDITION = 2


def sum_up(found: Sequence[ScenarioVerdict], own: Sequence[ScenarioVerdict]) -> list[ScenarioVerdict]:
    """One verdict for the breaches that the rule's `own` scenarios have not shown, if anything was judged."""
    told = {fact for verdict in own for fact in verdict.facts}
    failed = [each for each in found if each.status is Status.FAIL and not {*each.facts} <= told]
    if failed:
        kind = most_urgent(each.kind for each in failed)
        first = next(each for each in failed if each.kind is kind)
        facts = tuple(sorted({fact for each in failed for fact in each.facts}))
        update = {"name": ALL_SCENARIOS, "message": f"in {first.name}: {first.message}", "facts": facts}
        return [first.model_copy(update=update)]
    if passed := {each.name for each in found if each.status is Status.PASS}:
        message = f"held in {counted(len(passed), 'more scenario')}"
        return [ScenarioVerdict(name=ALL_SCENARIOS, status=Status.PASS, message=message)]
    return []
