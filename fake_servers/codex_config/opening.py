"""What a thread opens with: the parameters that `exec` or a resume imply, and the trust that codex grants."""

from __future__ import annotations

import os

from ..tables import dig, merged
from .environment import check_login_method
from .layers import absolute, read_layer
from .refusal import BadConfig, Refusal
from .sandbox import FULL_ACCESS, READ_ONLY, chosen
from .trust import entry_for, marked_root, repository, write_trusted

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ..script import Json
    from .invocation import Invocation
    from .layers import Config

BYPASS = "dangerously-bypass-approvals-and-sandbox"
#: For each thing that a resumed thread may keep: the parameters, and the config keys, that ask for another.
REPLACED_BY = {
    "model": (("model", "modelProvider"), ("model", "model_reasoning_effort")),
    "cwd": (("cwd",), ()),
    "roots": (("runtimeWorkspaceRoots",), ()),
    "approvalPolicy": (("approvalPolicy",), ("approval_policy",)),
    "approvalsReviewer": (("approvalsReviewer",), ("approvals_reviewer",)),
    "sandbox": (
        ("sandbox", "permissions"),
        ("sandbox_mode", "default_permissions", "sandbox_workspace_write"),
    ),
}


def default_approval(config: Config) -> str | Json:
    return config.get("approval_policy") or ("untrusted" if config.trust == "untrusted" else "on-request")


def exec_params(call: Invocation, saved: Json | None) -> Json:
    """`exec` is a client of app-server. It settles these from the config before any trust is granted."""
    if not (call.flag("skip-git-repo-check") or call.flag(BYPASS) or marked_root(call.release, call.cwd)):
        raise Refusal("start", "Not inside a trusted directory and --skip-git-repo-check was not specified.")
    config = call.config(call.cwd, trusting=trust_by_flag(call))
    check_login_method(call, config)
    added = [absolute(folder, call.cwd) for folder in call.values("add-dir")]
    mode = call.value("sandbox") if call.depth("sandbox") >= call.depth("approve-for-me") else None
    mode = FULL_ACCESS if call.flag(BYPASS) else mode
    sandbox = chosen(config, mode, None, [])
    reviewed = config.get("approvals_reviewer") not in (None, "user")
    never = call.flag(BYPASS) or (call.release.behaviour("exec_implies_never") and not reviewed)
    params = {
        "model": call.value("model") or config.get("model"),
        "modelProvider": config.get("model_provider") or "openai",
        "cwd": call.cwd,
        "runtimeWorkspaceRoots": [call.cwd, *added],
        "approvalPolicy": "never" if never else default_approval(config),
        "approvalsReviewer": config.get("approvals_reviewer") or "user",
        "sandbox": None if sandbox.profile else sandbox.mode,
        "permissions": sandbox.profile,
        "ephemeral": call.flag("ephemeral"),
    }
    if saved:
        asked = {*config.layers[-1].values}
        # These settings ask for nothing unless they are those of the sandbox in force.
        asked -= set() if sandbox.mode == "workspace-write" else {"sandbox_workspace_write"}
        asked |= {"sandbox_mode"} if mode else set()
        asked |= {"approval_policy"} if call.flag(BYPASS) else set()
        keeps = call.release.behaviour("resume_keeps", "exec") or ()
        for name, (replacing, keys) in REPLACED_BY.items():
            kept = name in keeps or (name == "sandbox" and "permissions" in keeps)
            if kept and not asked.intersection(keys) and not (name == "cwd" and call.flag("cd")):
                params |= dict.fromkeys(replacing)
        if "roots" in keeps:
            params["runtimeWorkspaceRoots"] = [*saved["runtimeWorkspaceRoots"], *added]
    return params


def inherited(call: Invocation, params: Json, saved: Json, how: str) -> Json:
    """The parameters of a `resume` or `fork`, filled in with what this release keeps of the saved thread."""
    keeps = call.release.behaviour("resume_keeps", "exec" if call.transport == "exec" else how) or ()
    config = dict(params.get("config") or {})
    # Here, and not in thread/start, the config's policy is read as the parameter, which takes more words.
    approval = config.pop("approval_policy", None)
    filled = params | {"config": config, "approvalPolicy": params.get("approvalPolicy") or approval}
    asked = {key.partition(".")[0] for key in config}
    saved = saved if "turn cwd" in keeps else saved | {"cwd": saved["first_cwd"]}
    if "model_provider" in asked and call.release.behaviour("provider_change_on_resume", "by_config"):
        keeps = [kind for kind in keeps if kind != "model"]
    for name, (replacing, keys) in REPLACED_BY.items():
        if any(filled.get(param) for param in replacing) or asked.intersection(keys):
            continue
        kind = ("permissions" if saved["permissions"] else saved["sandbox"]) if name == "sandbox" else name
        if kind in keeps:
            filled |= {param: saved[param] for param in replacing}
            if name == "model" and saved.get("effort"):
                config["model_reasoning_effort"] = saved["effort"]
    return filled


def check_same_provider(call: Invocation, before: str, now: str) -> None:
    if now != before and (cause := call.release.behaviour("provider_change_on_resume", "error")):
        raise BadConfig(cause.replace("${OLD}", before).replace("${NEW}", now))


def instructions(call: Invocation, config: Config, params: Json) -> str:
    """The base and developer instructions that the harness supplies."""
    base = config.get("instructions")
    if file := config.get("model_instructions_file"):
        paths = [absolute(file, folder) for folder in (config.cwd, call.codex_home) if folder]
        for path in filter(os.path.isfile, paths):
            with open(path, encoding="utf-8", errors="replace") as stream:
                base = stream.read()
    developer = params.get("developerInstructions") or config.get("developer_instructions")
    return "\n".join(filter(None, [params.get("baseInstructions") or base, developer]))


def grant_asked_trust(call: Invocation) -> str | None:
    """Writes the trust of `exec --trust` and gives the file. Codex does so before it judges the settings."""
    try:
        project = trust_by_flag(call)
    except (BadConfig, Refusal):
        return None
    return write_trusted(call.profile_config or call.user_config, project) if project else None


def trust_by_flag(call: Invocation) -> str | None:
    """The project that `exec --trust` marks as trusted."""
    if not call.flag("trust"):
        return None
    config = call.unjudged_config(call.cwd)
    # The entry on disk counts even under `--ignore-user-config`.
    values = merged(read_layer("user", call.user_config).values, config.layers[-1].values)
    if dig(entry_for(values, call.cwd, repository(call.release, call.cwd)), "trust_level") == "untrusted":
        raise Refusal("start", "Error: --trust does not override an explicitly untrusted project")
    return _undecided_project(config)


def trust_by_sandbox(call: Invocation, config: Config, mode: str) -> str | None:
    """The project that codex marks as trusted unasked, because a new thread may write to it."""
    project = _undecided_project(config) if mode != READ_ONLY else None
    return project if project and call.release.behaviour("auto_trust", call.transport or "") else None


def _undecided_project(config: Config) -> str | None:
    if config.trust or not config.cwd:
        return None
    is_project = marked_root(config.release, config.cwd) or any(
        layer.kind == "project" for layer in config.layers
    )
    if not is_project and not config.release.behaviour("auto_trust_outside_projects"):
        return None
    return os.path.realpath(repository(config.release, config.cwd) or config.cwd)
