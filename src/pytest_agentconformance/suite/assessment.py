"""One judge on one run."""

import hashlib
import traceback
from typing import Any

from .._base.errors import KitError
from .._base.text import PORT, UUID
from .._base.values import normalise
from .._base.vocabulary import Kind, Outcome, Status
from ..model.declared import PolicyKey, setting
from ..model.evidence import Evidence
from ..model.expectations import excerpt
from ..model.findings import Broken, NotApplicable, NotExercised
from ..model.journal import Assumption, Gap, Rejected
from ..model.rule import Judge, Rule
from ..model.scenario import PLAIN
from ..model.verdicts import ScenarioVerdict, usual_kind
from .result_keys import guarded, unknown_keys
from .timeline import timeline


def assess(
    run: Evidence, judge: Judge, rule: Rule | None = None, *, synthetic: bool = False
) -> ScenarioVerdict:
    """The verdict before levels, waivers and baselines: any breach is `fail`."""
    notes = unknown_keys(run)

    def verdict(status: Status, message: str = "", **more: Any) -> ScenarioVerdict:
        message = _neutral(message, run)
        return ScenarioVerdict(
            name=run.scenario, status=status, message=message, synthetic=synthetic, notes=notes, **more
        )

    acts = (*run.earlier, run)
    for act in acts:
        if act.result_error:
            return verdict(Status.ERROR, act.result_error)
        if act.service and act.service.not_asked:
            return verdict(Status.NOT_APPLICABLE, act.service.not_asked)
        if act.outcome is Outcome.UNSUPPORTED:
            why = f": {excerpt(act.reason)}" if act.reason else ""
            return verdict(Status.NOT_APPLICABLE, f"the driver answered `unsupported` to this case{why}")
    try:
        judge(guarded(run))
    except NotApplicable as reason:
        return verdict(Status.NOT_APPLICABLE, str(reason), enable=reason.enable)
    except (NotExercised, AssertionError) as raised:
        for gap in (gap for act in acts for gap in act.all(Gap)):
            return verdict(Status.ERROR, f"a gap in the kit, not the harness's fault: {gap.message}")
        if assumed := suspected_assumption(run):
            return verdict(Status.ERROR, f"the ordinary turn failed, perhaps because {assumed}")
        if isinstance(raised, NotExercised):
            return verdict(Status.NOT_EXERCISED, str(raised))
        if run.service and run.service.never_ready:
            return verdict(Status.ERROR, run.service.never_ready)
        broken = raised if isinstance(raised, Broken) else _from_assert(raised)
        if broken.policy and run.declared.policy.is_lax(broken.policy):
            return verdict(Status.NOT_APPLICABLE, f"the policy has {setting(broken.policy, lax=True)}")
        return verdict(Status.FAIL, **_breach(run, broken, rule, synthetic))
    except KitError as error:
        return verdict(Status.ERROR, str(error))
    except Exception as error:
        place = traceback.extract_tb(error.__traceback__)[-1]
        return verdict(
            Status.ERROR, f"the rule's judge crashed at {place.filename}:{place.lineno}: {error!r}"
        )
    return verdict(Status.PASS)


def suspected_assumption(run: Evidence) -> str | None:
    """A harness whose ordinary turn works has shown that it can do with what the fake makes up."""
    if run.scenario != PLAIN.name or run.outcome is Outcome.SUCCESS or run.all(Rejected):
        return None
    return next((assumption.message for assumption in run.all(Assumption)), None)


def _from_assert(error: AssertionError) -> Broken:
    headline, _, rest = str(error).partition("\n")
    return Broken(
        headline or f"`{traceback.extract_tb(error.__traceback__)[-1].line}` does not hold", detail=rest
    )


def _breach(run: Evidence, broken: Broken, rule: Rule | None, synthetic: bool) -> dict[str, Any]:
    """The fields of a failed verdict. Of several breaches, the most urgent one gives the message."""

    def keys(part: Broken) -> tuple[PolicyKey, ...]:
        return (part.policy,) if part.policy else rule.policy if rule else ()

    def kind(part: Broken) -> Kind:
        if keys(part):
            return Kind.DEFECT if any(map(run.declared.policy.is_strict, keys(part))) else Kind.HARDENING
        return part.kind or (rule and rule.kind) or usual_kind(synthetic)

    parts = sorted([broken, *broken.others], key=lambda part: list(Kind).index(kind(part)))
    told = parts[0]
    wording = _stable(broken.formerly or broken.message, run)
    return {
        "message": f"{told.message}: {told.detail}" if told.detail else told.message,
        "kind": kind(told),
        "policy": tuple(dict.fromkeys(key for part in parts for key in keys(part))),
        "fingerprint": hashlib.sha256(wording.encode(errors="replace")).hexdigest()[:12],
        "facts": tuple(sorted({_stable(fact, run) for part in parts for fact in part.facts})),
        "timeline": timeline(run, [frame for part in parts for frame in part.frames]),
    }


def _stable(text: str, run: Evidence) -> str:
    return normalise(text, {run.places["STAGE"]: "$STAGE"}, [(UUID, ""), (PORT, "")])


def _neutral(text: str, run: Evidence) -> str:
    """The stage is gone by the time anyone reads this, and its path differs from run to run."""
    return text.replace(run.places["STAGE"], "$STAGE")
