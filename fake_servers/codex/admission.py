"""Holding a request, or the flags of exec, to the refusals that the pack has learnt."""

from __future__ import annotations

import os

from ..codex_config import Refusal
from ..refusals import Refusals
from .request import Refused
from .rollouts import stored_rollouts

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ..script import Json
    from .process import Process
    from .request import Request


def check_request(request: Request) -> None:
    """Raises Refused or Gap."""
    process, threads = request.process, request.connection.threads

    def state_of(id: str) -> str | None:
        if thread := threads.get(id):
            used = "used" if thread.rollout.exists else "unused"
            return f"{'ephemeral' if thread.settings.ephemeral else used} thread"
        stored = stored_rollouts(process, id)
        return f"{'archived' if stored[0].archived else 'unloaded'} thread" if stored else None

    params = request.params
    if params.get("path") and "threadId" in params:
        params = params | {"threadId": None}  # The file names the thread.
    refusals = Refusals(process.script.pack, [process.call.cwd], state_of)
    if error := refusals.error("requests", {request.method: params}):
        if params.get("threadId"):
            request.thread_id()  # Codex words this refusal by the id's letters, so it has a template.
        raise Refused([{"error": error, "id": request.id}])


def check_flags(process: Process) -> None:
    """Raises Refusal or Gap."""
    call = process.call
    refusals = Refusals(process.script.pack, [os.getcwd()])
    for name in process.release.grammar["commands"]["exec"]["options"]:
        for value in call.values(name) if name != "config" else ():
            if error := refusals.error("flags", {name: value}):
                raise Refusal("argv", error["message"], error["code"])


def check_own_request(process: Process, method: str, params: Json) -> None:
    """Exec is a client of app-server, and passes on its refusal of a turn or a review."""
    if error := Refusals(process.script.pack, [process.call.cwd]).error("requests", {method: params}):
        raise Refusal("start", f"Error: {method}: {method} failed: {error['message']} (code {error['code']})")
