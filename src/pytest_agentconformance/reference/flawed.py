"""The reference harness with four mistakes that are easy to make. `demo` shows the kit finding them."""

from .app_server import AppServerHarness
from .approvals import Approvals
from .driver import Driver
from .isolation import AppServerIsolation
from .messages import Json, dig
from .turn import Turn
from .usage import Meter, Tokens


class InheritsServers(AppServerIsolation):
    """Takes an empty `mcp_servers` to mean none. Tables merge, so the user's servers start."""

    def mcp_servers(self, inherited: list[str]) -> Json:
        return {name: entry for name, entry in super().mcp_servers(inherited).items() if "command" in entry}


class KeepsLastCall(Meter):
    """Takes `last` for the last turn. It is the last model call."""

    def add(self, tokens: Tokens) -> None:
        self.spent = tokens


class AcceptsWhatLooksLikeAnApproval(Approvals):
    """Says yes to requests that it does not know, so that a new kind cannot hold up a turn."""

    def refuse_unknown(self, request: Json) -> None:
        if request["method"].endswith("requestApproval"):
            self.accept(request)
        else:
            super().refuse_unknown(request)


class FlawedHarness(AppServerHarness):
    approvals_class = AcceptsWhatLooksLikeAnApproval
    isolation_class = InheritsServers
    meter_class = KeepsLastCall

    def on_error(self, turn: Turn, params: Json) -> None:
        super().on_error(turn, params)
        if params.get("willRetry"):
            turn.error = dig(params, "error", "additionalDetails")

    def succeed(self, turn: Turn) -> None:
        """Holds a notice that codex was reconnecting against a turn that then completes."""
        if turn.error:
            self.end(turn, "failure", turn.error)
        else:
            super().succeed(turn)


def main(_which: str) -> int:
    return Driver(FlawedHarness).main()
