"""Why a rule or a scenario is not put to a harness at all."""

from collections.abc import Set

from .._base.vocabulary import Status
from ..model.rule import Rule
from ..model.scenario import PLAIN, Scenario
from .calibration import Calibration

_ARGUMENT_LIMIT = 120 * 2**10


def judged_without_calibration(rule: Rule) -> bool:
    """Whether the rule says what is wrong with an ordinary turn that fails."""
    is_basic = rule.family == "protocol" or rule.id in ("exit.success", "acp.session-setup")
    return is_basic and any(check.scenario is PLAIN for check in rule.checks)


def why_not_rule(rule: Rule, calibration: Calibration) -> tuple[Status, str] | None:
    harness = calibration.subject.harness
    if not rule.level(harness.profile):
        return Status.NOT_APPLICABLE, f"only for the profile {' or '.join(sorted(rule.must | rule.should))}"
    transport = calibration.run.transport if calibration.run else None
    if transport and transport not in rule.covered:
        return (
            Status.NOT_APPLICABLE,
            f"only for {' or '.join(sorted(rule.covered))}, and the harness uses {transport}",
        )
    if reason := _lacking(rule.needs, calibration):
        return Status.NOT_APPLICABLE, reason
    if calibration.failure and not judged_without_calibration(rule):
        return Status.NOT_EXERCISED, f"an ordinary turn does not work: {calibration.failure}"
    return None


def why_not_check(scenario: Scenario, calibration: Calibration) -> str | None:
    subject = calibration.subject
    if scenario.synthetic and subject.is_bare_codex:
        return "the fault is synthetic, and the command is codex itself"
    if (
        any("{prompt}" in word for word in subject.harness.command)
        and _prompt_size(scenario) > _ARGUMENT_LIMIT
    ):
        return "one argument cannot hold this prompt; read it from the case file to enable this rule"
    if scenario.fake_only and subject.stand_in.real:
        return f"real codex cannot stage this: {scenario.fake_only}"
    return _lacking(scenario.needs, calibration)


def _prompt_size(scenario: Scenario) -> int:
    return max(len(str(act.case.get("prompt", "")).encode(errors="replace")) for act in scenario.acts)


def _lacking(needs: Set[str], calibration: Calibration) -> str | None:
    missing = sorted(needs - set(calibration.subject.harness.supports))
    return f"needs {', '.join(missing)} in `supports`" if missing else None
