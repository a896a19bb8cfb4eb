"""Review, on app-server and under exec. The fake's `review` module says how it differs from a turn."""

import json
from dataclasses import asdict
from typing import Any

from ..._base.values import Json
from ...steps import CutStream, Fail, Finding, Hang, Say, Shell, Step, Think, review
from ..client import Client, item_event, named, position, prompt_for, reply_in, text_input
from ..cutter import slot
from ..recorder import Output, Recorder
from .samples import CAUSES, MESSAGE, TEXT, values_of
from .turns import FULL_ACCESS, body_of, counting, keep

_SHA, _BRANCH, _TITLE = "5a3b1e00112233", "sample-branch", "Sample title"
_TARGETS: dict[str, Json] = {
    "uncommittedChanges": {},
    "baseBranch": {"branch": _BRANCH},
    "commit": {"sha": _SHA},
    "commit.titled": {"sha": _SHA, "title": _TITLE},
}
_FINDING = Finding(_TITLE, "Sample body.", "/sample/file.py", (17, 23))
_FAILS = {f"fail.{cause}": Fail(MESSAGE, cause) for cause in CAUSES}
#: Mixes of arguments that codex may refuse, in the words of the fake's `check_arguments`.
_MIXES = {
    "": (),
    "blank": ("",),
    "title": ("--title", _TITLE),
    "title prompt": ("--title", _TITLE, TEXT),
    "uncommitted prompt": ("--uncommitted", TEXT),
    "base prompt": ("--base", _BRANCH, TEXT),
    "commit prompt": ("--commit", _SHA, TEXT),
}
_is_start = named("turn/started")
_is_end = named("turn/completed")
_is_exit = item_event("item/started", "exitedReviewMode")


def on_app_server(recorder: Recorder) -> None:
    recorder.topic = "review"
    turns: dict[str, list[Step]] = {
        "steps": [CutStream(), Think(TEXT), Say(TEXT, "commentary")],
        "silent": [],
        "one": [review(TEXT, _FINDING)],
        "many": [Shell("sample-output"), review(TEXT, _FINDING, Finding(_TITLE, "Two\nlines."))],
        "hang": [Say(TEXT), Hang()],
    }
    recorder.script(turns | {name: [step] for name, step in _FAILS.items()})
    client = recorder.connect()
    client.start_thread(**FULL_ACCESS)
    wording = _steps(recorder, client)
    silent = body_of(_review(client, _custom("silent")))
    keep(recorder, client, "review.silent", silent)
    wording["silence"] = _message(silent)
    for name in ("one", "many"):
        _, wording[name], *findings = _message(_review(client, _custom(name))).split("\n\n")
    wording["finding"] = findings[0]
    for name, members in _TARGETS.items():
        wording["targets"][name] = _words(_review(client, {"type": name.partition(".")[0], **members}))
    for name, step in _FAILS.items():
        keep(
            recorder, client, f"review.{name}", body_of(_review(client, _custom(name))), **values_of(step, "")
        )
    _interrupted(recorder, client)
    wording["detached"] = _detached(recorder, client)
    places = {"SHA": _SHA, "SHORT_SHA": _SHA[:7], "BRANCH": _BRANCH, "TITLE": _TITLE}
    found = {"BODY": _FINDING.body, "FILE": _FINDING.path, "LINES": "{}-{}".format(*_FINDING.lines)}
    recorder.keep("commands", "review", wording, **places, **found, INSTRUCTIONS=prompt_for("steps"))
    client.close()


def _custom(turn: str) -> Json:
    return {"type": "custom", "instructions": prompt_for(turn)}


def _started(client: Client, target: Json) -> list[Json]:
    frames = client.call("review/start", {"threadId": client.thread, "target": target})
    client.turn = reply_in(frames)["result"]["turn"]["id"]
    return frames


def _review(client: Client, target: Json) -> list[Json]:
    return _started(client, target) + client.until(_is_end)


def _item(frames: list[Json], kind: str) -> Json:
    return dict(next(filter(item_event("item/completed", kind), frames))["params"]["item"])


def _message(frames: list[Json]) -> str:
    return str(_item(frames, "agentMessage")["text"])


def _words(frames: list[Json]) -> list[str]:
    """What codex calls a review, and what it tells the model."""
    return [_item(frames, "enteredReviewMode")["review"], _item(frames, "userMessage")["content"][0]["text"]]


def _steps(recorder: Recorder, client: Client) -> Json:
    """Keep the templates of a review that completes, and give the wording that it shows."""
    frames = _review(client, _custom("steps"))
    body, start = body_of(frames), position(frames, _is_start)
    think, say = (position(body, item_event("item/started", kind)) for kind in ("reasoning", "agentMessage"))
    entering = [frame for frame in frames[:start] if not named("thread/status/changed")(frame)]
    parts = {
        "enter": sorted(entering, key=lambda frame: "method" in frame),
        "open": [frame for frame in frames[: -len(body)] if frame not in entering],
        "cut": [counting(frame) for frame in body[:think]],
        "think": body[think:say],
        "say": body[say : position(body, _is_exit)],
        "completed": body[position(body, _is_exit) :],
        "call-end": [],
    }
    values = {"CHILD_TURN": _child_turn(client, frames), "TITLE": prompt_for("steps"), "PHASE": "commentary"}
    for name, part in parts.items():
        keep(recorder, client, f"review.{name}", part, TEXT=TEXT, **values)
    (asked,) = reply_in(frames)["result"]["turn"]["items"]
    asked = asked | {"id": slot("TURN"), "content": [asked["content"][0] | {"text": slot("TEXT")}]}
    return {"asked": asked, "targets": {"custom": _words(frames)}}


def _child_turn(client: Client, frames: list[Json]) -> str | None:
    """The id in `turn/started`, if it is not the one in the reply."""
    started = str(next(filter(_is_start, frames))["params"]["turn"]["id"])
    return None if started == client.turn else started


def _interrupted(recorder: Recorder, client: Client) -> None:
    frames = _started(client, _custom("hang")) + client.until(item_event("item/started", "agentMessage"))
    here, active = {"threadId": client.thread}, _child_turn(client, frames) or client.turn
    for method, params in {"turn/steer": {"expectedTurnId": client.turn}, "turn/start": {}}.items():
        refused = client.call(method, here | {"input": text_input("more"), **params})
        keep(recorder, client, f"error.reviewing.{method}", refused)
    if active != client.turn:
        client.interrupt()
    ended = client.call("turn/interrupt", here | {"turnId": active}, "turn/completed")
    keep(recorder, client, "review.interrupted", ended)


def _detached(recorder: Recorder, client: Client) -> str | None:
    """Keep how the release starts or refuses a detached review, and give its prompt."""
    source = client.thread
    params = {"threadId": source, "target": _custom("detached"), "delivery": "detached"}
    if "detached" not in json.dumps(recorder.pack.read("schema.json")["definitions"].get("ReviewDelivery")):
        return None
    frames = client.call("review/start", params)
    if not (result := reply_in(frames).get("result")):
        keep(recorder, client, "review.detached.refused", frames)
        return None
    client.thread, client.turn = result["reviewThreadId"], result["turn"]["id"]
    frames += client.until(_is_end)
    opening = [*filter(named("thread/started"), frames), reply_in(frames)]
    keep(recorder, client, "review.detached", opening, SOURCE=source)
    return str(_item(frames, "userMessage")["content"][0]["text"]).replace(
        prompt_for("detached"), slot("TEXT")
    )


def _after_start(kind: str, output: Output) -> list[Any]:
    if kind == "exec-text":
        return output.stderr[output.stderr.index("user") + 2 :]
    events = [json.loads(line) for line in output.stdout]
    return events[[event["type"] for event in events].index("turn.started") + 1 :]


def under_exec(recorder: Recorder) -> None:
    recorder.topic = "exec-review"
    endings: dict[str, list[Step]] = {"completed": [Say(TEXT)], "silent": []}
    for name, steps in (endings | {name: [step] for name, step in _FAILS.items()}).items():
        values = values_of(steps[0], "") if steps else {}
        for kind, command in {"exec": ("exec", "review", "--json"), "exec-text": ("review",)}.items():
            recorder.script({name: steps})
            output = recorder.run(*command, prompt_for(name))
            recorder.keep(kind, f"review.{name}", _after_start(kind, output), **values)
            recorder.keep(kind, "review.say", [])
    recorder.script({})
    outputs = {
        f"{command} {name}".strip(): recorder.run(*command.split(), *arguments)
        for command in ("review", "exec review")
        for name, arguments in _MIXES.items()
    }
    recorder.keep("commands", "review-refusals", {k: asdict(it) for k, it in outputs.items() if it.exit})
