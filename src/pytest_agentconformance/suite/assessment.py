"""One judge on one run."""

import hashlib
import re
import traceback
from collections.abc import Sequence

from .._base.text import UUID
from .._base.vocabulary import Outcome, Status
from ..model.evidence import Evidence
from ..model.expectations import excerpt
from ..model.findings import Broken, NotApplicable, NotExercised
from ..model.journal import Frame, Gap
from ..model.rule import Judge
from ..model.verdicts import Moment, ScenarioVerdict

_FRAME_LENGTH = 1500
_TIMELINE_LENGTH = 150
_VOLATILE = re.compile(rf"{UUID.pattern}|(?<=127\.0\.0\.1:)\d+")


def assess(run: Evidence, judge: Judge) -> ScenarioVerdict:
    """The verdict before levels, waivers and baselines: any breach is `fail`."""

    def verdict(status: Status, message: str = "") -> ScenarioVerdict:
        return ScenarioVerdict(name=run.scenario, status=status, message=_neutral(message, run))

    acts = (*run.earlier, run)
    for act in acts:
        if act.result_error:
            return verdict(Status.ERROR, act.result_error)
        if act.outcome is Outcome.UNSUPPORTED:
            why = f": {excerpt(act.reason)}" if act.reason else ""
            return verdict(Status.NOT_APPLICABLE, f"the driver answered `unsupported` to this case{why}")
    try:
        judge(run)
    except NotApplicable as reason:
        return verdict(Status.NOT_APPLICABLE, str(reason))
    except (NotExercised, AssertionError) as raised:
        for gap in (gap for act in acts for gap in act.all(Gap)):
            return verdict(Status.ERROR, f"a gap in the kit, not the harness's fault: {gap.message}")
        if isinstance(raised, NotExercised):
            return verdict(Status.NOT_EXERCISED, str(raised))
        return _breach(run, raised if isinstance(raised, Broken) else _from_assert(raised))
    except Exception as error:
        place = traceback.extract_tb(error.__traceback__)[-1]
        return verdict(
            Status.ERROR, f"the rule's judge crashed at {place.filename}:{place.lineno}: {error!r}"
        )
    return verdict(Status.PASS)


def _from_assert(error: AssertionError) -> Broken:
    headline, _, rest = str(error).partition("\n")
    return Broken(
        headline or f"`{traceback.extract_tb(error.__traceback__)[-1].line}` does not hold", detail=rest
    )


def _breach(run: Evidence, broken: Broken) -> ScenarioVerdict:
    message = _neutral(broken.message, run)
    return ScenarioVerdict(
        name=run.scenario,
        status=Status.FAIL,
        message=f"{message}: {_neutral(broken.detail, run)}" if broken.detail else message,
        fingerprint=hashlib.sha256(_VOLATILE.sub("", message).encode(errors="replace")).hexdigest()[:12],
        timeline=_timeline(run, broken.frames),
    )


def _neutral(text: str, run: Evidence) -> str:
    """The stage is gone by the time anyone reads this, and its path differs from run to run."""
    return text.replace(run.places["STAGE"], "$STAGE")


def _timeline(run: Evidence, marks: Sequence[tuple[Frame, str]]) -> tuple[Moment, ...]:
    acts = (*run.earlier, run)
    frames = [frame for act in acts for frame in act.frames]
    notes = {id(frame): note for frame, note in marks}
    anchors = [line for line, frame in enumerate(frames) if id(frame) in notes] or [len(frames)]
    nearest = sorted(range(len(frames)), key=lambda line: min(abs(line - anchor) for anchor in anchors[:20]))
    return tuple(
        Moment(
            line=line + 1,
            direction=frames[line].direction,
            text=_shortened(_neutral(frames[line].text[: 2 * _FRAME_LENGTH], run), len(frames[line].text)),
            at=round(frames[line].at - acts[0].started_at, 3),
            marked=id(frames[line]) in notes,
            note=notes.get(id(frames[line]), ""),
            synthetic=frames[line].fault is not None,
        )
        for line in sorted(nearest[:_TIMELINE_LENGTH])
    )


def _shortened(text: str, full_length: int) -> str:
    return text if full_length <= _FRAME_LENGTH else f"{text[:_FRAME_LENGTH]}… ({full_length:,} characters)"
