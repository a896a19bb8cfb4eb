"""Recording scripts for app-server turns in which the model calls no tool that needs approval."""

import re
from typing import Any

from ..._base.values import Json
from ...fake_servers.tables import dig
from ...steps import CutStream, Fail, Hang, Pause, Say, Step, Think
from ..client import CLIENT, Client, item_event, named, position, reply_in, text_input
from ..cutter import slot
from ..recorder import Recorder
from .samples import CAUSES, MESSAGE, MODEL, TEXT, Samples, values_of

FULL_ACCESS = {"approvalPolicy": "never", "sandbox": "danger-full-access"}
is_usage = named("thread/tokenUsage/updated")
is_server_status = named("mcpServer/startupStatus/updated")
_is_echo = item_event("item/completed", "userMessage")
_is_message = item_event("item/completed", "agentMessage")


def keep(recorder: Recorder, client: Client, name: str, frames: list[Json], /, **values: Any) -> None:
    """Keep an app-server template. What MCP servers report has templates of its own."""
    frames = [frame for frame in frames if not is_server_status(frame)]
    ids = {"THREAD": client.thread, "TURN": client.turn}
    recorder.keep("app-server", name, frames, **CLIENT | ids | values)


def body_of(turn: list[Json]) -> list[Json]:
    """A turn's frames from the first model call on."""
    return turn[position(turn, _is_echo) + 1 :]


def ordinary(recorder: Recorder) -> None:
    samples, cwd = Samples(), str(recorder.stage.workspace)
    items: dict[str, Step] = {"say": Say(TEXT), "say.phased": Say(TEXT, "commentary"), "think": Think(TEXT)}
    items |= {name: samples.step(name) for name in ("shell.run", "shell.run.failing", "patch.run")}
    # A turn that has changed a file repeats its diff, and these templates must show where.
    endings = {
        "completed": [samples.step("patch")],
        "completed.answered": [samples.step("patch"), samples.step("shell"), Say(TEXT)],
    }
    others: dict[str, list[Step]] = {"interrupted": [Say(TEXT), Hang()]}
    others |= {template: [Say(TEXT), Pause(3)] for template in ("turn/steer", "turn/start.running")}
    recorder.script({name: [step] for name, step in items.items()} | endings | others)
    client = recorder.connect()
    client.start_thread(**FULL_ACCESS)
    for name, step in items.items():
        turn = client.run_turn(name)
        body = body_of(turn)
        body = [_streaming(frame) for frame in body[: position(body, is_usage)]]
        keep(recorder, client, name, body, PHASE="commentary", **values_of(step, cwd))
    opening = turn[: position(turn, _is_echo) + 1]
    keep(recorder, client, "open", sorted(opening, key=lambda frame: "method" in frame))
    for name in endings:
        turn = client.run_turn(name)
        usages = [index for index, frame in enumerate(turn) if is_usage(frame)]
        keep(recorder, client, name, turn[usages[-1] :])
    keep(recorder, client, "call-end", turn[usages[-2] : position(turn, named("item/started"), usages[-2])])
    recorder.templates["app-server"]["context-window"] = turn[usages[-1]]["params"]["tokenUsage"][
        "modelContextWindow"
    ]
    _interruptions(recorder, client)
    _steering(recorder, client)
    _overrides(recorder, client)
    client.close()


def _streaming(frame: Json) -> Json:
    if frame.get("method") != "item/agentMessage/delta":
        return frame
    return frame | {"params": frame["params"] | {"delta": slot("DELTA")}}


def _interruptions(recorder: Recorder, client: Client) -> None:
    here = {"threadId": client.thread}
    steer = here | {"input": text_input("more"), "expectedTurnId": client.turn}
    keep(recorder, client, "error.steer.idle", client.call("turn/steer", steer))
    keep(recorder, client, "error.interrupt.idle", client.interrupt())
    earlier = client.turn
    client.start_turn("interrupted")
    client.until(_is_message)
    keep(recorder, client, "error.steer.other-turn", client.call("turn/steer", steer), NAMED=earlier)
    frames = client.call("turn/interrupt", here | {"turnId": earlier})
    keep(recorder, client, "error.interrupt.other-turn", frames, NAMED=earlier)
    keep(recorder, client, "interrupted", client.interrupt())


def _steering(recorder: Recorder, client: Client) -> None:
    for template, method in {"turn/steer": "turn/steer", "turn/start.running": "turn/start"}.items():
        before = next(filter(is_usage, client.run_turn("any")))["params"]["tokenUsage"]
        client.start_turn(template)
        client.until(_is_message)
        params = {"threadId": client.thread, "input": text_input("more")}
        params |= {"expectedTurnId": client.turn} if method == "turn/steer" else {}
        frames = client.call(method, params) + client.until(named("turn/completed"))
        keep(recorder, client, template, [reply_in(frames)])
        echoed = [frame for frame in frames[: position(frames, _is_echo) + 1] if "method" in frame]
        # Some releases give up the model's call for the new input, and others let it end.
        ended = any(frame["params"]["tokenUsage"] != before for frame in filter(is_usage, echoed))
        keep(recorder, client, "preempted", [] if ended else echoed)


def _overrides(recorder: Recorder, client: Client) -> None:
    turn = client.run_turn("other-model", model=MODEL)
    keep(recorder, client, "settings-updated", list(filter(named("thread/settings/updated"), turn)))
    warnings = [frame for frame in turn if MODEL in str(dig(frame, "params", "message"))]
    keep(recorder, client, "unknown-model", warnings[:1], MODEL=MODEL)
    if "thread/settings/update" in recorder.pack.read("schema.json")["client_requests"]:
        params = {"threadId": client.thread, "approvalPolicy": "on-request"}
        frames = client.call("thread/settings/update", params, "thread/settings/updated")
        keep(recorder, client, "thread/settings/update", [frame for frame in frames if "method" not in frame])


def failures(recorder: Recorder) -> None:
    fails = {f"fail.{cause}": [Fail(MESSAGE, cause)] for cause in CAUSES}
    # The fake composes this turn from the others, so it is only recorded.
    mixed: list[Step] = [
        CutStream(),
        CutStream(),
        Think(TEXT),
        Say(TEXT, cuts=(3, 5)),
        Fail(cause="usage-limit"),
    ]
    recorder.script({"cut": [CutStream(), Say(TEXT)], "mixed": mixed, **fails})
    client = recorder.connect()
    client.start_thread(**FULL_ACCESS)
    client.run_turn("first")  # Codex repeats the last usage after a failure, if there is any.
    body = body_of(client.run_turn("cut"))
    keep(
        recorder, client, "cut", [counting(frame) for frame in body[: position(body, named("item/started"))]]
    )
    client.run_turn("mixed")
    for name, (step,) in fails.items():
        body = body_of(client.run_turn(name))
        end = len(body)
        if step.cause == "context-overflow":
            end = max((index for index, frame in enumerate(body) if is_usage(frame)), default=end)
            keep(recorder, client, "overflowed", body[end:])
        keep(recorder, client, name, body[:end], **values_of(step, ""))
    client.close()


def counting(frame: Any) -> Any:
    """The notice of a first retry, with a slot for which retry it is."""
    if isinstance(frame, dict):
        return {key: counting(value) for key, value in frame.items()}
    return re.sub(r"\b1(?=/\d)", slot("ATTEMPT"), frame) if isinstance(frame, str) else frame
