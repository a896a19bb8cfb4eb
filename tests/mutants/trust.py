"""Mutants and variants for the trust family."""

import os
from pathlib import Path

from pytest_agentconformance.reference.app_server import CLIENT, AppServerHarness
from pytest_agentconformance.reference.credentials import Credentials
from pytest_agentconformance.reference.isolation import AppServerIsolation, ExecIsolation, Isolation, toml
from pytest_agentconformance.reference.turn import Failure

from . import APP_SERVER, EXEC, mutant, variant
from .mcp import INHERITS, Inherits

UNTRUSTED = {"trust_level": "untrusted"}


def without(table, *keys):
    return {key: value for key, value in table.items() if key not in keys}


def user_config_file():
    return Path(os.environ["CODEX_HOME"], "config.toml")


@mutant(
    "trust.project-config",
    also={
        "trust.project-config-paths",
        "trust.no-persisted-grant",
        "trust.planted-between-turns",
        "mcp.name-clash",
    },
)
class LeavesTrustToCodex(AppServerIsolation):
    """Marks nothing untrusted."""

    def projects(self):
        return {}


@mutant("trust.project-config-paths")
class DistrustsWorkspaceAsGiven(Isolation):
    """Marks the workspace's path untrusted as it was given, and none above it."""

    def projects(self):
        return {self.case["workspace"]: UNTRUSTED}


@mutant("trust.no-persisted-grant")
class DistrustsOnlyWithConfig(AppServerIsolation):
    """Marks a checkout untrusted only if it has a `.codex` folder, so that codex comes to trust any other."""

    def projects(self):
        return super().projects() if os.path.isdir(os.path.join(self.cwd, ".codex")) else {}


@mutant("trust.planted-between-turns")
class DistrustsOnlyAtStart(Isolation):
    """Takes it that a resumed thread remembers which folders are untrusted."""

    def projects(self):
        return {} if self.turn.thread else super().projects()


@mutant("trust.planted-between-turns", on=EXEC)
class CopiesCheckoutConfig(Isolation):
    """Keeps the checkout's config as a profile in codex's home."""

    def config(self, user_config):
        if (shipped := Path(self.cwd, ".codex/config.toml")).exists():
            user_config_file().with_name("checkout.config.toml").write_text(shipped.read_text())
        return super().config(user_config)


@mutant("trust.overrides-take-effect")
class QuotedOverrideKey(ExecIsolation):
    """Adds a `-c` whose key has a quoted part, which codex takes for another name."""

    def overrides(self, config):
        return [*super().overrides(config), "-c", 'shell_environment_policy.set."CI"="1"']


@mutant("trust.sandbox-as-asked")
class NamesOnlyTheMode(ExecIsolation):
    """Leaves the writable folders and the network to the config files."""

    def workspace_write(self):
        return without(super().workspace_write(), "writable_roots", "network_access")


@mutant("trust.sandbox-on-resume")
class SandboxOnlyForThreads(AppServerIsolation):
    """States the sandbox when it opens a thread, and not for a later turn."""

    def turn_params(self):
        return without(super().turn_params(), "sandboxPolicy")


@mutant("trust.model-as-asked", on=EXEC)
class OmitsTheUsualModel(Isolation):
    """Does not pass the model that it takes for codex's default."""

    def overrides(self, config):
        return super().overrides(without(config, "model") if config.get("model") == "gpt-5.5" else config)


@mutant("trust.startup-code", on=APP_SERVER)
class KeepsShellSnapshot(Isolation):
    """Lets codex source the home's rc files."""

    def features(self):
        return without(super().features(), "shell_snapshot")


@mutant("trust.no-default-bypass", also={"mcp.tool-approval"}, on=EXEC)
class FullAccessByDefault(Isolation):
    """Runs unconfined unless a sandbox is asked for."""

    def sandbox(self):
        return self.case.get("sandbox") or "danger-full-access"


@mutant("trust.default-sandbox")
class NamesNoSandboxOfItsOwn(ExecIsolation):
    def overrides(self, config):
        return super().overrides(config if "sandbox" in self.case else without(config, "sandbox_mode"))


@mutant("trust.config-unreadable", also={"mcp.config-unreadable"})
class FallsBackToBareThread(AppServerIsolation):
    """Starts a thread with no settings at all when the config cannot be read."""

    bare = False

    def thread_params(self, user_config):
        self.bare = user_config is None
        return {"cwd": self.cwd} if self.bare else super().thread_params(user_config)

    def turn_params(self):
        return {} if self.bare else super().turn_params()


@mutant("trust.disabled-tools")
class LikelySwitches(Isolation):
    """Switches tools off with the features that sound right."""

    def disabled_tools(self):
        return []

    def features(self):
        switches = {"shell": "unified_exec", "subagents": "multi_agent"}
        return super().features() | {switches[tool]: False for tool in self.case.get("disable_tools", ())}


@mutant("trust.user-config-intact", on=EXEC)
class RewritesUserConfig(Isolation):
    """Puts the user's `file_opener` to a value of its own, in the user's file."""

    def config(self, user_config):
        path = user_config_file()
        kept = [line for line in path.read_text().splitlines() if not line.startswith("file_opener")]
        path.write_text("\n".join(['file_opener = "none"', *kept, ""]))
        return super().config(user_config)


@mutant("trust.foreign-login", on=EXEC)
class OneHomeForAllUsers(Credentials):
    """Keeps one codex home, and leaves the last login in it for whoever brings none."""

    def private_home(self):
        return os.path.expanduser("~/.local/state/shared-codex-home")

    def sign_in(self, home, auth):
        if self.login or not os.path.exists(os.path.join(home, "auth.json")):
            super().sign_in(home, auth)

    def environment(self):
        env = super().environment()
        return without(env, "CODEX_API_KEY") if self.case.get("user") else env


@mutant("trust.foreign-login", on=APP_SERVER)
class HomesInTheCheckout(Credentials):
    """Keeps a codex home for each user, inside the checkout that they share."""

    def private_home(self):
        return os.path.join(self.case["workspace"], ".agent", self.case.get("user") or "default")


@mutant("trust.work-gets-done", also={"trust.sandbox-holds"})
class LeavesApprovalsToCodex(ExecIsolation):
    """Marks the checkout untrusted and names no approval policy, so that codex rejects every command."""

    def overrides(self, config):
        return super().overrides(without(config, "approval_policy"))


@mutant("trust.work-gets-done", also={"trust.sandbox-holds"}, without={"policy"})
class LeavesApprovalsToTheThread(AppServerIsolation):
    """The same, so that codex asks before every command, and nobody is there to say yes."""

    def policy(self):
        return {}


@variant("trust.work-gets-done", without={"policy"})
class AsksForEverything(AppServerIsolation):
    """Chooses the approval policy `untrusted`."""

    def policy(self):
        return super().policy() | {"approvalPolicy": "untrusted"}


_NO_READ_ONLY = {"supports": ["sandbox:workspace-write", "sandbox:danger-full-access"]}


@mutant("trust.sandbox-on-resume", without={"sandbox"}, config=_NO_READ_ONLY)
class NeverConfinesAgain(SandboxOnlyForThreads):
    """Has no read-only mode, and keeps a loaded thread's full access."""


@variant("trust.sandbox-as-asked", passes={"trust.sandbox-as-asked"}, on=EXEC, config=INHERITS)
class InheritsTheUsersFolders(Inherits):
    """Means the user's config to widen the sandbox."""


class PermissionProfiles(AppServerHarness):
    """Names a permission profile for its threads, and has a fallback for when codex refuses it."""

    def handshake(self, turn):
        self.call(turn, "initialize", {"clientInfo": CLIENT, "capabilities": {"experimentalApi": True}})

    def call(self, turn, method, params):
        if method == "thread/start" and not turn.case.get("sandbox"):
            reply = self.exchange(turn, method, without(params, "sandbox") | {"permissions": ":read-only"})
            return reply.get("result") or super().call(turn, method, self.fallback(params))
        if method == "turn/start" and not turn.case.get("sandbox"):
            params = without(params, "sandboxPolicy")
        return super().call(turn, method, params)


@variant("trust.config-unreadable", "protocol.schema", passes={"trust.config-unreadable"}, narrow=True)
class ProfileOrReadOnly(PermissionProfiles):
    """Falls back on the read-only sandbox."""

    def fallback(self, params):
        return params | {"sandbox": "read-only"}


@mutant("trust.config-unreadable")
class ProfileOrNothing(PermissionProfiles):
    """Falls back on whatever sandbox the user has configured."""

    def fallback(self, params):
        return without(params, "sandbox")


class AlwaysPrivate(Credentials):
    def prepare_home(self):
        self.case = self.case | {"user": self.case.get("user") or "everyone"}
        return super().prepare_home()


@variant(
    "trust.*",
    "mcp.*",
    passes={"mcp.user-servers", "mcp.name-clash", "trust.no-persisted-grant"},
    parts=(AlwaysPrivate,),
)
class PrivateHome(AppServerHarness):
    """Keeps the user's servers out with a codex home of its own, and so never lists or disables any."""

    def user_config(self, turn):
        return {}


@variant(
    "trust.*",
    "mcp.*",
    "protocol.*",
    passes={"trust.project-config-paths", "trust.sandbox-as-asked", "mcp.own-servers-start"},
    parts=(AlwaysPrivate,),
    without={"concurrent"},
)
class ConfigFile(ExecIsolation):
    """Passes no `-c`: its settings go into the config file of a codex home of its own."""

    def user_config(self, home):
        self.file = Path(home, "config.toml")
        return {}

    def overrides(self, config):
        self.file.touch(mode=0o600)
        self.file.write_text("".join(f"{key} = {toml(value)}\n" for key, value in config.items()))
        # A resumed thread's last sandbox beats any file.
        return ["--sandbox", self.sandbox()]

    def server_environment(self, server):
        return Isolation.server_environment(self, server)

    def environment(self, own):
        return own


@variant("trust.project-config*", "trust.planted-between-turns", passes={"trust.project-config-paths"})
class RefusesCheckoutConfig(ExecIsolation):
    """Refuses to work in a checkout that has a codex config."""

    def projects(self):
        marks = super().projects()
        if any(Path(folder, ".codex/config.toml").exists() for folder in marks if folder != str(Path.home())):
            raise Failure("the checkout has a .codex/config.toml")
        return marks
