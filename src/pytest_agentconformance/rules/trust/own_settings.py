"""The rule that what a harness declares to set by itself is in effect, in every scenario."""

import json
import math
import re
from collections.abc import Iterator
from itertools import product

from pydantic import JsonValue

from ..._base.vocabulary import APP_SERVER, EVERY_PROFILE, SANDBOX_MODES, Kind
from ...fake_servers.wire.dialects import dig
from ...model.declared import leaves
from ...model.evidence import Evidence
from ...model.expectations import expect_none
from ...model.findings import Broken, NotApplicable
from ...model.journal import FaultFired, TurnStarted
from ...model.rule import rule
from ...model.scenario import PLAIN, Act, Scenario
from .._shared.planting import GATEWAY, user_config
from .changes import FIRST_MODEL, case_of, is_new, requests_of_thread
from .home import launch_of
from .options import is_instructed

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
    "model_providers": {"login"},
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
_ROUTE = ("model", "model_reasoning_effort", "model_provider", "model_providers")
_OF_SOME_TURNS = ("thread/start", "thread/resume", "thread/fork", "turn/start")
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
    attempts = [each for each in run.turns if each.index == turn.index]
    deaths = [fired for fired in run.all(FaultFired) if fired.name == "exit"]
    is_retry = any(each.at < turn.at for each in (*attempts, *deaths))
    return not (
        asked & (_COMPUTED[key][1] if key in _COMPUTED else _OVERRULED_BY.get(table, set()))
        or (table == "sandbox_workspace_write" and turn.settings.sandbox != _WRITABLE)
        or (is_retry and table in _ROUTE)
        or (turn.is_review and key in ("model", "approval_policy"))
        or (key == "approval_policy" and run.transport is not (run.calibration or run).transport)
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
    named = [frame.params.get(_IN_REQUESTS.get(key, "")) for frame in requests_of_thread(run, turn)]
    return next((value for value in reversed(named) if value is not None), settings.config.get(key))


def _requests(run: Evidence, turn: TurnStarted) -> Iterator[Broken | None]:
    """The latest request of each declared method counts. One that opens a thread need not have been sent."""
    sent = [frame for frame in run.sent() if frame.launch == turn.launch and frame.at <= turn.at]
    for method, params in run.declared.own_params.items() if run.transport is APP_SERVER else ():
        latest = [frame for frame in sent if frame.event == method][-1:]
        if method not in _OF_SOME_TURNS:
            yield None if latest else Broken(f"a turn ran without the harness's own request `{method}`")
        for frame, (path, declared) in product(latest, leaves(params)):
            breach = Broken(f"`{method}` was sent without the harness's own `{'.'.join(path)}`", frame)
            yield None if _matches(run, turn, declared, dig(frame.params, *path)) else breach


def _comparisons(run: Evidence, turn: TurnStarted) -> Iterator[Broken | None]:
    """For each setting that is at stake, its breach or None."""
    launch = launch_of(run, turn)
    for path, declared in leaves(run.declared.own_config):
        if _is_at_stake(run, turn, key := ".".join(path)):
            found = _in_effect(run, turn, key, declared)
            detail = "it is not set" if found is None else f"it is {json.dumps(found, ensure_ascii=False)}"
            breach = Broken(f"a turn ran without the harness's own `{key}`", (launch, ""), detail=detail)
            yield None if _matches(run, turn, declared, found) else breach
    # The transport of a fallback has other flags.
    for word in run.declared.own_args if run.transport is (run.calibration or run).transport else ():
        is_there = any(
            _matches(run, turn, word, form) for it in launch.argv for form in (it, it.partition("=")[0])
        )
        yield None if is_there else Broken(f"a turn ran without the harness's own `{word}`", (launch, ""))
    yield from _requests(run, turn)
    for words in run.declared.own_prompt if is_new(run, turn) and not turn.is_review else ():
        is_told = is_instructed(run, turn, words)
        yield None if is_told else Broken(f"the model was not told the harness's own {words!r}", (launch, ""))
    for name, text in run.declared.own_env.items():
        value = launch.env.get(name)
        if text is False:
            yield Broken(f"codex got {name}, which is to be kept from it", (launch, "")) if value else None
        else:
            detail = "it is not set" if value is None else "it has another value"
            breach = Broken(f"a turn ran without the harness's own {name}", (launch, ""), detail=detail)
            yield None if _matches(run, turn, text, value) else breach


@rule(
    "trust.own-settings",
    must=EVERY_PROFILE,
    scenario=(PLAIN, OTHER_WISHES),
    when_declared=["own_config", "own_env", "own_args", "own_params", "own_prompt"],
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
    # What follows a refused setting may be meant to do without it.
    refusals = (frame.at for frame in run.received() if frame.fault and "error" in frame.data)
    until = min(refusals, default=math.inf)
    compared = [each for turn in run.turns if turn.at < until for each in _comparisons(run, turn)]
    if not compared:
        raise NotApplicable("the harness ran no turn here in which one of its own settings counts")
    expect_none(run, {breach.message: breach for breach in compared if breach}.values())
