"""Driving `codex app-server`: one process for all turns."""

from .approvals import Approvals
from .connection import Connection
from .harness import Harness
from .isolation import AppServerIsolation
from .messages import Json, dig
from .steering import Steering
from .subagents import Subagents
from .tools import Tools
from .turn import Failure, Turn

CLIENT = {"name": "reference-harness", "version": "1"}


class AppServerHarness(Harness):
    approvals_class = Approvals
    connection_class = Connection
    isolation_class = AppServerIsolation
    steering_class = Steering
    tools_class = Tools

    def __init__(self, codex: str, case: Json) -> None:
        super().__init__(codex, case)
        self.process = self.new_process(lambda line: self.connection.on_line(line), self.on_exit)
        self.connection: Connection = self.connection_class(
            self.process.write, self.on_request, self.on_notification
        )
        self.approvals = self.approvals_class(self.loop, self.connection.send)
        self.tools = self.tools_class(self.loop, self.connection.send)
        self.subagents = Subagents()
        self.steerings: dict[Turn, Steering] = {}
        self.hello: Json = {"clientInfo": CLIENT}
        if any(each.get("tools") for each in (case, *case.get("turns", ()))):
            self.hello["capabilities"] = {"experimentalApi": True}
        #: The model of each thread that this process has loaded.
        self.loaded: dict[str | None, str | None] = {}
        self.mounted: set[str] = set()
        #: Notifications that overtook the reply which names their turn.
        self.early: list[tuple[str, Json]] = []

    def launch(self, turn: Turn) -> None:
        isolation = self.isolation_class(turn)
        if self.process.exit_code is not None:
            self.forget_codex()
        if not self.processes:
            self.spawn(self.process, isolation.arguments(), self.credentials.environment(), isolation.cwd)
            self.handshake(turn)
        if turn.thread not in self.loaded:
            self.open_thread(turn, isolation.thread_params(self.user_config(turn)))
        self.models[turn] = isolation.model() or self.loaded[turn.thread]
        self.steerings[turn] = self.steering_class(self.connection, turn, turn.case.get("steer"))
        if turn.case.get("compact"):
            self.call(turn, "thread/compact/start", {"threadId": turn.thread})
            self.await_compaction(turn)
        self.start_turn(turn, isolation.turn_params())

    def forget_codex(self) -> None:
        """It has died, or is of no use. The next one has none of its threads loaded."""
        self.close()
        self.process = self.new_process(lambda line: self.connection.on_line(line), self.on_exit)
        self.connection.write = self.process.write
        self.loaded.clear()

    def await_compaction(self, turn: Turn) -> None:
        """The reply is only a receipt. Codex compacts in a turn of its own, and starts none until its end."""

        def is_over() -> bool:
            ends = (params for method, params in self.early if method == "turn/completed")
            return not turn.live or self.process.exit_code is not None or turn in map(self.turn_of, ends)

        self.expect_output(turn)
        self.loop.run_until(is_over)
        if not turn.live:
            raise Failure("the compaction did not end")

    def exchange(self, turn: Turn, method: str, params: Json) -> Json:
        """Send a request on a turn's behalf, and wait for the reply."""
        self.check_not_cancelled()
        replies: list[Json] = []
        self.connection.request(method, params, replies.append)
        self.expect_output(turn, "handshake")
        self.loop.run_until(lambda: replies or not turn.live or self.process.exit_code is not None)
        if not replies:
            self.died(turn, self.process)
            raise Failure(f"no reply to {method}")
        return replies[0]

    def call(self, turn: Turn, method: str, params: Json) -> Json:
        """The result of a request that the turn cannot do without."""
        reply = self.exchange(turn, method, params)
        if not isinstance(result := reply.get("result"), dict):
            raise Failure(f"codex refused {method}: {dig(reply, 'error', 'message')}")
        return result

    def handshake(self, turn: Turn) -> None:
        try:
            self.call(turn, "initialize", self.hello)
        except Failure:
            self.forget_codex()
            raise
        self.connection.send({"method": "initialized"})

    def user_config(self, turn: Turn) -> object:
        """The reply holds the servers' secrets in clear and an error may quote them, so neither is passed on.

        With no `cwd` it leaves out the project's servers, which never load and so must not be named.
        """
        return dig(self.exchange(turn, "config/read", {}), "result", "config")

    def open_thread(self, turn: Turn, params: Json) -> None:
        servers = dig(params, "config", "mcp_servers") or {}
        self.mounted.update(name for name, server in servers.items() if server.get("enabled", True))
        if turn.thread:
            opened = self.resume_thread(turn, params)
        else:
            opened = self.call(turn, "thread/start", params | self.tools.thread_params(turn))
        turn.thread = dig(opened, "thread", "id")
        self.loaded[turn.thread] = opened.get("model")

    def resume_thread(self, turn: Turn, params: Json) -> Json:
        return self.call(turn, "thread/resume", params | {"threadId": turn.thread})

    def turn_input(self, turn: Turn) -> list[Json]:
        images = [{"type": "localImage", "path": path} for path in turn.case.get("images", ())]
        return [{"type": "text", "text": self.prompt(turn)}, *images]

    def start_turn(self, turn: Turn, params: Json) -> None:
        if "output_schema" in turn.case:
            params = params | {"outputSchema": turn.case["output_schema"]}
        started = self.call(
            turn, "turn/start", params | {"threadId": turn.thread, "input": self.turn_input(turn)}
        )
        turn.id = dig(started, "turn", "id")
        self.expect_output(turn)
        self.replay_early()
        if self.process.exit_code is not None:
            self.died(turn, self.process)

    def replay_early(self) -> None:
        early, self.early = self.early, []
        for method, params in early:
            self.on_notification(method, params)

    def turn_of(self, params: object) -> Turn | None:
        """The live turn on the thread that a message names. A child thread has none."""
        thread = dig(params, "threadId")
        return next((turn for turn in self.live_turns() if thread and turn.thread == thread), None)

    def on_request(self, request: Json) -> None:
        """A subagent's request is one of the turn that started it."""
        turn = self.turn_of({"threadId": self.subagents.root_of(dig(request, "params", "threadId"))})
        if not (turn and self.tools.take(request, turn)):
            self.approvals.take(request, turn)

    def on_notification(self, method: str, params: Json) -> None:
        self.subagents.observe(method, params)
        if method == "mcpServer/startupStatus/updated":
            self.on_server_status(params)
        elif method == "account/rateLimits/updated":
            self.limits.take_update(params)
        elif turn := self.turn_of(params):
            if turn.id is None:
                self.early.append((method, params))
            else:
                self.expect_output(turn)
                self.on_event(turn, method, params)
        elif turn := self.turn_of({"threadId": self.subagents.root_of(params.get("threadId") or "")}):
            self.expect_output(turn)  # a subagent is at work

    def on_server_status(self, status: Json) -> None:
        """Statuses are reported and never waited for: a server that starts lazily sends none."""
        if status.get("status") == "starting" and status.get("name") not in self.mounted:
            self.redactor.log(f"warning: codex is starting the MCP server {status.get('name')}, unasked")

    def on_event(self, turn: Turn, method: str, params: Json) -> None:
        if method == "thread/tokenUsage/updated":
            self.meters[turn].take_update(params)
        elif (params.get("turnId") or dig(params, "turn", "id")) not in (turn.id, None):
            return  # a straggler from the thread's previous turn
        elif method == "item/started":
            turn.items[dig(params, "item", "id")] = params.get("item") or {}
            self.track_tool(turn, params.get("item") or {})
        elif method == "item/completed":
            self.track_tool(turn, params.get("item") or {})
            self.on_item(turn, params.get("item") or {})
        elif method == "error":
            self.on_error(turn, params)
        elif method == "turn/completed":
            self.on_completed(turn, params.get("turn") or {})

    def on_item(self, turn: Turn, item: Json) -> None:
        self.redactor.log_item(item)
        if item.get("type") == "agentMessage":
            turn.say(item.get("text") or "")
            self.steerings[turn].send()

    def on_error(self, turn: Turn, params: Json) -> None:
        """This is news, not the end: codex may retry, and turn/completed follows either way."""
        self.redactor.log(f"codex: {dig(params, 'error', 'message') or params.get('message')}")

    def on_completed(self, turn: Turn, ended: Json) -> None:
        """Every turn ends in turn/completed. Only its status says how."""
        status = ended.get("status")
        if status == "completed":
            self.steerings[turn].settle(lambda owed: self.carry_on(turn, owed))
        else:
            self.end(turn, "failure", dig(ended, "error", "message") or f"the turn ended as {status}")

    def carry_on(self, turn: Turn, owed: list[Json]) -> None:
        """Input that came too late to steer the turn starts another, whose end is then the turn's."""

        def on_reply(reply: Json) -> None:
            turn.id = dig(reply, "result", "turn", "id")
            if "error" in reply:
                self.end(turn, "failure", f"codex refused turn/start: {dig(reply, 'error', 'message')}")
            self.replay_early()

        if not owed:
            return self.succeed(turn)
        turn.id = None
        schema = {"outputSchema": turn.case["output_schema"]} if "output_schema" in turn.case else {}
        return self.connection.request(
            "turn/start", {"threadId": turn.thread, "input": owed} | schema, on_reply
        )

    def on_exit(self) -> None:
        """A turn with no id yet finds out by itself, once it has seen what codex said before it went."""
        for turn in self.live_turns():
            if turn.id is not None:
                self.died(turn, self.process)

    def session(self, turn: Turn) -> Json | None:
        """Codex saves a thread only once a turn has started on it."""
        return super().session(turn) if turn.id or turn.session else None

    def timed_out(self, turn: Turn, timeout: str) -> None:
        if self.approvals.waiting(turn) or self.tools.waiting(turn):
            self.expect_output(turn)  # the silence is ours
        else:
            super().timed_out(turn, timeout)

    def abandon(self, turn: Turn, outcome: str, error: str | None = None) -> None:
        super().abandon(turn, outcome, error)
        if turn.id:
            self.interrupt(turn)
            self.interrupt_subagents(turn)

    def interrupt(self, turn: Turn) -> None:
        self.connection.request("turn/interrupt", {"threadId": turn.thread, "turnId": turn.id})

    def interrupt_subagents(self, turn: Turn) -> None:
        for thread, id in self.subagents.running_under(turn.thread).items():
            self.connection.request("turn/interrupt", {"threadId": thread, "turnId": id})

    def end(self, turn: Turn, outcome: str, error: str | None = None, fault: str | None = None) -> None:
        super().end(turn, outcome, error, fault)
        self.approvals.withdraw(turn)
        self.tools.withdraw(turn)
