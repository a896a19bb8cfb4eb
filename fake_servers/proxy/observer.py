"""Running real codex against the mock, and journalling what the fake would journal."""

from __future__ import annotations

import _socket
import _thread
import os
import time

from ..codex_config import Refusal
from ..wire.stdio import parse
from .redirect import Redirect
from .relay import Relay

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import NoReturn

    from ..codex_config import Invocation, Release
    from ..script import Json
    from ..wire import Wire
    from .mock import Exchange, ModelTurn
    from .threads import Turn, Watched

USAGE_ERROR = 2
#: How long a turn's frames wait for its first model request, before the turn is journalled without.
FIRST_REQUEST_S = 3.0
#: A subagent's model takes this long to begin, so that its parent is waiting for it by then.
HEAD_START_S = 0.25


def refused(message: str, otherwise: str) -> str:
    """What codex refused, by its words alone, where the model of it foresaw no refusal."""
    return "config" if "configuration" in message or "config.toml" in message else otherwise


class Observer(Relay):
    """Serves the commands that run no turns, and is the base for the two that do."""

    def __init__(self, wire: Wire, release: Release, call: Invocation) -> None:
        super().__init__(wire)
        self.call = call
        self.threads: dict[str, Watched] = {}
        #: The pumps and the mock's connections all change `threads`.
        self.lock = _thread.RLock()
        self.refusal: Refusal | None = call.refusal
        self.providers: Json = {}
        # The mock's modules take long to import, so only its port is opened before codex starts.
        self._listener = _socket.socket()
        self._listener.bind(("127.0.0.1", 0))
        self._listener.listen()
        self.redirect = Redirect(self.script, f"http://127.0.0.1:{self._listener.getsockname()[1]}", release)
        self._complaints: list[str] = []
        self._has_spoken = False
        #: The model's side of each child thread's turn.
        self._children: dict[str, ModelTurn] = {}
        #: Frames wait here until their turn is journalled, if a fault may end the run on any of them.
        self._held: list[Callable[[], None]] = []
        self._awaited: list[tuple[Watched, Turn]] = []
        if call.transport and not call.refusal:
            try:
                self.providers = call.load().get("model_providers") or {}
            except Refusal as refusal:
                self.refusal = refusal

    def reads_stdin(self) -> bool:
        return False

    def observe(self, frame: Json, connection: int) -> Json | None:
        """Look at a frame of codex's. Returns the frame to send in its place, if any."""
        return None

    def thread_of(self, exchange: Exchange) -> Watched | None:
        return None

    def asked(self, params: Json) -> Json:
        """The prompt and images of a turn."""
        raise NotImplementedError

    def launch(self, argv: list[str]) -> NoReturn:
        if self.call.transport:
            argv = self.redirect.argv(argv, self.call.last_override_at, self.providers)
        self.run(argv, self.redirect.env(dict(os.environ)), self.reads_stdin())

    def started(self) -> None:
        self.journal.start_thread(self._run_mock)
        if self.call.transport and not self.refusal:
            for message in self.call.ignored_overrides():
                self.journal.write("rejected", what="override", message=message)
            if self.script.faults:
                self._equip_wire()

    def _run_mock(self) -> None:
        from .mock import MockModel

        MockModel(self._serve, self.journal.crash, self._listener.detach()).serve_forever()

    def _equip_wire(self) -> None:
        from ..codex.player import player

        def asks(kind: str, thread: str) -> bool:
            model = self.threads[thread].model if thread in self.threads else None
            return model is not None and model.can_ask(kind)

        self.wire.play = player(self.script, self.wire.dialect.transport, self.call.cwd)
        self.wire.asks = asks

    def from_codex(self, text: str, connection: int = 0) -> None:
        frame = {} if self.wire.dialect.has_log else parse(text)
        with self.lock:
            self._has_spoken = True
            changed = self.observe(frame, connection)
            self._held.append(lambda: self.wire.send(changed or text, connection))
            if "terminal" in self.wire.dialect.events(frame, {}):
                self._end_turn(self.wire.dialect.thread(frame, {}))
            self._release_frames()

    def from_stderr(self, line: str) -> None:
        if not self._has_spoken:
            self._complaints.append(line)
        if not self.wire.dialect.has_log:
            return super().from_stderr(line)
        with self.lock:
            self._held.append(lambda: self.wire.stderr(line))
            return self._release_frames()

    def exited(self, code: int) -> None:
        with self.lock:
            self._end_turn(None)
            self._release_frames()
        has_begun = self._has_spoken or self.threads or self.wire.signalled
        if code <= 0 or has_begun:
            return
        message = "\n".join(line for line in self._complaints if not line.startswith("WARNING"))
        if self.refusal and self.refusal.exit_code == code:
            what = self.refusal.what
        else:
            what = "argv" if code == USAGE_ERROR else refused(message, "start")
        # For other commands, such as `login status`, exit 1 is an answer.
        if what != "start" or self.call.transport or not self.call.command:
            self.journal.write("rejected", what=what, message=message)

    def begin_turn(self, thread: Watched, turn_id: str) -> None:
        """Start the turn that the harness asked for, on the first sign of it from codex."""
        from .mock import ModelTurn
        from .threads import Turn

        params, thread.next_turn = thread.next_turn, None
        if params is None or (thread.turn and thread.turn.id == turn_id and not thread.turn.is_over):
            return  # Input for a running turn steers it, and starts none.
        asked: Json = self.asked(params) | {"is_review": "target" in params}
        claim = self.wire.claim(thread.id, asked["prompt"], asked["is_review"])
        model = ModelTurn(claim.steps, self.script.command, self.call.release.behaviour("subagent_namespace"))
        turn = thread.turn = Turn(turn_id, claim, model, asked)
        thread.begin_turn(params)
        self._awaited.append((thread, turn))
        self.journal.start_thread(self._give_up_on_request, thread, turn)

    def _give_up_on_request(self, thread: Watched, turn: Turn) -> None:
        time.sleep(FIRST_REQUEST_S)
        with self.lock:
            self._journal_turn(thread, turn, {})
            self._release_frames()

    def _end_turn(self, thread_id: str | None) -> None:
        for thread in self.threads.values():
            if thread.turn and thread_id in (None, thread.id):
                thread.turn.is_over = True
                self._journal_turn(thread, thread.turn, {})

    def _journal_turn(self, thread: Watched, turn: Turn, shown: Json) -> None:
        if (thread, turn) not in self._awaited:
            return
        self._awaited.remove((thread, turn))
        self.journal.write(
            "turn",
            at=turn.began_at,
            index=turn.claim.index,
            thread=thread.id,
            id=turn.id,
            instructions=thread.model.instructions if thread.model else "",
            settings=(thread.model.settings(self.script.watched) if thread.model else {})
            | thread.shown
            | shown,
            **turn.asked,
        )

    def _release_frames(self) -> None:
        while self._held and not (self._awaited and self.script.faults):
            self._held.pop(0)()

    def _serve(self, exchange: Exchange) -> None:
        from . import shown
        from .mock import answer_aside

        with self.lock:
            is_turn = exchange.metadata.get("request_kind", "turn") == "turn"
            thread = self.thread_of(exchange) if is_turn else None
            turn_id = exchange.ids[1]
            if thread and (not thread.turn or turn_id != thread.turn.id):
                self.begin_turn(thread, turn_id)
            turn = thread.turn if thread and thread.turn and not thread.turn.is_over else None
            is_first = (thread, turn) in self._awaited
        if thread and turn and is_first:
            thread.await_witnesses()
            with self.lock:
                seen = shown.in_request(exchange) | shown.in_rollout(self.call.codex_home, thread.id, turn_id)
                turn.asked["output_schema"] = exchange.output_schema
                self._journal_turn(thread, turn, seen)
                self._release_frames()
        model = turn.model if turn else self._subagent_of(exchange) if is_turn else None
        model.answer(exchange) if model else answer_aside(exchange)

    def _subagent_of(self, exchange: Exchange) -> ModelTurn | None:
        child = exchange.headers.get("thread-id", "")
        parent = self.threads.get(exchange.headers.get("x-codex-parent-thread-id", ""))
        if child not in self._children and parent and parent.turn and (model := parent.turn.model.subagent):
            self._children[child], parent.turn.model.subagent = model, None
            time.sleep(HEAD_START_S)
        return self._children.get(child)
