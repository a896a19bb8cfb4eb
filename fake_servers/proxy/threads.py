"""What the proxy knows of each thread: the kit's model of its settings, and its latest turn."""

from __future__ import annotations

import os
import time

from ..codex_config import Refusal, Thread
from ..quick import dumps, loads
from ..wire.stdio import parse

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ..codex_config import Invocation
    from ..script import Claim, Json, Script
    from .mock import ModelTurn

#: Stands for the id of the thread that ran last.
LAST = "last"
WITNESS_START_S = 3.0


class Turn:
    def __init__(self, id: str, claim: Claim, model: ModelTurn, asked: Json) -> None:
        self.id = id
        self.claim = claim
        self.model = model
        #: The prompt and images of its journal record.
        self.asked = asked
        self.began_at = time.monotonic()
        self.is_over = False


class Watched:
    """Real codex decides whether a thread opens, so the model of it may be missing."""

    def __init__(
        self, script: Script, call: Invocation, params: Json, continues: str | None, how: str
    ) -> None:
        self._script = script
        self.id = ""
        self.model: Thread | None = None
        self.refusal: Refusal | None = None
        #: What codex said on opening the thread, for as long as no turn has changed it.
        self.shown: Json = {}
        #: The parameters of a turn that the harness has asked for and codex has not yet begun.
        self.next_turn: Json | None = None
        self.turn: Turn | None = None
        #: How many compactions the harness has asked for whose turns have yet to start.
        self.compactions = 0
        #: Whether the harness has let go of it, so that resuming it applies new settings.
        self.is_released = False
        self._puzzle: Exception | None = None
        try:
            self.model = Thread(call, params, saved(script, continues) if continues else None, how)
            self.model.require_servers()
        except Refusal as refusal:
            self.refusal = refusal
        except (AttributeError, LookupError, TypeError) as error:
            self._puzzle = error  # The parameters are probably malformed, and codex will say so.

    def opened(self, thread_id: str) -> None:
        if self._puzzle:
            raise self._puzzle
        self.id = thread_id

    def begin_turn(self, params: Json) -> None:
        if self.model:
            before = self.model.settings()
            try:
                self.model.begin_turn(params)
            except Refusal:
                pass  # Codex has accepted the turn, and it has the last word.
            after = self.model.settings()
            self.shown = {key: value for key, value in self.shown.items() if before[key] == after[key]}
        self._save()

    def await_witnesses(self) -> None:
        """Give the witnesses that codex is starting the time to say so. A quick turn could end them first."""
        servers = [it for it in self.model.servers if not it.lazy and not it.error] if self.model else []
        labels = {it.args[0] for it in servers if it.command == self._script.witness and it.args}
        deadline = time.monotonic() + WITNESS_START_S
        while labels and not labels <= _labels_seen(self._script) and time.monotonic() < deadline:
            time.sleep(0.01)

    def _save(self) -> None:
        """Keep the model for a launch that resumes the thread."""
        for name in (self.id, LAST):
            path = _path(self._script, name)
            with open(f"{path}.{os.getpid()}", "w") as draft:
                draft.write(dumps(self.model.save() if self.model else {}))
            os.replace(draft.name, path)


def saved(script: Script, thread: str) -> Json | None:
    try:
        with open(_path(script, thread)) as file:
            return dict(loads(file.read()))
    except (OSError, ValueError):
        return None


def _labels_seen(script: Script) -> set[object]:
    """A witness's journal is a header and one record."""
    labels = set()
    for name in os.listdir(script.journal):
        with open(os.path.join(script.journal, name), errors="replace") as file:
            file.readline()
            labels.add(parse(file.readline()).get("label"))
    return labels


def _path(script: Script, thread: str) -> str:
    return os.path.join(script.state, f"proxied-{thread.replace(os.sep, '-')}.json")
