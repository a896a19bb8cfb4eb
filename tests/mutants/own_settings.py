"""Harnesses that declare what they set by themselves."""

from pytest_agentconformance.reference.credentials import Credentials
from pytest_agentconformance.reference.exec import ExecHarness
from pytest_agentconformance.reference.isolation import AppServerIsolation, Isolation
from pytest_agentconformance.reference.usage import Meter

from . import APP_SERVER, EXEC, mutant, variant

RULE = "trust.own-settings"
_NETWORK = {"sandbox_workspace_write": {"network_access": True, "writable_roots": ["~/notes"]}}
_ALL = {"sandbox_mode": "workspace-write", "web_search": "disabled", "features": {"apps": False}}
_DECLARES = {"own_config": _ALL, "own_env": {"RUST_LOG": "error", "CODEX_HOME": "*", "NPM_TOKEN": False}}


class QuietensCodex(Credentials):
    def environment(self):
        return super().environment() | {"RUST_LOG": "error"}


@variant(passes={RULE}, parts=(QuietensCodex,), config=_DECLARES, on=APP_SERVER)
class KeepsSearchOff(Isolation):
    def config(self, user_config):
        return super().config(user_config) | {"web_search": "disabled"}


@mutant(RULE, config=_DECLARES, on=EXEC)
class ForgetsItsVariable(KeepsSearchOff):
    pass


@mutant(RULE, config={"own_config": _NETWORK}, sweep=True)
class UndoesNetworkInEachTurn(AppServerIsolation):
    """Opens the network in the thread's config, and then sends a sandbox policy without it."""

    def workspace_write(self):
        return super().workspace_write() | {"network_access": True, "writable_roots": ["~/notes"]}


@mutant(RULE, config={"own_config": {"model_reasoning_effort": "low"}}, on=EXEC, sweep=True)
class SetsItsEffortOnlyIfTheUserHasNone(Isolation):
    def config(self, user_config):
        usual = user_config.get("model_reasoning_effort", "low")
        return {"model_reasoning_effort": usual} | super().config(user_config)


@variant(passes={RULE}, config={"own_config": {"model_reasoning_summary": "concise"}}, sweep=True)
class AsksForSummariesInEachTurn(AppServerIsolation):
    def turn_params(self):
        return super().turn_params() | {"summary": "concise"}


@mutant(RULE, config={"own_env": {"PATH": False}}, on=EXEC, sweep=True)
class PassesOnWhatIsToStayOut(Credentials):
    pass


_FLAGS = {"own_args": ["--json", "--color"]}


@variant(passes={RULE}, config=_FLAGS, sweep=True)
class JoinsItsFlagToItsValue(ExecHarness):
    def turn_arguments(self, turn):
        return ["--color=never", *super().turn_arguments(turn)]


@mutant(RULE, config=_FLAGS)
class ForgetsItsFlag(ExecHarness):
    pass


_REPORTS = {"reports": ["text", "session", "usage", "cost_usd", "context_tokens"]}


@variant(passes={"exit.fields-filled"}, config=_REPORTS, on=APP_SERVER)
class FillsEveryField(Meter):
    pass


@mutant("exit.fields-filled", config=_REPORTS, on=APP_SERVER)
class LooksForTheContextUnderAnotherName(Meter):
    def context(self, usage):
        return usage.get("contextTokens")


_HELLO = {"initialize": {"clientInfo": {"name": "reference-*"}}, "config/read": {}}


@variant(passes={RULE}, config={"own_params": _HELLO}, on=APP_SERVER)
class SaysWhoItIs(Credentials):
    pass


@mutant(
    RULE, config={"own_params": _HELLO | {"turn/start": {"summary": "concise"}}}, on=APP_SERVER, sweep=True
)
class ForgetsAParam(Credentials):
    pass


@mutant(RULE, config={"own_params": {"account/read": {}}}, on=APP_SERVER, sweep=True)
class ForgetsARequest(Credentials):
    pass
