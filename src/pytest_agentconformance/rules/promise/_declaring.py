"""What all promises have in common."""

from collections.abc import Callable

from ..._base.vocabulary import CODEX_TRANSPORTS, EVERY_PROFILE, Transport
from ...model.declared import Promise
from ...model.rule import Judge, rule
from ...model.scenario import Scenario


def promise(name: Promise, *scenarios: Scenario, on: Transport | None = None) -> Callable[[Judge], Judge]:
    """The team has said that it wants this, so a breach in an observed scenario is a defect."""
    return rule(
        f"promise.{name}",
        must=EVERY_PROFILE,
        scenario=scenarios,
        transports=[on] if on else CODEX_TRANSPORTS,
        when_promised=True,
        edition=2,
    )
