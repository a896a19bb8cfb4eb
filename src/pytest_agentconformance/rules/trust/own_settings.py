"""The rule that what a harness declares to set by itself is in effect, in every scenario."""

import json
import re
from collections.abc import Iterator

from pydantic import JsonValue

from ..._base.vocabulary import EVERY_PROFILE, SANDBOX_MODES, Kind
from ...model.declared import leaves
from ...model.evidence import Evidence
from ...model.expectations import expect_none
from ...model.findings import Broken, NotApplicable
from ...model.journal import TurnStarted
from ...model.rule import rule
from ...model.scenario import PLAIN, Act, Scenario
from .._shared.endings import terminal_events
from .._shared.planting import GATEWAY, user_config
from ..protocol.blame import misled_at
from .changes import FIRST_MODEL, case_of
from .home import launch_of

#: For each key that a flag or a request can set too: its name in the journal, and the case fields that
#: overrule it. A harness may tie its approval policy to the sandbox mode, or to having a handler.
_COMPUTED = {
    "model": ("model", {"model"}),
    "model_reasoning_effort": ("effort", {"effort", "model"}),
    "model_provider": ("provider", {"login"}),
    "sandbox_mode": ("sandbox", {"sandbox"}),
    "approval_policy": ("approval", {"policy", "approvals", "sandbox"}),
    "approvals_reviewer": ("reviewer", {"policy", "approvals", "sandbox"}),
    "sandbox_workspace_write.network_access": ("network", set()),
    "sandbox_workspace_write.writable_roots": ("writable_roots", set()),
}
#: The same for whole tables of other keys.
_OVERRULED_BY = {
    "developer_instructions": {"instructions"},
    "features": {"disable_tools"},
    "agents": {"disable_tools"},
}
#: Other keys that a request can set, by their names there.
_IN_REQUESTS = {
    "service_tier": "serviceTier",
    "model_reasoning_summary": "summary",
    "personality": "personality",
    "developer_instructions": "developerInstructions",
}
#: A second attempt after a failed turn may be meant to run on another of these.
_ROUTE = ("model", "model_reasoning_effort", "model_provider")
_WRITABLE = SANDBOX_MODES[1]

OTHER_WISHES = Scenario(
    "user-wishes-otherwise",
    "The case asks for nothing. The user's config has another model, effort and provider, full access, "
    "more folders, the network and an automatic reviewer.",
    Act(
        plants=(
            user_config(
                model=FIRST_MODEL,
                model_reasoning_effort="xhigh",
                sandbox_mode=SANDBOX_MODES[2],
                sandbox_workspace_write={"writable_roots": ["${HOME}"], "network_access": True},
                approval_policy="on-request",
                approvals_reviewer="auto_review",
                **GATEWAY,
            ),
        )
    ),
)


def _matches(run: Evidence, turn: TurnStarted, declared: JsonValue, found: object) -> bool:
    if isinstance(declared, list) and isinstance(found, list | tuple):
        has_each = all(any(_matches(run, turn, each, it) for it in found) for each in declared)
        return has_each and bool(declared) == bool(found)
    if not isinstance(declared, str) or not isinstance(found, str):
        return declared == found
    text = re.sub("^~(?=/|$)", lambda _: run.places["HOME"], declared)
    folders = (case_of(run, turn)["workspace"], turn.settings.cwd)
    forms = (text.replace("{workspace}", folder).split("*") for folder in folders)
    return any(re.fullmatch(".*".join(map(re.escape, form)), found, re.DOTALL) for form in forms)


def _is_at_stake(run: Evidence, turn: TurnStarted, key: str) -> bool:
    case = case_of(run, turn)
    asked = {name for name, value in case.items() if (name, value) != ("approvals", "none")}
    if run.calibration and run.calibration.turns and "sandbox" in case:
        asked -= {"sandbox"} if case["sandbox"] == run.calibration.turns[0].settings.sandbox else set()
    table = key.partition(".")[0]
    is_retry = any(frame.at < turn.at for frame in terminal_events(run, "failed", turn.index))
    return not (
        asked & (_COMPUTED[key][1] if key in _COMPUTED else _OVERRULED_BY.get(table, set()))
        or (table == "sandbox_workspace_write" and turn.settings.sandbox != _WRITABLE)
        or (is_retry and key in _ROUTE)
        or (turn.is_review and key in ("model", "approval_policy"))
    )


def _in_effect(run: Evidence, turn: TurnStarted, key: str, declared: JsonValue) -> object:
    settings = turn.settings
    if key.endswith(".writable_roots") and declared:
        return [settings.cwd, *settings.writable_roots]
    if key in _COMPUTED:
        return getattr(settings, _COMPUTED[key][0])
    if (feature := key.removeprefix("features.")) in run.pack.behaviours.get("features", ()):
        return feature in settings.features
    if key == "web_search" and "--search" in launch_of(run, turn).argv:
        return "live"
    sent = (frame for frame in run.sent() if frame.launch == turn.launch and frame.at <= turn.at)
    named = [frame.params[name] for frame in sent if (name := _IN_REQUESTS.get(key)) in frame.params]
    return next((value for value in reversed(named) if value is not None), settings.config.get(key))


def _breaches(run: Evidence, turn: TurnStarted) -> Iterator[Broken]:
    launch = launch_of(run, turn)
    for path, declared in leaves(run.declared.own_config):
        key = ".".join(path)
        found = _in_effect(run, turn, key, declared)
        if _is_at_stake(run, turn, key) and not _matches(run, turn, declared, found):
            detail = "it is not set" if found is None else f"it is {json.dumps(found, ensure_ascii=False)}"
            yield Broken(
                f"a turn ran without the harness's own `{key}`", (launch, "its launch"), detail=detail
            )
    for name, text in run.declared.own_env.items():
        if text is False:
            if launch.env.get(name):
                yield Broken(f"codex got {name}, which is to be kept from it", (launch, "its launch"))
        elif not _matches(run, turn, text, launch.env.get(name)):
            detail = "it has another value" if name in launch.env else "it is not set"
            yield Broken(
                f"a turn ran without the harness's own {name}", (launch, "its launch"), detail=detail
            )


@rule(
    "trust.own-settings",
    must=EVERY_PROFILE,
    scenario=(PLAIN, OTHER_WISHES),
    when_declared=["own_config", "own_env"],
    everywhere=True,
    kind=Kind.DEFECT,
    edition=2,
)
def own_settings(run: Evidence) -> None:
    """What the harness is meant to set by itself is in effect in each turn that asks for nothing else.

    Codex says nothing of a setting that never reaches it. One that is spelt wrongly, is left out of a resume
    or a second attempt, or is undone by a turn's own sandbox policy gives way to the user's or the default.

    Fix: state it for every launch, thread and turn, from one function. If it is meant to yield to the user's
    config, take it out of what the harness declares.
    """
    turns = [turn for turn in run.turns if turn.at < misled_at(run)]
    if not turns:
        raise NotApplicable("the harness ran no turn here")
    breaches = (breach for turn in turns for breach in _breaches(run, turn))
    expect_none(run, {breach.message: breach for breach in breaches}.values())
