"""Compaction, asked for and automatic, by OpenAI and by a provider that has to write a summary."""

from ..._base.errors import KitError
from ..._base.values import Json
from ...fake_servers.tables import dig
from ...steps import FillContext, Hang, Say
from ..client import Client, item_event, named, position, reply_in, text_input
from ..recorder import Recorder
from .exec import ExecTurns
from .samples import TEXT
from .turns import FULL_ACCESS, is_usage, keep

_PROVIDER = '[model_providers.sample]\nname = "sample"\nbase_url = "http://127.0.0.1:9/v1"\n'
_PROVIDERS = {"remote": "openai", "summary": "sample"}
_begins = item_event("item/started", "contextCompaction")
_ends = item_event("item/completed", "contextCompaction")
_is_over = named("turn/completed")


def compaction(recorder: Recorder) -> None:
    recorder.topic = "compaction"
    recorder.configure(_PROVIDER)
    sizes = _sizes(recorder)
    recorder.script({"full": [FillContext(), Say(TEXT)], "hang": [Say(TEXT), Hang()]})
    client = recorder.connect()
    for kind, provider in reversed(_PROVIDERS.items()):
        client.start_thread(modelProvider=provider, **FULL_ACCESS)
        client.run_turn("first")
        _asked_for(recorder, client, kind)
    _in_the_way(recorder, client)
    client.run_turn("full")
    client.close()
    for file in ("exec", "exec-text"):
        turns = ExecTurns(recorder, file)
        for kind, provider in _PROVIDERS.items():
            turns.keep(f"compaction.{kind}.begin", [])
            turns.keep(
                f"compaction.{kind}.end", turns.run([FillContext()], f"-cmodel_provider={provider}")[1]
            )
    for file in ("app-server", "exec", "exec-text"):
        recorder.templates[file]["compaction"] = sizes


def _last(update: Json) -> Json:
    return dict(update["params"]["tokenUsage"]["last"])


def _sizes(recorder: Recorder) -> Json:
    """At which percent of the window codex compacts, and about how many tokens that leaves."""
    client = recorder.connect()
    client.start_thread(**FULL_ACCESS)
    window = next(filter(is_usage, client.run_turn("first")))["params"]["tokenUsage"]["modelContextWindow"]
    client.close()
    recorder.forget()
    percents = {window * percent // 100: percent for percent in range(70, 101)}
    recorder.script({"filling": [FillContext(tokens) for tokens in percents]})
    client = recorder.connect()
    client.start_thread(**FULL_ACCESS)
    frames = client.run_turn("filling")
    client.close()
    recorder.forget()
    full, left = (
        _last([*filter(is_usage, frames[: position(frames, event)])][-1]) for event in (_begins, _ends)
    )
    # The estimate varies with the length of the stage's path.
    return {
        "window": window,
        "percent": percents[full["inputTokens"]],
        "leaves": round(left["totalTokens"], -3),
    }


def _start(client: Client) -> list[Json]:
    frames = client.call("thread/compact/start", {"threadId": client.thread})
    frames += client.until(_begins) if not any(map(_begins, frames)) else []
    client.turn = frames[position(frames, _begins)]["params"]["turnId"]
    return frames


def _asked_for(recorder: Recorder, client: Client, kind: str) -> None:
    frames = _start(client) + client.until(_is_over)
    keep(recorder, client, "thread/compact/start", [reply_in(frames)])
    frames = [frame for frame in frames if "method" in frame]
    updates = [index for index, frame in enumerate(frames) if is_usage(frame)]
    # The last update is the estimate. A summary's own is the one before, and is like that of any call.
    begin, summary, estimate = (
        position(frames, _begins),
        updates[-2 if kind == "summary" else -1],
        updates[-1],
    )
    end = position(frames, lambda frame: dig(frame, "params", "turnId") != client.turn, estimate)
    rest = [frame for frame in frames[end:] if _ends(frame) or frame["method"] == "warning"]
    closing = [frame for frame in frames[end:] if frame not in rest]
    keep(recorder, client, "compaction.open", frames[:begin])
    keep(recorder, client, f"compaction.{kind}.begin", frames[begin:summary])
    keep(recorder, client, f"compaction.{kind}.end", frames[estimate:end] + rest)
    keep(recorder, client, "compaction.completed", closing)


def _in_the_way(recorder: Recorder, client: Client) -> None:
    """A compaction interrupts the running turn, takes no input, and can itself be interrupted."""
    client.start_turn("hang")
    client.until(item_event("item/completed", "agentMessage"))
    _start(client)
    params = {"threadId": client.thread, "input": text_input("more")}
    for method, more in {"turn/steer": {"expectedTurnId": client.turn}, "turn/start": {}}.items():
        keep(recorder, client, f"error.compacting.{method}", [reply_in(client.call(method, params | more))])
    if "error" in reply_in(frames := client.interrupt()):
        raise KitError("the machine was so busy that a compaction ended before it could be interrupted")
    keep(recorder, client, "compaction.interrupted", frames)
