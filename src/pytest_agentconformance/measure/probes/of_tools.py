"""Probes of the tools that the model is offered, and of what happens when it calls them."""

from itertools import product

from ..._base.values import Json
from ...fake_servers.codex_config.decisions import GRANULAR_SWITCH
from ...fake_servers.codex_config.overrides import parse_override
from ...fake_servers.codex_config.release import UNKNOWN
from ...fake_servers.codex_config.sandbox import POLICY_TYPES
from ..client import Client
from .registry import behaviour
from .stage import MODEL, TOOL, Inconclusive, ProbeStage, Request, function_call

STRANGE_MODEL = "unheard-of"
SWITCHES = {
    "shell": ("features.shell_tool=false", "features.unified_exec=false"),
    "subagents": ("agents.enabled=false", "agents.max_depth=0", "features.multi_agent=false"),
}
POLICIES = {
    **{name: name for name in ("untrusted", "on-request", "never")},
    "granular-on": {"granular": dict.fromkeys(GRANULAR_SWITCH.values(), True)},
    "granular-off": {"granular": dict.fromkeys(GRANULAR_SWITCH.values(), False)},
}


def _request(stage: ProbeStage, client: Client, model: str | None, *overrides: str) -> Request:
    stage.requests.clear()
    client.refusing_turn(
        client.new_thread(model=model, ephemeral=True, config=dict(map(parse_override, overrides)))
    )
    return stage.request


@behaviour
def tools_offered(stage: ProbeStage) -> Json:
    """The tools that the default model, and one with plain tools, are offered when nothing is configured.

    Fix: switch off the features whose tools the model must not have.
    """
    stage.configure({"model": None})
    client = stage.app_server()
    models = {"default model": None, MODEL: MODEL}
    return {label: sorted(_request(stage, client, model).tools) for label, model in models.items()}


@behaviour
def tool_switches(stage: ProbeStage) -> Json:
    """The settings that take away the shell, the default model's subagents, and those of `multi_agent`.

    Fix: set `features.shell_tool = false` and `agents.enabled = false`.
    """
    stage.configure({"model": None})
    client = stage.app_server()
    if _request(stage, client, None).kinds != list(SWITCHES):
        raise Inconclusive("the default model lacks the shell or subagents to begin with")

    def removing(kind: str, model: str | None) -> list[str]:
        return [
            switch for switch in SWITCHES[kind] if kind not in _request(stage, client, model, switch).kinds
        ]

    return {
        "shell": removing("shell", None),
        "subagents always": removing("subagents", None),
        "subagents multi_agent": removing("subagents", STRANGE_MODEL),
    }


@behaviour
def subagents_by_model(stage: ProbeStage) -> Json:
    """Whether a model has subagents `always`, with the feature `multi_agent`, or `never`; `*` is any other.

    Fix: set `agents.enabled = false` to take them from every model.
    """
    client = stage.app_server()

    def family(model: str) -> str:
        for name, state in {"always": "false", "multi_agent": "true"}.items():
            if "subagents" in _request(stage, client, model, f"features.multi_agent={state}").kinds:
                return name
        return "never"

    models = [model["id"] for model in client.result("model/list", includeHidden=True)["data"]]
    return {model: family(model.replace("*", STRANGE_MODEL)) for model in sorted([*models, "*"])}


@behaviour
def subagent_namespace(stage: ProbeStage) -> str | None:
    """The namespace of the tools of `multi_agent`, which most models see only once they search for them.

    Fix: name no subagent tool in a prompt.
    """
    tools = _request(stage, stage.app_server(), STRANGE_MODEL, "features.multi_agent=true").tools
    return next((name.rpartition(".")[0] for name in tools if name.endswith(".spawn_agent")), None)


@behaviour
def subagents_shown_after_model_change(stage: ProbeStage) -> bool:
    """Whether the default model is shown the subagents of a thread that began with those of `multi_agent`.

    Fix: start a new thread for another model.
    """
    stage.configure({"model": None})
    client = stage.app_server()
    default = client.result("thread/start", ephemeral=True)["model"]
    client.refusing_turn(thread := client.new_thread(model=STRANGE_MODEL))
    client.refusing_turn(thread, model=default)
    return "subagents" in stage.request.kinds


@behaviour
def decisions(stage: ProbeStage) -> Json:
    """Whether codex runs a request, asks, has it reviewed or refuses it, by policy, sandbox and reviewer.

    Fix: answer every kind of server request, under any policy.
    """
    features = {"request_permissions_tool": True, "default_mode_request_user_input": True}
    stage.configure({"features": features, "mcp_servers": {TOOL.server: stage.server("any", required=True)}})
    client = stage.app_server()
    table: Json = {}
    for reviewer, (policy, approval) in product(("user", "auto_review"), POLICIES.items()):
        thread = client.new_thread(ephemeral=True, approvalPolicy=approval, approvalsReviewer=reviewer)
        for mode, kind in POLICY_TYPES.items():
            name = f"{policy} {mode} {reviewer}"
            closed = (
                {"excludeSlashTmp": True, "excludeTmpdirEnvVar": True} if mode == "workspace-write" else {}
            )
            table[name] = _outcomes(stage, client, thread, str(len(table)), {"type": kind, **closed})
    return table


def _outcomes(stage: ProbeStage, client: Client, thread: str, mark: str, sandbox: Json) -> dict[str, str]:
    """One turn makes a request of each kind, and the client refuses each that it is asked about."""
    files = {"patch-inside": stage.workspace / f"{mark}.txt", "patch-outside": stage.root / f"{mark}.txt"}
    command = {
        "cmd": f"printf %s%s {TOOL.result[:4]} {TOOL.result[4:]}; : {mark}",
        "login": False,
        "yield_time_ms": 30000,
    }
    escalated = command | {"sandbox_permissions": "require_escalated", "justification": "to probe"}
    options = [{"label": label, "description": label} for label in ("one", "two")]
    question = {"id": "which", "header": "Which", "question": "Which?", "options": options}
    calls = {
        "shell": function_call("", "exec_command", command),
        "escalate": function_call("", "exec_command", escalated),
        **{kind: _patch(f"*** Add File: {file}\n+text") for kind, file in files.items()},
        "mcp": function_call("", TOOL.tool, {}, namespace=f"mcp__{TOOL.server}"),
        "permissions": function_call(
            "", "request_permissions", {"permissions": {"network": {"enabled": True}}}
        ),
        "question": function_call("", "request_user_input", {"questions": [question]}),
    }
    stage.line_up(*(call | {"call_id": f"{kind}-{mark}"} for kind, call in calls.items()))
    frames = client.refusing_turn(thread, sandboxPolicy=sandbox)
    outputs = stage.request.outputs

    asked = {it["params"].get("itemId", f"mcp-{mark}") for it in frames if "id" in it and "method" in it}
    reviews = [it["params"] for it in frames if it.get("method") == "item/autoApprovalReview/started"]
    reviewed = {review.get("targetItemId") or f"permissions-{mark}" for review in reviews}

    def outcome(kind: str, call_id: str) -> str:
        output = outputs.get(call_id)
        if call_id in asked | reviewed:
            return "ask" if call_id in asked else "review"
        if files[kind].exists() if kind in files else TOOL.result in (output or ""):
            return "run"
        # On a machine where the sandbox cannot start, a failure says nothing of what codex decided.
        return UNKNOWN if output is None or "bwrap" in output else "refuse"

    return {kind: outcome(kind, f"{kind}-{mark}") for kind in calls}


def _patch(change: str) -> Json:
    return {
        "type": "custom_tool_call",
        "name": "apply_patch",
        "input": f"*** Begin Patch\n{change}\n*** End Patch",
    }
