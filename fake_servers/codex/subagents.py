"""A subagent: a child thread whose turn runs beside its parent's, and outlives an interrupt of that.

Codex has two families of subagent tools, which show as different items. The thread's model decides.
"""

from __future__ import annotations

from ..templates import fill
from .connection import RunningTurn
from .rollouts import new_id
from .turn import Turn, Wait

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ..script import Json
    from .connection import Connection
    from .thread import LoadedThread
    from .turn import Playing

#: No model answers at once.
LEAD_IN_S = 0.004
#: Codex draws one from a list.
NICKNAME = "Hooke"


class Child:
    def __init__(self, thread: LoadedThread, parent: Turn, step: Json) -> None:
        self.thread = thread
        self.turn = Turn(parent.templates, thread, new_id())
        self.playing = self.turn.play(step["steps"], LEAD_IN_S)
        #: What its templates' names begin with.
        self.family = f"subagent.{thread.settings.subagents}"
        self.slots = {
            "PARENT": parent.host.id,
            "CHILD": thread.id,
            "CHILD_TURN": self.turn.id,
            "TASK": step["task"],
            "MODEL": thread.settings.model,
            "AGENT": f"helper_{parent.host.count('subagent') + 1}",
            "NICKNAME": NICKNAME,
        }


def spawn(turn: Turn, step: Json) -> Playing:
    if (thread := turn.host.new_child()) is None:
        return  # Codex tells the model that it has no such tool, and the harness nothing.
    child = Child(thread, turn, step)
    if turn.templates.recorded(f"{child.family}.spawn"):
        turn.new_item("call")
    turn.child = child
    yield from turn.frames(f"{child.family}.spawn", **child.slots)


def wait(turn: Turn) -> Playing:
    child, turn.child = turn.child, None
    if child is None:
        return
    turn.new_item("call")
    yield from turn.frames(f"{child.family}.wait", **child.slots)
    if turn.templates.kind == "app-server":
        yield Wait(child=child)
    else:
        yield from (each for each in child.playing if isinstance(each, Wait))  # Exec shows none of it.
    if child.turn.completed:
        yield from turn.frames(f"{child.family}.completed", TEXT=child.turn.message, **child.slots)
    elif child.turn.failure is not None:
        yield from turn.frames(f"{child.family}.failed", MESSAGE=child.turn.failure, **child.slots)
    else:
        yield Wait()  # To codex an interrupted subagent is not done.


def run(connection: Connection, parent: RunningTurn, child: Child) -> None:
    """Play the child's turn to the parent's subscribers. Codex sends no `thread/started` for it."""
    thread = connection.threads[child.thread.id] = child.thread
    thread.rollout.about |= fill(connection.templates.recorded(f"{child.family}.about"), child.slots)
    thread.effort = thread.effort or thread.rollout.about.get("reasoningEffort")
    thread.root_turn = parent.turn.id
    content = [{"type": "text", "text": child.slots["TASK"], "text_elements": []}]
    for frame in child.turn.frames(f"{child.family}.open", INPUT=content, ITEM=new_id(), CLIENT_MESSAGE=None):
        connection.emit(thread, frame)
    running = connection.running[thread.id] = RunningTurn(thread, child.turn, child.playing)
    running.parent = parent
    thread.save()
    connection.advance(running)
