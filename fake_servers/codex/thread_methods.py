"""The app-server methods that load and unload threads."""

from __future__ import annotations

import os

from ..tables import dig
from ..templates import overlay
from .request import result_of
from .rollouts import Rollout, stored_rollouts
from .thread import LoadedThread
from .tokens import Tokens

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ..script import Json
    from .request import Request


def start(request: Request) -> list[Json]:
    thread, servers = load(request, Rollout(request.process), "start")
    return _opened(request, thread, "thread/start" + ".ephemeral" * thread.settings.ephemeral) + servers


def resume(request: Request) -> list[Json]:
    connection, lean = request.connection, ".lean" * bool(request.params.get("excludeTurns"))
    rollout = _resumable(request)
    thread = connection.threads.get(rollout.id)
    running = connection.running.get(rollout.id)
    if thread and (running or any(map(request.process.wire.channel.is_open, thread.subscribers))):
        # A connection that joins is asked what the turn still waits for.
        asked = [running.request] if running and running.awaits is not None else []
        asked *= connection.number not in thread.subscribers
        thread.subscribers.add(connection.number)
        return _opened(request, thread, f"thread/resume.loaded{lean}") + asked
    if not rollout.acquire() and connection.templates.get("error.other-writer"):
        raise request.refusal("other-writer")
    template = f"thread/resume{'.unsubscribed' if thread else ''}{lean}"
    thread, servers = load(request, rollout, "resume")
    if connection.templates.get("resume-is-stored"):
        thread.save()
    return _opened(request, thread, template) + servers


def fork(request: Request) -> list[Json]:
    source, rollout = _resumable(request), Rollout(request.process)
    rollout.saved, rollout.turns = source.saved, list(source.turns)
    rollout.tokens = Tokens(source.tokens.last, source.tokens.total)
    rollout.about |= {
        "preview": source.about["preview"],
        "name": source.about["name"],
        "forkedFromId": source.id,
    }
    thread, servers = load(request, rollout, "fork")
    thread.save()
    return (
        _opened(request, thread, "thread/fork" + ".lean" * bool(request.params.get("excludeTurns"))) + servers
    )


def unsubscribe(request: Request) -> list[Json]:
    thread = request.connection.threads.get(request.thread_id())
    if thread is None:
        return request.play("thread/unsubscribe.unloaded")
    was = request.connection.number in thread.subscribers
    thread.subscribers.discard(request.connection.number)
    return request.play("thread/unsubscribe" if was else "thread/unsubscribe.again")


def find_rollout(request: Request) -> Rollout | None:
    if thread := request.connection.threads.get(request.thread_id()):
        return thread.rollout
    return next(iter(stored_rollouts(request.process, request.thread_id())), None)


def _resumable(request: Request) -> Rollout:
    if path := request.params.get("path"):
        request.params["threadId"] = os.path.splitext(path)[0][-36:]
    rollout = find_rollout(request)
    if rollout is None or not rollout.exists:
        raise request.refusal("no-rollout")
    if rollout.archived:
        raise request.refusal("archived")
    return rollout


def load(request: Request, rollout: Rollout, how: str) -> tuple[LoadedThread, list[Json]]:
    connection = request.connection
    try:
        thread = LoadedThread(request.process, connection.templates, rollout, request.params, how)
        servers = thread.open()
    except Exception:
        rollout.release()
        raise
    rollout.acquire()
    rollout.about |= {
        "cwd": thread.cwd,
        "originator": rollout.about.get("originator", connection.client["name"]),
    }
    connection.threads[thread.id] = thread
    thread.subscribers.add(connection.number)
    return thread, servers


def _opened(request: Request, thread: LoadedThread, template: str) -> list[Json]:
    rollout = thread.rollout
    latest = rollout.turns[-1]["id"] if rollout.turns else ""
    frames = request.play(template, **thread.slots(), TURN=latest, SOURCE=rollout.about.get("forkedFromId"))
    result = result_of(frames)
    result.update(overlay(result, thread.reply()))
    if mode := dig(result, "collaborationMode", "settings"):
        mode |= overlay(mode, {"model": thread.settings.model, "reasoning_effort": thread.effort})
    describe_all(frames, rollout, thread)
    if not request.params.get("excludeTurns"):
        result["thread"]["turns"] = full_turns(rollout)
        if rollout.about.get("ran_under_exec"):
            request.process.assume("opens a thread without the turns that `codex exec` ran")
    return frames


def describe_all(frames: list[Json], rollout: Rollout, thread: LoadedThread | None) -> None:
    """Make each recorded description of a thread that of this one."""
    for frame in frames:
        body = frame.get("result") or frame.get("params") or {}
        if "thread" in body:
            body["thread"] = describe(body["thread"], rollout, thread)


def describe(recorded: Json, rollout: Rollout, thread: LoadedThread | None) -> Json:
    facts = rollout.about | {"path": rollout.path}
    if not recorded.get("preview"):
        del facts["preview"]  # Some releases show none for a new fork.
    if thread:
        facts |= thread.described() | {"status": thread.status}
        if thread.settings.ephemeral:
            facts |= {"ephemeral": True, "path": None}
    return overlay(recorded, facts)


def full_turns(rollout: Rollout) -> list[Json]:
    return [overlay(turn, {"itemsView": "full"}) for turn in rollout.turns]


HANDLERS = {
    "thread/start": start,
    "thread/resume": resume,
    "thread/fork": fork,
    "thread/unsubscribe": unsubscribe,
}
