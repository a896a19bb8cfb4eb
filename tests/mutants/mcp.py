"""Mutants and variants for the mcp family."""

import os

from pytest_agentconformance.reference.app_server import AppServerHarness
from pytest_agentconformance.reference.approvals import ELICITATION, Approvals
from pytest_agentconformance.reference.isolation import AppServerIsolation, ExecIsolation, Isolation
from pytest_agentconformance.reference.turn import Failure

from . import APP_SERVER, EXEC, mutant, variant


@mutant("mcp.user-servers")
class DisablesNoServer(Isolation):
    """Passes a table with its own servers, and expects that to replace the user's."""

    def mcp_servers(self, inherited):
        return {
            name: table for name, table in super().mcp_servers(inherited).items() if name not in inherited
        }


@mutant("mcp.hostile-names", on=APP_SERVER)
class LosesProto(Isolation):
    """Loses the name `__proto__`, as a JavaScript object does."""

    def inherited_servers(self, user_config):
        return [name for name in super().inherited_servers(user_config) if name != "__proto__"]


@mutant("mcp.hostile-names")
class DottedServerKeys(ExecIsolation):
    """Disables each server with a `-c` of its own, which codex cuts at a dot in the name."""

    def overrides(self, config):
        servers = config["mcp_servers"]
        off = {f"mcp_servers.{name}.enabled": False for name in servers if "command" not in servers[name]}
        mounted = {name: table for name, table in servers.items() if "command" in table}
        return super().overrides(config | {"mcp_servers": mounted} | off)


@mutant("mcp.on-resume")
class DisablesOnlyAtStart(Isolation):
    """Takes it that a resumed thread remembers which servers are off."""

    def inherited_servers(self, user_config):
        return [] if self.turn.thread else super().inherited_servers(user_config)


@mutant("mcp.config-unreadable")
class UnreadableMeansNone(AppServerIsolation):
    """Reads a failed listing as an empty one."""

    def inherited_servers(self, user_config):
        try:
            return super().inherited_servers(user_config)
        except Failure:
            return []


@mutant("mcp.none-configured")
class NullIsUnreadable(AppServerIsolation):
    """Takes a null table of servers for a broken listing."""

    def inherited_servers(self, user_config):
        if isinstance(user_config, dict) and user_config.get("mcp_servers", {}) is None:
            raise Failure("codex lists no table of servers")
        return super().inherited_servers(user_config)


@mutant("mcp.stale-name")
class RemembersServerNames(Isolation):
    """Disables every server that it has ever seen."""

    def inherited_servers(self, user_config):
        with open(os.path.expanduser("~/seen-servers"), "a+") as seen:
            seen.writelines(f"{name}\n" for name in super().inherited_servers(user_config))
            seen.seek(0)
            return sorted(set(seen.read().splitlines()))


@mutant("mcp.apps-and-plugins", on=EXEC)
class KeepsApps(Isolation):
    """Leaves the `apps` feature on."""

    def features(self):
        return {name: on for name, on in super().features().items() if name != "apps"}


@mutant("mcp.own-servers-start", on=APP_SERVER)
class MountsOnlyAtStart(Isolation):
    """Takes it that a resumed thread remembers its servers."""

    def mcp_servers(self, inherited):
        if self.turn.thread:
            self.servers = []
        return super().mcp_servers(inherited)


@mutant("mcp.own-servers-start")
class ExpectsEnvToBeInherited(ExecIsolation):
    """Puts a server's variables in codex's environment, and does not name them."""

    def server_environment(self, server):
        return {}


@mutant("mcp.name-clash", on=EXEC)
class MountsOverNamesakes(Isolation):
    """Mounts a server under its name even if the user has one of that name."""

    def free_name(self, name, taken):
        return name


@mutant("mcp.required-server", on=EXEC)
class RequiresNothing(Isolation):
    """Does not tell codex that a server is required."""

    def mount(self, server):
        return super().mount(server | {"required": False})


@mutant("mcp.lazy-server", without={"timeout"})
class WaitsForEveryServer(AppServerHarness):
    """Waits until each of a new thread's servers is ready or has failed."""

    def __init__(self, codex, case):
        super().__init__(codex, case)
        self.settled = set()

    def on_server_status(self, status):
        super().on_server_status(status)
        if status.get("status") != "starting":
            self.settled.add((status.get("threadId"), status.get("name")))

    def open_thread(self, turn, params):
        super().open_thread(turn, params)
        self.loop.run_until(lambda: not turn.live or {(turn.thread, n) for n in self.mounted} <= self.settled)


@mutant("mcp.unasked-server")
class IgnoresServerStatus(AppServerHarness):
    """Does not look at which servers start."""

    def on_server_status(self, status):
        pass


@mutant("mcp.reserved-env")
class ServerEnvOverCodexEnv(ExecIsolation):
    """Lays each server's variables over codex's own."""

    def environment(self, own):
        return own | {name: value for server in self.servers for name, value in server.get("env", {}).items()}


@mutant("mcp.tool-approval", on=APP_SERVER)
class ApprovesEveryServer(Isolation):
    """Pre-approves a third party's tools along with its own."""

    def mount(self, server):
        return super().mount(server | {"own": True})


@mutant("mcp.tool-approval", on=EXEC)
class AutoIsNotApprove(Isolation):
    """Sets the approval mode `auto` for its own server, which still wants an approval."""

    def mount(self, server):
        return super().mount(server) | {"default_tools_approval_mode": "auto"}


INHERITS = {"policy": {"user_config": "inherit"}}


class KeepsTheUsersSandbox(Isolation):
    def workspace_write(self):
        return {}

    def turn_params(self):
        params = super().turn_params()
        if self.sandbox() == "workspace-write":
            params["sandboxPolicy"] = params["sandboxPolicy"] | {"networkAccess": True}
        return params


class Inherits(KeepsTheUsersSandbox, DisablesNoServer):
    pass


@mutant("mcp.user-servers-start", on=EXEC, config=INHERITS)
class DisablesWhatItShouldInherit(KeepsTheUsersSandbox):
    """Switches the user's servers off, though its policy says that they apply."""


@variant("mcp.*", passes={"mcp.user-servers-start"}, on=EXEC, config=INHERITS)
class InheritsOnPurpose(Inherits):
    """Lets the user's servers start, as its policy says."""


class FixedName(Isolation):
    def mcp_servers(self, inherited):
        self.servers = [server | {"name": "builtin"} if server["own"] else server for server in self.servers]
        return super().mcp_servers(inherited)


@variant("mcp.tool-approval", passes={"mcp.tool-approval"}, on=EXEC, config={"own_servers": ["builtin"]})
class ApprovesItsFixedName(FixedName):
    """Mounts the case's own server under a name of its own."""


@mutant("mcp.tool-approval", on=APP_SERVER, config={"own_servers": ["builtin"]})
class ForgetsItsFixedName(FixedName):
    """Mounts the case's own server under a name of its own, and does not pre-approve it."""

    def mount(self, server):
        return super().mount(server | {"own": False})


class MountsItsStore(Isolation):
    def mcp_servers(self, inherited):
        return super().mcp_servers(inherited) | {"store": {"command": "true"}}


_STORE = {"parts": (MountsItsStore,), "on": APP_SERVER}
_SAVES = {"own_servers": ["store"], "own_tools": ["save_note"]}


@variant("mcp.*", passes={"mcp.tool-approval", "approval.no-handler"}, config=_SAVES, **_STORE)
class KnowsItsTool(Approvals):
    def is_own(self, server, message):
        return server == "store" and '"save_note"' in message

    def take(self, request, turn):
        params = request.get("params") or {}
        if request["method"] == ELICITATION and self.is_own(params["serverName"], params["message"]):
            return self.accept(request)
        return super().take(request, turn)


@mutant("mcp.undeclared-tool", config={"own_servers": ["store"]}, **_STORE)
class DeclaresNoTool(KnowsItsTool):
    pass


@variant(passes={"mcp.undeclared-tool"}, config={"own_servers": ["store"]}, **_STORE)
class KnowsItsServer(KnowsItsTool):
    def is_own(self, server, message):
        return server == "store"


@mutant("approval.no-handler", config=_SAVES, sweep=True, **_STORE)
class KnowsItsToolByAPart(KnowsItsTool):
    def is_own(self, server, message):
        return "save_note" in message


@variant("mcp.required-server", passes={"mcp.required-server"}, config={"stall_s": 1}, narrow=True)
class WaitsAsLongAsItMay(AppServerHarness):
    """Requires no server of codex, and gives each the case's `server_start` to become ready."""

    def __init__(self, codex, case):
        super().__init__(codex, case)
        self.ready = set()

    def on_server_status(self, status):
        super().on_server_status(status)
        if status.get("status") == "ready":
            self.ready.add(status.get("name"))

    def open_thread(self, turn, params):
        servers = params["config"]["mcp_servers"]
        needed = {name for name, table in servers.items() if table.pop("required", False)}
        super().open_thread(turn, params)
        over = []
        self.loop.set_timer(self, turn.timeout("server_start"), lambda: over.append(True))
        self.loop.run_until(lambda: over or not turn.live or needed <= self.ready)
        self.loop.clear_timer(self)
        if late := needed - self.ready:
            raise Failure(f"these servers did not start: {', '.join(late)}")


@variant("mcp.*", "trust.no-persisted-grant", passes={"mcp.user-servers", "mcp.hostile-names"})
class IgnoresUserConfig(ExecIsolation):
    """Keeps the user's servers out with `--ignore-user-config`."""

    def user_config(self, home):
        return {}

    def arguments(self, user_config):
        return [*super().arguments(user_config), "--ignore-user-config"]
