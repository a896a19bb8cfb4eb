"""Mutants and variants for the protocol family."""

import re
import subprocess

from pytest_agentconformance.reference.app_server import CLIENT, AppServerHarness
from pytest_agentconformance.reference.harness import Harness
from pytest_agentconformance.reference.isolation import AppServerIsolation, ExecIsolation
from pytest_agentconformance.reference.turn import Failure

from . import APP_SERVER, EXEC, mutant, variant


@mutant("protocol.argv")
class RetiredFlag(ExecIsolation):
    """Passes `--full-auto`, which codex no longer has."""

    def arguments(self, user_config):
        return [*super().arguments(user_config), "--full-auto"]


@mutant("protocol.config", on=EXEC)
class RetiredValue(ExecIsolation):
    """Sets an approval policy that a config may no longer hold."""

    def overrides(self, config):
        return super().overrides(config | {"approval_policy": "untrusted"})


@mutant("protocol.schema")
class ExperimentalFieldUnannounced(AppServerIsolation):
    """Sends an experimental field without having opted in."""

    def thread_params(self, user_config):
        return super().thread_params(user_config) | {"experimentalRawEvents": True}


@mutant("protocol.schema")
class RetiredMethod(AppServerHarness):
    """Calls a method that codex no longer has, and ignores the error."""

    def handshake(self, turn):
        super().handshake(turn)
        self.exchange(turn, "listConversations", {})


@variant("protocol.*", passes={"protocol.schema", "protocol.handshake"})
class UsesWhatTheSchemaLeavesOut(AppServerHarness):
    """Calls `getAuthStatus`, and interrupts with an empty `turnId`. Real codex obeys both."""

    def handshake(self, turn):
        super().handshake(turn)
        self.call(turn, "getAuthStatus", {})

    def interrupt(self, turn):
        self.connection.request("turn/interrupt", {"threadId": turn.thread, "turnId": ""})


@variant("protocol.schema", passes={"protocol.schema"})
class OffersToolInTheOlderShape(AppServerHarness):
    """Opts in, and registers a dynamic tool with no `type`, which real codex accepts."""

    def call(self, turn, method, params, *more, **keywords):
        tool = {"name": "count_ships", "description": "Counts.", "inputSchema": {"type": "object"}}
        extra = {
            "initialize": {"capabilities": {"experimentalApi": True}},
            "thread/start": {"dynamicTools": [tool]},
        }
        return super().call(turn, method, params | extra.get(method, {}), *more, **keywords)


@mutant("protocol.handshake")
class GreetsTwice(AppServerHarness):
    """Sends `initialize` again for each thread, and ignores the error."""

    def open_thread(self, turn, params):
        self.exchange(turn, "initialize", {"clientInfo": CLIENT})
        super().open_thread(turn, params)


@mutant("protocol.handshake", also={"protocol.schema"})
class InterruptsNoTurn(AppServerHarness):
    """Leaves the turn's id out of `turn/interrupt`."""

    def interrupt(self, turn):
        self.connection.request("turn/interrupt", {"threadId": turn.thread})


@mutant("protocol.handshake")
class InterruptsAnotherTurn(AppServerHarness):
    """Sends the thread's id as the turn's."""

    def interrupt(self, turn):
        self.connection.request("turn/interrupt", {"threadId": turn.thread, "turnId": turn.thread})


@mutant("protocol.ignored-fields")
class SnakeCaseField(AppServerIsolation):
    """Spells a param as the config file does."""

    def thread_params(self, user_config):
        return super().thread_params(user_config) | {"developer_instructions": "Be brief."}


class VersionCheck(Harness):
    pattern = r".*?\d+\.\d+\.\d+.*"

    def spawn(self, process, arguments, env, cwd):
        banner = subprocess.run([self.codex, "--version"], env=env, capture_output=True, text=True).stdout
        if not re.fullmatch(self.pattern, banner.strip()):
            raise Failure(f"unsupported codex: {banner}")
        super().spawn(process, arguments, env, cwd)


@variant("protocol.*", passes={"protocol.version-banner"}, narrow=True)
class LenientVersionCheck(VersionCheck):
    """Looks for a version number anywhere in the banner."""


@mutant("protocol.version-banner", on=APP_SERVER)
class StrictVersionCheck(VersionCheck):
    """Takes nothing but `codex-cli X.Y.Z` for a version."""

    pattern = r"codex-cli \d+\.\d+\.\d+"


@mutant("protocol.placeholders", on=EXEC)
class NamesDefaultModel(ExecIsolation):
    def model(self):
        return super().model() or "default"


@mutant("protocol.placeholders", on=APP_SERVER, sweep=True)
class PrintsMissingInstructions(AppServerIsolation):
    def instructions(self):
        return str(super().instructions())


@mutant("protocol.image-input")
class SendsPathAsUrl(AppServerHarness):
    def turn_input(self, turn):
        text, *images = super().turn_input(turn)
        return [text, *({"type": "image", "url": image["path"]} for image in images)]
