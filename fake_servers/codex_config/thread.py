"""A thread's effective settings, from its opening through the overrides of each turn."""

from __future__ import annotations

import os

from ..tables import dig
from .decisions import KIND_OF_APPROVAL, PRESENT_WORDS, decision
from .environment import credential, shell_environment, startup_code
from .features import features_on, subagent_family, tools_offered
from .layers import ROOTS, absolute
from .opening import (
    check_same_provider,
    default_approval,
    exec_params,
    inherited,
    instructions,
    trust_by_flag,
    trust_by_sandbox,
)
from .refusal import INTERNAL_ERROR, BadConfig, Refusal
from .sandbox import WORKSPACE_WRITE, chosen, from_policy
from .servers import Server
from .trust import write_trusted

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable

    from ..script import Json
    from .invocation import Invocation


class Thread:
    """Raises the Refusal with which codex refuses the thread.

    `params` are those of thread/start, resume or fork; `exec` has none. `saved` is what `save` gave for the
    thread that is resumed, or with `how="fork"` forked.
    """

    def __init__(
        self, call: Invocation, params: Json | None = None, saved: Json | None = None, how: str = "resume"
    ) -> None:
        self._call = call
        self._late_refusal: Refusal | None = None
        #: Whether its latest turn is a review, whose model asks nobody and has no subagents.
        self.is_reviewing = self.is_planning = False
        try:
            if call.transport == "exec":
                params = exec_params(call, saved)
            params = params or {}
            if params.get("sandbox") and params.get("permissions"):
                raise Refusal("request", "`permissions` cannot be combined with `sandbox`")
            self._open(inherited(call, params, saved, how) if saved else params, new=not saved)
            if saved and how == "resume":
                check_same_provider(call, saved["modelProvider"], self.provider)
        except BadConfig as error:
            raise self._refusal(error) from None
        self._first_cwd: str = dig(saved, "first_cwd") or self.cwd
        self.ephemeral = bool(params.get("ephemeral"))
        self.features = features_on(self.config)
        may_wait = (
            "mcp_lazy_stdio_startup" in self.features or "mcp_lazy_stdio_startup" not in call.release.features
        )
        tables = [] if self._late_refusal else sorted((self.config.get("mcp_servers") or {}).items())
        self.servers = [
            Server(call, name, it, self.cwd, may_wait) for name, it in tables if it.get("enabled", True)
        ]
        self.instructions = instructions(call, self.config, params) or dig(saved, "instructions") or ""
        self.subagents: str | None = dig(saved, "subagents")

    def _open(self, params: Json, new: bool) -> None:
        call = self._call
        self.cwd = absolute(params.get("cwd") or "", call.cwd)
        self._grant = trust_by_flag(call)
        self._load(params)
        # Codex trusts only a folder that the client names.
        if new and params.get("cwd") and not self._grant:
            self._grant = trust_by_sandbox(call, self.config, self.sandbox.mode)
            try:
                if self._grant:
                    self._load(params)
            except BadConfig as error:
                self._late_refusal = self._refusal(error)

        config = self.config
        self.model: str = (
            params.get("model") or config.get("model") or call.release.behaviour("default_model") or ""
        )
        self.effort: str | None = config.get("model_reasoning_effort")
        self.provider: str = params.get("modelProvider") or config.get("model_provider") or "openai"
        self.approval: str | Json = params.get("approvalPolicy") or default_approval(config)
        self.reviewer: str = params.get("approvalsReviewer") or config.get("approvals_reviewer") or "user"
        built_in = call.release.behaviour("built_in_providers") or [self.provider]
        if self.provider not in built_in and config.get("model_providers", self.provider) is None:
            raise BadConfig(f"Model provider `{self.provider}` not found")

    def _load(self, params: Json) -> None:
        self.config = self._call.config(self.cwd, params.get("config"), self._grant)
        self._roots = list(params.get("runtimeWorkspaceRoots") or ())
        self.sandbox = chosen(self.config, params.get("sandbox"), params.get("permissions"), self._roots)
        # Short of named roots or a profile, the config's go into any writable sandbox that a turn asks for.
        named = self._call.transport != "exec" and params.get("runtimeWorkspaceRoots") is not None
        if not (named or params.get("permissions") or self.config.get("default_permissions")):
            self._roots += self.config.get(*ROOTS) or ()

    def _refusal(self, error: BadConfig) -> Refusal:
        return error.on_stderr() if self._call.transport == "exec" else error.in_reply()

    def grant_trust(self) -> str | None:
        """Writes the trust that opening the thread grants, if any, and gives the file."""
        project, self._grant = self._grant, None
        return write_trusted(self._call.user_config, project) if project else None

    def require_servers(self) -> None:
        """Raises for a required server that cannot start, or a config that broke once it was trusted."""
        if self._late_refusal:
            raise self._late_refusal
        failures = "; ".join(f"{it.name}: {it.error}" for it in self.servers if it.required and it.error)
        if failures:
            message = "error creating thread: Fatal error: Failed to initialize session: "
            message += f"required MCP servers failed to initialize: {failures}"
            if self._call.transport == "exec":
                message = f"Error: thread/start: thread/start failed: {message} (code {INTERNAL_ERROR})"
            raise Refusal("start", message, rpc_code=INTERNAL_ERROR)

    def begin_turn(self, params: Json) -> None:
        """Applies the overrides of turn/start, which last for later turns too. Raises Refusal."""
        self.is_reviewing = "target" in params
        if params.get("permissions") and params.get("sandboxPolicy"):
            raise Refusal("request", "`permissions` cannot be combined with `sandboxPolicy`")
        if params.get("permissions"):
            try:
                self.sandbox = chosen(self.config, None, params["permissions"], self._roots)
            except BadConfig as error:
                raise error.in_reply() from None
        if params.get("sandboxPolicy"):
            self.sandbox = from_policy(params["sandboxPolicy"], self._roots)
        mode = dig(params, "collaborationMode", "settings") or {}
        if mode:
            self.is_planning = params["collaborationMode"].get("mode") == "plan"
        self.model = mode.get("model") or params.get("model") or self.model
        self.effort = mode.get("reasoning_effort") if mode else params.get("effort") or self.effort
        self.cwd = absolute(params.get("cwd") or self.cwd, self._call.cwd)
        self.approval = params.get("approvalPolicy") or self.approval
        self.reviewer = params.get("approvalsReviewer") or self.reviewer

    def reply(self) -> Json:
        """The computed members of the reply to thread/start, resume or fork."""
        profile = self.sandbox.profile
        extends = self.config.get("permissions", profile or "", "extends")
        policy = self.sandbox.policy
        return {
            "model": self.model,
            "modelProvider": self.provider,
            "cwd": self.cwd,
            "approvalPolicy": PRESENT_WORDS.get(str(self.approval), self.approval),
            "approvalsReviewer": PRESENT_WORDS.get(self.reviewer, self.reviewer),
            "sandbox": policy | ({"writableRoots": self._other_roots} if "writableRoots" in policy else {}),
            "activePermissionProfile": {"id": profile, "extends": extends} if profile else None,
        }

    def save(self) -> Json:
        """What a later process can know of the thread, as JSON."""
        profile = self.sandbox.profile
        sandbox = {"sandbox": None if profile else self.sandbox.mode, "permissions": profile}
        return (
            self.reply()
            | sandbox
            | {
                "effort": self.effort,
                "instructions": self.instructions,
                "subagents": self.subagents,
                "first_cwd": self._first_cwd,
                "runtimeWorkspaceRoots": [it for it in self._roots if it != self.cwd],
            }
        )

    def settings(self, watched: Iterable[list[str]] = ()) -> Json:
        """The `settings` of the journal's turn record, with the config's values at these paths."""
        call, config, sandbox, reply = self._call, self.config, self.sandbox, self.reply()
        custom = config.get("model_providers", self.provider)
        return {
            "model": (self.is_reviewing and config.get("review_model")) or self.model,
            "effort": self.effort,
            "provider": self.provider,
            "base_url": custom.get("base_url") if custom else config.get("openai_base_url"),
            "credential": credential(call, config, self.provider),
            "cwd": self.cwd,
            "sandbox": sandbox.mode,
            "writable_roots": self._other_roots,
            "network": sandbox.network,
            "temp_writable": sandbox.tmpdir or sandbox.slash_tmp,
            "approval": self.policy if isinstance(self.policy, str) else "granular",
            "reviewer": reply["approvalsReviewer"],
            "tools": self._tools,
            "features": self.features,
            "project_layers": [layer.file for layer in config.project_layers if os.path.isfile(layer.file)],
            "startup_code": startup_code(call, config, self.features),
            "config": {".".join(path): config.get(*path) for path in watched},
        }

    def shell_env(self) -> dict[str, str]:
        """The variables of the launch and of the config that a shell command sees."""
        return shell_environment(self._call, self.config, self.features)

    def patch_kind(self, path: str) -> str:
        """`patch-inside` for a file that the sandbox lets a command write, else `patch-outside`."""
        sandbox = self.sandbox
        roots = [self.cwd, *sandbox.roots]
        if sandbox.mode == WORKSPACE_WRITE:
            roots += ["/tmp"] if sandbox.slash_tmp else []
            roots += [self._call.env["TMPDIR"]] if sandbox.tmpdir and self._call.env.get("TMPDIR") else []
        file = absolute(path, self.cwd)
        guarded = any(
            file.startswith(os.path.join(self.cwd, name, "")) for name in (".git", ".codex", ".agents")
        )
        inside = any(file.startswith(os.path.join(root, "")) for root in roots)
        return "patch-inside" if inside and not guarded else "patch-outside"

    def decide(self, kind: str, server: str | None = None, tool: str | None = None) -> str:
        """`run`, `ask`, `review` (the client is not asked), `refuse`, or `absent` for a tool not offered."""
        if kind in ("shell", "escalate") and "shell" not in self._tools:
            return "absent"
        if kind == "mcp":
            mounted = next((it for it in self.servers if it.name == server and it.offers(tool)), None)
            if mounted is None or mounted.approves(tool):
                return "run" if mounted else "absent"
        return self._decision(kind)

    def can_ask(self, approval: str) -> bool:
        """Whether the client could be asked to approve a `command`, `patch`, `permissions` or `tool`."""
        return self._decision(KIND_OF_APPROVAL[approval]) == "ask"

    def _decision(self, kind: str) -> str:
        reply = self.reply()
        answer = decision(
            self._call.release, kind, self.policy, self.sandbox.mode, reply["approvalsReviewer"]
        )
        return "refuse" if answer == "ask" and self._call.transport == "exec" else answer

    @property
    def policy(self) -> str | Json:
        """The approval policy of its latest turn."""
        return "never" if self.is_reviewing else PRESENT_WORDS.get(str(self.approval), self.approval)

    @property
    def _other_roots(self) -> list[str]:
        return [root for root in self.sandbox.roots if root != self.cwd]

    @property
    def _tools(self) -> list[str]:
        # The first turn settles which subagents the thread has for life.
        self.subagents = self.subagents or subagent_family(self.config, self.model, self.features)
        tools = tools_offered(self.config, self.model, self.subagents, self.features)
        return [tool for tool in tools if not (self.is_reviewing and tool == "subagents")]
