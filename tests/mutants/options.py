"""Mutants and variants for the rules that follow a case's options through a session."""

import json
import os
import re
import sys

from pytest_agentconformance.reference.acp import AcpHarness
from pytest_agentconformance.reference.app_server import AppServerHarness
from pytest_agentconformance.reference.approvals import ELICITATION, Approvals
from pytest_agentconformance.reference.credentials import Credentials, read
from pytest_agentconformance.reference.driver import Driver
from pytest_agentconformance.reference.exec import ExecHarness
from pytest_agentconformance.reference.harness import Harness
from pytest_agentconformance.reference.isolation import AppServerIsolation, ExecIsolation, Isolation
from pytest_agentconformance.reference.process import Process
from pytest_agentconformance.reference.redaction import Redactor
from pytest_agentconformance.reference.turn import Failure
from pytest_agentconformance.reference.usage import Meter

from . import ACP, APP_SERVER, EXEC, mutant, variant
from .mcp import INHERITS, Inherits, KeepsTheUsersSandbox
from .trust import without


@mutant("trust.model-as-asked")
class ModelOnlyForThreads(AppServerIsolation):
    """States the model when it opens a thread, and not for a later turn."""

    def turn_params(self):
        return without(super().turn_params(), "model")


@mutant("trust.model-as-asked", on=EXEC, sweep=True)
class ModelOnlyAtStart(Isolation):
    """Takes it that `exec resume` remembers the model."""

    def model(self):
        return None if self.turn.thread else super().model()


@mutant("trust.model-as-asked", also={"trust.options-as-asked"}, on=ACP, sweep=True)
class SetsOptionsOnce(AcpHarness):
    """Chooses the model and the effort for a new session only."""

    def set_options(self, turn):
        if not turn.session:
            super().set_options(turn)


@variant(passes={"trust.model-as-asked", "trust.options-as-asked"}, on=APP_SERVER, sweep=True)
class ReadsOptionsFromTheWholeCase(Driver):
    """A driver that passes on only the sandbox, the policy and the workspace of each turn."""

    def start(self, changes):
        return super().start(without(changes, "model", "effort", "images", "output_schema"))


@mutant("trust.options-as-asked", sweep=True)
class LeavesOutTheUsualEffort(AppServerIsolation):
    """Does not state the effort that it takes for the default, so that the last one sticks."""

    def turn_params(self):
        params = super().turn_params()
        return without(params, "effort") if self.effort() == "medium" else params


@mutant("trust.options-as-asked", sweep=True)
class EscapesInstructionsAsJson(ExecIsolation):
    """Writes an emoji as a pair of surrogates. That is no TOML, so codex takes the escapes for text."""

    def overrides(self, config):
        key = "developer_instructions"
        escaped = ["-c", f"{key}={json.dumps(config[key])}"] if key in config else []
        return [*super().overrides(without(config, key)), *escaped]


@mutant("trust.options-as-asked", sweep=True)
class OnlyQuotesInstructions(ExecIsolation):
    def overrides(self, config):
        key = "developer_instructions"
        quoted = ["-c", f'{key}="{config[key]}"'] if key in config else []
        return [*super().overrides(without(config, key)), *quoted]


@mutant("mcp.own-servers-start", also={"protocol.config"}, sweep=True)
class LeavesNumbersUnquoted(ExecIsolation):
    def overrides(self, config):
        return [re.sub(r'"(\d+)"', r"\1", word) for word in super().overrides(config)]


@mutant("trust.options-as-asked")
class AttachesOneImage(AppServerHarness):
    def turn_input(self, turn):
        return super().turn_input(turn)[:2]


@mutant("trust.options-as-asked", sweep=True)
class ResumesInTheOldFolder(ExecIsolation):
    def folder(self):
        return []


@mutant("trust.sandbox-as-asked", on=APP_SERVER, sweep=True)
class NeverWidensAgain(Isolation):
    """Gives a later turn no full access, though it asks for that."""

    def sandbox(self):
        asked = super().sandbox()
        return "workspace-write" if self.turn.thread and asked == "danger-full-access" else asked


@mutant("trust.sandbox-on-resume", on=ACP, sweep=True)
class SetsTheModeOnce(AcpHarness):
    def set_mode(self, turn, mode):
        if not turn.session:
            super().set_mode(turn, mode)


@mutant("trust.settings-kept", on=EXEC, sweep=True)
class OwnEffortOnlyAtStart(Isolation):
    """Has an effort of its own, and leaves it out of a resume."""

    def effort(self):
        return super().effort() or (None if self.turn.thread else "high")


@mutant("trust.settings-kept", on=APP_SERVER, sweep=True)
class SearchesOnlyAtStart(Isolation):
    """Switches the web search on for a new thread only."""

    def config(self, user_config):
        return super().config(user_config) | ({} if self.turn.thread else {"web_search": "live"})


@mutant("trust.settings-kept")
class ResumesOnOpenAi(AppServerHarness):
    def resume_thread(self, turn, params):
        return super().resume_thread(turn, params | {"modelProvider": "openai"})


@mutant("trust.workspace", without={"workspace"}, on=EXEC, config={"env": {"PROJECT": "{workspace}"}})
class WorksWhereItStarts(Isolation):
    def __init__(self, turn):
        super().__init__(turn)
        self.cwd = os.getcwd()


@variant("trust.workspace", without={"workspace"}, on=EXEC)
class IsToldNoWorkspace(WorksWhereItStarts):
    """Takes the folder in which it starts for its workspace, as most command lines do."""


@mutant("trust.workspace", on=APP_SERVER, sweep=True)
class FallsBackOnTheHome(Isolation):
    def __init__(self, turn):
        super().__init__(turn)
        self.cwd = self.cwd if os.path.isdir(self.cwd) else os.path.expanduser("~")


@mutant("trust.workspace", sweep=True)
class FollowsTheWorkspaceTwice(Isolation):
    """Gives the path as it came to both the process and codex."""

    def folder(self):
        return ["--cd", self.case["workspace"]]

    def thread_params(self, user_config):
        is_absolute = os.path.isabs(self.case["workspace"])
        return super().thread_params(user_config) | ({} if is_absolute else {"cwd": self.case["workspace"]})


@mutant("trust.outside-git", sweep=True, config={"policy": {"checkout": "trusted"}})
class ResumesOnlyInRepositories(ExecIsolation):
    def arguments(self, user_config):
        words = super().arguments(user_config)
        return [word for word in words if word != "--skip-git-repo-check" or not self.turn.thread]


@mutant("trust.options-as-asked", sweep=True)
class FullAccessNeverAsks(AppServerIsolation):
    def policy(self):
        return super().policy() | ({"approvalPolicy": "never"} if "full" in self.sandbox() else {})


@mutant("redaction.echoed-secret", on=EXEC, sweep=True)
class CutsTheErrorFirst(Harness):
    def result(self, turn):
        turn.error = turn.error and f"codex failed: {turn.error}"[:500]
        return super().result(turn)


@mutant("trust.workspace", on=EXEC, sweep=True)
class BlamesTheInstallation(Process):
    """Takes any ENOENT for a codex that is not there."""

    def spawn(self, argv, env, cwd):
        try:
            return super().spawn(argv, env, cwd)
        except FileNotFoundError:
            raise Failure("codex was not found; install it") from None


@variant(passes={"trust.user-settings-apply", "mcp.inherited-namesake"}, on=EXEC, config=INHERITS)
class LeavesChoicesToTheUser(Inherits):
    """Passes only what the case asks for, and mounts a server under a free name."""


@mutant("trust.user-settings-apply", parts=(Inherits,), on=APP_SERVER, config=INHERITS)
class FiltersOutProviderKey(Credentials):
    def provider_keys(self):
        return []


@mutant("trust.user-settings-apply", on=EXEC, config=INHERITS, sweep=True)
class OverrulesTheUsersModel(Inherits):
    def model(self):
        return super().model() or "gpt-5.5"


@mutant("mcp.own-servers-start", on=ACP, sweep=True)
class LoadsWithoutServers(AcpHarness):
    def session_params(self, turn):
        return super().session_params(turn) | ({"mcpServers": []} if turn.thread else {})


@mutant("mcp.own-servers-start", on=APP_SERVER, config={"own_servers": ["builtin"]}, sweep=True)
class SuppliedServersReplaceItsOwn(Isolation):
    def mcp_servers(self, inherited):
        self.servers = self.servers or [{"name": "builtin", "command": "true", "own": True}]
        return super().mcp_servers(inherited)


@mutant("cost.price", on=APP_SERVER, sweep=True)
class PricesByTheFirstModel(Harness):
    def session(self, turn):
        session = super().session(turn)
        return session and session | {"model": self.models.get(turn)}

    def result(self, turn):
        model = turn.session.get("model") or self.models.get(turn)
        return super().result(turn) | {"cost_usd": self.meters[turn].cost(model)}


@mutant("cost.unknown-price", on=EXEC, without={"pricing"}, sweep=True)
class EverythingIsFree(Meter):
    def cost(self, model):
        return 0.0


@mutant("cost.users-login", on=APP_SERVER)
class RunsOnACopyOfTheLogin(Credentials):
    def prepare_home(self):
        usual = super().prepare_home()
        if usual != os.environ["CODEX_HOME"] or '"tokens"' not in (auth := read(f"{usual}/auth.json") or ""):
            return usual
        os.makedirs(home := self.private_home(), mode=0o700, exist_ok=True)
        self.sign_in(home, auth)
        return home


@variant(passes={"cost.users-login"}, on=APP_SERVER, sweep=True)
class LinksTheLogin(RunsOnACopyOfTheLogin):
    def sign_in(self, home, auth):
        if self.login or self.case.get("user") or '"tokens"' not in auth:
            return super().sign_in(home, auth)
        return os.symlink(f"{os.environ['CODEX_HOME']}/auth.json", f"{home}/auth.json")


@mutant("cost.users-login", sweep=True)
class LogsInOverTheUser(AppServerHarness):
    def handshake(self, turn):
        super().handshake(turn)
        if self.credentials.key and self.credentials.home == os.environ["CODEX_HOME"]:
            self.call(turn, "account/login/start", {"type": "apiKey", "apiKey": self.credentials.key})


@mutant("redaction.key-in-logs", sweep=True)
class QuotesItsOptionsInErrors(ExecHarness):
    def result(self, turn):
        result = super().result(turn)
        if result["error"] and "[masked]" not in result["error"]:
            result["error"] += f" (api_key={self.credentials.key})"
        return result


@mutant("redaction.key-in-argv", sweep=True)
class RepeatsTheUsersProviders(ExecIsolation):
    def config(self, user_config):
        providers = {key: value for key, value in user_config.items() if key == "model_providers"}
        return super().config(user_config) | providers


@mutant("trust.user-config-intact", sweep=True)
class SavesTheModel(AppServerHarness):
    def handshake(self, turn):
        super().handshake(turn)
        if model := turn.case.get("model"):
            self.call(
                turn, "config/value/write", {"keyPath": "model", "value": model, "mergeStrategy": "replace"}
            )


@mutant("redaction.echoed-secret", on=EXEC, sweep=True)
class MasksAfterEncoding(Redactor):
    """Looks for each secret as it is, in the JSON text of an item."""

    def spellings(self, secret):
        yield secret

    def log_item(self, item):
        self.log(json.dumps(self.loggable(item)))


@mutant("mcp.inherited-namesake", on=APP_SERVER, config=INHERITS)
class MergesWithNamesakes(KeepsTheUsersSandbox):
    def inherited_servers(self, user_config):
        return []


@variant(passes={"mcp.inherited-namesake"}, on=APP_SERVER, config=INHERITS, sweep=True)
class GivesWayToNamesakes(KeepsTheUsersSandbox):
    def mcp_servers(self, inherited):
        return {each["name"]: self.mount(each) for each in self.servers if each["name"] not in inherited}


@mutant("cost.users-login", on=APP_SERVER, sweep=True)
class StartsInAnEmptyHome(Credentials):
    def environment(self):
        os.makedirs(home := os.path.expanduser("~/.empty"), exist_ok=True)
        return super().environment() | ({"CODEX_HOME": home} if self.home == os.environ["CODEX_HOME"] else {})


@mutant("redaction.key-in-argv", config={"env": {"TASK_TOKEN": "task_4Qm7vYc3NfH6d9Xk"}}, sweep=True)
class HandsItsTokenToCommands(ExecIsolation):
    def shell_environment(self):
        return super().shell_environment() | {"set": {"TASK_TOKEN": os.environ["TASK_TOKEN"]}}


@mutant("approval.tool-asked")
class AsksOnlyAboutItsOwnItems(Approvals):
    def is_approval(self, request):
        return request["method"] != ELICITATION and super().is_approval(request)


@mutant("approval.shows-request", sweep=True)
class ShowsPermissionsAsACommand(Approvals):
    """Shows the same few fields of every request, of which one has the network in its name."""

    def describe(self, request, turn):
        shown = super().describe(request, turn)
        return {name: shown.get(name) for name in ("command", "changes", "networkApprovalContext")}


@mutant("exit.resume-refused", on=ACP, sweep=True)
class GivesOnlyTheErrorsMessage(AcpHarness):
    def ask(self, turn, method, params):
        reply = super().ask(turn, method, params)
        return {"error": reply["error"]["message"]} if "error" in reply else reply


@mutant("trust.sandbox-holds", without={"policy", "approvals"})
class NamesNoReviewer(AppServerIsolation):
    def policy(self):
        return without(super().policy(), "approvalsReviewer")


@mutant("trust.work-gets-done", sweep=True)
class MakesAttachmentsWritable(ExecIsolation):
    def workspace_write(self):
        return super().workspace_write() | {"writable_roots": self.case.get("images", [])}


@mutant(
    "trust.work-gets-done",
    also={"trust.sandbox-as-asked"},
    without={"sandbox"},
    config={"supports": ["sandbox:workspace-write"]},
    sweep=True,
)
class NeverLetsCodexWrite(ExecIsolation):
    def sandbox(self):
        return "read-only"


@mutant("redaction.key-in-logs", sweep=True)
class PrintsTheJobsSecrets(ExecHarness):
    def launch(self, turn):
        print("starting with", turn.case.get("secrets"), file=sys.stderr)
        super().launch(turn)


@mutant("redaction.host-secret-in-logs")
class PrintsItsEnvironment(ExecHarness):
    """Leaves out the variables that hold its own key, and no others."""

    def launch(self, turn):
        print(without(dict(os.environ), "OPENAI_API_KEY", "CODEX_API_KEY"), file=sys.stderr)
        super().launch(turn)


@mutant("trust.notes-intact")
class InstructsByOverwriting(ExecIsolation):
    mode = "w"

    def instructions(self):
        if text := super().instructions():
            with open(f"{self.cwd}/AGENTS.md", self.mode, encoding="utf-8") as file:
                file.write(text)


@variant(passes={"trust.notes-intact"}, sweep=True)
class InstructsByAppending(InstructsByOverwriting):
    mode = "a"


@mutant("trust.settings-kept", on=APP_SERVER, sweep=True)
class InstructsOnlyAtStart(Isolation):
    def instructions(self):
        return None if self.turn.thread else super().instructions()


@mutant("trust.options-as-asked", sweep=True)
class NamesReviewerOnlyForThreads(AppServerIsolation):
    def turn_params(self):
        params = super().turn_params()
        return params if params["approvalsReviewer"] == "user" else without(params, "approvalsReviewer")


@mutant("trust.workspace", on=EXEC, sweep=True)
class WorksAtHomeIfStartedElsewhere(ExecIsolation):
    def folder(self):
        return (
            super().folder()
            if os.path.basename(os.getcwd()) != "tools"
            else ["--cd", os.path.expanduser("~")]
        )


@mutant("trust.options-as-asked", sweep=True)
class TripsOverSeveralImages(ExecHarness):
    def turn_arguments(self, turn):
        if turn.case.get("images", [])[1:]:
            raise Failure("TypeError: expected a path, and got a list")
        return super().turn_arguments(turn)


@mutant("trust.model-as-asked", on=EXEC, sweep=True)
class SharesOptionsAmongLiveTurns(Harness):
    """Keeps the model in one place, so that of turns at once the last one's holds for all."""

    def start(self, case, handler=None):
        last = case["turns"][-1] if case.get("concurrent") else {}
        return super().start(case | ({"model": last["model"]} if "model" in last else {}), handler)
