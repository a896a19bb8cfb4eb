"""The rule that keeps other rules from being switched off by the fault that they look for."""

from ..._base.vocabulary import EVERY_PROFILE, Outcome
from ...model.evidence import Evidence
from ...model.expectations import expect_none
from ...model.findings import Broken, NotExercised
from ...model.rule import rule
from ..cost.prices import PRICED
from ..cost.tokens import figures


@rule("exit.fields-filled", must=EVERY_PROFILE, scenario=PRICED, when_declared=["reports"], edition=2)
def fields_filled(run: Evidence) -> None:
    """A turn that goes well fills each field of the result that the harness is declared to report.

    A harness that looks for usage, or for the thread's id, where codex does not put it has nothing to report.
    The rules about that field then do not apply, and all looks well.

    Fix: read the value where the frames have it. If the harness has no such value, take the field out of what
    it declares.
    """
    run.require_turn()
    if run.outcome is not Outcome.SUCCESS:
        raise NotExercised("the harness did not see the turn through")
    values = {name: getattr(run.result, name, None) for name in run.declared.reports}
    empty = (name for name, it in values.items() if it in (None, "") or (name == "usage" and not figures(it)))
    expect_none(run, (Broken(f"the result has no `{name}`") for name in empty))
