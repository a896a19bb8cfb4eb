"""An app-server on which any request can be tried, with a thread in whatever state the request needs."""

import re
from typing import Any

from ..._base.errors import KitError
from ..._base.values import Json
from ...fake_servers.proxy.mock import Exchange, ModelTurn, answer_aside
from ..client import PROMPT, Client, item_event, prompt_for, reply_in
from ..probes.stage import ProbeStage

USED, UNUSED, EPHEMERAL, UNLOADED, ARCHIVED, RUNNING = (
    f"{state} thread" for state in ("used", "unused", "ephemeral", "unloaded", "archived", "running")
)
#: The states that every method is tried on.
STATES = (USED, UNUSED, EPHEMERAL, UNLOADED, ARCHIVED)
_USUAL_STATE = {
    "thread/resume": UNLOADED,
    "thread/unarchive": ARCHIVED,
    "turn/start": UNUSED,
    "turn/steer": RUNNING,
    "turn/interrupt": RUNNING,
}
#: After one of these has succeeded, its thread is no longer what it was.
_SPENDS_THREAD = re.compile(r"turn/|review/|thread/(\w*archive|delete|unsubscribe|resume|compact)")
#: Threads pile up in a process, and slow it down.
_STARTS_A_PROCESS = 200
_TIMEOUT_S = 30
#: A thread keeps what it is given, and is slow ever after if that was more characters than this.
_BULKY = 2000
_PIPE_BYTES = 2**16


def usual_state(method: str) -> str:
    return _USUAL_STATE.get(method, USED)


class SilentStage(ProbeStage):
    """The model answers only the turns that make a thread used, since only the reply to a request counts.

    Whatever codex would send to any host goes to the mock, which refuses it.
    """

    @property
    def offline(self) -> Json:
        return super().offline | {"feedback": {"enabled": False}}

    def reset(self, config: Json | None = None) -> None:
        super().reset(config)
        for name in ("http_proxy", "https_proxy", "all_proxy"):
            self.variables |= dict.fromkeys((name, name.upper()), self.model.url)
        self.variables |= dict.fromkeys(("no_proxy", "NO_PROXY"), "127.0.0.1")

    def _answer(self, exchange: Exchange) -> None:
        if prompt_for("any") in exchange.text:
            return answer_aside(exchange)
        return ModelTurn([{"kind": "hang"}]).answer(exchange)


class Session:
    def __init__(self, stage: SilentStage) -> None:
        self.stage = stage
        #: Where a relative path starts.
        self.folder = stage.workspace
        self.restart()

    def restart(self) -> None:
        self.stage.reset()
        self.client: Client = self.stage.app_server()
        self._threads: dict[str, str] = {}
        self._turn = ""
        self._left = _STARTS_A_PROCESS

    def expire(self) -> None:
        """Have the next `renew` start a new process."""
        self._left = 0

    def renew(self) -> None:
        """Call it before making a request's params, which lose their meaning with the process."""
        if self._left <= 0:
            self.restart()

    def thread(self, state: str) -> str:
        if state not in self._threads:
            self._threads[state] = self._new_thread(state)
        return self._threads[state]

    def running_turn(self) -> str:
        self.thread(RUNNING)
        return self._turn

    def _new_thread(self, state: str) -> str:
        client, is_echo = self.client, item_event("item/completed", "userMessage")
        thread = client.new_thread(ephemeral=state == EPHEMERAL)
        if state == RUNNING:
            client.frames.clear()
            client.start_turn("running", threadId=thread)
            while not any(is_echo(it) and it["params"]["threadId"] == thread for it in client.frames):
                client.until(is_echo)
            self._turn = client.turn
        elif state not in (UNUSED, EPHEMERAL):
            client.refusing_turn(thread)
        for method in {ARCHIVED: ["archive"], UNLOADED: ["archive", "unarchive"]}.get(state, ()):
            client.result(f"thread/{method}", threadId=thread)
        return thread

    def attempt(self, method: str, params: Any) -> Json | None:
        """The error, or None for a result. It is empty if no reply came."""
        client = self.stage.app_server(initialize=False) if method == "initialize" else self.client
        client.timeout = _TIMEOUT_S
        client.frames.clear()
        try:
            error: Json | None = reply_in(client.call(method, params)).get("error")
        except KitError:
            error, self._left = {}, 0
        self._left -= error is None and method.endswith(("start", "fork", "resume", "steer"))
        if method == "initialize":
            client.process.kill()
        elif method.startswith(("config/", "account/log")) and method != "config/read":
            self._left = 0 if error is None and method.startswith("account") else self._left
            self.stage.configure({})
        elif error is None and method == "thread/goal/set":
            # An active goal would start turns for ever.
            client.call("thread/goal/clear", {"threadId": params["threadId"]})
            if params.get("status") in (None, "active"):
                self._spend(method, params)
        elif error is None and len(str(params)) > _BULKY:
            self._threads = {state: it for state, it in self._threads.items() if it != params.get("threadId")}
            # Codex echoes the input, and reads nothing more while its stdout is full.
            self._left *= len(str(params)) < _PIPE_BYTES
        elif _SPENDS_THREAD.match(method) and (error is None or method == "thread/delete"):
            # A thread that codex refuses to delete has been unloaded by then.
            self._spend(method, params)
        return error

    def attempt_exec(self, *words: str) -> Json | None:
        """The exit code and stderr of `exec` with these options, or None if it starts a turn."""
        stage = self.stage
        # `-c` keeps codex to the mock, also where a flag drops the user's config.
        process = stage.spawn("exec", "--json", *words, *stage.offline_flags, "--", PROMPT)
        assert process.stdin and process.stdout and process.stderr
        with process:
            process.stdin.close()
            if any(b'"turn.started"' in line for line in process.stdout):
                process.kill()
                return None
            return {"message": stage.without_noise(process.stderr.read()), "code": process.wait()}

    def _spend(self, method: str, params: Json) -> None:
        thread = params.get("threadId")
        # Codex takes a steer with audio that the model cannot hear, and then fails the turn.
        may_end = method == "turn/steer" and any(part["type"] != "text" for part in params["input"])
        for state in [state for state, known in self._threads.items() if known == thread]:
            if method == "thread/resume" and state == UNLOADED:
                for step in ("archive", "unarchive"):
                    self.client.call(f"thread/{step}", {"threadId": thread})
                continue
            if state != RUNNING or may_end or method == "turn/interrupt":
                del self._threads[state]
