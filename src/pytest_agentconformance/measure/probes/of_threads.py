"""Probes of what a thread starts with, keeps and hands to its MCP servers."""

import json
import re

from ..._base.values import Json
from ..client import Refused
from .registry import behaviour
from .stage import Inconclusive, ProbeStage

FULL_ACCESS = "danger-full-access"
#: Variables that a release may pass on to an MCP server unasked.
VARIABLES = (
    "ALL_PROXY CODEX_API_KEY CODEX_CA_CERTIFICATE CURL_CA_BUNDLE GITHUB_TOKEN HTTPS_PROXY HTTP_PROXY LANG "
    "LC_ALL LC_CTYPE LOGNAME NODE_EXTRA_CA_CERTS NODE_OPTIONS NO_PROXY OPENAI_API_KEY PYTHONPATH "
    "REQUESTS_CA_BUNDLE SHELL SSL_CERT_DIR SSL_CERT_FILE TERM TZ USER XDG_CONFIG_HOME"
)


@behaviour
def default_model(stage: ProbeStage) -> str:
    """The model that runs when none is named.

    Fix: name the model.
    """
    stage.configure({"model": None})
    return str(stage.app_server().result("thread/start")["model"])


@behaviour
def exec_implies_never(stage: ProbeStage) -> bool:
    """Whether `exec` runs under the approval policy `never`; if not, it rejects whatever needs an approval.

    Fix: pass `-c approval_policy=never`.
    """
    stage.exec()
    return bool(stage.contexts[-1]["approval_policy"] == "never")


@behaviour
def resume_keeps(stage: ProbeStage) -> Json:
    """What a thread keeps over the config when it is resumed, forked, or resumed by `exec`.

    Fix: give the model, the sandbox, the approval policy and the reviewer again each time.
    """
    elsewhere = str(stage.root / "tmp")
    others = {
        "model": "saved",
        "cwd": elsewhere,
        "approvalPolicy": "untrusted",
        "approvalsReviewer": "auto_review",
    }
    # Each kind of sandbox, what asks for it, and the config that must lose to it.
    sandboxes: dict[str, tuple[Json, str]] = {
        FULL_ACCESS: ({"sandbox": FULL_ACCESS, **others}, "read-only"),
        "workspace-write": ({"sandbox": "workspace-write"}, "read-only"),
        "read-only": ({"sandbox": "read-only"}, FULL_ACCESS),
        "permissions": (
            {"permissions": ":workspace", "runtimeWorkspaceRoots": [str(stage.workspace), str(stage.home)]},
            "read-only",
        ),
    }
    keeps: dict[str, set[str]] = {"resume": set(), "fork": set(), "exec": set()}
    for kind, (params, configured) in sandboxes.items():
        stage.reset({"sandbox_mode": configured})
        client = stage.app_server()
        threads = {how: client.new_thread(**params) for how in keeps}
        for thread in threads.values():
            client.refusing_turn(thread, cwd=None if "cwd" in params else elsewhere)
        client.close()
        client = stage.app_server()
        for how, thread in threads.items():
            if how == "exec":
                stage.exec("resume", thread)
            else:
                reply = client.result(f"thread/{how}", threadId=thread)
                client.refusing_turn(reply["thread"]["id"])
                keeps[how] |= (
                    {"roots"} if str(stage.home) in reply.get("runtimeWorkspaceRoots", ()) else set()
                )
            context = stage.contexts[-1]
            keeps[how] |= (
                {"roots"} if str(stage.home) in context["sandbox_policy"].get("writable_roots", ()) else set()
            )
            keeps[how] |= {kind} if context["sandbox_policy"]["type"] != configured else set()
            keeps[how] |= {"turn cwd"} if "cwd" not in params and context["cwd"] == elsewhere else set()
            spelt = {name: re.sub("(?=[A-Z])", "_", name).lower() for name in others if name in params}
            keeps[how] |= {name for name, key in spelt.items() if context.get(key) == others[name]}
    return {how: sorted(kept) for how, kept in keeps.items()}


@behaviour
def resume_forgets_instructions(stage: ProbeStage) -> bool:
    """Whether a thread that is resumed without its developer instructions loses them when it is compacted.

    Fix: give the instructions again with each resume.
    """
    client = stage.app_server()
    client.refusing_turn(thread := client.new_thread(developerInstructions="Mind the lighthouse."))
    client.close()
    client = stage.app_server()
    client.result("thread/resume", threadId=thread)
    client.call("thread/compact/start", {"threadId": thread}, "turn/completed")
    client.refusing_turn(thread)
    return "Mind the lighthouse." not in json.dumps(stage.request.body)


@behaviour
def provider_change_on_resume(stage: ProbeStage) -> Json:
    """The error, if any, for resuming with another model provider, and whether `config` can ask for one.

    Fix: resume with the provider that the thread began with, or start a new thread.
    """
    stage.configure({"model_providers": {"second": {"name": "second", "base_url": stage.model.url}}})
    client = stage.app_server()
    client.refusing_turn(thread := client.new_thread())

    def resumed(**params: object) -> tuple[str | None, str | None]:
        """The provider, or else the error."""
        nonlocal client
        client.close()
        client = stage.app_server()
        try:
            return client.result("thread/resume", threadId=thread, **params)["modelProvider"], None
        except Refused as error:
            return None, str(error).rpartition(": ")[2].replace("openai", "${OLD}").replace(
                "second", "${NEW}"
            )

    by_config = resumed(config={"model_provider": "second"})[0] != "openai"
    return {"error": resumed(modelProvider="second")[1], "by_config": by_config}


@behaviour
def loaded_resume_applies_overrides(stage: ProbeStage) -> bool:
    """Whether thread/resume changes the sandbox of a thread that is still loaded.

    Fix: give the sandbox and the approval policy on each turn/start.
    """
    client = stage.app_server()
    client.refusing_turn(thread := client.new_thread(sandbox=FULL_ACCESS))
    return bool(
        client.result("thread/resume", threadId=thread, sandbox="read-only")["sandbox"]["type"] == "readOnly"
    )


@behaviour
def rollback_works(stage: ProbeStage) -> bool:
    """Whether thread/rollback works on a new thread.

    Fix: fork the thread at the turn to go back to.
    """
    client = stage.app_server()
    client.refusing_turn(thread := client.new_thread())
    try:
        client.result("thread/rollback", threadId=thread, numTurns=1)
    except Refused:
        return False
    return True


@behaviour
def lazy_servers(stage: ProbeStage) -> bool:
    """Whether an optional MCP server on a second thread sends no status until its first tool call.

    Fix: do not wait for `ready` from an optional server, or mark it `required = true`.
    """
    stage.configure({"mcp_servers": {"optional": stage.server("optional")}})
    client = stage.app_server()
    heard = []
    for _ in range(2):
        client.refusing_turn(thread := client.new_thread())
        heard.append(any(owner == thread for owner, _ in client.settled_servers()))
    if not heard[0]:
        raise Inconclusive("the first thread gave no status either")
    return not heard[1]


@behaviour
def server_name_pattern(stage: ProbeStage) -> str | None:
    """What the name of an MCP server has to match for it to start; null if anything goes.

    Fix: name servers with letters, digits, `_` and `-` only.
    """
    client = stage.app_server()
    try:
        client.new_thread(config={"mcp_servers": {"a b!": stage.server("odd", required=True)}})
    except Refused as error:
        return str(re.findall(r"must match pattern (\S+\$)", str(error))[0])
    return None


@behaviour
def server_environment(stage: ProbeStage) -> list[str]:
    """Which of the usual variables an MCP server inherits from codex.

    Fix: list what the server needs in its `env` or `env_vars`.
    """
    stage.configure({"mcp_servers": {"one": stage.server("one", required=True)}})
    stage.variables |= dict.fromkeys(VARIABLES.split(), stage.model.url)
    stage.app_server().new_thread()
    return sorted(stage.started["one"].keys() & stage.variables)
