"""Keeping track of a turn's subagents, each of which is a thread with a turn of its own."""

from .messages import Json, dig


class Subagents:
    def __init__(self) -> None:
        #: The parent of each child thread. Codex names a child only in the parent's items.
        self.parents: dict[str, str] = {}
        #: The id of the turn that each thread is running.
        self.running: dict[str, str] = {}

    def observe(self, method: str, params: Json) -> None:
        thread = params.get("threadId") or ""
        if method == "turn/started":
            self.running[thread] = dig(params, "turn", "id")
        elif method == "turn/completed":
            self.running.pop(thread, None)
        elif dig(params, "item", "tool") == "spawnAgent":
            self.parents |= dict.fromkeys(params["item"].get("receiverThreadIds") or (), thread)
        elif dig(params, "item", "kind") == "started" and (child := params["item"].get("agentThreadId")):
            self.parents[child] = thread

    def root_of(self, thread: str) -> str:
        return self.root_of(self.parents[thread]) if thread in self.parents else thread

    def running_under(self, root: str | None) -> dict[str, str]:
        return {child: id for child, id in self.running.items() if child != root == self.root_of(child)}
