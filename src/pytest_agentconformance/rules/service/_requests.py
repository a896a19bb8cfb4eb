"""What the judges of several requests share."""

from ..._base.vocabulary import Outcome
from ...model.evidence import Evidence
from ...model.findings import NotExercised
from ...model.journal import TurnStarted
from ...model.service import Request


def requests(run: Evidence) -> tuple[Request, ...]:
    """Every request of the scenario, or else the rule was not exercised."""
    made = run.service.requests if run.service else ()
    if len(made) < len(run.case["turns"]):
        raise NotExercised(f"the harness {run.stopped} in request {len(made)}")
    return made


def served(run: Evidence) -> list[tuple[Request, TurnStarted]]:
    """Each request with its turn, if all of them succeeded."""
    made = requests(run)
    for number, request in enumerate(made, 1):
        if request.outcome is not Outcome.SUCCESS:
            raise NotExercised(f"request {number} did not succeed")
    return [(request, run.require_turn(index)) for index, request in enumerate(made)]
