"""A subagent of each family: it answers, it fails, and it or its parent is interrupted."""

import re
from typing import Any

from ..._base.text import UUID
from ..._base.values import Json
from ...fake_servers.tables import dig
from ...steps import Fail, Hang, Pause, Say, Subagent
from ..client import Client, item_event, named, position
from ..cutter import slot
from ..recorder import Recorder
from .exec import ExecTurns
from .samples import MESSAGE, TEXT
from .turns import FULL_ACCESS, body_of, keep

_TASK = "Sample task."
#: The pause lets the parent begin to wait first, even on a busy machine.
_ENDINGS = {
    "completed": Subagent((Pause(0.5), Say(TEXT)), _TASK),
    "failed": Subagent((Pause(0.5), Fail(MESSAGE)), _TASK),
}
_is_message = item_event("item/completed", "agentMessage")
#: The members of a thread's description that the fake computes.
_COMPUTED = re.compile(r"id|path|status|.*At")


def subagents(recorder: Recorder) -> None:
    recorder.topic = "subagents"
    families = recorder.pack.behaviours["subagents_by_model"]
    models = {families[model]: model for model in sorted(families) if families[model] != "never"}
    for family, model in sorted(models.items()):
        values = {"TASK": _TASK, "TEXT": TEXT, "MESSAGE": MESSAGE, "MODEL": model, "AGENT": "helper_1"}
        hangs = [Subagent((Say(TEXT), Hang()), _TASK)]
        recorder.script({name: [step] for name, step in _ENDINGS.items()} | {"hangs": hangs})
        client = recorder.connect()
        for ending in reversed(_ENDINGS):
            client.start_thread(model=model, **FULL_ACCESS)
            _on_app_server(recorder, client, f"subagent.{family}", ending, values)
        _interrupts(client)
        client.close()
        for file in ("exec", "exec-text"):
            _on_exec(ExecTurns(recorder, file), f"subagent.{family}", values)


def _on(thread: str, frames: list[Json]) -> list[Json]:
    return [frame for frame in frames if dig(frame, "params", "threadId") == thread]


def _on_app_server(recorder: Recorder, client: Client, prefix: str, ending: str, values: Json) -> None:
    frames = client.start_turn(ending)
    frames += client.until(lambda frame: bool(named("turn/completed")(frame) and _on(client.thread, [frame])))
    *_, started = filter(named("turn/started"), frames)
    child, turn = started["params"]["threadId"], started["params"]["turn"]["id"]
    values = values | {"PARENT": client.thread, "CHILD": child, "CHILD_TURN": turn}
    items = [frame for frame in body_of(_on(client.thread, frames)) if "item" in frame["params"]]
    wait = position(items, lambda frame: frame["params"]["item"].get("tool") == "wait")
    parts = {"spawn": items[:wait], "wait": items[wait : wait + 1], ending: items[wait + 1 :]}
    for name, part in parts.items():
        keep(recorder, client, f"{prefix}.{name}", part, **values)
        for frame, template in zip(part, recorder.templates["app-server"][f"{prefix}.{name}"], strict=True):
            if turn in (id := frame["params"]["item"]["id"]):
                template["params"]["item"]["id"] = id.replace(turn, slot("CHILD_TURN"))
    if ending == "completed":
        own = _on(child, frames)
        opening = own[: position(own, item_event("item/started", "agentMessage"))]
        keep(recorder, client, f"{prefix}.open", opening, THREAD=child, TURN=turn)
        parent, about = (client.result("thread/read", threadId=it)["thread"] for it in (client.thread, child))
        about = {key: it for key, it in about.items() if it != parent[key] and not _COMPUTED.fullmatch(key)}
        about["sessionId"] = client.thread
        recorder.keep("app-server", f"{prefix}.about", about, NICKNAME=about.get("agentNickname"), **values)


def _interrupts(client: Client) -> None:
    """The fake composes these from the other templates, so they are only recorded."""
    client.start_turn("hangs")
    child = client.until(_is_message)[-1]["params"]
    client.drain()
    client.interrupt()
    client.drain()
    client.call("turn/interrupt", {name: child[name] for name in ("threadId", "turnId")}, "turn/completed")


def _on_exec(turns: ExecTurns, prefix: str, values: Json) -> None:
    for ending, step in _ENDINGS.items():
        head, shown, _ = turns.run([step], "--model", values["MODEL"])
        frames: list[Any] = [
            part for it in shown for part in (it.split("\n") if isinstance(it, str) else [it])
        ]
        ids = dict(zip(("PARENT", "CHILD"), dict.fromkeys(UUID.findall(str(head + shown))), strict=False))
        wait = position(frames, lambda frame: bool(re.search(r"\b[Ww]ait\b", str(frame))))
        parts = {"spawn": frames[:wait], "wait": frames[wait : wait + 1], ending: frames[wait + 1 :]}
        for name, part in parts.items():
            turns.keep(f"{prefix}.{name}", part, **values | ids)
