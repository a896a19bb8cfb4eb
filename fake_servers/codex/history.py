"""The app-server methods that list, read, name and archive threads."""

from __future__ import annotations

import os

from ..codex_config.unmodelled import not_modelled
from ..templates import Gap, overlay
from .request import page, result_of
from .rollouts import stored_rollouts
from .thread_methods import describe, describe_all, find_rollout, full_turns

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ..script import Json
    from .request import Request
    from .rollouts import Rollout


def read(request: Request) -> list[Json]:
    if (rollout := find_rollout(request)) is None:
        raise request.refusal("read.unknown")
    thread, with_turns = request.connection.threads.get(rollout.id), request.params.get("includeTurns")
    template = "thread/read" + ("" if thread else ".unloaded") + (".turns" if with_turns else "")
    if with_turns and thread and not rollout.exists:
        template = "thread/read.ephemeral" if thread.settings.ephemeral else "thread/read.unused"
    frames = _described(request, template, rollout)
    if with_turns:
        result_of(frames)["thread"]["turns"] = full_turns(_with_history(rollout))
    return frames


def list_threads(request: Request) -> list[Json]:
    params, described = request.params, []
    wanted = [params["cwd"]] if isinstance(params.get("cwd"), str) else params.get("cwd")
    rollouts = [it for it in stored_rollouts(request.process) if _is_of(params.get("sourceKinds") or [], it)]
    if params.get("sortKey") in (None, "created_at"):
        rollouts.sort(key=lambda rollout: rollout.id, reverse=True)
    for rollout in rollouts:
        if rollout.archived == bool(params.get("archived")) and (
            not wanted or rollout.about["cwd"] in wanted
        ):
            thread = request.connection.threads.get(rollout.id)
            template = "thread/list" if thread else "thread/list.unloaded"
            recorded = result_of(request.play(template, THREAD=rollout.id, CWD=rollout.about["cwd"]))["data"][
                0
            ]
            described.append(describe(recorded, rollout, thread))
    newest = described[0]["id"] if described else ""
    frames = request.play("thread/list" if described else "thread/list.empty", THREAD=newest)
    page(result_of(frames), _ordered(described[::-1], params, "desc"), params)
    return frames


def _is_of(kinds: list[str], rollout: Rollout) -> bool:
    """The threads of subagents and of exec are listed only when their kind is asked for."""
    if "parentThreadId" in rollout.about:
        return any(kind.startswith("subAgent") for kind in kinds)
    return "exec" in kinds if rollout.about.get("source") == "exec" else kinds != ["exec"]


def list_loaded(request: Request) -> list[Json]:
    frames = request.play("thread/loaded/list")
    result_of(frames)["data"] = sorted(request.connection.threads)
    return frames


def list_turns(request: Request) -> list[Json]:
    rollout, view = _with_history(_stored(request)), request.params.get("itemsView") or "summary"
    frames = request.play("thread/turns/list")
    result = result_of(frames)
    turns = [
        overlay(result["data"][0], turn | {"itemsView": view, "items": _in_view(turn["items"], view)})
        for turn in rollout.turns
    ]
    page(result, _ordered(turns, request.params, "desc"), request.params)
    return frames


def _in_view(items: list[Json], view: str) -> list[Json]:
    if view != "summary":
        return items if view == "full" else []
    asked = [item for item in items if item["type"] == "userMessage"]
    return asked[:1] + [item for item in items if item["type"] == "agentMessage"][-1:]


def list_items(request: Request) -> list[Json]:
    rollout = _with_history(_stored(request))
    frames = request.play("thread/items/list")
    result = result_of(frames)
    entries = [
        overlay(result["data"][0], {"turnId": turn["id"], "item": item})
        for turn in rollout.turns
        if request.params.get("turnId") in (None, turn["id"])
        for item in turn["items"]
    ]
    page(result, _ordered(entries, request.params, "asc"), request.params)
    return frames


def set_name(request: Request) -> list[Json]:
    if (rollout := find_rollout(request)) is None:
        raise request.refusal("no-rollout")
    rollout.about["name"] = request.params["name"].strip()
    if rollout.exists:
        rollout.save()
    return request.play("thread/name/set", TEXT=rollout.about["name"])


def archive(request: Request) -> list[Json]:
    thread = request.connection.threads.get(request.thread_id())
    if thread and not thread.settings.ephemeral:
        thread.save()  # One that has had no turn has no file yet.
    rollout = _stored(request)
    rollout.archived = True
    rollout.save()
    return _unload(request, rollout)


def delete(request: Request) -> list[Json]:
    rollout = _stored(request)
    if any(it.about.get("forkedFromId") == rollout.id for it in stored_rollouts(request.process)):
        raise Gap(not_modelled("deleting a thread that has a fork"))
    os.remove(rollout.path)
    return _unload(request, rollout)


def unarchive(request: Request) -> list[Json]:
    rollout = _stored(request)
    rollout.archived = False
    rollout.save()
    return _described(request, "thread/unarchive", rollout)


def _unload(request: Request, rollout: Rollout) -> list[Json]:
    rollout.release()
    request.connection.running.pop(rollout.id, None)
    loaded = request.connection.threads.pop(rollout.id, None)
    frames = request.play(request.method)
    return [frame for frame in frames if loaded or frame.get("method") != "thread/status/changed"]


def _stored(request: Request) -> Rollout:
    if (rollout := find_rollout(request)) is None or not rollout.exists:
        raise request.refusal("no-rollout")
    return rollout


def _with_history(rollout: Rollout) -> Rollout:
    if rollout.about.get("ran_under_exec"):
        raise Gap(not_modelled("how app-server shows the turns that `codex exec` ran"))
    return rollout


def _described(request: Request, template: str, rollout: Rollout) -> list[Json]:
    frames = request.play(template, CWD=rollout.about["cwd"])
    describe_all(frames, rollout, request.connection.threads.get(rollout.id))
    return frames


def _ordered(oldest_first: list[Json], params: Json, usual: str) -> list[Json]:
    return oldest_first if (params.get("sortDirection") or usual) == "asc" else oldest_first[::-1]


HANDLERS = {
    "thread/read": read,
    "thread/list": list_threads,
    "thread/loaded/list": list_loaded,
    "thread/turns/list": list_turns,
    "thread/items/list": list_items,
    "thread/name/set": set_name,
    "thread/archive": archive,
    "thread/unarchive": unarchive,
    "thread/delete": delete,
}
