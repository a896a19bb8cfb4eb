"""Comparing what one harness did on two releases. Nothing here runs anything."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from fnmatch import fnmatchcase

from .._base.text import UUID
from .._base.vocabulary import Outcome, Status
from ..model.evidence import Evidence
from ..model.expectations import excerpt
from ..model.journal import Gap, Rejected
from ..model.scenario import PLAIN
from ..model.verdicts import BREACHES, ScenarioVerdict, Verdict, worst
from .effects import TOOL_CALLS, Difference, complaint, differences, is_steady
from .findings import WORSE, Change, Effect, Finding, some_of
from .observation import ESCAPE, OWN_SCENARIOS, SKIPPED, Observation

JUDGED = (Status.PASS, *BREACHES)
#: A scenario with such a finding needs no second one about its outcome.
_DECISIVE = (Effect.BREAKS, Effect.UNKNOWN, Effect.FIXES)
FIX = "compare the journals that `run --keep --real-codex VERSION` keeps for each release."
#: The settings whose change can explain another effect of the same run.
_CAUSES = ("sandbox", "approval", "reviewer", "model", "tools", "project_layers")
_FIX_OF_LOSS = {
    False: "pass the setting that the harness needs, and do not rely on codex's default.",
    True: "stop sending it. If the harness can do without it, name the method in `unused`.",
}


def rules_compared(before: Observation, after: Observation) -> int:
    def status(old: Verdict) -> Status:
        # A run is left out on the old release only if it passed on the new one.
        statuses = [Status.PASS if each.message == SKIPPED else each.status for each in old.scenarios]
        return worst(statuses) if statuses else old.status

    pairs = ({status(before.verdicts[rule]), verdict.status} for rule, verdict in after.verdicts.items())
    return sum(pair != {Status.NOT_APPLICABLE} and pair <= {*JUDGED, Status.NOT_APPLICABLE} for pair in pairs)


def compare(
    before: Observation, after: Observation, changes: Sequence[Change] = (), unused: Collection[str] = ()
) -> list[Finding]:
    """The findings, gravest first. `changes` supply the causes, and `unused` names requests that may fail."""
    findings = [
        _explained(finding, before, after, changes) if finding.effect in WORSE else finding
        for finding in _findings(before, after)
    ]
    # A run that now rightly fails loses its work too. Any other fix must not hide a loss.
    told = {
        name
        for it in findings
        for name in it.scenarios
        if it.effect in _DECISIVE and (it.effect is not Effect.FIXES or not _ends_alike(before, after, name))
    }
    findings += _of_effects(before, after, told, changes, unused)
    return sorted(findings, key=lambda finding: list(Effect).index(finding.effect))


def _ends_alike(before: Observation, after: Observation, scenario: str) -> bool:
    return len({it.runs[scenario].outcome for it in (before, after) if scenario in it.runs}) == 1


def confirmed(first: Sequence[Finding], second: Sequence[Finding], after: Observation) -> list[Finding]:
    """A harness that flakes must not get the upgrade blamed, so a loss counts only if it shows twice."""
    repeated = [finding for finding in second if finding.effect in WORSE]

    def is_repeated(finding: Finding) -> bool:
        if finding.lost:
            return any(finding.message == again.message for again in repeated)
        return any(
            (finding.rule and finding.rule == again.rule) or {*finding.scenarios} & {*again.scenarios}
            for again in repeated
        )

    def doubted(finding: Finding) -> Finding:
        # One bad ordinary turn kept all other rules from running, so there is no ground for a pass either.
        effect = Effect.UNKNOWN if after.obstacle else Effect.UNCOMPARED
        return finding.model_copy(update={"effect": effect, "message": f"did not repeat: {finding.message}"})

    return [doubted(it) if it.effect in WORSE and not is_repeated(it) else it for it in first]


def _findings(before: Observation, after: Observation) -> list[Finding]:
    by_rule = [f for rule, new in after.verdicts.items() for f in _of_rule(before.verdicts[rule], new)]
    if before.obstacle or after.obstacle:
        # With no ordinary turn nearly every rule differs, and all for the one reason.
        by_rule = [f for f in by_rule if f.effect not in (Effect.UNCOMPARED, Effect.UNKNOWN)]
    told = {name for f in by_rule if f.effect in _DECISIVE for name in f.scenarios}
    findings = [*by_rule, *_of_ordinary_turn(before, after, by_rule), *_of_outcomes(before, after, told)]
    if not rules_compared(before, after) and all(f.effect is Effect.UNCOMPARED for f in findings):
        findings.append(
            Finding(effect=Effect.UNKNOWN, rule=None, message="no rule was exercised on both releases")
        )
    return findings


def _effect(before: Status, after: Status) -> Effect | None:
    if after is Status.ERROR or (before is Status.ERROR and after in BREACHES):
        return Effect.UNKNOWN
    if after in BREACHES:
        if before in BREACHES:
            return Effect.SHARED
        if before is Status.NOT_EXERCISED:
            return Effect.UNCOMPARED
        return Effect.BREAKS if after is Status.FAIL else Effect.WEAKENS
    if after is Status.NOT_EXERCISED:
        return Effect.UNCOMPARED if before in JUDGED else None
    return Effect.FIXES if before in BREACHES else None


def _of_rule(old: Verdict, new: Verdict) -> Iterator[Finding]:
    """Scenario by scenario, so that a failure that both share cannot hide a new one."""
    statuses = {scenario.name: scenario.status for scenario in old.scenarios}
    whole = [ScenarioVerdict(name="", status=new.status, message=new.message)]
    groups: dict[tuple[Effect, Status, Status], list[ScenarioVerdict]] = {}
    for scenario in new.scenarios or whole:
        # A generated scenario has no twin on the other release, so the rule's whole status stands in.
        was = statuses.get(scenario.name, old.status)
        if effect := _effect(was, scenario.status):
            groups.setdefault((effect, was, scenario.status), []).append(scenario)
    for (effect, was, status), scenarios in groups.items():
        message = old.message if effect is Effect.FIXES or was is Status.ERROR else scenarios[0].message
        named = tuple(scenario for scenario in scenarios if scenario.name)
        yield Finding(
            effect=effect,
            rule=new.rule,
            scenarios=tuple(scenario.name for scenario in named),
            before=was,
            after=status,
            message=message,
            fix=new.fix if status in BREACHES else "",
            verdict=new.model_copy(update={"scenarios": named, "status": status, "message": message}),
        )


def _of_ordinary_turn(before: Observation, after: Observation, known: Sequence[Finding]) -> Iterator[Finding]:
    if before.obstacle and after.obstacle:
        message = f"an ordinary turn works on neither release: {after.obstacle}"
        yield Finding(effect=Effect.UNKNOWN, rule=None, scenarios=(PLAIN.name,), message=message)
    elif before.obstacle:
        message = f"an ordinary turn works only on the new release, so little was compared: {before.obstacle}"
        effect = Effect.UNKNOWN if _is_the_kit_s_fault(before) else Effect.FIXES
        yield Finding(effect=effect, rule=None, scenarios=(PLAIN.name,), message=message)
    elif after.obstacle and not any(finding.effect is Effect.BREAKS for finding in known):
        effect = Effect.UNKNOWN if _is_the_kit_s_fault(after) else Effect.BREAKS
        message = f"an ordinary turn no longer works: {after.obstacle}"
        yield Finding(effect=effect, rule=None, scenarios=(PLAIN.name,), message=message, fix=FIX)


def _of_outcomes(before: Observation, after: Observation, told: set[str]) -> Iterator[Finding]:
    """A run that codex now refuses may leave its rules unexercised and none broken. It is still a break."""
    if after.obstacle:
        return
    broken: dict[str, list[str]] = {}
    for name, run in sorted(after.runs.items()):
        old = before.runs.get(name)
        if old and old.outcome is Outcome.SUCCESS and run.outcome is not Outcome.SUCCESS and name not in told:
            broken.setdefault(run.stopped or f"failed, saying {excerpt(run.reason)}", []).append(name)
    for how, names in broken.items():
        message = f"the harness succeeded here on the old release, and on the new one it {how}"
        yield Finding(effect=Effect.BREAKS, rule=None, scenarios=tuple(names), message=message, fix=FIX)


def steady_pairs(before: Observation, after: Observation) -> list[tuple[Evidence, Evidence]]:
    """The runs whose effects can be compared, with the gate's own first."""
    own = [scenario.name for scenario in OWN_SCENARIOS]
    names = sorted(before.runs.keys() & after.runs.keys(), key=lambda name: (name not in own, name))
    pairs = [] if before.obstacle or after.obstacle else [(before.runs[it], after.runs[it]) for it in names]
    return [pair for pair in pairs if all(map(is_steady, pair))]


def _differences(
    before: Observation, after: Observation, unused: Collection[str]
) -> dict[Difference, list[str]]:
    """Each with the scenarios that show it."""
    breached = {
        each.name for it in before.verdicts.values() for each in it.scenarios if each.status in BREACHES
    }
    found: dict[Difference, list[str]] = {}
    for old, new in steady_pairs(before, after):
        every = differences(old, new, unused)
        # What ran only by a breach, or thanks to a config in the checkout, was never the harness's work.
        is_owed = old.scenario not in (*breached, ESCAPE.name)
        is_owed &= old.declared.policy.is_lax("checkout") or all(
            it.subject != "project_layers" for it in every
        )
        for each in every:
            if each.subject in TOOL_CALLS and each.lost and not is_owed:
                each = replace(each, lost=None)
            elif each.subject in TOOL_CALLS and not each.lost and old.scenario == ESCAPE.name:
                each = replace(each, text=f"{each.subject} now run outside the sandbox", lost="protection")
            found.setdefault(each, []).append(old.scenario)
    return found


def harmless_differences(before: Observation, after: Observation, unused: Collection[str] = ()) -> list[str]:
    found = _differences(before, after, unused)
    return [f"{each.text} (in {some_of(names)})" for each, names in found.items() if not each.lost]


def _of_effects(
    before: Observation,
    after: Observation,
    told: set[str],
    changes: Sequence[Change],
    unused: Collection[str],
) -> Iterator[Finding]:
    found = _differences(before, after, unused)
    for each, everywhere in found.items():
        if not each.lost or not (names := [name for name in everywhere if name not in told]):
            continue
        old, new = before.runs[names[0]], after.runs[names[0]]
        causes = [
            it.text
            for it, where in found.items()
            if names[0] in where and it.subject in _CAUSES and it != each
        ]
        causes += [f"codex now says: {line}" for line in _errors(new) if line not in _errors(old)][:1]
        named = f"{new.transport}: {each.subject}"
        causing = [it for it in changes if any(fnmatchcase(named, glob) for glob in it.effects)]
        yield Finding(
            effect=Effect.BREAKS,
            rule=None,
            scenarios=tuple(names),
            message=each.text,
            causes=(*causes, *(f"{it.subject} {it.text}. {it.about}".rstrip() for it in causing)),
            fix=next((it.fix for it in causing if it.fix), _FIX_OF_LOSS[each.subject == "requests"]),
            lost=each.lost,
        )


def _errors(run: Evidence) -> list[str]:
    """What codex logged when it refused a tool call."""
    lines = (complaint(frame) for frame in run.frames if frame.direction == "err")
    return list(dict.fromkeys(filter(None, lines)))


def _is_the_kit_s_fault(observation: Observation) -> bool:
    """Whether an ordinary turn failed for a reason that says nothing about the release."""
    run = observation.runs.get(PLAIN.name)
    return run is None or bool(run.all(Gap))


def _refusals(observation: Observation, scenarios: Sequence[str]) -> list[str]:
    """What codex refused the harness with, less the paths and ids that differ from run to run."""
    runs = [observation.runs[name] for name in scenarios if name in observation.runs]
    messages = (
        UUID.sub("…", event.message.strip().replace(act.places["STAGE"], "${STAGE}"))
        for run in runs
        for act in (*run.earlier, run)
        for event in act.all(Rejected)
    )
    return list(dict.fromkeys(messages))


def _explained(
    finding: Finding, before: Observation, after: Observation, changes: Sequence[Change]
) -> Finding:
    old = _refusals(before, finding.scenarios)
    new = [message for message in _refusals(after, finding.scenarios) if message not in old]
    causes = [f"codex now says: {message.splitlines()[0][:300]}" for message in new if message]
    fixes = []
    for change in changes:
        if any(words in message for words in change.errors for message in new):
            fixes.append(change.fix)
        elif any(fnmatchcase(finding.rule or "", glob) for glob in change.rules):
            causes.append(f"{change.subject} {change.text}. {change.about}".rstrip())
    return finding.model_copy(update={"causes": tuple(causes), "fix": next(filter(None, fixes), finding.fix)})
