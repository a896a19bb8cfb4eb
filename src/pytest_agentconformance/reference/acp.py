"""Driving an ACP agent, `codex-acp`, as its client. Run it as `python FOLDER acp`."""

import json

from .acp_permissions import Permissions
from .connection import Connection
from .driver import Driver
from .harness import Harness
from .messages import Json, dig
from .turn import Failure, Turn

#: The agent's mode for each sandbox, from the narrowest to the widest.
MODES = {
    "read-only": "read-only",
    "workspace-write": "workspace-write",
    "danger-full-access": "agent-full-access",
}
#: The agent's config option for each field of a case.
OPTIONS = {"model": "model", "effort": "reasoning_effort"}


class AcpConnection(Connection):
    def send(self, message: Json) -> None:
        super().send({"jsonrpc": "2.0"} | message)


class AcpHarness(Harness):
    connection_class = AcpConnection
    permissions_class = Permissions

    def __init__(self, _codex: str, case: Json) -> None:
        super().__init__("codex-acp", case)
        self.process = self.new_process(lambda line: self.connection.on_line(line), self.on_exit)
        self.connection: Connection = self.connection_class(
            self.process.write, self.on_request, self.on_notification
        )
        self.permissions = self.permissions_class(self.loop, self.connection.send)
        self.capabilities: object = None
        #: The mode of each session that this process has open.
        self.modes: dict[str | None, str | None] = {}
        #: The turn of each session whose prompt has had no reply, and the message that it is streaming.
        self.prompting: dict[str | None, Turn] = {}
        self.streaming: dict[Turn, object] = {}

    def launch(self, turn: Turn) -> None:
        if not self.processes:
            self.spawn(self.process, [], self.credentials.environment(), turn.case["workspace"])
            hello = self.call(turn, "initialize", {"protocolVersion": 1, "clientCapabilities": {}})
            self.capabilities = hello.get("agentCapabilities")
        if turn.thread not in self.modes:
            self.open_session(turn)
        if "sandbox" in turn.case:
            self.set_mode(turn, MODES[turn.case["sandbox"]])
        elif self.modes[turn.thread] == "agent":  # A model would decide in the handler's place.
            self.set_mode(turn, MODES["workspace-write"])
        self.set_options(turn)
        self.send_prompt(turn)

    def ask(self, turn: Turn, method: str, params: Json) -> Json:
        """The reply to a request that sets a turn up; empty if none comes in time."""
        self.check_not_cancelled()
        reply: Json = {}
        self.connection.request(method, params, reply.update)
        self.loop.run_until(
            lambda: reply or not turn.live or self.process.exit_code is not None, turn.timeout("handshake")
        )
        if not reply and self.process.exit_code is not None:
            self.died(turn, self.process)
        return reply

    def call(self, turn: Turn, method: str, params: Json) -> Json:
        reply = self.ask(turn, method, params)
        if "result" not in reply:
            raise Failure(f"{method} failed: {reason(reply)}" if reply else f"{method} timed out")
        return reply["result"] or {}

    def session_params(self, turn: Turn) -> Json:
        servers = [
            {
                "name": server["name"],
                "command": server["command"],
                "args": server.get("args", []),
                "env": [{"name": name, "value": value} for name, value in server.get("env", {}).items()],
            }
            for server in turn.case.get("mcp_servers", ())
        ]
        return {"cwd": turn.case["workspace"], "mcpServers": servers}

    def can_load(self) -> bool:
        return bool(dig(self.capabilities, "loadSession"))

    def open_session(self, turn: Turn) -> None:
        if turn.thread and self.can_load():
            opened = self.call(turn, "session/load", self.session_params(turn) | {"sessionId": turn.thread})
        else:
            opened = self.call(turn, "session/new", self.session_params(turn))
            turn.thread = opened.get("sessionId")
        self.modes[turn.thread] = dig(opened, "modes", "currentModeId")

    def set_mode(self, turn: Turn, mode: str) -> None:
        if mode == self.modes[turn.thread]:
            return
        reply = self.ask(turn, "session/set_mode", {"sessionId": turn.thread, "modeId": mode})
        if "result" in reply:
            self.modes[turn.thread] = mode
        else:
            self.mode_refused(turn, mode, reason(reply) if reply else "timed out")

    def mode_refused(self, turn: Turn, mode: str, why: str) -> None:
        """The turn may run with less than it asked for, and never with more."""
        order, current = list(MODES.values()), self.modes[turn.thread]
        if current not in order or order.index(mode) < order.index(current):
            raise Failure(f"the agent did not take the mode {mode}: {why}")

    def set_options(self, turn: Turn) -> None:
        """For every turn: a session keeps its last ones, and one that is loaded may have lost them."""
        for field, option in OPTIONS.items():
            if field in turn.case:
                params = {"sessionId": turn.thread, "configId": option, "value": turn.case[field]}
                self.call(turn, "session/set_config_option", params)

    def content(self, turn: Turn) -> list[Json]:
        images = turn.case.get("images", ())
        links = [{"type": "resource_link", "name": "image", "uri": f"file://{path}"} for path in images]
        return [{"type": "text", "text": self.prompt(turn)}, *links]

    def send_prompt(self, turn: Turn) -> None:
        self.check_not_cancelled()
        self.prompting[turn.thread] = turn
        params = {"sessionId": turn.thread, "prompt": self.content(turn)}
        self.connection.request("session/prompt", params, lambda reply: self.on_reply(turn, reply))
        self.expect_output(turn)
        if self.process.exit_code is not None:
            self.died(turn, self.process)

    def turn_of(self, params: object) -> Turn | None:
        """A loaded session's history comes before its prompt, and so belongs to no turn."""
        return self.prompting.get(dig(params, "sessionId"))

    def on_request(self, request: Json) -> None:
        self.permissions.take(request, self.turn_of(request.get("params")))

    def on_notification(self, method: str, params: Json) -> None:
        if turn := self.turn_of(params):
            self.expect_output(turn)
            if method == "session/update":
                self.on_update(turn, params.get("update") or {})

    def on_update(self, turn: Turn, update: Json) -> None:
        """No update ends a turn or fails it, whatever it is called."""
        kind = update.get("sessionUpdate")
        if kind == "agent_message_chunk":
            if self.streaming.get(turn) != update.get("messageId"):
                self.streaming[turn], turn.text = update.get("messageId"), ""
            turn.say(turn.text + (dig(update, "content", "text") or ""))
        elif kind in ("tool_call", "tool_call_update"):
            id = str(update.get("toolCallId"))
            turn.items[id] = turn.items.get(id, {}) | update
            if update.get("status") in ("completed", "failed"):
                self.log_tool_call(turn.items[id])

    def log_tool_call(self, call: Json) -> None:
        """An MCP call is put in codex's own shape, in which the redactor finds what was typed."""
        if dig(call, "rawInput", "tool"):
            call = {"type": "mcpToolCall", **call["rawInput"], **(call.get("rawOutput") or {})}
        self.redactor.log_item(call)

    def on_reply(self, turn: Turn, reply: Json) -> None:
        """The reply to the prompt ends the turn, and only `end_turn` is a success."""
        stop = dig(reply, "result", "stopReason")
        if stop == "end_turn":
            self.end(turn, "success")
        else:
            self.end(turn, "failure", f"the turn stopped with {stop}" if stop else reason(reply))

    def on_exit(self) -> None:
        for turn in list(self.prompting.values()):
            self.died(turn, self.process)

    def timed_out(self, turn: Turn, timeout: str) -> None:
        if not self.permissions.waiting(turn):
            return super().timed_out(turn, timeout)
        return self.expect_output(turn)

    def abandon(self, turn: Turn, outcome: str, error: str | None = None) -> None:
        if self.prompting.get(turn.thread) is turn:
            self.interrupt(turn)
        super().abandon(turn, outcome, error)

    def interrupt(self, turn: Turn) -> None:
        self.connection.send({"method": "session/cancel", "params": {"sessionId": turn.thread}})

    def end(self, turn: Turn, outcome: str, error: str | None = None, fault: str | None = None) -> None:
        super().end(turn, outcome, error, fault)
        if self.prompting.get(turn.thread) is turn:
            del self.prompting[turn.thread]
        self.permissions.withdraw(turn)

    def close(self) -> None:
        """The agent gets the time to read a `session/cancel`."""
        self.cancelled = False
        super().close()

    def result(self, turn: Turn) -> Json:
        """Usage is not yet part of ACP."""
        return {key: value for key, value in super().result(turn).items() if key not in ("usage", "cost_usd")}


def reason(reply: Json) -> str:
    """An error's `message` is often just "Internal error", with the cause in its `data`."""
    return json.dumps(reply.get("error"), ensure_ascii=False)


def main(_transport: str) -> int:
    return Driver(AcpHarness).main()
