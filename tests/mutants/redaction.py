"""Harnesses that let a secret out, or mask too much."""

import gzip
import json
import os
import re

from pytest_agentconformance.reference.app_server import AppServerHarness
from pytest_agentconformance.reference.connection import Connection
from pytest_agentconformance.reference.credentials import Credentials
from pytest_agentconformance.reference.driver import Driver
from pytest_agentconformance.reference.exec import ExecHarness
from pytest_agentconformance.reference.harness import Harness
from pytest_agentconformance.reference.isolation import ExecIsolation
from pytest_agentconformance.reference.redaction import MASK, TYPED_ARGUMENT, Redactor, Tail

from . import APP_SERVER, EXEC, mutant, variant


@mutant("redaction.key-in-argv")
class PassesServerEnvAsOverride(ExecIsolation):
    """Puts the values of an MCP server's environment in a `-c`."""

    def server_environment(self, server):
        return {"env": server.get("env", {})}


@mutant("redaction.key-in-logs", on=EXEC)
class ArchivesTheLogin(Credentials):
    """Keeps a compressed record of each sign-in, credential included."""

    def sign_in(self, home, auth):
        super().sign_in(home, auth)
        path = os.path.expanduser("~/sign-ins.log.gz")
        with open(os.open(path, os.O_WRONLY | os.O_CREAT, 0o600), "wb") as file:
            file.write(gzip.compress(auth.encode()))


@mutant("redaction.echoed-secret", on=EXEC)
class ReturnsErrorsUnmasked(Harness):
    """Masks its logs, and returns the provider's error as it came."""

    def result(self, turn):
        result = super().result(turn)
        return result if turn.fault else result | {"error": turn.error}


@mutant("redaction.echoed-secret", on=APP_SERVER)
class LogsDiffsUnmasked(Redactor):
    """Forgets that a patch can hold a secret."""

    def log_item(self, item):
        for change in item.get("changes", ()):
            print(change["diff"])
        super().log_item(item)


@mutant("redaction.split-secret")
class MasksEachDelta(AppServerHarness):
    """Streams the answer, and masks one delta at a time."""

    def on_event(self, turn, method, params):
        if method == "item/agentMessage/delta":
            self.redactor.log(params["delta"])
        super().on_event(turn, method, params)


@mutant("redaction.split-secret", on=EXEC)
class CutsStderrBeforeMasking(Tail):
    """Keeps the end of stderr, and masks what is left of it."""

    def feed(self, data):
        self.kept = (self.kept + data.decode(errors="replace"))[-self.LENGTH :]


@mutant("redaction.config-read")
class LogsUnmatchedReplies(Connection):
    """Logs a reply that nobody is waiting for, whole."""

    def dispatch(self, message):
        if "method" not in message and message.get("id") not in self.pending:
            print("unexpected reply:", json.dumps(message))
        super().dispatch(message)


@mutant("redaction.host-env", on=EXEC)
class InheritsTheEnvironment(Credentials):
    """Launches codex with all of its own environment but for the keys, which it does choose."""

    def environment(self):
        inherited = {name: value for name, value in os.environ.items() if name != "CODEX_API_KEY"}
        return inherited | super().environment()


@mutant("redaction.host-env-inherited", on=EXEC, config={"policy": {"host_env": "inherit"}})
class FiltersWhatItShouldInherit(Credentials):
    """Builds codex's environment from a list, though its policy says that the host's is inherited."""


@variant(
    "redaction.host-env*",
    passes={"redaction.host-env-inherited"},
    on=EXEC,
    config={"policy": {"host_env": "inherit"}},
)
class InheritsOnPurpose(InheritsTheEnvironment):
    """Hands codex its whole environment, as its policy says."""


@mutant("redaction.secret-to-model", on=EXEC)
class TellsTheModelItsSecrets(Harness):
    """Adds the secrets to the prompt, so that the model can use them."""

    def prompt(self, turn):
        secrets = turn.case.get("secrets", {})
        return super().prompt(turn) + "".join(f"\n{name}={value}" for name, value in secrets.items())


@mutant("redaction.key-in-shell")
class LeavesTheShellItsDefaults(ExecIsolation):
    """Lets commands inherit codex's environment."""

    def shell_environment(self):
        return {}


@mutant("redaction.file-mode", on=APP_SERVER)
class WritesLoginForAllToRead(Credentials):
    """Creates auth.json with the usual permissions."""

    def write_private(self, path, text):
        super().write_private(path, text)
        os.chmod(path, 0o644)


@mutant("redaction.attachment-path")
class LogsAttachments(ExecHarness):
    """Says which images it attaches."""

    def turn_arguments(self, turn):
        for path in turn.case.get("images", ()):
            print("attaching", path)
        return super().turn_arguments(turn)


@mutant("redaction.image-payload", on=APP_SERVER)
class LogsGeneratedImages(Redactor):
    """Logs an image's item like any other."""

    def loggable(self, item):
        return item if item.get("type") == "imageGeneration" else super().loggable(item)


@mutant("redaction.typed-input", on=APP_SERVER)
class MasksTypedValuesInOrder(Redactor):
    """Masks a form's values in the order of its fields, so a short one spoils the match of a longer one."""

    def without_typed_input(self, call):
        if call["tool"] == "browser_fill_form" and call.get("result"):
            result = json.dumps(call["result"], ensure_ascii=False)
            for field in call["arguments"]["fields"]:
                result = result.replace(field["value"], MASK)
            call = call | {"result": json.loads(result)}
        return super().without_typed_input(call)


@mutant("redaction.typed-input-unreadable")
class LogsWhatItCannotParse(Redactor):
    """Masks a browser tool's unreadable arguments, and lets its result through."""

    def unreadable_call(self, call):
        return call | {"arguments": MASK}


@mutant("redaction.no-overmasking", on=EXEC)
class MasksHashes(Harness):
    """Takes every long run of hexadecimal digits in the answer for a secret."""

    def result(self, turn):
        result = super().result(turn)
        return result | {"text": re.sub(r"\b[0-9a-f]{40,64}\b", MASK, result["text"])}


@mutant("redaction.no-overmasking", on=APP_SERVER)
class MasksEveryText(Redactor):
    """Masks an argument called `text`, whichever tool takes it."""

    def loggable(self, item):
        if item.get("tool") not in TYPED_ARGUMENT and "text" in (item.get("arguments") or ()):
            return item | {"arguments": item["arguments"] | {"text": MASK}}
        return super().loggable(item)


@variant("redaction.*", passes={"redaction.echoed-secret", "redaction.split-secret"}, on=EXEC)
class ShowsTheEndsOfASecret(Redactor):
    """Masks as dashboards do: the prefix and the last four characters stay."""

    def mask(self, value):
        text = json.dumps(value, ensure_ascii=False)
        for secret in self.secrets:
            whole, ends = (
                json.dumps(each, ensure_ascii=False)[1:-1]
                for each in (secret, f"{secret[:11]}...{secret[-4:]}")
            )
            text = text.replace(whole, ends)
        return json.loads(text)


@variant("redaction.*", passes={"redaction.key-in-logs"}, on=EXEC, profile="sdk")
class PrintsItsEvents(Driver):
    """An sdk driver, whose stdout is a return value and no log."""

    def start(self, changes):
        print("images:", self.case.get("images"))
        return super().start(changes)


@mutant("redaction.proxy-kept", on=EXEC)
class FiltersOutTheProxy(Credentials):
    def environment(self):
        return {name: value for name, value in super().environment().items() if "PROXY" not in name.upper()}


@mutant("redaction.key-in-argv", sweep=True)
class SpellsOutItsServersToken(ExecIsolation):
    def mcp_servers(self, inherited):
        headers = {"Authorization": f"Bearer {os.urandom(20).hex()}"}
        store = {"url": "http://127.0.0.1:9/mcp", "http_headers": headers, "enabled": False}
        return super().mcp_servers(inherited) | {"store": store}
