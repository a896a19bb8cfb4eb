"""Checks that many judges make."""

from collections.abc import Iterable

from .._base.vocabulary import Outcome
from .evidence import Evidence
from .findings import Broken, NotApplicable
from .journal import Frame


def excerpt(text: str | None, limit: int = 200) -> str:
    """The end of a harness's text, quoted on one line."""
    text = (text or "").strip()
    return repr(text if len(text) <= limit else "…" + text[-limit:]) if text else ""


def expect_no_stall(run: Evidence, *frames: Frame | tuple[Frame, str]) -> None:
    """The harness came to an end by itself."""
    if run.stopped:
        hint = (
            "it had written its result, so something keeps it from exiting, such as a codex that still runs"
        )
        raise Broken(f"the harness {run.stopped}", *frames, detail=hint if run.result else "")


def expect_outcome(run: Evidence, wanted: Outcome, *frames: Frame | tuple[Frame, str]) -> None:
    """The harness ended by itself and reported `wanted`."""
    expect_no_stall(run, *frames)
    if run.outcome is not wanted:
        said = run.answer if run.outcome is Outcome.SUCCESS else run.reason
        raise Broken(f"expected {wanted}, got {run.outcome}", *frames, detail=excerpt(said))


def expect_none(run: Evidence, breaches: Iterable[Broken]) -> None:
    """Raise all of these breaches as one, but for those that the harness's policy excuses."""
    found = [each for each in breaches if not (each.policy and run.declared.policy.is_lax(each.policy))]
    if found:
        found[0].others += [part for each in found[1:] for part in (each, *each.others)]
        raise found[0]


def require_reported(run: Evidence, field: str) -> None:
    """The rule applies only to a harness whose result has `field`, here or after an ordinary turn."""
    results = (run.result, run.calibration.result if run.calibration else None)
    if not any(result and result.reports(field) for result in results):
        raise NotApplicable(
            f"the harness reports no `{field}`; add it to the result file to enable this rule",
            enable=f"report `{field}` in the result file",
        )
