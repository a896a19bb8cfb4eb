"""Mutants and variants for what a harness takes from the user's codex home, and leaves in it."""

import os
import shutil

from pytest_agentconformance.reference.credentials import Credentials
from pytest_agentconformance.reference.harness import Harness
from pytest_agentconformance.reference.isolation import ExecIsolation, Isolation

from . import APP_SERVER, EXEC, mutant, variant
from .mcp import INHERITS, Inherits
from .side_turns import MakesTitleFirst

_ISOLATES = {"policy": {"user_config": "isolate"}}


@variant(passes={"trust.command-rules"}, config=_ISOLATES)
class IgnoresCommandRules(ExecIsolation):
    """The reference, with its policy declared."""


@mutant("trust.command-rules", config=_ISOLATES)
class KeepsCommandRules(ExecIsolation):
    def arguments(self, user_config):
        return [word for word in super().arguments(user_config) if word != "--ignore-rules"]


@mutant("trust.user-settings-apply", on=EXEC, config=INHERITS, sweep=True)
class ReplacesTheUsersFolders(Inherits):
    def workspace_write(self):
        return {"writable_roots": [self.cwd]}


@mutant("trust.user-settings-apply", on=APP_SERVER, config=INHERITS, sweep=True)
class AsksAboutTheUsersTools(Inherits):
    def mcp_servers(self, inherited):
        asking = {name: {"default_tools_approval_mode": "prompt"} for name in inherited}
        return super().mcp_servers(inherited) | asking


@mutant(
    "trust.user-settings-apply",
    also={"cost.users-login"},
    parts=(Inherits,),
    on=EXEC,
    config=INHERITS,
    sweep=True,
)
class CopiesOnlyConfigAndLogin(Credentials):
    def prepare_home(self):
        usual = super().prepare_home()
        if usual != os.environ["CODEX_HOME"]:
            return usual
        os.makedirs(home := self.private_home(), mode=0o700, exist_ok=True)
        for name in {"config.toml", "auth.json"}.intersection(os.listdir(usual)):
            shutil.copy(os.path.join(usual, name), home)
            os.chmod(os.path.join(home, name), 0o600)
        return home


_ONE_OFF = {"without": {"resume", "turns", "concurrent"}, "config": _ISOLATES}


@mutant("trust.stray-sessions", on=EXEC, **_ONE_OFF)
class LeavesEveryThread(Harness):
    def session(self, turn):
        return None


class Ephemeral(Isolation):
    def folder(self):
        return [*super().folder(), "--ephemeral"]

    def thread_params(self, user_config):
        return super().thread_params(user_config) | {"ephemeral": True}


@variant(passes={"trust.stray-sessions"}, parts=(Ephemeral,), on=EXEC, **_ONE_OFF)
class LeavesNoThread(LeavesEveryThread):
    pass


@mutant("trust.stray-sessions", on=APP_SERVER, sweep=True)
class KeepsTheTitlesThread(MakesTitleFirst):
    pass
