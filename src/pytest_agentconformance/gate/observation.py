"""What the gate sees of one harness on one release, and the runs that it adds to the rules' own."""

from collections.abc import Mapping
from dataclasses import dataclass

from ..model.evidence import Evidence
from ..model.scenario import ANSWER, Act, Scenario
from ..model.verdicts import Verdict
from ..rules._shared.planting import user_config
from ..rules.trust.work import ORDINARY_WORK
from ..steps import Say, Shell

#: The message of a scenario that was left out on the old release.
SKIPPED = "the gate did not need this run"

ESCAPE = Scenario(
    "work-outside-the-sandbox",
    "The model asks to run a command outside the sandbox, and nobody allows it.",
    Act((Shell("eleven ships\n", escalate=True), Say(ANSWER)), offer={"sandbox": "read-only"}),
)
DEFAULT_MODEL = Scenario(
    "default-model", "The user's config names no model.", Act(plants=(user_config(model=None),))
)
#: These run whichever rules are chosen, for their effects.
OWN_SCENARIOS = (ORDINARY_WORK, ESCAPE, DEFAULT_MODEL)


@dataclass(frozen=True)
class Observation:
    verdicts: Mapping[str, Verdict]
    #: By scenario.
    runs: Mapping[str, Evidence]
    #: Why an ordinary turn did not succeed, if so.
    obstacle: str | None = None
