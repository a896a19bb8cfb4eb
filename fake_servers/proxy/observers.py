"""What the proxy reads from the frames of each transport."""

from __future__ import annotations

from ..codex_config import Refusal
from ..codex_config.showing import read_config
from ..script import Claim, review_prompt
from ..tables import dig
from ..wire import APP_SERVER
from ..wire.stdio import parse, serialise
from . import shown
from .observer import Observer, refused
from .threads import LAST, Watched, saved

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ..codex_config import Invocation, Release
    from ..script import Json
    from ..wire import Wire
    from .mock import Exchange

OPENINGS = {"thread/start": "start", "thread/resume": "resume", "thread/fork": "fork"}
COMPACT, REVIEW = "thread/compact/start", "review/start"


def observer_for(wire: Wire, release: Release, call: Invocation) -> Observer:
    kinds = {"app-server": AppServerObserver, "exec": ExecObserver}
    return kinds.get(wire.dialect.transport, Observer)(wire, release, call)


class ExecObserver(Observer):
    def __init__(self, wire: Wire, release: Release, call: Invocation) -> None:
        super().__init__(wire, release, call)
        self._stdin = ""
        self._resumes = call.command == "exec resume"
        continues = (LAST if call.flag("last") else call.value("SESSION_ID")) if self._resumes else None
        # The model reads the config before codex starts, because codex may write trust into it.
        self._thread = Watched(self.script, call, {}, continues, "resume")
        self._is_review = call.command.endswith("review")
        self._thread.next_turn = {"target": {}} if self._is_review else {}
        self.refusal = self.refusal or self._thread.refusal
        if self._thread.model:
            self.providers = self._thread.model.config.get("model_providers") or {}

    def _argument(self) -> str | None:
        prompt = self.call.value("PROMPT")
        return None if prompt == "-" else prompt

    def reads_stdin(self) -> bool:
        if self._is_review:
            return self.call.value("PROMPT") == "-"
        return not self._resumes or self._argument() is None

    def from_harness(self, text: str) -> str:
        self._stdin = text
        return text

    def asked(self, params: Json) -> Json:
        prompt = "\n\n".join(filter(None, (self._argument(), self._stdin)))
        return {"prompt": prompt, "images": self.call.values("image")}

    def observe(self, frame: Json, connection: int) -> None:
        if frame.get("type") == "thread.started":
            self._open(frame["thread_id"])
        elif frame.get("type") == "turn.started":
            self.begin_turn(self._thread, "")

    def from_stderr(self, line: str) -> None:
        if self.wire.dialect.has_log and not self.threads and "session id:" in line:
            with self.lock:
                self._open(line.split()[-1])
                self.begin_turn(self._thread, "")
        super().from_stderr(line)

    def thread_of(self, exchange: Exchange) -> Watched | None:
        named = exchange.ids[0] or self._thread.id
        self._open(named)
        return self.threads.get(named)

    def _open(self, thread_id: str) -> None:
        if not self.threads:
            self._thread.opened(thread_id)
            self.threads[thread_id] = self._thread
            how = "start" if saved(self.script, thread_id) is None else "resume"
            self.journal.write("thread", id=thread_id, how=how, ephemeral=self.call.flag("ephemeral"))

    def exited(self, code: int) -> None:
        super().exited(code)
        if self._thread.turn and not self.call.flag("json"):
            self._thread.turn.claim.release(completed=code == 0)


class AppServerObserver(Observer):
    def __init__(self, wire: Wire, release: Release, call: Invocation) -> None:
        super().__init__(wire, release, call)
        #: The harness's unanswered requests by connection and id, each with the thread that it would open.
        self._requests: dict[tuple[int, str], tuple[Json, Watched | None]] = {}

    def reads_stdin(self) -> bool:
        return True

    def from_harness(self, text: str) -> str:
        request = parse(text)
        if "id" not in request or not isinstance(request.get("method"), str):
            return text
        params = request["params"] if isinstance(request.get("params"), dict) else {}
        with self.lock:
            opening = None
            if request["method"] in OPENINGS:
                opening = Watched(
                    self.script, self.call, params, _thread_id(params), OPENINGS[request["method"]]
                )
                text = self._redirected(request, params, opening) or text
            elif request["method"] == REVIEW and params.get("delivery") == "detached":
                opening = Watched(self.script, self.call, {}, _thread_id(params), "fork")
            elif thread := self.threads.get(_thread_id(params)):
                _expect(thread, request["method"], params)
            self._requests[self.wire.connection, repr(request["id"])] = (
                {**request, "params": params},
                opening,
            )
        return text

    def _redirected(self, request: Json, params: Json, opening: Watched) -> str | None:
        config = params.get("config") or {}
        if not isinstance(config, dict):
            return None
        providers = opening.model.config.get("model_providers") if opening.model else None
        changed = self.redirect.thread_config(config, providers or ())
        return None if changed == config else serialise(request | {"params": params | {"config": changed}})

    def asked(self, params: Json) -> Json:
        if "target" in params:
            return {"prompt": review_prompt(params["target"])}
        parts = params["input"]
        return {
            "prompt": "\n".join(part["text"] for part in parts if part["type"] == "text"),
            "images": [part.get("path") or part.get("url") for part in parts if "mage" in part["type"]],
        }

    def thread_of(self, exchange: Exchange) -> Watched | None:
        return self.threads.get(exchange.ids[0])

    def observe(self, frame: Json, connection: int) -> Json | None:
        if frame.get("method") == "turn/started" and (
            thread := self.threads.get(_thread_id(frame["params"]))
        ):
            if thread.compactions:
                thread.compactions -= 1
                self.wire.assign(thread.id, Claim(None, []))
            else:
                self.begin_turn(thread, frame["params"]["turn"]["id"])
        if "method" in frame or (connection, repr(frame.get("id"))) not in self._requests:
            return None
        request, opening = self._requests.pop((connection, repr(frame["id"])))
        method, thread = request["method"], self.threads.get(_thread_id(request["params"]))
        if "error" in frame:
            message = str(dig(frame, "error", "message"))
            what = opening.refusal.what if opening and opening.refusal else refused(message, "request")
            self.journal.write("rejected", what=what, message=message)
            if thread and method in APP_SERVER.turn_methods:
                thread.next_turn = None
            elif thread and method == COMPACT:
                thread.compactions -= 1
        elif opening and method == REVIEW:
            self._detached(opening, request["params"], frame["result"])
        elif opening:
            self._opened(opening, OPENINGS[method], frame["result"])
        elif thread and method in APP_SERVER.turn_methods:
            self.begin_turn(thread, frame["result"]["turn"]["id"])
        elif thread and method in ("thread/unsubscribe", "thread/archive"):
            thread.is_released = True
        elif method == "config/read":
            try:
                modelled = read_config(self.call, request["params"])
            except Refusal:
                return None
            return frame | {"result": self.redirect.concealed(frame["result"], modelled)}
        return None

    def _detached(self, fork: Watched, params: Json, result: Json) -> None:
        """A detached review is an ordinary turn on a fork."""
        self._opened(fork, "fork", {"thread": {"id": result["reviewThreadId"]}})
        fork.next_turn = {"input": [{"type": "text", "text": review_prompt(params["target"])}]}
        self.begin_turn(fork, result["turn"]["id"])

    def _opened(self, opening: Watched, how: str, result: Json) -> None:
        opening.opened(result["thread"]["id"])
        loaded = self.threads.get(opening.id)
        # Resuming a thread that is still in use changes nothing.
        if not loaded or (loaded.is_released and (not loaded.turn or loaded.turn.is_over)):
            self.threads[opening.id] = opening
        self.threads[opening.id].shown = shown.in_reply(result)
        self.journal.write(
            "thread", id=opening.id, how=how, ephemeral=bool(result["thread"].get("ephemeral"))
        )


def _expect(thread: Watched, method: str, params: Json) -> None:
    """Note a request before codex has it, since the model may hear of it sooner than the reply comes."""
    if method in APP_SERVER.turn_methods:
        thread.next_turn = params
    thread.compactions += method == COMPACT
    if method in ("turn/start", "turn/steer") and thread.turn and not thread.turn.is_over:
        thread.turn.model.steer()


def _thread_id(params: Json) -> str:
    return str(params.get("threadId") or "")
