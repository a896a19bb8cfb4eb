"""Plan updates, a command's output as it comes, and rate limits."""

import json
from dataclasses import asdict
from typing import Any

from ..._base.errors import KitError
from ...fake_servers.codex.limits import as_shown
from ...fake_servers.script import plan_entries
from ...steps import Fail, Plan, RateLimits, Say, Shell, Step
from ..client import named, prompt_for
from ..cutter import slot
from ..recorder import Recorder
from .samples import TEXT
from .turns import FULL_ACCESS, keep

_PLAN = Plan(("Sample step one", "Sample step two", "Sample step three"), done=1, explanation=TEXT)
_PLANNING: list[Step] = [_PLAN, _PLAN, Say("Done.")]
_LIMITS = RateLimits(41, 2_000_100_000, 83, 2_000_500_000)
_RETRY_AT = 2_000_000_040
#: A busy machine may lose the first pieces of a command's output.
_STREAMED = Shell("one two three", cuts=(4, 8))


def progress(recorder: Recorder) -> None:
    recorder.topic = "progress"
    limited = {
        "limited": [Fail(cause="usage-limit")],
        "dated": [Fail(cause="usage-limit", retry_at=_RETRY_AT)],
    }
    recorder.script({"plan": _PLANNING, "stream": [_STREAMED], "limits": [_LIMITS, Say(TEXT)], **limited})
    client = recorder.connect()
    client.start_thread(**FULL_ACCESS)

    updates = list(filter(named("turn/plan/updated"), client.run_turn("plan")))
    entries = updates[0]["params"]["plan"]
    for name, frames in {"plan": updates[:1], "plan.again": updates[1:], "plan.end": []}.items():
        keep(recorder, client, name, frames, PLAN=entries, TEXT=TEXT)
    _keep_entries(recorder, "app-server", entries)

    client.run_turn("stream")
    delta = next(filter(named("item/commandExecution/outputDelta"), client.frames))
    keep(recorder, client, "shell.delta", [delta | {"params": delta["params"] | {"delta": slot("DELTA")}}])

    plain, dated = (client.run_turn(name)[-1]["params"]["turn"]["error"]["message"] for name in limited)
    if as_shown(_RETRY_AT) not in dated:
        raise KitError(f"the end of a usage limit is written in a new way: {dated}")
    for kind in ("app-server", "exec", "exec-text"):
        recorder.keep(kind, "usage-limit", [plain, dated], TIME=as_shown(_RETRY_AT))

    update = next(filter(named("account/rateLimits/updated"), client.run_turn("limits")))
    # The cutter takes every time for the present one, unless it is a slot already.
    slots = {str(value): slot(name.upper()) for name, value in asdict(_LIMITS).items()}
    params = json.loads(json.dumps(update["params"]), parse_int=lambda text: slots.get(text) or int(text))
    recorder.keep("app-server", "rate-limits", update | {"params": params})
    client.close()
    _plan_under_exec(recorder)


def _keep_entries(recorder: Recorder, kind: str, shown: list[Any]) -> None:
    """How one step of a plan is shown, by its status."""
    forms = {}
    for entry, form in zip(plan_entries(asdict(_PLAN)), shown, strict=True):
        recorder.keep(kind, "plan.entries", form, TEXT=entry["step"])
        forms[entry["status"]] = recorder.templates[kind]["plan.entries"]
    recorder.templates[kind]["plan.entries"] = forms


def _plan_under_exec(recorder: Recorder) -> None:
    names = ("plan", "plan.again", "plan.end")
    recorder.script({"plan": _PLANNING})
    lines = recorder.run("exec", "--json", prompt_for("plan")).stdout
    events = [json.loads(line) for line in lines if _PLAN.steps[0] in line]
    entries = events[0]["item"]["items"]
    for name, event in zip(names, events, strict=True):
        recorder.keep("exec", name, [event], PLAN=entries)
    _keep_entries(recorder, "exec", entries)

    recorder.script({"plan": _PLANNING})
    log = recorder.run("exec", prompt_for("plan")).stderr
    heading, *entries = log[log.index(prompt_for("plan")) + 1 :][: len(_PLAN.steps) + 1]
    for name in names:
        recorder.keep("exec-text", name, [heading, slot("PLAN")] * (name != "plan.end"), TEXT=TEXT)
    _keep_entries(recorder, "exec-text", entries)
