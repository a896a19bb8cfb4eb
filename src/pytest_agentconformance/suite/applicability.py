"""Why a rule or a scenario is not put to a harness at all."""

from collections.abc import Set
from dataclasses import asdict
from typing import NamedTuple

from .._base.vocabulary import EXEC, Status, implied
from ..fake_servers.wire.text_log import needs_json
from ..faults import Disconnect, Fault, Linger, Play
from ..model.declared import setting
from ..model.evidence import Evidence
from ..model.findings import NotApplicable
from ..model.rule import Rule
from ..model.scenario import PLAIN, Act, Scenario
from ..model.structured import ASK_FOR_JSON, NO_SCHEMA, is_json, schema_of
from ..model.text_log import NO_EVENTS, USE_JSON, is_text_log
from ..steps import Pause, Say
from .calibration import Calibration

_ARGUMENT_LIMIT = 120 * 2**10
_ENDING_SIGNALS = ("SIGTERM", "SIGKILL")
_BASIC_RULES = ("exit.success", "acp.session-setup", "acp.valid-messages")


class Obstacle(NamedTuple):
    message: str
    #: The one change of config or driver that would remove it.
    enable: str = ""
    status: Status = Status.NOT_APPLICABLE


def judged_without_calibration(rule: Rule) -> bool:
    """Whether the rule says what is wrong with an ordinary turn that fails."""
    is_basic = rule.family == "protocol" or rule.id in _BASIC_RULES
    return is_basic and any(check.scenario is PLAIN for check in rule.checks)


def why_not_rule(rule: Rule, calibration: Calibration) -> Obstacle | None:
    harness = calibration.subject.harness
    if rule.policy and all(map(harness.policy.is_lax, rule.policy)):
        return Obstacle(f"the policy has {' and '.join(setting(key, lax=True) for key in rule.policy)}")
    if rule.when_lax and not harness.policy.is_lax(rule.when_lax):
        return Obstacle(f"only for a policy with {setting(rule.when_lax, lax=True)}")
    if rule.when_declared and not any(getattr(harness, key) for key in rule.when_declared):
        keys = " or ".join(f"`{key}`" for key in rule.when_declared)
        return Obstacle(f"the harness declares no {keys}", f"declare {keys}, if the harness has any")
    if rule.when_promised and rule.name not in harness.promises:
        return Obstacle(f'`promises` lacks "{rule.name}"')
    if not rule.level(harness.profile, harness.policy):
        return Obstacle(f"only for the profile {' or '.join(sorted(rule.must | rule.should))}")
    transport = calibration.run.transport if calibration.run else None
    if transport and transport not in rule.covered:
        return Obstacle(f"only for {' or '.join(sorted(rule.covered))}, and the harness uses {transport}")
    if lacking := _lacking(rule.needs, calibration):
        return lacking
    if calibration.failure and not judged_without_calibration(rule):
        return Obstacle(f"an ordinary turn does not work: {calibration.failure}", status=Status.NOT_EXERCISED)
    result, field = calibration.run and calibration.run.result, rule.when_reported
    if field and not (result and result.reports(field)):
        return Obstacle(f"the harness reports no `{field}`", f"report `{field}` in the result file")
    return None


def why_not_check(scenario: Scenario, calibration: Calibration) -> Obstacle | None:
    subject = calibration.subject
    try:
        scenario = scenario.fitted(subject.harness.declared)
    except NotApplicable as reason:
        return Obstacle(str(reason), reason.enable)
    act, harness = scenario.act, subject.harness
    if (act.requests and not harness.is_long_lived) or (act.stops_service and not harness.service):
        return Obstacle("only for a harness with a `service`")
    if act.starts_in and not subject.is_told_workspace(
        has_driver=bool(calibration.run and calibration.run.result)
    ):
        return Obstacle(
            "the harness takes the folder in which it starts for its workspace",
            "add `workspace` to `supports`, if the harness can be told one",
        )
    if act.starts_in and harness.is_long_lived and act.workspace != Act().workspace:
        return Obstacle("a service may need its workspace in order to start")
    if harness.is_long_lived and (act.slow_reader or act.signal in _ENDING_SIGNALS):
        return Obstacle("the command is only the client of a service")
    if scenario.synthetic and subject.is_bare_codex:
        return Obstacle("the fault is synthetic, and the command is codex itself")
    if subject.is_bare_codex and act.codex_unusable:
        return Obstacle("the command is codex itself")
    if (
        any("{prompt" in word for word in subject.harness.command)
        and _prompt_size(scenario) > _ARGUMENT_LIMIT
    ):
        return Obstacle(
            "one argument cannot hold this prompt; read it from the case file to enable this rule",
            "read the prompt from the case file",
        )
    if scenario.fake_only and subject.stand_in.real:
        return Obstacle(f"real codex cannot stage this: {scenario.fake_only}")
    if calibration.run and (obstacle := _beyond_the_channel(act, calibration.run)):
        return obstacle
    reviews = calibration.run and any(turn.is_review for turn in calibration.run.turns)
    if reviews and (hidden := _hidden_by_review(act)):
        return Obstacle(f"the harness runs a review, which has no {hidden}")
    has_own_schema = calibration.run and schema_of(calibration.run) is not None
    if _is_structured(act) and not has_own_schema and "output-schema" not in harness.supports:
        return Obstacle(NO_SCHEMA, ASK_FOR_JSON)
    if (act.fenced or act.wrapping) and not is_json(harness.answer):
        return Obstacle("only for a harness whose `answer` in the config is JSON")
    parts = {part for act in scenario.acts for part in act.needed_parts}
    return _lacking(scenario.needs, calibration) or _lacking(parts, calibration)


def _beyond_the_channel(act: Act, ordinary: Evidence) -> Obstacle | None:
    """Whether the act's faults mean nothing on the channel by which this harness hears from codex."""
    on_socket = any(frame.connection for frame in ordinary.frames)
    if not on_socket and any(isinstance(fault, Disconnect) for fault in act.faults):
        return Obstacle("only for a harness that connects to codex over a socket")
    if not on_socket and ordinary.transport is not EXEC and act.signal in _ENDING_SIGNALS:
        return Obstacle("a codex on stdio ends by itself when the harness's pipes close")
    if on_socket and any(isinstance(fault, Linger) and not fault.grandchild for fault in act.faults):
        return Obstacle("a codex that listens on a socket never exits by itself")
    if is_text_log(ordinary) and any(map(_needs_events, act.faults)):
        return Obstacle(NO_EVENTS, USE_JSON)
    return None


def _hidden_by_review(act: Act) -> str | None:
    """What the act turns on, and a review leaves out."""
    events = {getattr(fault, "on", "") for fault in act.faults}
    if "got:turn/start" in events:
        return "`turn/start`"
    if "usage" in events:
        return "usage"
    if _is_structured(act):
        return "structured answer"
    phases = [step.phase for turn in act.every_turn for step in turn.steps if isinstance(step, Say)]
    is_drawn_out = phases.count("commentary") > 1 and any(isinstance(step, Pause) for step in act.steps)
    return "commentary" if is_drawn_out else None


def _needs_events(fault: Fault) -> bool:
    """A `Play` only adds items to a turn, which can still be judged without them."""
    if isinstance(fault, Play) or fault.transport not in (None, EXEC) or getattr(fault, "on", "") == "launch":
        return False
    return needs_json(asdict(fault))


def _is_structured(act: Act) -> bool:
    return any(isinstance(step, Say) and step.structured for turn in act.every_turn for step in turn.steps)


def _prompt_size(scenario: Scenario) -> int:
    return max(len(str(act.case.get("prompt", "")).encode(errors="replace")) for act in scenario.acts)


def _lacking(needs: Set[str], calibration: Calibration) -> Obstacle | None:
    if missing := ", ".join(sorted(needs - implied(calibration.subject.harness.supports))):
        return Obstacle(f"needs {missing} in `supports`", f"take {missing} in the driver and in `supports`")
    return None
